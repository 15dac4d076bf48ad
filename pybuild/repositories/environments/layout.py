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
from pybuild.repositories.conda.environment import MARKER, OVERWRITTEN, recorded_prefixes
from pybuild.repositories.environments.members import CondaPackage, Members
from pybuild.repositories.wheel_folder import DESCRIPTION, site_packages
from pybuild.store import seal
from pybuild.store.installation import Installation

_RELOCATOR = "pybuild-relocate.py"
_MODULE = re.compile(r"lib/python[^/]+/site-packages/")
_BYTECODE = re.compile(r"__pycache__/([^/]+)\.cpython-[^/]+\.pyc$")
# Where a pinned interpreter goes. Its libraries must not meet those of conda packages.
_BASE = "pybuild-python"
# It sorts before the packages' own .pth files, which import from the standard library.
_FIRST_PTH = (
    'import sys; any(each.endswith("/_pybuild_site") for each in sys.path) and __import__("pybuild_path")\n'
)
_LAST_PTH = """\
# `python -m venv` starts from it.
import sys; sys._base_executable = sys.base_prefix + "/bin/python3"
# It has lit, which tests of projects on LLVM import with no label to depend on.
../../../{}
"""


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
    # Links first, since a package may put its files into another's link to a folder.
    in_order = sorted(entries, key=lambda path: not os.path.islink(entries[path].origin))
    origins = {path: entries[path].origin for path in in_order}
    rooms = {path: entry.room for path, entry in entries.items() if entry.prefix}
    listing = "".join(f"@{name}\n" for name in members.repositories)
    prefixes = recorded_prefixes(environment) if environment.sandbox_copy else {environment.path: ""}
    copies = {folder: scratch / os.path.basename(folder) for folder in prefixes}
    for folder, prefix in prefixes.items():
        copy = copies[folder]
        _link_all(origins, copy)
        for path, room in rooms.items():
            recording.record_prefix(copy / path, entries[path].prefix, prefix, room)
        write_activator(copy)
        if prefix:
            activator = {ACTIVATOR: 0} if (copy / ACTIVATOR).exists() else {}
            (copy / recording.RECORDED).write_text(json.dumps(rooms | activator))
            shutil.copyfile(recording.__file__, copy / _RELOCATOR)
        _ready_python(copy, members)
        (copy / MARKER).write_bytes(os.fsencode(f"# {prefix}\n{listing}"))
    return copies


def _entries(members: Members, sources: Mapping[str, Installation]) -> dict[str, _Entry]:
    """By path. Of two with one path the later stays, as when they are installed in turn."""
    entries: dict[str, _Entry] = {}
    of_conda = [pair for each in members.conda for pair in _of_conda_package(each, sources[each.repository])]
    # As in the repository, a file that was overwritten there loses.
    entries.update(sorted(of_conda, key=lambda pair: f"/{OVERWRITTEN}/" not in pair[1].origin))
    for name in members.wheels:
        entries.update(_all_of(sources[name]))
    if members.interpreter:
        entries.update((f"{_BASE}/{path}", each) for path, each in _all_of(sources[members.interpreter]))
    return entries


def _ready_python(top: Path, members: Members) -> None:
    modules = top / site_packages(members.python)
    modules.mkdir(parents=True, exist_ok=True)
    (modules / "00-pybuild.pth").write_text(_FIRST_PTH)
    if not members.interpreter:
        return
    # A virtual environment, but for `home`, which would be absolute. Without it, Python follows the link.
    (top / "pyvenv.cfg").unlink(missing_ok=True)
    (top / "pyvenv.cfg").write_text("include-system-site-packages = false\n")
    (top / "bin").mkdir(exist_ok=True)
    for name in ("python", "python3", f"python{members.python}"):
        (top / "bin" / name).unlink(missing_ok=True)
        (top / "bin" / name).symlink_to(f"../{_BASE}/bin/python3")
    # Tcl looks for its scripts from the path that the interpreter was started by.
    for scripts in (top / _BASE).glob("lib/t[ck]*[0-9]/"):
        if not os.path.lexists(link := top / "lib" / scripts.name):
            link.symlink_to(f"../{_BASE}/lib/{scripts.name}")
    (modules / "zz-pybuild.pth").write_text(_LAST_PTH.format(f"{_BASE}/{site_packages(members.python)}"))


def _all_of(source: Installation) -> Iterator[tuple[str, _Entry]]:
    listed = seal.read_seal(source.path)
    if not listed:
        raise seal.Damaged(source.path)
    for path in listed.files():
        if path not in (MARKER, DESCRIPTION):
            yield path, _Entry(f"{source.path}/{path}")


def _of_conda_package(package: CondaPackage, source: Installation) -> Iterator[tuple[str, _Entry]]:
    contents = read_contents(source)[package.name]
    prefix = recorded_prefixes(source)[source.sandbox_copy]
    aside = f"{OVERWRITTEN}/{package.name}/"
    overwritten = {path.removeprefix(aside) for path in contents.made if path.startswith(aside)}
    for path in (*contents.files, *contents.made):
        module = _BYTECODE.sub(r"\1.py", path)
        # Bytecode is that of the file which took the place.
        if path.startswith(aside) or (module != path and module in overwritten):
            continue
        if package.has_modules or not _MODULE.match(path):
            origin = aside + path if path in overwritten else path
            if origin in contents.recorded:
                yield path, _Entry(f"{source.sandbox_copy}/{origin}", prefix, contents.recorded[origin])
            else:
                yield path, _Entry(f"{source.path}/{origin}")


def _link_all(origins: Mapping[str, str], top: Path) -> None:
    top.mkdir()
    real_top, made = os.path.realpath(top), {""}
    for path, origin in origins.items():
        if (folder := os.path.dirname(path)) not in made:
            if not Path(real := os.path.realpath(top / folder)).is_relative_to(real_top):
                raise ValueError(f"{path} lies behind a link that leads out of it")
            os.makedirs(real, exist_ok=True)
            made.add(folder)
        seal.link(origin, f"{top}/{path}")
