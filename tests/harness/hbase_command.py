"""The `coldbase` commands that talk to HBase itself, and so take no SQL login."""

import subprocess

from sandbox.command import BINARY, Outcome


class HBaseCommand:
    """`words` come before the arguments of every call."""

    def __init__(self, uri, *words):
        self._line = [BINARY, *words, f"--hbase-uri={uri}"]

    def attempt(self, *arguments):
        done = subprocess.run([*self._line, *arguments], capture_output=True, encoding="utf-8")
        return Outcome(done.returncode, done.stdout, done.stderr)

    def run(self, *arguments):
        outcome = self.attempt(*arguments)
        assert (outcome.status, outcome.errors) == (0, "")
        return outcome

    def refusal(self, *arguments, status=1):
        """The complaint of a call that must fail."""
        outcome = self.attempt(*arguments)
        assert (outcome.status, outcome.output) == (status, "")
        return outcome.errors
