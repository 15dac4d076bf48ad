"""What a command tells its user while it works. The terminal's version is in pybuild.cli."""

from typing import Any

from pybuild.errors import Location, UserError


class Events:
    """Ignores everything. Any thread may call these."""

    def printed(self, location: Location, text: str) -> None:
        """A Starlark file called `print`."""

    def explained(self, text: str) -> None:
        """Analysis says how it has decided something, because a flag asks for that."""

    def warning(self, text: str) -> None: ...

    def error(self, error: UserError) -> None: ...

    def fetching(self, what: str, done: int, total: int) -> None:
        """A download has got this many of its bytes."""

    def shown(self, text: str) -> None:
        """The terminal has written this. Only its own listener is told."""

    def analyzed(self, analysis: Any) -> None:
        """The `Analysis` is ready, and its errors are told. A build that starts over says it again."""

    def planned(self, actions: int) -> None:
        """This many more actions are to be looked at."""

    def action_started(self, action: Any, spawn: Any) -> None:
        """A command is about to run."""

    def action_printed(self, action: Any, chunk: bytes) -> None:
        """A command whose output is streamed has written this."""

    def test_ran(self, run: Any) -> None:
        """A test has ended, and its log is published. Its action finishes next."""

    def action_finished(self, step: Any) -> None:
        """An action has been dealt with, in the way that the `Step` says."""


class Relay(Events):
    """Passes events to whoever runs the current command, for objects that outlive commands."""

    def __init__(self) -> None:
        self.receiver = Events()
        self.has_printed = self.has_warned = False

    def printed(self, location: Location, text: str) -> None:
        self.has_printed = True
        self.receiver.printed(location, text)

    def explained(self, text: str) -> None:
        self.has_printed = True
        self.receiver.explained(text)

    def warning(self, text: str) -> None:
        self.has_warned = True
        self.receiver.warning(text)

    def fetching(self, what: str, done: int, total: int) -> None:
        self.receiver.fetching(what, done, total)
