"""Which shared libraries a file loads, found as the dynamic loader finds them in the build."""

from __future__ import annotations

import functools
import os
import re
import subprocess
from collections.abc import Collection, Iterable
from typing import NamedTuple

from mistake import Mistake

# The C library and a GPU's driver must match the machine, so they are never shipped.
SYSTEM_ONLY = re.compile(
    r"(ld-linux.*|ld64|lib(anl|c|dl|m|mvec|pthread|resolv|rt|util)|libcuda|libnvidia-.*)\.so[.\d]*"
)
SHARED_LIBRARY = re.compile(r".*\.so[.\d]*")
_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")
# The field e_type of a program and of a shared library, in either byte order.
_LINKED = (b"\2\0", b"\3\0", b"\0\2", b"\0\3")


class Dynamic(NamedTuple):
    needed: list[str]
    search_path: list[str]
    soname: str


class Loaded(NamedTuple):
    path: str
    # The file that is the first to ask for it.
    wanted_by: str


def is_linked(path: str) -> bool:
    """Whether it is an ELF program or shared library."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        header = file.read(18)
    return header.startswith(b"\x7fELF") and header[16:] in _LINKED


def repository_of(path: str) -> str:
    """The toolchain, package or other repository that a prebuilt file is in; "" for the build's own."""
    return path.split("/")[1] if path.startswith("external/") else ""


def folder_of(entry: str, file: str) -> str | None:
    """The folder that an entry of a search path names, if it is relative to the file."""
    origin = _ORIGIN.match(entry)
    return os.path.normpath((os.path.dirname(file) or ".") + entry[origin.end() :]) if origin else None


def entry_for(folder: str, file: str) -> str:
    relative = os.path.relpath(folder, os.path.dirname(file) or ".")
    return "$ORIGIN" if relative == "." else f"$ORIGIN/{relative}"


class Loader:
    def __init__(self, patchelf: str, declared: Iterable[str]) -> None:
        """`declared` has the shared libraries that may be loaded, and a file of each package that may."""
        self._patchelf = patchelf
        self._declared = dict.fromkeys(declared)
        self._libraries = [path for path in self._declared if SHARED_LIBRARY.fullmatch(path)]
        self._repositories = set(map(repository_of, self._declared)) - {""}
        self.read = functools.cache(self._read)

    def edit(self, path: str, *options: str) -> None:
        done = self._run(*options, path)
        if done.returncode:
            raise Mistake(f"cannot edit {os.path.basename(path)}: {os.fsdecode(done.stderr).strip()}")

    def set_search_path(self, path: str, entries: list[str]) -> None:
        # Unlike DT_RUNPATH, DT_RPATH also serves the libraries that those libraries load.
        self.edit(
            path, *(["--force-rpath", "--set-rpath", ":".join(entries)] if entries else ["--remove-rpath"])
        )

    def name_of(self, library: str) -> str:
        """The name that programs ask for it by."""
        return self.read(library).soname or os.path.basename(library)

    def search_folders(self, path: str) -> list[str]:
        folders = (folder_of(entry, path) for entry in self.read(path).search_path)
        return [folder for folder in folders if folder and ".runfiles/" not in folder]

    def closure(self, roots: list[str], system: Collection[str] = ()) -> tuple[dict[str, Loaded], set[str]]:
        """What a process with `roots` loads, by name; and the names that are left to the system."""
        loaded: dict[str, Loaded] = {}
        missing: set[str] = set()
        present = {self.name_of(root) for root in roots}
        pending: list[tuple[str, list[str]]] = [(root, []) for root in roots]
        for path, inherited in pending:
            folders = self.search_folders(path) + inherited
            for name in self.read(path).needed:
                if name in present or name in loaded:
                    continue
                if name in system or SYSTEM_ONLY.fullmatch(name) or not (found := self._find(name, folders)):
                    missing.add(name)
                else:
                    loaded[name] = Loaded(found, path)
                    pending.append((found, folders))
        return loaded, missing

    def _find(self, name: str, folders: list[str]) -> str | None:
        # A library that has no search path of its own relies on that of whichever program loads it.
        for folder in (*folders, *map(os.path.dirname, self._libraries)):
            path = os.path.normpath(os.path.join(folder, name))
            if (path in self._declared or repository_of(path) in self._repositories) and is_linked(path):
                return path
        return next((path for path in self._libraries if self.name_of(path) == name), None)

    def _read(self, path: str) -> Dynamic:
        if not is_linked(path):
            return Dynamic([], [], "")
        needed, search_path, soname = (self._print(what, path) for what in ("needed", "rpath", "soname"))
        return Dynamic(needed, [entry for line in search_path for entry in line.split(":")], "".join(soname))

    def _print(self, what: str, path: str) -> list[str]:
        done = self._run(f"--print-{what}", f"./{path}")
        if done.returncode and not re.search(b"statically linked|no section headers", done.stderr):
            raise Mistake(f"cannot read {path}: {os.fsdecode(done.stderr).strip()}")
        return [line for line in os.fsdecode(done.stdout).splitlines() if line]

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        # Its own search path names the folder in which it was built, so it would load the host's libstdc++.
        env = {"LD_LIBRARY_PATH": os.path.join(os.path.dirname(self._patchelf), "../lib")}
        return subprocess.run([self._patchelf, *arguments], env=env, capture_output=True)
