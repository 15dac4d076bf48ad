"""A list of what a fetched folder holds, by which a change to it is noticed.

Each path has its content and a stamp. While all stamps are as listed, nothing is read. A stamp also moves
when a file gains a hard link or the folder is copied, so then the content decides.
"""

import contextlib
import json
import os
import shutil
import stat
from typing import NamedTuple

import xxhash

from pybuild.store.buckets import Bucket
from pybuild.store.materialize import write_whole
from pybuild.workspace import cache_dir

# It changes with the format.
SUFFIX = ".seal1"
FOLDER = "folder"
_WRITABLE = 0o222
# The stamp and content of each file that this process has read, by device and inode. A file of a wheel has a
# name in every environment that holds it, and each new name moves the stamp that all their seals have.
_read: dict[tuple[int, int], tuple[int, str]] = {}


class Damaged(Exception):
    """A folder that is in use turned out to have changed. It must be mended, and the work done again."""

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self.folder = folder


class Changes(NamedTuple):
    """Paths in the folder."""

    added: list[str]
    # Or removed.
    altered: list[str]


class Seal(NamedTuple):
    # Relative, with each folder before what it holds. The first is ".".
    paths: list[str]
    stamps: list[int]
    contents: list[str]
    # Whether a file has a name outside, through which it can be written, or is meant to get one.
    is_linked: bool

    def folders(self) -> list[str]:
        return [path for path, content in zip(self.paths, self.contents, strict=True) if content == FOLDER]

    def files(self) -> list[str]:
        """And links."""
        return [path for path, content in zip(self.paths, self.contents, strict=True) if content != FOLDER]

    def by_path(self) -> dict[str, str]:
        return dict(zip(self.paths, self.contents, strict=True))

    def changes(self, folder: str) -> Changes | None:
        try:
            if _stamps(folder, self.paths) == self.stamps:
                return None
        except OSError:
            if not os.path.isdir(folder):
                return Changes([], ["."])
        found = survey(folder, self)
        before, now = self.by_path(), found.by_path()
        added = [path for path in now if path not in before]
        altered = [path for path, content in before.items() if now.get(path) != content]
        if added or altered:
            return Changes(added, altered)
        with contextlib.suppress(OSError):
            found.save(folder)
        return None

    def save(self, folder: str) -> None:
        """Raises OSError if no place can be written."""
        _, beside, own = _places(folder)
        data = json.dumps(self).encode()
        try:
            write_whole(beside, data)
        except OSError:
            write_whole(own, data)


def has_seal(folder: str) -> bool:
    return os.path.isdir(folder) and any(map(os.path.exists, _places(folder)))


def read_seal(folder: str) -> Seal | None:
    try:
        with open(max(filter(os.path.exists, _places(folder)), key=os.path.getmtime), "rb") as file:
            seal = Seal(*json.load(file))
        return seal if len(seal.paths) == len(seal.stamps) == len(seal.contents) else None
    except (OSError, ValueError, TypeError):
        return None


def verify(folder: str) -> None:
    seal = read_seal(folder)
    if not seal or seal.changes(folder):
        raise Damaged(folder)


def survey(folder: str, known: Seal | None = None) -> Seal:
    """Reads what `known` does not vouch for, and makes read-only whatever has no other name."""
    vouched = (
        dict(zip(zip(known.paths, known.stamps, strict=True), known.contents, strict=True)) if known else {}
    )
    paths, stamps, contents, is_linked = [], [], [], bool(known and known.is_linked)
    pending, is_ours, listed = ["."], may_change(folder), set(known.paths if known else ())
    for path in pending:
        # Python checks what it has cached against the source, and nobody here could remove it.
        if not is_ours and is_bytecode(path) and path not in listed:
            continue
        whole = f"{folder}/{path}"
        try:
            status = os.lstat(whole)
            has_other_names = stat.S_ISREG(status.st_mode) and status.st_nlink > 1
            # Another name may be the user's. And a folder is renamed only while it can be written.
            if is_ours and not has_other_names and path != ".":
                status = make_read_only(whole, status)
            if stat.S_ISDIR(status.st_mode):
                inside = "" if path == "." else f"{path}/"
                pending += [inside + name for name in sorted(os.listdir(whole))]
            content = vouched.get((path, _stamp(status))) or _content(whole, status)
        except (FileNotFoundError, PermissionError):
            continue
        paths.append(path)
        stamps.append(_stamp(status))
        contents.append(content)
        is_linked |= has_other_names
    return Seal(paths, stamps, contents, is_linked)


def link(source: str, destination: str) -> None:
    """Gives a file another name, and keeps what is known of its content."""
    before = os.lstat(source)
    try:
        os.link(source, destination, follow_symlinks=False)
    except FileExistsError:
        os.unlink(destination)
        return link(source, destination)
    except OSError:
        # Some file systems have no hard links.
        shutil.copy2(source, destination, follow_symlinks=False)
        return None
    stamp, content = _read.get((before.st_dev, before.st_ino), (0, ""))
    if stamp == _stamp(before):
        after = os.lstat(destination)
        if all(
            getattr(before, name) == getattr(after, name) for name in ("st_ino", "st_mode", "st_mtime_ns")
        ):
            _read[after.st_dev, after.st_ino] = _stamp(after), content
    return None


def make_read_only(path: str, status: os.stat_result) -> os.stat_result:
    """Where that is allowed. Gives the new status."""
    if status.st_mode & _WRITABLE and not stat.S_ISLNK(status.st_mode):
        with contextlib.suppress(OSError):
            os.chmod(path, stat.S_IMODE(status.st_mode) & ~_WRITABLE)
            return os.lstat(path)
    return status


def is_bytecode(path: str) -> bool:
    """Python writes it wherever it can, and root can write anywhere."""
    return "__pycache__" in path.split("/")[-2:]


def _places(folder: str) -> list[str]:
    """Beside what it is a link to, where nothing is written; beside it; and in the user's own cache."""
    real = os.path.realpath(folder)
    own = f"{Bucket.SEALS.under(cache_dir())}/{xxhash.xxh3_128_hexdigest(os.fsencode(real))}"
    return [place + SUFFIX for place in (real, folder, own)]


def may_change(folder: str) -> bool:
    """Whether this user could, by first changing its modes. Behind a link may be the user's own work."""
    if os.path.islink(folder):
        return False
    return os.geteuid() in (0, os.stat(folder).st_uid) and not os.statvfs(folder).f_flag & os.ST_RDONLY


def _stamps(folder: str, paths: list[str]) -> list[int]:
    top = os.open(folder, os.O_PATH)
    try:
        return [_stamp(os.lstat(path, dir_fd=top)) for path in paths]
    finally:
        os.close(top)


def _stamp(status: os.stat_result) -> int:
    """The time of change cannot be set back. The size helps where that time is coarse."""
    return status.st_ctime_ns + status.st_size


def _content(path: str, status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return f"-> {os.readlink(path)}"
    if not stat.S_ISREG(status.st_mode):
        return FOLDER if stat.S_ISDIR(status.st_mode) else "special"
    stamp, content = _read.get((status.st_dev, status.st_ino), (0, ""))
    if stamp == _stamp(status) and status.st_nlink > 1:
        return content
    digest = xxhash.xxh3_64()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(1 << 17):
            digest.update(chunk)
    content = digest.hexdigest() + ("x" if status.st_mode & stat.S_IXUSR else "")
    _read[status.st_dev, status.st_ino] = _stamp(status), content
    return content
