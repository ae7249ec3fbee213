"""A primary, and a history replica with the settings that the example recommends."""

import configparser

from sandbox.command import Coldbase
from sandbox.servers import SCRIPTS, MariaDb

PRIMARY_OPTIONS = ["--log-bin=primary", "--binlog-format=ROW", "--server-id=1"]


def replica_options() -> list[str]:
    settings = configparser.ConfigParser(interpolation=None)
    settings.read(SCRIPTS.parent / "examples" / "history-replica" / "replica.cnf")
    return [f"--{name}={value}" for name, value in settings["mariadb"].items()]


def command_for(primary: MariaDb, replica: MariaDb) -> Coldbase:
    """Returns the command. It reaches the primary by TCP, so the replica can use the same login."""
    port = (primary.directory / "port").read_text().strip()
    return Coldbase(
        primary.directory / "client.cnf",
        *("--host=127.0.0.1", f"--port={port}"),
        f"--cold-defaults-file={replica.directory / 'client.cnf'}",
    )
