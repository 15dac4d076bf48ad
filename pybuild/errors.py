"""The one error type for a user's mistake."""

import bisect
from collections.abc import Iterable, Sequence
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
    # What a shell reports of a program that SIGPIPE ended.
    OUTPUT_CLOSED = 141


class Location(NamedTuple):
    """A place in a file. Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part)


class WorkAhead(KeyboardInterrupt):
    """Ends a command that may only look, as Ctrl-C would, when it comes to something that must be done."""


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
        # The same in every copy, and in every error that only tells of this one.
        self.cause = str(self)
        # The target that the message names, so that nothing need add it.
        self.subject: object = None

    def at(self, location: Location | None) -> "UserError":
        """This error if it has a location, else a copy placed at `location`."""
        if self.location is not None:
            return self
        return self._copy(location, self.context)

    def within(self, subject: str, location: Location) -> "UserError":
        """A copy that also says what was being worked on, which is declared at `location`."""
        line = f"in {subject}" + (f", at {location}" if self.location else "")
        return self._copy(self.location or location, [*self.context, line])

    def noting(self, line: str) -> "UserError":
        """A copy with one more line of context."""
        return self._copy(self.location, [*self.context, line])

    def _copy(self, location: Location | None, context: list[str]) -> "UserError":
        copy = UserError(self.message, location, self.hint, self.exit_code)
        copy.context, copy.log, copy.cause, copy.subject = list(context), self.log, self.cause, self.subject
        return copy

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return place + self.message + (f" ({self.hint})" if self.hint else "")


class UndefinedName(UserError):
    def __init__(self, name: str, location: Location, hint: str | None) -> None:
        super().__init__(f"name '{name}' is not defined", location, hint)
        self.name = name


def one_for_each_cause(failures: Iterable[tuple[UserError, object]]) -> list[UserError]:
    """The first error of each cause, with its reach. Each comes with the target that it stops, if any."""
    by_cause: dict[str, list[tuple[UserError, object]]] = {}
    for error, target in failures:
        by_cause.setdefault(error.cause, []).append((error, target))
    errors = []
    for group in by_cause.values():
        first = group[0][0]
        places = [error.location for error, target in group if error.location and not target]
        if others := [place for place in dict.fromkeys(places) if place != first.location]:
            first = first.noting(f"the same happens at {first_few(others)}")
        if len(stopped := list(dict.fromkeys(target for _, target in group if target))) > 1:
            first = first.noting(f"this stops {len(stopped)} targets: {first_few(stopped)}")
        errors.append(first)
    return errors


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def first_few(items: Sequence[object], limit: int = 3) -> str:
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(map(str, items[:limit])) + rest


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    """A hint with the candidate nearest to a mistyped name, if any is near."""
    import difflib

    nearest = difflib.get_close_matches(name, list(candidates), n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else None


class NameIndex:
    """For many hints from many candidates. A slip leaves a name's start or its end alone."""

    _NEIGHBOURS = 8

    def __init__(self, names: Iterable[str]) -> None:
        self._by_start = sorted(names)
        self._by_end = sorted(name[::-1] for name in self._by_start)

    def did_you_mean(self, name: str) -> str | None:
        ends = self._around(self._by_end, name[::-1])
        return did_you_mean(name, {*self._around(self._by_start, name), *(end[::-1] for end in ends)})

    def _around(self, names: list[str], name: str) -> list[str]:
        position = bisect.bisect(names, name)
        return names[max(position - self._NEIGHBOURS, 0) : position + self._NEIGHBOURS]
