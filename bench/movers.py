"""The programs that take old rows out of a table, and their command lines."""

import subprocess
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from sandbox.command import BINARY
from sandbox.errors import SandboxError
from sandbox.servers import SCRIPTS

ROTATE = "rotate"
ARCHIVE = "archive"
PT_ARCHIVER = "pt-archiver"
TOOLS = (PT_ARCHIVER, ARCHIVE, ROTATE)

LOCK_WAIT_SECONDS = 2
# The best --limit for pt-archiver depends on the machine. Both are tried, and the faster run is the
# baseline.
PT_ARCHIVER_LIMITS = (1000, 10_000)


@dataclass(frozen=True)
class Mover:
    tool: str
    table: str
    limit: int = 0

    @property
    def label(self) -> str:
        if self.tool == PT_ARCHIVER:
            return f"`pt-archiver`, bulk, `--limit {self.limit}`"
        return f"`coldbase {self.tool}`"

    @property
    def moved_table(self) -> str:
        return f"{self.table}_{'archive' if self.tool == PT_ARCHIVER else 'cold_rows'}"


MOVERS = (
    *(Mover(PT_ARCHIVER, f"by_pt_{limit}", limit) for limit in PT_ARCHIVER_LIMITS),
    Mover(ARCHIVE, "by_archive"),
    Mover(ROTATE, "by_rotate"),
)


def install(tools: list[str]) -> None:
    """Installs time(1), which measures every process, and the packages that `tools` need."""
    packages = ["time", *(["percona-toolkit"] if PT_ARCHIVER in tools else [])]
    script = 'source "$1"; install_packages "${@:2}"'
    line = ["bash", "-c", script, "bench", str(SCRIPTS / "lib/common.sh"), *packages]
    if subprocess.run(line).returncode != 0:
        raise SandboxError("packages are missing; see above")


def command_line(mover: Mover, option_file: Path, cutoff: date, scratch: Path) -> list[str]:
    """Returns the command that moves the rows from before `cutoff`."""
    condition = f"create_time < '{cutoff}'"
    if mover.tool == PT_ARCHIVER:
        # With A=utf8mb4, pt-archiver's bulk file garbles letters beyond ASCII. With A=binary, the
        # bytes pass unchanged.
        server = f"F={option_file},A=binary,L=1,D=bench"
        return [
            "pt-archiver",
            f"--source={server},t={mover.table}",
            f"--dest={server},t={mover.moved_table}",
            f"--where={condition}",
            f"--limit={mover.limit}",
            "--bulk-insert",
            "--bulk-delete",
            "--commit-each",
            "--no-check-charset",
            # By default, pt-archiver leaves the row with the highest id in place, and contacts a
            # web site to check for new versions.
            "--no-safe-auto-increment",
            "--no-version-check",
        ]
    line = [str(BINARY), mover.tool, f"--defaults-file={option_file}", "--execute"]
    line.append(f"--lock-wait={LOCK_WAIT_SECONDS}")
    if mover.tool == ARCHIVE:
        return [*line, f"bench.{mover.table}", f"--where={condition}"]
    policy = scratch / "policy.toml"
    policy.write_text(f'[[table]]\nname = "bench.{mover.table}"\nkeep_hot = "12 months"\n')
    return [*line, f"--config={policy}", f"--now={cutoff.replace(year=cutoff.year + 1)}"]
