"""Places programs and shared libraries with all that they load, and gives them search paths to match."""

import os
import re
from collections.abc import Iterable
from typing import Any

from loader import SHARED_LIBRARY, SYSTEM_ONLY, Loaded, Loader, entry_for, folder_of, is_linked, repository_of
from tree import Copy, Link, Tree, is_executable

_INTERPRETER = re.compile(r"external/[^/]+/bin/python[\d.]*")
# Among runfiles, it stands for the toolchain's runtime libraries.
_RUNTIME_ANCHOR = "llvm/lib/libstdc++.so"


class Binaries:
    def __init__(self, tree: Tree, loader: Loader, library_dir: str, runtime_dir: str) -> None:
        self.loader = loader
        self._tree = tree
        self._library_dir = library_dir
        self._runtime_dir = runtime_dir
        # By place: the file, and the folders in which it must look.
        self._searching: dict[str, tuple[str, dict[str, None]]] = {}
        self.left_to_system: set[str] = set()

    def add_file(self, place: str, source: str, executable: bool = False) -> None:
        """Adds any file or folder."""
        if os.path.isdir(source):
            for inner, path in self._tree.add_folder(place, source):
                self.add_file(inner, path)
            return
        self._tree.add(place, Copy(source, executable or is_executable(source)))
        place = os.path.normpath(place)
        if is_linked(source) and place not in self._searching:
            folders = self._folders_for(place, source)
            loaded = self._add_closure([source])
            # Two repositories may each have a library of one name, so the order of the search counts.
            order = {folder: index for index, folder in enumerate(self.loader.search_folders(source))}
            for each in sorted(loaded.values(), key=lambda e: order.get(os.path.dirname(e.path), len(order))):
                folders[self._folder_of(each.path)] = None

    def add_library(self, source: str) -> str:
        """Adds a shared library and a link for its other name. Returns the place of its soname."""
        folder, soname = self._folder_of(source), self.loader.name_of(source)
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

    def add_program(self, program: dict[str, Any]) -> None:
        place, source = program["place"], program["source"]
        self.add_file(place, source, executable=True)
        runfiles = {path: file for path, file in program["runfiles"].items() if path != _RUNTIME_ANCHOR}

        # An interpreter and its modules are no use in part.
        whole = {repository_of(file) for file in runfiles.values() if _INTERPRETER.fullmatch(file)}
        whole.update(program["packages"] if whole else ())
        runfiles = {path: file for path, file in runfiles.items() if path.partition("/")[0] not in whole}

        loaded: dict[str, Loaded] = {}
        for file in (source, *runfiles.values()):
            loaded = self.loader.closure([file])[0] | loaded
        links = {path: place for path, file in runfiles.items() if file == source}
        for path, file in runfiles.items():
            if SHARED_LIBRARY.fullmatch(file) and (found := loaded.get(self.loader.name_of(file))):
                links[path] = self.add_library(found.path)
        if len(links) == len(runfiles) and not program["has_data"]:
            return

        top = f"{place}.runfiles"
        for path, file in runfiles.items():
            if path in links:
                self._tree.link(f"{top}/{path}", links[path])
            else:
                self.add_file(f"{top}/{path}", file)
        for repository in sorted(whole):
            for inner, path in self._tree.add_folder(f"{top}/{repository}", f"external/{repository}/"):
                self._tree.add(inner, Copy(path, is_executable(path)))
        if program["repo_mapping"] and os.path.getsize(program["repo_mapping"]):
            self._tree.add(f"{top}/_repo_mapping", Copy(program["repo_mapping"]))

    def set_search_paths(self, root: str) -> None:
        """Edits the tree once it is written."""
        with_libraries = {
            os.path.dirname(p) or "." for p in self._tree.entries if SHARED_LIBRARY.fullmatch(p)
        }
        for place, (source, folders) in self._searching.items():
            old = self.loader.read(source).search_path
            # The user's own entries stay: absolute ones, and those that lead to libraries of the release.
            kept = [e for e in old if e.startswith("/") or folder_of(e, place) in with_libraries]
            new = list(dict.fromkeys([entry_for(folder, place) for folder in folders] + kept))
            if new != old:
                self.loader.set_search_path(os.path.join(root, place), new)

    def _folder_of(self, library: str) -> str:
        """Others' libraries stay out of lib/, where they would stand in for the system's own."""
        repository = repository_of(library)
        return os.path.normpath(f"{self._runtime_dir}/{repository}" if repository else self._library_dir)

    def _folders_for(self, place: str, source: str) -> dict[str, None]:
        return self._searching.setdefault(place, (source, {}))[1]

    def _add_closure(self, roots: list[str]) -> dict[str, Loaded]:
        loaded, missing = self.loader.closure(roots)
        self.left_to_system.update(_unusual(missing))
        for name, (path, wanted_by) in loaded.items():
            folder = self._folder_of(path)
            self._tree.link(f"{folder}/{name}", self.add_library(path))
            if repository_of(wanted_by):
                # Such a library mostly looks beside itself already, and then stays as it is.
                place = f"{self._folder_of(wanted_by)}/{self.loader.name_of(wanted_by)}"
                reached = [folder_of(entry, place) for entry in self.loader.read(wanted_by).search_path]
                if folder not in reached and place in self._tree.entries:
                    self._folders_for(place, wanted_by)[folder] = None
        return loaded


def _unusual(names: Iterable[str]) -> list[str]:
    return [name for name in names if not SYSTEM_ONLY.fullmatch(name)]
