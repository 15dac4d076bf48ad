"""Turns descriptions of releases and of single targets into one tree, or into an archive of it.

It runs in the execution root. The rules in the folder above write the descriptions.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from typing import Any

import cmake_package
import environments
import licenses
import pkg_config
from binaries import Binaries
from headers import Headers
from loader import SHARED_LIBRARY, Loader
from mistake import Mistake, warn
from package import Library, Package
from runfiles import add_program
from stripping import strip
from tree import Copy, Text, Tree, pack

Description = dict[str, Any]

_DEFAULTS = {
    "include_dir": "include",
    "library_dir": "lib",
    "runtime_dir": "lib/runtime",
    "license_dir": "share/licenses/runtime",
    "cxx_runtime": None,
    "strips": False,
    "unstripped": [],
    "linked_packages": [],
}
_CXX_RUNTIME = "libstdc++.so.6"
# The start of a symbol's name that only libstdc++ defines: std::, new, delete, run-time types and exceptions.
_CXX_SYMBOL = re.compile(
    rb"\0(_Z(T[VIT])?N?K?(S[tasiod]|10__cxxabi)|_Z(n[wa]|d[la])|__cxa_(?!atexit)|__gxx_)"
)


class Assembly:
    """Adds what one description has to the tree."""

    def __init__(self, tree: Tree, description: Description) -> None:
        self._tree = tree
        self._description = description = _DEFAULTS | description
        loader = Loader(description["patchelf"], description["loadable"])
        self.binaries = Binaries(tree, loader, description["library_dir"], description["runtime_dir"])

    def add(self) -> None:
        description, before = self._description, set(self._tree.entries)
        for source in description.get("loose_libraries", ()):
            if SHARED_LIBRARY.fullmatch(source):
                self._add_loose_shared_library(source)
            else:
                self._tree.add(f"lib/{os.path.basename(source)}", Copy(source))
        for program in description.get("programs", ()):
            add_program(self._tree, self.binaries, program)
        for file in description.get("files", ()):
            self.binaries.add_file(file["place"], file["source"])
        if "package" in description:
            self._add_package(Package(**description["package"]))
        if needed := self.binaries.left_to_system:
            warn(f"{description['label']} needs these from the system: {', '.join(sorted(needed))}")
        added = (source for place, source in self._tree.sources().items() if place not in before)
        folder = description["license_dir"]
        remedy = (
            f"put it in {folder}/{{}}/ with `files`" if "package" in description else "a release can add it"
        )
        licenses.gather(self._tree, description, added, folder, remedy)

    def strip(self, root: str, debug_root: str) -> None:
        strip(self._description, self.binaries.sources(), root, debug_root)

    def _add_loose_shared_library(self, source: str) -> None:
        if source.startswith("external/"):
            self.binaries.add_file(f"lib/{os.path.basename(source)}", source, executable=True)
            self._tree.link(f"lib/{self.binaries.loader.name_of(source)}", f"lib/{os.path.basename(source)}")
        else:
            self.binaries.add_linked_libraries([source])

    def _add_package(self, package: Package) -> None:
        description = self._description
        package.programs = {program["name"]: program["place"] for program in description["programs"]}
        for each in description["bitcode"]:
            self._tree.add(each["place"], Copy(each["source"]))
            package.bitcode[each["name"]] = os.path.normpath(each["place"])
        linked = (file for library in description["libraries"] for file in library["linking"]["files"])
        listed = {file["source"] for file in linked if file["own"]}
        package.libraries = [self._add_library(library, listed) for library in description["libraries"]]
        if package.programs or package.libraries or package.bitcode:
            for place, text in cmake_package.files(package, description["library_dir"]).items():
                self._tree.add(place, Text(text))
            pkg_config.add_files(self._tree, package, description["library_dir"], description["runtime_dir"])

    def _add_library(self, description: Description, listed: set[str]) -> Library:
        library = Library(description["name"], defines=description["headers"]["defines"])
        include_dir, headers = self._description["include_dir"], Headers(description["headers"])
        add_headers(self._tree, self.binaries, headers, include_dir)
        library.include_dirs = [os.path.normpath(f"{include_dir}/{folder}") for folder in headers.folders]

        files, library.flags = description["linking"]["files"], description["linking"]["flags"]
        shared = [file["source"] for file in files if SHARED_LIBRARY.fullmatch(file["source"])]
        archives = [file["source"] for file in files if file["source"] not in shared]
        runtimes = self._runtimes_for(archives, library)
        places = self.binaries.add_linked_libraries(shared + runtimes)
        for file in files:
            source = file["source"]
            is_archive = source in archives
            place = (
                self._add_archive(file, listed)
                if is_archive
                else places[self.binaries.loader.name_of(source)]
            )
            if file["whole"]:
                library.whole.append(place)
            elif file["own"] and not (library.file or library.linked):
                library.file = place
            else:
                library.linked.append(place)
        # The consumer's own libstdc++ may be older, and a process has only the first that it loads.
        names = dict.fromkeys([*map(self.binaries.loader.name_of, runtimes), _CXX_RUNTIME])
        library.linked += [places[name] for name in names if name in places]
        return library

    def _add_archive(self, file: Description, listed: set[str]) -> str:
        """An archive that is only a dependency keeps its package's folder, as its name may not be unique."""
        description = self._description
        if file["source"] in listed:
            place = f"{description['library_dir']}/{os.path.basename(file['source'])}"
        else:
            place = f"{description['runtime_dir']}/static/{file['short_path'].removeprefix('_main/')}"
        place = os.path.normpath(re.sub(r"\.lo$", ".a", place))
        self._tree.add(place, Copy(file["source"]))
        return place

    def _runtimes_for(self, archives: list[str], library: Library) -> list[str]:
        """The toolchain's libraries that archives call. Without a pinned toolchain, they become flags."""
        if not archives:
            return []
        cxx_runtime, runtimes = self._description["cxx_runtime"], []
        if cxx_runtime and "-fopenmp" in library.flags:
            # To another compiler, the flag would mean another runtime.
            library.flags = [flag for flag in library.flags if flag != "-fopenmp"]
            runtimes.append(f"{os.path.dirname(cxx_runtime)}/libomp.so")
        if any(map(_calls_cxx_runtime, archives)):
            runtimes += [cxx_runtime] if cxx_runtime else []
            library.flags += [] if cxx_runtime else ["-lstdc++"]
        library.flags.append("-lm")
        return runtimes


def _calls_cxx_runtime(archive: str) -> bool:
    with open(archive, "rb") as file:
        return _CXX_SYMBOL.search(file.read()) is not None


def add_headers(tree: Tree, binaries: Binaries, headers: Headers, folder: str) -> None:
    for place, source in headers.files.items():
        if os.path.isdir(source):
            binaries.add_file(f"{folder}/{place}", source)
        elif not tree.holds(f"{folder}/{place}", source):
            tree.add(f"{folder}/{place}", Copy(source))
    for place, destination in headers.links.items():
        # Another library may have put the header itself there.
        if not tree.holds(f"{folder}/{place}", headers.files[destination]):
            tree.link(f"{folder}/{place}", f"{folder}/{destination}")


def assemble(descriptions: list[Description], root: str, debug_root: str, prefix: str) -> None:
    tree = Tree()
    assemblies = [(Assembly(tree, description), description) for description in descriptions]
    for assembly, _ in assemblies:
        assembly.add()
    for assembly, description in assemblies:
        for each in description.get("loose_headers", ()):
            before = dict(tree.entries)
            try:
                add_headers(tree, assembly.binaries, Headers(each), "include")
            except Mistake as mistake:
                # Outside a release, nobody has said that these libraries belong together.
                tree.entries = before
                warn(f"the headers of {description['label']} are left out: {mistake}")
    tree.write(root)
    environments.relocate(tree, root, prefix)
    for assembly, _ in assemblies:
        assembly.strip(root, debug_root)
    for assembly, _ in assemblies:
        assembly.binaries.set_search_paths(root)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", help="the folder to write")
    parser.add_argument("--archive", help="the archive to write")
    parser.add_argument("--debug_archive", help="the archive for what is stripped from that one")
    parser.add_argument(
        "--prefix", default="", help="where the tree is to be installed, with what is stripped"
    )
    parser.add_argument("--top", help="the one folder in the archive")
    parser.add_argument("descriptions", help="a JSON file with a description, or a list of them")
    options = parser.parse_args()
    with open(options.descriptions, "rb") as file:
        content = json.load(file)
    descriptions = content if isinstance(content, list) else [content]
    try:
        with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as debug_root:
            tree = options.tree or root
            assemble(descriptions, tree, tree if options.prefix else debug_root, options.prefix)
            for folder, archive in (root, options.archive), (debug_root, options.debug_archive):
                if archive:
                    pack(folder, options.top, archive)
    except (Mistake, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
