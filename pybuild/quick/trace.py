"""Sees all that one thread asks of the system, whichever part of pybuild asks.

Python announces each call that opens, lists or changes a file, or starts a program or a connection, before
it is made. Those that it does not announce are replaced for the while. A call that is neither a known look
nor known to change nothing is not made: it raises `WorkAhead`.
"""

import contextlib
import fcntl
import functools
import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from typing import Any, NoReturn

from pybuild.errors import WorkAhead
from pybuild.execution.disk import is_settled
from pybuild.inotify import is_local
from pybuild.quick import looks
from pybuild.quick.looks import look

# The events that reach beyond the process. See "Audit events table" in Python's manual.
_OUTWARD = ("open", "os.", "fcntl.", "socket.", "subprocess.", "_thread.", "ctypes.", "mmap.", "signal.")
# The first only leads to other events. The others ask whether a file has a writer, and is local.
_HARMLESS = ("os.walk", "fcntl.fcntl", "ctypes.call_function")
# What it reads and compiles is pybuild's installation, which a record has as a whole.
_IMPORTER = "<frozen importlib._bootstrap_external>"
# Their answers differ each time.
_UNREPEATABLE = ((time, "time"), (os, "statvfs"))
_NOT_READING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_DIRECTORY | os.O_PATH

# The trace of this thread, unless that is itself at work.
_current = threading.local()


class Trace:
    def __init__(self, lock_files: Collection[str]) -> None:
        """`lock_files` may be opened for writing, since nothing is written there."""
        self._lock_files = lock_files
        self.looks: dict[tuple[object, ...], object] = {}
        self.locks: list[tuple[str, int]] = []
        self.marks: list[str] = []
        # The first call that was not made.
        self.refused = ""

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        _listen_to_python()
        replaced = [(os, name, getattr(self, f"_before_{name}")) for name in ("readlink", "access")]
        replaced += ((*place, functools.partial(self._refuse, place[1])) for place in _UNREPEATABLE)
        with contextlib.ExitStack() as undo:
            for module, name, before in replaced:
                _replace(undo, module, name, _announced(getattr(module, name), before))
            _replace(undo, os, "lstat", functools.partial(_traced_stat, os.stat, follow_symlinks=False))
            _replace(undo, os, "stat", functools.partial(_traced_stat, os.stat))
            _replace(undo, os.environ, "__class__", _Environment)
            _current.trace = self
            undo.callback(delattr, _current, "trace")
            yield

    def note(self, *asked: Any) -> object:
        """Takes a look just before the command does, so a change in between can only spoil the record."""
        with _aside():
            return self._keep(asked, look(*asked))

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        call: tuple[Any, ...] = (event, *arguments)
        match call:
            case "open", int(), *_:
                pass
            case "open", str() as path, *_ if path in self._lock_files:
                pass
            case "open", path, _, flags if os.path.isabs(path) and not flags & _NOT_READING:
                self._before_reading(os.fsdecode(path))
            case "os.listdir" | "os.scandir", path if not isinstance(path, int):
                self._before_listing(os.fsdecode(path or "."))
            case "fcntl.flock", descriptor, kind:
                self._before_locking(descriptor, kind)
            case "os.utime", str() as path, None, None, -1:
                self.marks.append(path)
            # These are about to fail, and the look says why.
            case ("os.mkdir", path, _, -1) | ("os.symlink", _, path, -1) if self._is_there(path):
                pass
            case "os.remove", path, -1 if not self._is_there(path):
                pass
            case "os.rmdir", path, -1 if self.note("listing", os.fsdecode(path)):
                pass
            case _:
                self._refuse(*call)

    def stat(self, real: Callable[..., os.stat_result], path: Any, follow: bool, dir_fd: int | None) -> Any:
        if dir_fd is not None or isinstance(path, int):
            self._refuse("stat", path)
        path = os.fsdecode(path)
        try:
            status = real(path, follow_symlinks=follow)
        except OSError as error:
            self._keep(("presence", path, follow), error.errno)
            raise
        keep_status = functools.partial(self._keep, ("status", path, follow), looks.status_of(status))
        if not stat.S_ISDIR(status.st_mode):
            keep_status()
            return status
        self._keep(("presence", path, follow), looks.presence_of(status))
        return _FolderStatus(status, keep_status)

    def _keep(self, asked: tuple[object, ...], found: object) -> object:
        if self.looks.setdefault(asked, found) != found:
            self._refuse("a change of", *asked)
        return found

    def _is_there(self, path: Any) -> bool:
        return isinstance(self.note("presence", os.fsdecode(path), False), tuple)

    def _refuse(self, *call: object) -> NoReturn:
        self.refused = self.refused or " ".join(map(str, call))
        raise WorkAhead

    def _before_readlink(self, path: Any, **others: object) -> None:
        if others:
            self._refuse("readlink", path)
        self.note("link", os.fsdecode(path))

    def _before_access(self, path: Any, mode: int, **others: object) -> None:
        if others:
            self._refuse("access", path)
        self.note("access", os.fsdecode(path), mode)

    def _before_reading(self, path: str) -> None:
        if not self._note_if_settled(path):
            if os.path.exists(path) and not os.path.isfile(path):
                self._refuse("open", path)
            self.note("content", path)

    def _before_listing(self, path: str) -> None:
        entries = look("listing", path) if self._note_if_settled(path) else self.note("listing", path)
        # An entry can follow its link unannounced.
        for name, kind in entries.items() if isinstance(entries, dict) else ():
            if kind == looks.LINK:
                self.note("presence", f"{path}/{name}", True)

    def _note_if_settled(self, path: str) -> bool:
        """Whether its signature stands for what it holds. That of a file of the kernel's does not."""
        with contextlib.suppress(OSError):
            status = os.stat(path)
            if is_local(path) and is_settled(path, status):
                self._keep(("status", path, True), looks.status_of(status))
                return True
        return False

    def _before_locking(self, descriptor: int, kind: int) -> None:
        """The rehearsal waits for no other command."""
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except OSError:
            self._refuse("a wait for a lock")
        if (lock := (os.readlink(f"/proc/self/fd/{descriptor}"), kind)) not in self.locks:
            self.locks.append(lock)


class _FolderStatus:
    """Most who look at a folder ask only whether it is one. Its times move with each file made in it."""

    def __init__(self, status: os.stat_result, on_closer_look: Callable[[], object]) -> None:
        self._status, self._on_closer_look = status, on_closer_look
        self.st_ino, self.st_mode, self.st_uid = looks.presence_of(status)

    def __getattr__(self, name: str) -> object:
        self._on_closer_look()
        return getattr(self._status, name)


class _Environment(os._Environ[str]):
    def __getitem__(self, name: str) -> str:
        if trace := _trace():
            trace.note("variable", name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        if trace := _trace():
            trace.note("variables", ("",))
        return super().__iter__()


def _trace() -> Trace | None:
    return getattr(_current, "trace", None)


@contextlib.contextmanager
def _aside() -> Iterator[None]:
    """For the trace's own calls."""
    trace, _current.trace = _trace(), None
    try:
        yield
    finally:
        _current.trace = trace


@functools.cache
def _listen_to_python() -> None:
    """Once, since a hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event.startswith(_OUTWARD) and event not in _HARMLESS and (trace := _trace()):
            with _aside():
                if sys._getframe(1).f_code.co_filename != _IMPORTER:
                    trace.hear(event, arguments)

    sys.addaudithook(hook)


def _replace(undo: contextlib.ExitStack, owner: object, name: str, value: object) -> None:
    undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def _announced(function: Callable[..., object], before: Callable[..., object]) -> Callable[..., object]:
    def call(*arguments: object, **named: object) -> object:
        if _trace():
            before(*arguments, **named)
        return function(*arguments, **named)

    return call


def _traced_stat(
    real: Callable[..., os.stat_result], path: Any, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> Any:
    if trace := _trace():
        return trace.stat(real, path, follow_symlinks, dir_fd)
    return real(path, dir_fd=dir_fd, follow_symlinks=follow_symlinks)
