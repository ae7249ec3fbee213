"""Freezing a process, so that it keeps its sockets open and answers nothing."""

import os
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.waiting import until


def _is_stopped(pid):
    for thread in Path("/proc", str(pid), "task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            if (thread / "stat").read_text().rpartition(") ")[2][0] not in "TZ":
                return False
    return True


@contextmanager
def paused(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        # One thread receives the signal and stops the others. On a busy machine they can go on
        # answering requests until that thread gets a core.
        until(lambda: _is_stopped(pid), "the process has stopped")
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
