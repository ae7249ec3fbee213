"""Times a whole process."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from sandbox.errors import SandboxError


def run(line: list[str], scratch: Path) -> tuple[float, int]:
    """The seconds, and the peak of resident bytes."""
    # A direct child's peak would start at Python's size, so time(1) stands between.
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
