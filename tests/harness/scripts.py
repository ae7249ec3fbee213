"""Running the project's scripts as a user would, and seeing what they leave running."""

import contextlib
import os
import platform
import subprocess
from pathlib import Path

from sandbox.servers import SCRIPTS

BUILD_DIR = Path(os.environ.get("COLDBASE_BUILD_DIR", SCRIPTS.parent / "build"))
ON_DEBIAN_13 = platform.freedesktop_os_release().get("VERSION_ID") == "13"


def script(name, *arguments, **environment):
    return subprocess.run(
        [SCRIPTS / name, *arguments],
        env=os.environ | {key: str(value) for key, value in environment.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def processes_using(directory):
    """The ids of processes that name something under `directory` in their arguments."""
    found = []
    for arguments in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if os.fsencode(f"{directory}/") in arguments.read_bytes():
                found.append(int(arguments.parent.name))
    return found


def listening_hosts(pid):
    """The addresses on which the process accepts TCP connections."""
    listing = subprocess.check_output(["ss", "-Hltnp"], text=True)
    return {
        line.split()[3].rpartition(":")[0] for line in listing.splitlines() if f"pid={pid}," in line
    }
