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

    def __init__(self, view: HostView, name: str, memo_folder: str, warn: Callable[[str], None]) -> None:
        """With a `name`, the user vouches for the system folders, and only mounted ones are looked at."""
        self._warn = warn
        self._question = _question(view, name)
        self._mounts = Mounts()
        self._inotify: Inotify | None = None
        with contextlib.suppress(OSError):
            self._inotify = None if os.environ.get("PYBUILD_WATCH") == "scan" else Inotify()
        settings: Settings = {
            "roots": _roots(view, name),
            "hidden": view.hidden,
            "name": name,
            "memo_folder": memo_folder,
            "namespaces": os.environ.get("PYBUILD_SANDBOX") != "plain",
            "events": -1,
        }
        self._process, self._channel = _start(settings, self._inotify)
        self._answer: Answer | None = None
        # How many requests have not been answered.
        self._asked = 0

    def serves(self, view: HostView, name: str) -> bool:
        """False if a new one is needed."""
        has_ended = not self._asked and _is_readable(self._channel.incoming)
        return not has_ended and not self._mounts.changed() and _question(view, name) == self._question

    def ask(self, thorough: bool) -> None:
        """Starts a look, unless the kernel vouches that the last answer still holds."""
        if not (self._answer and self._answer[2] and not self._asked and not self.has_events()):
            with contextlib.suppress(BrokenPipeError):
                self._channel.send(thorough)
            self._asked += 1

    def answer(self, latest: bool) -> Identity:
        """Waits for all looks that were started, or else only until there is some answer."""
        start = time.monotonic()
        while self._asked and (latest or not self._answer or _is_readable(self._channel.incoming)):
            if programs.interrupted.is_set():
                raise KeyboardInterrupt
            if time.monotonic() - start > _PATIENCE_SECONDS:
                start = float("inf")
                self._warn(_SLOW)
            if _is_readable(self._channel.incoming, milliseconds=50):
                self._answer = self._receive()
                self._asked -= 1
        assert self._answer
        return Identity(*self._answer[:2])

    def has_events(self) -> bool:
        return self._inotify is not None and _is_readable(self._inotify.descriptor)

    def close(self) -> None:
        self._channel.close()
        os.kill(self._process, signal.SIGKILL)
        os.waitpid(self._process, 0)
        self._mounts.close()
        if self._inotify:
            self._inotify.close()

    def _receive(self) -> "Answer":
        try:
            answer: Answer = self._channel.receive()
        except EOFError:
            self._asked = 0
            message = "the process that looks through this machine's system folders has ended"
            raise UserError(message, hint="build again", exit_code=ExitCode.ENVIRONMENT) from None
        return answer


def _roots(view: HostView, name: str) -> dict[str, str]:
    return {target: source for source, target in view.mounts} if name else view.roots()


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
