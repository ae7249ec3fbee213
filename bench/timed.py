"""Times a whole process."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from sandbox.errors import SandboxError


def run(line: list[str], scratch: Path) -> tuple[float, int]:
    """Runs the command, and returns its seconds and its peak resident bytes."""
    # A direct child of Python would inherit Python's resident size as its starting peak. So time(1)
    # starts the command and measures it.
    peak = scratch / "peak-kib"
    start = time.perf_counter()
    with subprocess.Popen(
        ["time", "--format=%M", f"--output={peak}", *line],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        process_group=0,
    ) as process:
        try:
            output, _ = process.communicate()
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise SandboxError(f"{Path(line[0]).name} exited {process.returncode}: {output.strip()}")
    return seconds, 1024 * int(peak.read_text())
