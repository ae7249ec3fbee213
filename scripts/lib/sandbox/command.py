"""The built `coldbase` command, pointed at one server."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sandbox.errors import SandboxError
from sandbox.servers import SCRIPTS

BINARY = Path(os.environ.get("COLDBASE_BUILD_DIR", SCRIPTS.parent / "build")) / "bin" / "coldbase"


@dataclass(frozen=True)
class Outcome:
    status: int  # Negative for a signal.
    output: str
    errors: str

    def json(self) -> Any:
        return json.loads(self.output)


class Coldbase:
    """`flags` go to every call, after the server's option file."""

    def __init__(self, option_file: Path, *flags: object) -> None:
        self._line = [BINARY, f"--defaults-file={option_file}", *flags]

    def start(
        self, *arguments: object, environment: Mapping[str, str] | None = None
    ) -> subprocess.Popen[str]:
        line = [str(word) for word in (*self._line, *arguments)]
        pipe = subprocess.PIPE
        return subprocess.Popen(
            line, env={**os.environ, **(environment or {})}, stdout=pipe, stderr=pipe, text=True
        )

    def attempt(self, *arguments: object, environment: Mapping[str, str] | None = None) -> Outcome:
        return finish(self.start(*arguments, environment=environment))

    def run(self, *arguments: object) -> Outcome:
        """Raises unless it exits with 0."""
        outcome = self.attempt(*arguments)
        if outcome.status != 0:
            raise SandboxError(f"coldbase {arguments[0]} exited {outcome.status}: {outcome.errors}")
        return outcome


def finish(process: subprocess.Popen[str]) -> Outcome:
    with process:
        try:
            output, errors = process.communicate()
        except BaseException:
            process.kill()
            raise
    return Outcome(process.returncode, output, errors)
