from .types import RefusalCode


class Error(Exception):
    """The program could not be started, or it ended with no verdict."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        _, semicolon, fix = message.rpartition("; ")
        self.message = message
        """The whole of it, with the fix."""
        self.fix = fix if semicolon else None
        """What to do about it, if the message says."""


class Refused(Error):
    """metaharness refused a run or a command."""

    def __init__(self, message: str, code: RefusalCode | None = None) -> None:
        super().__init__(message)
        self.code = code
        """Why a command was refused. It is None for a run."""
