"""Failures whose message is all that a user needs to see."""


class SandboxError(Exception):
    pass


class ScriptError(SandboxError):
    """A script failed. The message is what it printed."""


class AuditError(SandboxError):
    """The servers do not hold or show what they must."""


def require_none(complaint: str, keys: set[int]) -> None:
    if keys:
        raise AuditError(f"{complaint}: {len(keys)}, such as {sorted(keys)[:5]}")
