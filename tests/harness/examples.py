"""Running an example as a user would, and seeing that it leaves nothing behind."""

import os
import subprocess

from harness.scripts import processes_using
from sandbox.servers import SCRIPTS

EXAMPLES = SCRIPTS.parent / "examples"


def run(example, scratch, *flags):
    scratch.mkdir()
    result = subprocess.run(
        [example / "run", *flags],
        env=os.environ | {"TMPDIR": str(scratch)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert processes_using(scratch) == []
    assert list(scratch.iterdir()) == []
    return result
