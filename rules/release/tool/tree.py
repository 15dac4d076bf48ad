"""A tree of files, planned whole before any of it is written."""

from __future__ import annotations

import filecmp
import gzip
import lzma
import os
import re
import shutil
import tarfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple, Union

from elf import is_linked
from mistake import Mistake

# 1980 is the earliest time that every kind of archive can hold.
_TIME = 315532800
# It starts the program of that name in a conda repository, which it finds from its own real path.
STARTER = re.compile(r"external/[^/]+/pybuild-programs/[^/]+")


class Copy(NamedTuple):
    source: str
    executable: bool = False


class Link(NamedTuple):
    target: str


class Text(NamedTuple):
    text: str


class Folder(NamedTuple):
    """Its files are copied as they are."""

    source: str


Entry = Union[Copy, Folder, Link, Text]


def is_generated(path: str) -> bool:
    return path.startswith("pybuild-out/")


def is_executable(path: str) -> bool:
    """Every generated file has the bit, so of those the content must say."""
    if not is_generated(path):
        return bool(os.stat(path).st_mode & 0o100)
    with open(path, "rb") as file:
        return file.read(2) == b"#!" or is_linked(path)


class Tree:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}

    def holds(self, place: str, source: str) -> bool:
        """Whether the place has that file's content already, itself or through a link."""
        entry = self.entries.get(os.path.normpath(place))
        if isinstance(entry, Link):
            return self.holds(os.path.join(os.path.dirname(place), entry.target), source)
        return isinstance(entry, Copy) and _are_same(entry, Copy(source))

    def add(self, place: str, entry: Entry) -> None:
        place = os.path.normpath(place)
        if isinstance(entry, Copy) and STARTER.fullmatch(entry.source):
            raise Mistake(
                f"{place} would be a conda program without its repository:"
                " name it in a release's `programs`, or in a program's `data`"
            )
        if not _are_same(other := self.entries.setdefault(place, entry), entry):
            raise Mistake(f"both {_describe(other)} and {_describe(entry)} would be installed as {place}")

    def link(self, place: str, destination: str) -> None:
        if os.path.normpath(place) != os.path.normpath(destination):
            self.add(place, Link(os.path.relpath(destination, os.path.dirname(place) or ".")))

    def sources(self) -> dict[str, str]:
        """Of the single files that are copied, by their places."""
        return {place: entry.source for place, entry in self.entries.items() if isinstance(entry, Copy)}

    def write(self, root: str) -> None:
        for place, entry in sorted(self.entries.items()):
            folder = place
            while folder := os.path.dirname(folder):
                if folder in self.entries:
                    what = "is copied whole" if isinstance(self.entries[folder], Folder) else "is a file"
                    raise Mistake(f"{place} would be installed inside {folder}, which {what}")
            _write(os.path.join(root, place), entry)


def entries_in(folder: str) -> Iterator[tuple[str, Copy | Link]]:
    """Each by its path in the folder. Only a link that stays inside it remains one."""
    for parent, folders, names in os.walk(folder):
        folders.sort()
        for path in sorted(os.path.join(parent, name) for name in (*folders, *names)):
            inner = os.path.relpath(path, folder)
            target = os.readlink(path) if os.path.islink(path) else "/"
            if not os.path.normpath(os.path.join(os.path.dirname(inner), target)).startswith(("/", "..")):
                yield inner, Link(target)
            elif os.path.isfile(path):
                yield inner, Copy(path, is_executable(path))


def _write(path: str, entry: Entry) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if isinstance(entry, Folder):
        for inner, each in entries_in(entry.source):
            _write(os.path.join(path, inner), each)
    elif isinstance(entry, Link):
        os.symlink(entry.target, path)
    elif isinstance(entry, Copy):
        shutil.copyfile(entry.source, path)
        os.chmod(path, 0o755 if entry.executable else 0o644)
    else:
        with open(path, "w", encoding="utf-8") as file:
            file.write(entry.text)
        os.chmod(path, 0o644)


def _are_same(one: Entry, other: Entry) -> bool:
    if isinstance(one, Copy) and isinstance(other, Copy):
        return one.source == other.source or filecmp.cmp(one.source, other.source, shallow=False)
    return type(one) is type(other) and one == other


def _describe(entry: Entry) -> str:
    if isinstance(entry, (Copy, Folder)):
        return entry.source
    return f"a link to {entry.target}" if isinstance(entry, Link) else "a file of the package"


def pack(root: str, top: str, archive: str) -> None:
    """Writes the folder `root` as `top`, or else its contents, with nothing of who made it, where or when."""
    with open(archive, "wb") as file:
        stream: IO[bytes] | Any = file
        if archive.endswith(".gz"):
            stream = gzip.GzipFile("", "wb", 6, file, mtime=0)
        elif archive.endswith(".xz"):
            stream = lzma.LZMAFile(file, "wb")  # noqa: SIM115
        with stream, tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT) as tar:
            for name in [""] if top else sorted(os.listdir(root)):
                tar.add(os.path.join(root, name), top or name, filter=_anonymous)


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if member.isdir() else member.mode
    return member.replace(mtime=_TIME, mode=mode, uid=0, gid=0, uname="", gname="", deep=False)
