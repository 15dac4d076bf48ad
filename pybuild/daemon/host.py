"""Holds the session of a process, be it the resident one or a command run with --nodaemon."""

import contextlib
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from pybuild import programs
from pybuild.cli.invocation import Launch
from pybuild.cli.main import run_command
from pybuild.daemon.watchdog import guarding_starlark
from pybuild.daemon.watcher import InotifyWatcher, new_watcher
from pybuild.engine.files import Watcher
from pybuild.errors import ExitCode
from pybuild.quick import may_be_quick
from pybuild.quick.witness import Witness

if TYPE_CHECKING:
    from pybuild.session import Session

# Of the output streams, whatever the locale.
ENCODING, UNENCODABLE = "utf-8", "backslashreplace"


class Host:
    def __init__(self, new_watcher: Callable[[], Watcher], lasts: bool = True) -> None:
        self._lasts = lasts
        self.interrupted = programs.interrupted
        self._new_watcher = new_watcher
        self._session: Session | None = None
        self._watcher = Watcher()
        # Where it is ignored, no child's exit code can be had.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        # The graph is millions of objects that live on, which the usual thresholds would walk all the time.
        gc.set_threshold(1_000_000, 100, 100)

    def session(self, root: str) -> "Session":
        from pybuild.session import Session

        if self._session is None or self._session.root != root:
            self.close()
            self._watcher = self._new_watcher()
            self._session = Session(root, self._watcher, self.interrupted, self._lasts)
        return self._session

    def run(self, argv: list[str], give_up: Callable[[int], None], client: int = 0) -> int | Launch:
        """`give_up` ends the process with an exit code, if the command can be stopped no other way."""
        with guarding_starlark(give_up, self.interrupted):
            return run_command(argv, self.session, self.interrupted, client)

    def warm_up(self, argv: list[str], give_up: Callable[[int], None], root: str) -> None:
        """Loads what a build would, which has just had a quick answer. Nobody sees what it says."""
        session = self.session(root)
        # What interrupts this is the next command, which needs the process.
        with session.warming_up(), guarding_starlark(give_up, threading.Event()):
            result = run_command(argv, self.session, self.interrupted, 0)
        # The next command must then say it.
        if session.has_spoken or result != ExitCode.INTERRUPTED:
            self.close()

    def leave_record(self, argv: list[str], is_terminal: bool) -> None:
        """Of a build that has succeeded, for a quick answer to it. Only `close` may follow."""
        if self._session and not self.interrupted.is_set():
            # The build has succeeded, whatever becomes of its record.
            with contextlib.suppress(KeyboardInterrupt, Exception):
                from pybuild.quick.rehearsal import leave_record

                leave_record(self._session, argv, is_terminal)

    def prepare(self) -> None:
        if self._session:
            self._session.prepare()
        self.rest()

    def rest(self) -> None:
        """Call it now and then while no command runs."""
        if isinstance(self._watcher, InotifyWatcher):
            self._watcher.catch_up()

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None
        programs.close()


def run_in_process(argv: list[str]) -> object:
    """The exit code, or a program to launch."""
    is_build = may_be_quick(argv)
    host = Host(new_watcher) if "--watch" in argv else Host(Witness if is_build else Watcher, lasts=False)

    def interrupt(*_: object) -> None:
        # For whatever does not heed the first.
        if host.interrupted.is_set():
            os._exit(ExitCode.INTERRUPTED)
        host.interrupted.set()

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=ENCODING, errors=UNENCODABLE)
    before = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    thread = ThreadPoolExecutor(1)
    result = thread.submit(host.run, argv, os._exit).result()
    if is_build and result == ExitCode.SUCCESS:
        thread.submit(host.leave_record, argv, os.isatty(2)).result()
    host.close()
    # A program to launch inherits which signals are ignored.
    for number, handler in before.items():
        if handler is signal.SIG_IGN:
            signal.signal(number, handler)
    with contextlib.suppress(OSError):
        print(end="", flush=True)
    return result
