"""Places programs and shared libraries with all that they load, and gives them search paths to match."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Iterator, Mapping

from elf import dynamic_of, is_linked
from loader import (
    CXX_RUNTIME_FOLDER,
    SHARED_LIBRARY,
    SYSTEM_ONLY,
    Loaded,
    Loader,
    entry_for,
    folder_of,
    repository_of,
)
from tree import Copy, Link, Tree, entries_in, is_executable


class Binaries:
    def __init__(self, tree: Tree, loader: Loader, library_dir: str, runtime_dir: str) -> None:
        self.loader = loader
        self._tree = tree
        self._library_dir = library_dir
        self._runtime_dir = runtime_dir
        # By place: the file, and the folders in which it must look.
        self._searching: dict[str, tuple[str, dict[str, None]]] = {}
        self.left_to_system: set[str] = set()
        self._runfiles = ""
        self._whole: Mapping[str, list[str]] = {}

    def among(self, runfiles: str, whole: Mapping[str, list[str]]) -> Binaries:
        """Adds to the same tree, for a program whose folder `runfiles` has these repositories whole."""
        binaries = copy.copy(self)
        binaries.loader, binaries._runfiles, binaries._whole = self.loader.among(whole), runfiles, whole
        return binaries

    def sources(self) -> dict[str, str]:
        """Of the programs and libraries whose search paths it sets, by their places."""
        return {place: source for place, (source, _) in self._searching.items()}

    def add_file(self, place: str, source: str, executable: bool = False) -> None:
        """Adds any file or folder."""
        if os.path.isdir(source):
            for inner, entry in entries_in(source):
                if isinstance(entry, Link):
                    self._tree.add(f"{place}/{inner}", entry)
                else:
                    self.add_file(f"{place}/{inner}", entry.source)
            return
        self._tree.add(place, Copy(source, executable or is_executable(source)))
        place = os.path.normpath(place)
        if is_linked(source) and place not in self._searching:
            folders = self._folders_for(place, source)
            loaded = self._add_closure([source])
            # Two repositories may each have a library of one name, so the order of the search counts.
            order = {folder: index for index, folder in enumerate(self.loader.search_folders(source))}
            for runtime in filter(CXX_RUNTIME_FOLDER.fullmatch, order):
                folders.update(dict.fromkeys(self._link_cxx_runtime(runtime, loaded)))
            for each in sorted(loaded.values(), key=lambda e: order.get(os.path.dirname(e.path), len(order))):
                folders[self._folder_of(each.path)] = None

    def add_library(self, source: str) -> str:
        """Adds a shared library and a link for its other name. Returns the place of its soname."""
        folder, soname = self._folder_of(source), self.loader.name_of(source)
        if repository_of(source) in self._whole:
            return f"{folder}/{os.path.basename(source)}"
        if repository_of(source):
            self._tree.add(f"{folder}/{soname}", Copy(source, True))
            return f"{folder}/{soname}"
        shorter, longer = sorted((os.path.basename(source), soname), key=len)
        self.add_file(f"{folder}/{longer}", source, executable=True)
        self._tree.link(f"{folder}/{shorter}", f"{folder}/{longer}")
        return os.path.normpath(f"{folder}/{soname}")

    def add_linked_libraries(self, sources: list[str]) -> dict[str, str]:
        """Adds libraries that a consumer links together, and all that they load. Returns places by soname."""
        places = {self.loader.name_of(source): self.add_library(source) for source in sources}
        for source in sources:
            # `-lx` looks for libx.so.
            name = self.loader.name_of(source)
            plain = os.path.normpath(f"{self._library_dir}/{name.rstrip('0123456789.')}")
            if not repository_of(source) and plain.endswith(".so") and plain not in self._tree.entries:
                self._tree.add(plain, Link(name))
        loaded = self._add_closure(sources)
        return places | {name: f"{self._folder_of(each.path)}/{name}" for name, each in loaded.items()}

    def set_search_paths(self, root: str) -> None:
        """Edits the tree once it is written."""
        with_libraries = {
            os.path.dirname(p) or "." for p in self._tree.entries if SHARED_LIBRARY.fullmatch(p)
        }
        for place, (source, folders) in self._searching.items():
            old = dynamic_of(source).search_path
            # The user's own entries stay: absolute ones, and those that lead to libraries of the release.
            kept = [e for e in old if e.startswith("/") or folder_of(e, place) in with_libraries]
            new = list(dict.fromkeys([entry_for(folder, place) for folder in folders] + kept))
            if new != old:
                self.loader.set_search_path(os.path.join(root, place), new)

    def _folder_of(self, library: str) -> str:
        """Others' libraries stay out of lib/, where they would stand in for the system's own."""
        repository = repository_of(library)
        if repository in self._whole:
            return os.path.normpath(f"{self._runfiles}/{os.path.dirname(library).removeprefix('external/')}")
        loaded = self.loader.closure([library])[0].values() if self._whole else ()
        if any(repository_of(each.path) in self._whole for each in loaded):
            # It looks among this program's runfiles, so no other program can share it.
            return os.path.normpath(f"{self._runfiles}/_libraries/{repository}")
        return os.path.normpath(f"{self._runtime_dir}/{repository}" if repository else self._library_dir)

    def _link_cxx_runtime(self, original: str, loaded: Mapping[str, Loaded]) -> Iterator[str]:
        """Yields a folder with only the C++ runtime, to go ahead of a dependency's as in the build."""
        for name, (path, _) in loaded.items():
            if repository_of(path) == repository_of(original) and os.path.exists(f"{original}/{name}"):
                folder = self._folder_of(path)
                self._tree.link(f"{folder}/gcc/{name}", f"{folder}/{name}")
                yield f"{folder}/gcc"

    def _folders_for(self, place: str, source: str) -> dict[str, None]:
        return self._searching.setdefault(place, (source, {}))[1]

    def _add_closure(self, roots: list[str]) -> dict[str, Loaded]:
        loaded, missing = self.loader.closure(roots)
        self.left_to_system.update(_unusual(missing))
        for name, (path, wanted_by) in loaded.items():
            folder = self._folder_of(path)
            if repository_of(path) not in self._whole:
                self._tree.link(f"{folder}/{name}", self.add_library(path))
            if repository_of(wanted_by):
                # Such a library mostly looks beside itself already, and then stays as it is.
                place = f"{self._folder_of(wanted_by)}/{self.loader.name_of(wanted_by)}"
                reached = [folder_of(entry, place) for entry in dynamic_of(wanted_by).search_path]
                if folder not in reached and place in self._tree.entries:
                    self._folders_for(place, wanted_by)[folder] = None
        return loaded


def _unusual(names: Iterable[str]) -> list[str]:
    return [name for name in names if not SYSTEM_ONLY.fullmatch(name)]
