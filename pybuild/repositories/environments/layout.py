"""Lays an environment out, as hard links to the files of its members.

Symbolic links would not do: libraries find others by `$ORIGIN/../..`, and modules resolve `__file__`.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pybuild.repositories.conda import recording
from pybuild.repositories.conda.activation import ACTIVATOR, write_activator
from pybuild.repositories.conda.contents import read_contents
from pybuild.repositories.conda.environment import MARKER, recorded_prefixes
from pybuild.repositories.environments.members import CondaPackage, Members
from pybuild.repositories.wheel_folder import DESCRIPTION, normalize
from pybuild.store import seal
from pybuild.store.installation import Installation

_RELOCATOR = "pybuild-relocate.py"
_MODULE = re.compile(r"lib/python[^/]+/site-packages/([^/]+)")
_METADATA = re.compile(r"([^-]+)-.*\.(?:dist|egg)-info")
# The programs of the interpreter's own dependencies would hide the system's, which a venv does not do.
_OTHERS_PROGRAM = re.compile(r"bin/(?!python|pydoc|lit$).*")


class _Entry(NamedTuple):
    origin: str
    # If it has a prefix written into it: that prefix, and its room.
    prefix: str = ""
    room: int = 0


def lay_out(
    members: Members, sources: Mapping[str, Installation], environment: Installation, scratch: Path
) -> dict[str, Path]:
    """Gives what is to be published as each of the environment's folders."""
    entries = _entries(members, sources)
    listing = "".join(f"@{name}\n" for name in members.repositories)
    prefixes = recorded_prefixes(environment) if environment.sandbox_copy else {environment.path: ""}
    copies = {folder: scratch / os.path.basename(folder) for folder in prefixes}
    for folder, prefix in prefixes.items():
        copy = copies[folder]
        _link_all(entries, copy)
        rooms = {path: entry.room for path, entry in entries.items() if entry.prefix}
        for path, room in rooms.items():
            recording.record_prefix(copy / path, entries[path].prefix, prefix, room)
        write_activator(copy)
        if prefix:
            rooms |= {ACTIVATOR: 0} if (copy / ACTIVATOR).exists() else {}
            (copy / recording.RECORDED).write_text(json.dumps(rooms))
            shutil.copyfile(recording.__file__, copy / _RELOCATOR)
        if members.interpreter:
            (copy / "pyvenv.cfg").write_text("include-system-site-packages = false\n")
        (copy / MARKER).write_bytes(os.fsencode(f"# {prefix}\n{listing}"))
    return copies


def _entries(members: Members, sources: Mapping[str, Installation]) -> dict[str, _Entry]:
    """By path. Of two with one path the later stays, as when they are installed in turn."""
    conda = dict(pair for each in members.conda for pair in _of_conda_package(each, sources[each.repository]))
    wheels = dict(pair for name in members.wheels for pair in _all_of(sources[name]))
    python = _all_of(sources[members.interpreter]) if members.interpreter else ()
    taken = {_top_name(path) for path in (*conda, *wheels)} - {""}
    own = {
        path: each
        for path, each in python
        if _top_name(path) not in taken and not _OTHERS_PROGRAM.match(path)
    }
    # The interpreter keeps the libraries that it was pinned with.
    return conda | own | wheels


def _top_name(path: str) -> str:
    """The module or the distribution that a file of site-packages belongs to; "" for any other file."""
    module = _MODULE.match(path)
    metadata = module and _METADATA.fullmatch(module[1])
    return f"{normalize(metadata[1])} metadata" if metadata else module[1] if module else ""


def _all_of(source: Installation) -> Iterator[tuple[str, _Entry]]:
    listed = seal.read_seal(source.path)
    if not listed:
        raise seal.Damaged(source.path)
    for path, content in listed.by_path().items():
        if content != seal.FOLDER and path not in (MARKER, DESCRIPTION):
            yield path, _Entry(f"{source.path}/{path}")


def _of_conda_package(package: CondaPackage, source: Installation) -> Iterator[tuple[str, _Entry]]:
    contents = read_contents(source)[package.name]
    prefix = recorded_prefixes(source)[source.sandbox_copy]
    for path in (*contents.files, *contents.made):
        if not package.has_modules and _MODULE.match(path):
            continue
        if path in contents.recorded:
            yield path, _Entry(f"{source.sandbox_copy}/{path}", prefix, contents.recorded[path])
        else:
            yield path, _Entry(f"{source.path}/{path}")


def _link_all(entries: Mapping[str, _Entry], top: Path) -> None:
    top.mkdir()
    real_top, made = os.path.realpath(top), {""}
    # Links first, since a package may put its files into another's link to a folder.
    for path in sorted(entries, key=lambda path: not os.path.islink(entries[path].origin)):
        if (folder := os.path.dirname(path)) not in made:
            if not Path(real := os.path.realpath(top / folder)).is_relative_to(real_top):
                raise ValueError(f"{path} lies behind a link that leads out of it")
            os.makedirs(real, exist_ok=True)
            made.add(folder)
        seal.link(entries[path].origin, f"{top}/{path}")
