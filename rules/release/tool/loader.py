"""Which shared libraries a file loads, found as the dynamic loader finds them in the build."""

from __future__ import annotations

import copy
import os
import re
import subprocess
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from elf import dynamic_of, is_linked
from mistake import Mistake

# The C library and a GPU's driver must match the machine, so they are never shipped.
SYSTEM_ONLY = re.compile(
    r"(ld-linux.*|ld64|lib(anl|c|dl|m|mvec|pthread|resolv|rt|util)|libcuda|libnvidia-.*)\.so[.\d]*"
)
SHARED_LIBRARY = re.compile(r".*\.so[.\d]*")
# The toolchain's second copy of libstdc++ and libgcc_s, in a folder that has no other shared library.
CXX_RUNTIME_FOLDER = re.compile(r"(external/llvm/lib)/gcc/[^/]+/[^/]+")
_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")


class Loaded(NamedTuple):
    path: str
    # The file that is the first to ask for it.
    wanted_by: str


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
        self._environments: Mapping[str, list[str]] = {}

    def among(self, whole: Mapping[str, list[str]]) -> Loader:
        """For a program that has these repositories whole. An environment is given with its members."""
        loader = copy.copy(self)
        loader._repositories, loader._environments = self._repositories | whole.keys(), whole
        return loader

    def in_environment(self, path: str) -> str:
        """The environment's own file for one of a member's, if it has it. A process must not load both."""
        repository = repository_of(path)
        for environment, members in self._environments.items():
            own = path.replace(f"external/{repository}/", f"external/{environment}/", 1)
            if repository in members and is_linked(own):
                return own
        return path

    def edit(self, path: str, *options: str) -> None:
        done = subprocess.run([self._patchelf, *options, path], env={}, capture_output=True)
        if done.returncode:
            raise Mistake(f"cannot edit {os.path.basename(path)}: {os.fsdecode(done.stderr).strip()}")

    def set_search_path(self, path: str, entries: list[str]) -> None:
        # Unlike DT_RUNPATH, DT_RPATH also serves the libraries that those libraries load.
        self.edit(
            path, *(["--force-rpath", "--set-rpath", ":".join(entries)] if entries else ["--remove-rpath"])
        )

    def name_of(self, library: str) -> str:
        """The name that programs ask for it by."""
        return dynamic_of(library).soname or os.path.basename(library)

    def search_folders(self, path: str) -> list[str]:
        folders = (folder_of(entry, path) for entry in dynamic_of(path).search_path)
        return [folder for folder in folders if folder and ".runfiles/" not in folder]

    def closure(self, roots: list[str], system: Collection[str] = ()) -> tuple[dict[str, Loaded], set[str]]:
        """What a process with `roots` loads, by name; and the names that are left to the system."""
        loaded: dict[str, Loaded] = {}
        missing: set[str] = set()
        present = {self.name_of(root) for root in roots}
        pending: list[tuple[str, list[str]]] = [(root, []) for root in roots]
        for path, inherited in pending:
            folders = self.search_folders(path) + inherited
            for name in dynamic_of(path).needed:
                if name in present or name in loaded:
                    continue
                if name in system or SYSTEM_ONLY.fullmatch(name) or not (found := self._find(name, folders)):
                    missing.add(name)
                else:
                    found = self.in_environment(found)
                    loaded[name] = Loaded(found, path)
                    pending.append((found, folders))
        return loaded, missing

    def _find(self, name: str, folders: list[str]) -> str | None:
        # A library that has no search path of its own relies on that of whichever program loads it.
        for folder in (*folders, *map(os.path.dirname, self._libraries)):
            path = os.path.normpath(os.path.join(folder, name))
            if (path in self._declared or repository_of(path) in self._repositories) and is_linked(path):
                # Only one of the two copies is shipped.
                runtime = CXX_RUNTIME_FOLDER.fullmatch(folder)
                return f"{runtime[1]}/{name}" if runtime else path
        return next((path for path in self._libraries if self.name_of(path) == name), None)
