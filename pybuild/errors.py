"""The one error type for a user's mistake."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple


class ExitCode(IntEnum):
    """Bazel's exit codes."""

    SUCCESS = 0
    BUILD_FAILED = 1
    BAD_COMMAND_LINE = 2
    TESTS_FAILED = 3
    NO_TESTS = 4
    QUERY_FAILED = 7
    INTERRUPTED = 8
    REMOTE_FAILED = 34
    ENVIRONMENT = 36
    INTERNAL = 37


class Location(NamedTuple):
    """A place in a file. Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part)


class UserError(Exception):
    """Something that the user can put right. It is shown as a message, never as a trace."""

    def __init__(
        self,
        message: str,
        location: Location | None = None,
        hint: str | None = None,
        exit_code: ExitCode = ExitCode.BUILD_FAILED,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.location = location
        self.hint = hint
        self.exit_code = exit_code
        # How evaluation got to `location`, innermost first.
        self.context: list[str] = []
        # What a failed command printed.
        self.log = b""

    def at(self, location: Location | None) -> "UserError":
        """This error if it has a location, else a copy placed at `location`."""
        if self.location is not None:
            return self
        return self._copy(location, self.context)

    def within(self, subject: str, location: Location) -> "UserError":
        """A copy that also says what was being worked on, which is declared at `location`."""
        line = f"in {subject}" + (f", at {location}" if self.location else "")
        return self._copy(self.location or location, [*self.context, line])

    def _copy(self, location: Location | None, context: list[str]) -> "UserError":
        copy = UserError(self.message, location, self.hint, self.exit_code)
        copy.context, copy.log = list(context), self.log
        return copy

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return place + self.message + (f" ({self.hint})" if self.hint else "")


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    """A hint with the candidate nearest to a mistyped name, if any is near."""
    import difflib

    nearest = difflib.get_close_matches(name, list(candidates), n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else None
