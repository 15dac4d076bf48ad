"""The folder that a rule or an extension fills. Whatever it writes goes through here, and stays inside."""

import contextlib
import io
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import IO

from pybuild.errors import UserError
from pybuild.repositories.archives import archive
from pybuild.store.removal import remove

_MOST_LINKS = 40
# Of a file system's times.
_COARSEST_SECONDS = 2


class Folder:
    def __init__(self, path: str, subject: str) -> None:
        self.path = path
        # Whose it is, for a message.
        self.subject = subject
        # Taken now, since a program may put a link in the folder's place.
        self._real = os.path.realpath(path)

    def holds(self, path: str) -> bool:
        return f"{path}/".startswith((self.path + "/", self._real + "/"))

    def way_out(self, path: str) -> str:
        """A path outside for the same place. It keeps the links out there, since they may change."""
        for _ in range(_MOST_LINKS):
            link = path
            while self.holds(above := os.path.dirname(link)) and not self.holds(os.path.realpath(above)):
                link = above
            if not self.holds(link) or not os.path.islink(link):
                break
            inside = os.path.realpath(os.path.dirname(link))
            path = os.path.normpath(os.path.join(inside, os.readlink(link))) + path.removeprefix(link)
        return path

    def own(self, path: str) -> str:
        """A path that may be written, with no link above it: a write could replace that one midway."""
        if not self.holds(path):
            raise UserError(f"cannot write {path}: it is outside the folder of {self.subject}")
        above, name = os.path.split(path)
        if not self.holds(real := os.path.join(os.path.realpath(above), name)):
            raise UserError(
                f"cannot write {path}: a link on the way leads out of the folder of {self.subject}"
            )
        return real

    def inner(self, path: str) -> str:
        """Likewise for a folder that is written into, and so is followed if it is a link."""
        return os.path.dirname(self.own(path + "/"))

    def write(self, path: str, content: bytes | IO[bytes], executable: bool) -> None:
        """A file or a link that is there is replaced, and not written through."""
        with as_user_error(), open(archive.create(*os.path.split(self.own(path))), "xb") as file:
            shutil.copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, file)
            os.fchmod(file.fileno(), 0o755 if executable else 0o644)

    def vacant(self, path: str) -> str:
        """Makes the folders above a path where nothing is yet."""
        if os.path.lexists(path := self.own(path)):
            raise UserError(f"cannot make {path}: something is there already")
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return path

    def unlock_new(self, since: float) -> bool:
        """Makes writable what a program has put here, as `cp` keeps the modes of another repository's files.

        Says whether anything was not. A file with another name is left, since that may be in the store.
        """
        found = False
        for folder, _, names in () if os.path.islink(self.path) else os.walk(self.path):
            with contextlib.suppress(OSError):
                is_new = os.lstat(folder).st_ctime > since - _COARSEST_SECONDS
                for path in [folder, *(f"{folder}/{name}" for name in names)] if is_new else ():
                    status = os.lstat(path)
                    if not status.st_mode & stat.S_IWUSR and (path == folder or status.st_nlink == 1):
                        os.chmod(path, status.st_mode | stat.S_IWUSR)
                        found = True
        return found

    def unpack(
        self,
        file: str,
        destination: str,
        format: str,
        prefix: str,
        renames: Mapping[str, str],
        check_wanted: Callable[[], None],
    ) -> list[str]:
        """Says what was left out."""
        destination = self.inner(destination)
        with as_user_error():
            scratch = tempfile.mkdtemp(dir=os.path.dirname(self.path))
            try:
                archive.unpack(file, format, scratch, check_wanted)
                for old, new in renames.items():
                    if os.path.lexists(source := archive.inside(scratch, old)):
                        os.replace(source, archive.create(scratch, new))
                kept = archive.stripped(scratch, prefix)
                inner = os.path.relpath(destination, self._real)
                links = [os.path.join(inner, link) for link in archive.links_in(kept)]
                archive.merge(kept, destination)
            finally:
                remove(scratch)
            return archive.drop_outward_links(links, self.path)


@contextlib.contextmanager
def as_user_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from None
