"""The one place that locks, stages, seals and renames the folders of repositories.

Each is whole or absent, read-only, and checked before use. One that has changed is mended where it stands,
so a program that is running from it loses nothing.
"""

import contextlib
import fcntl
import os
import stat
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from pybuild.errors import ExitCode, UserError, WorkAhead, first_few
from pybuild.events import Events
from pybuild.store import holds, marks, seal
from pybuild.store.guard import Guard
from pybuild.store.removal import remove
from pybuild.store.seal import Seal


class Store:
    """Any thread may use it. Its methods raise OSError."""

    def __init__(self, events: Events, interrupted: threading.Event, output_base: str = "") -> None:
        self._events = events
        self._interrupted = interrupted
        self._output_base = output_base
        self.guard = Guard()
        # How often a folder was changed that may already have been read.
        self.mends = 0
        # Unless it is set, WorkAhead is raised rather than a folder made.
        self.allows_work = True
        # The damaged folders that the user has been told of, and whose each is.
        self._damaged: dict[str, str] = {}

    def is_sound(self, folder: str, what: str) -> bool:
        """Whether it is as it was sealed, once any additions are gone. If not, publish it again."""
        changes = self.guard.changes(folder)
        if not changes or changes.altered == ["."]:
            return not changes
        if not seal.may_change(folder) and not os.path.islink(folder):
            raise UserError(
                f"{what} has been changed in {folder}, where this user cannot restore it",
                hint="its owner can, by building with it or by 'pybuild toolchain fetch'; "
                "or use a cache folder of your own, with XDG_CACHE_HOME",
                exit_code=ExitCode.ENVIRONMENT,
            )
        paths = [path for path in changes.altered + changes.added if not seal.is_bytecode(path)]
        if paths and folder not in self._damaged:
            self._events.warning(
                f"{what} was changed after it was fetched, and is restored: {folder}/{first_few(paths, 1)}"
            )
        if not changes.altered and seal.may_change(folder):
            self._remove_from(folder, changes.added)
            if not self.guard.changes(folder):
                return True
        self._damaged[folder] = what
        return False

    def locked(self, path: str, what: str) -> contextlib.AbstractContextManager[None]:
        """Has `path` to itself. A wait names `what`, and Ctrl-C ends it."""
        waiting = f"waiting for another pybuild command before fetching {what}"
        return marks.locked(
            f"{path}.lock", fcntl.LOCK_EX, self._interrupted, lambda: self._events.warning(waiting)
        )

    @contextlib.contextmanager
    def staging(self, scratch: str, what: str) -> Iterator[Path]:
        """Makes `scratch` an empty folder, in which to prepare what is then published beside it."""
        if not self.allows_work:
            raise WorkAhead
        with self.locked(scratch, what):
            # Under the lock, whatever is here was left by a command that was killed.
            remove(scratch)
            os.mkdir(scratch)
            try:
                yield Path(scratch)
            except UserError as error:
                if what not in self._damaged.values():
                    raise
                hint = "only fetching it again can restore it, so build once with the network"
                raise UserError(error.message, error.location, hint, error.exit_code) from None
            finally:
                remove(scratch)

    def publish(self, staged: Path, folder: str, will_be_linked: bool = False) -> None:
        """Makes `folder` hold what `staged` does, and seals it."""
        wanted = seal.survey(str(staged))
        self._put(staged, folder, wanted._replace(is_linked=wanted.is_linked or will_be_linked))

    def publish_all(self, staged: Mapping[str, Path], check: Callable[[], None]) -> None:
        """Publishes each folder, unless `check` raises once all are read."""
        wanted = {folder: seal.survey(str(path)) for folder, path in staged.items()}
        check()
        for folder, path in staged.items():
            self._put(path, folder, wanted[folder])

    def _put(self, staged: Path, folder: str, wanted: Seal) -> None:
        if os.path.isdir(folder) and seal.may_change(folder):
            # First, so that nothing half mended is ever taken for sound.
            wanted.save(folder)
            self._mend(folder, str(staged), wanted)
        else:
            # Of a link, only the link goes.
            remove(folder)
            staged.rename(folder)
        self.seal(folder, wanted)

    def seal(self, folder: str, wanted: Seal | None = None) -> None:
        seal.make_read_only(folder, os.stat(folder))
        (wanted or seal.survey(folder)).save(folder)
        self._damaged.pop(folder, None)
        self.guard.forget(folder)
        if changes := self.guard.changes(folder):
            path = (changes.altered + changes.added)[0]
            raise UserError(
                f"{folder}/{path} was written to while it was being fetched", exit_code=ExitCode.ENVIRONMENT
            )

    @contextlib.contextmanager
    def in_place(self, home: str, earlier: str | None) -> Iterator[str]:
        """An empty folder in `home`, for what may hold its own path and so is never moved.

        `home` must be `locked`, and keeps only the folder named `earlier`. The new name was never used, so
        nothing that is known of another folder is taken to be of this one. It counts once it is recorded.
        """
        if not self.allows_work:
            raise WorkAhead
        # A rule may read any repository, and what it makes is kept.
        self.guard.catch_up()
        self.keep_only(home, earlier)
        os.makedirs(folder := f"{home}/{os.urandom(4).hex()}")
        try:
            yield folder
        except BaseException:
            self.keep_only(home, earlier)
            raise

    def keep_only(self, home: str, name: str | None) -> None:
        """What a running program uses stays too, until a later call."""
        os.makedirs(home, exist_ok=True)
        kept = {f"{home}/{name}", f"{home}/{name}{seal.SUFFIX}", *holds.held(self._output_base)}
        for other in os.listdir(home):
            if other != name:
                self.guard.forget(f"{home}/{other}")
            holds.remove_all_but(f"{home}/{other}", kept)

    def _mend(self, folder: str, staged: str, wanted: Seal) -> None:
        """Each file that differs is replaced in one step, and no other is touched."""
        found, contents = seal.survey(folder).by_path(), wanted.by_path()
        wrong = [path for path, content in found.items() if content != contents.get(path)]
        in_the_way = (p for p in wrong if p not in contents or seal.FOLDER in (found[p], contents[p]))
        self._remove_from(folder, in_the_way)
        for path, content in contents.items():
            if content != found.get(path):
                _unlock(os.path.dirname(f"{folder}/{path}"))
                if content == seal.FOLDER:
                    os.mkdir(f"{folder}/{path}")
                else:
                    _unlock(os.path.dirname(f"{staged}/{path}"))
                    os.replace(f"{staged}/{path}", f"{folder}/{path}")

    def _remove_from(self, folder: str, paths: Iterable[str]) -> None:
        """The next comparison with the seal locks the folders again."""
        self.mends += 1
        for path in reversed(list(paths)):
            with contextlib.suppress(FileNotFoundError):
                _unlock(os.path.dirname(f"{folder}/{path}"))
                remove(f"{folder}/{path}")
        seal.make_read_only(folder, os.stat(folder))


def _unlock(folder: str) -> None:
    os.chmod(folder, stat.S_IMODE(os.stat(folder).st_mode) | stat.S_IWUSR)
