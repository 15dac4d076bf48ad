"""The host's identity and the kind of its sandbox, as pybuild's own process learns them from the surveyor."""

import contextlib
import os
import select
import signal
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from pybuild import programs
from pybuild.errors import ExitCode, UserError
from pybuild.host.view import HostView
from pybuild.inotify import Inotify, Mounts
from pybuild.sandbox.channel import Channel
from pybuild.system.bare_python import python_command

if TYPE_CHECKING:
    from pybuild.host.surveyor import Answer, Settings

_PATIENCE_SECONDS = 10
_SLOW = (
    "it takes long to look through this machine's system folders, on which some commands depend; "
    "--sandbox_block_path leaves a folder out, and --host_identity names the machine instead"
)


class Identity(NamedTuple):
    # "namespaces", "landlock", or "plain" for one that hides nothing.
    sandbox: str
    digest: str


class HostIdentity:
    """For one view of the host. It outlives a build."""

    def __init__(self, view: HostView, name: str, memo_folder: str) -> None:
        """With a `name`, the user vouches for the system folders, and only mounted ones are looked at."""
        self._question = _question(view, name)
        self._mounts = Mounts()
        self._inotify: Inotify | None = None
        with contextlib.suppress(OSError):
            self._inotify = None if os.environ.get("PYBUILD_WATCH") == "scan" else Inotify()
        self.tries_namespaces = os.environ.get("PYBUILD_SANDBOX") != "plain"
        settings: Settings = {
            "roots": _roots(view, name),
            "hidden": view.hidden,
            "name": name,
            "memo_folder": memo_folder,
            "namespaces": self.tries_namespaces,
            "events": -1,
        }
        self._process, self._channel = _start(settings, self._inotify)
        self._answer: Answer | None = None
        # Looks are numbered from 1, and are answered in order.
        self._asked = self._answered = 0
        # The first look that is not out of date, and the first such thorough one; 0 if there is none.
        self._current = self._thorough = 0

    def serves(self, view: HostView, name: str) -> bool:
        """False if a new one is needed."""
        has_ended = os.waitid(os.P_PID, self._process, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
        return not has_ended and not self._mounts.changed() and _question(view, name) == self._question

    def start(self, quick_first: bool) -> None:
        self._current = self._ask(thorough=not quick_first)
        self._thorough = 0 if quick_first else self._current

    def start_thorough_look(self) -> None:
        self._thorough = self._thorough or self._ask(thorough=True)

    def look_again(self) -> None:
        """Starts a quick look, unless the kernel vouches that the last answer still holds."""
        is_watched = self._answer is not None and self._answer["is_watched"]
        if not is_watched or self._answered < self._asked or self._has_events():
            self._current, self._thorough = self._ask(thorough=False), 0

    def answer(self, thorough: bool, warn: Callable[[str], None]) -> Identity:
        if thorough:
            self.start_thorough_look()
        answer = self._wait_for(self._thorough if thorough else self._current, warn)
        return Identity(answer["sandbox"], answer["digest"])

    @property
    def memo(self) -> str:
        """Once there is an answer: the path by which `glance` knows this view of the host."""
        assert self._answer
        return self._answer["memo"]

    def is_looking(self) -> bool:
        return self._answered < self._asked and not _is_readable(self._channel.incoming)

    def touched(self, warn: Callable[[str], None]) -> list[str]:
        """Some of the paths that were written since the last answer, even if they were then put back."""
        if not self._has_events():
            return []
        self.look_again()
        return self._wait_for(self._current, warn)["touched"]

    def close(self) -> None:
        self._channel.close()
        os.kill(self._process, signal.SIGKILL)
        os.waitpid(self._process, 0)
        self._mounts.close()
        if self._inotify:
            self._inotify.close()

    def _has_events(self) -> bool:
        return self._inotify is not None and _is_readable(self._inotify.descriptor)

    def _ask(self, thorough: bool) -> int:
        with contextlib.suppress(BrokenPipeError):
            self._channel.send(thorough)
        self._asked += 1
        return self._asked

    def _wait_for(self, look: int, warn: Callable[[str], None]) -> "Answer":
        start = time.monotonic()
        while self._answered < look:
            if programs.interrupted.is_set():
                raise KeyboardInterrupt
            if time.monotonic() - start > _PATIENCE_SECONDS:
                start = float("inf")
                warn(_SLOW)
            if _is_readable(self._channel.incoming, milliseconds=50):
                self._receive()
        assert self._answer
        return self._answer

    def _receive(self) -> None:
        try:
            self._answer = self._channel.receive()
        except EOFError:
            self._asked = self._answered
            message = "the process that looks through this machine's system folders has ended"
            raise UserError(message, hint="build again", exit_code=ExitCode.ENVIRONMENT) from None
        self._answered += 1


def _roots(view: HostView, name: str) -> dict[str, str]:
    return {target: source for source, target in view.mounts} if name else view.roots


def _question(view: HostView, name: str) -> object:
    """No watch hears that a root itself has been replaced."""
    roots = [(folder, real, os.stat(real).st_ino) for folder, real in _roots(view, name).items()]
    return roots, view.hidden, name, os.environ.get("PYBUILD_SANDBOX")


def _is_readable(descriptor: int, milliseconds: int = 0) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(milliseconds))


def _start(settings: "Settings", events: Inotify | None) -> tuple[int, Channel]:
    requests, answers = os.pipe(), os.pipe()
    actions = [(os.POSIX_SPAWN_DUP2, requests[0], 0), (os.POSIX_SPAWN_DUP2, answers[1], 1)]
    if events:
        settings["events"] = 3
        actions.append((os.POSIX_SPAWN_DUP2, events.descriptor, 3))
    command = python_command("pybuild.host.surveyor", settings)
    environment = {name: value for name, value in os.environ.items() if name.startswith("LD_")}
    # Ctrl-C is for pybuild alone.
    process = os.posix_spawn(command[0], command, environment, file_actions=actions, setpgroup=0)
    os.close(requests[0])
    os.close(answers[1])
    return process, Channel(answers[0], requests[1])
