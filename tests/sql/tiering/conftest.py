"""Fixtures for the tests of the `coldbase` command."""

import json

import pytest

from sandbox.command import Coldbase


@pytest.fixture
def coldbase(server):
    return Coldbase(server.directory / "client.cnf")


@pytest.fixture
def policy(tmp_path):
    """`policy(name="db.t", keep_hot="1 month")` writes a policy, and gives its --config flag.

    Dictionaries before the keywords are further tables.
    """

    def write(*tables, **keys):
        lines = []
        for table in (*tables, *([keys] if keys else [])):
            lines.append("[[table]]")
            lines += [f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in table.items()]
        path = tmp_path / "policy.toml"
        path.write_text("\n".join(lines) + "\n")
        return f"--config={path}"

    return write
