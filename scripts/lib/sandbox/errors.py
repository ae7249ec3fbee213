"""Failures whose message is all that a user needs to see."""


class SandboxError(Exception):
    pass


class ScriptError(SandboxError):
    """A script failed. The message is what it printed."""
