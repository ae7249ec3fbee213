"""A small file system on a loop device, which can be filled to the last block. It needs root."""

import errno
import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from sandbox.errors import SandboxError, ScriptError

BLOCK_BYTES = 1024
NEEDS_ROOT = "mounting a small disk needs root; run this with sudo"
# The server's defaults would spend time on a large redo log at each start.
SERVER_OPTIONS = ["--innodb-log-file-size=8M", "--innodb-buffer-pool-size=32M"]


def can_mount() -> bool:
    return os.geteuid() == 0 and Path("/dev/loop-control").exists()


def _run(*line: str | Path) -> None:
    result = subprocess.run(line, capture_output=True, text=True)
    if result.returncode != 0:
        raise ScriptError(f"{line[0]} failed: {result.stderr.strip()}")


class SmallDisk:
    """As a context manager, it is mounted at `path`. Stop its servers before it is unmounted."""

    def __init__(self, directory: Path, megabytes: int = 256) -> None:
        self.path = directory / "disk"
        self._directory = directory
        self._image = directory / "disk.img"
        self._megabytes = megabytes
        self._filler = -1

    def __enter__(self) -> Self:
        if not can_mount():
            raise SandboxError(NEEDS_ROOT)
        self.path.mkdir(parents=True)
        # No blocks are kept for root, and without a journal a freed block is free at once.
        layout = ["-b", str(BLOCK_BYTES), "-m", "0", "-O", "^has_journal"]
        _run("/sbin/mkfs.ext4", "-q", *layout, self._image, f"{self._megabytes}M")
        _run("mount", "-o", "loop,nobarrier", self._image, self.path)
        self._filler = os.open(self.path / "filler", os.O_CREAT | os.O_WRONLY)
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._filler)
        _run("umount", "--lazy", self.path)
        self._image.unlink()

    def server_directory(self, name: str = "mariadb") -> Path:
        """A directory on the disk for a `MariaDb`. Its error log is kept off the disk."""
        directory = self.path / name
        directory.mkdir()
        # scripts/mariadb accepts a directory that is not empty only if it has this file.
        (directory / "port").touch()
        (directory / "error.log").symlink_to(self._directory / f"{name}.log")
        return directory

    def free_bytes(self) -> int:
        space = os.statvfs(self.path)
        return space.f_bavail * space.f_frsize

    def fill(self, leave_bytes: int = 0) -> None:
        """Takes all the free space but `leave_bytes`."""
        while (excess := self.free_bytes() - leave_bytes) >= BLOCK_BYTES:
            # The filler's own block map needs room too, so the last blocks are taken one by one.
            size = max(BLOCK_BYTES, excess - 16 * BLOCK_BYTES)
            try:
                os.posix_fallocate(self._filler, os.fstat(self._filler).st_size, size)
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                if size == BLOCK_BYTES:
                    return

    def free(self) -> None:
        """Gives back what `fill` took."""
        os.ftruncate(self._filler, 0)

    @contextmanager
    def kept_full(self, leave_bytes: int = 0) -> Iterator[None]:
        """Acts as a writer that takes any space within a millisecond of its being freed."""
        done = threading.Event()

        def refill() -> None:
            while not done.wait(0.001):
                self.fill(leave_bytes)

        self.fill(leave_bytes)
        writer = threading.Thread(target=refill)
        writer.start()
        try:
            yield
        finally:
            done.set()
            writer.join()
            self.free()
