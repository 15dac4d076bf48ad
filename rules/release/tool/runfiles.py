"""Places a program with its runfiles."""

import os
import re
from typing import Any

import environments
from binaries import Binaries
from loader import SHARED_LIBRARY, Loader, repository_of
from tree import STARTER, Copy, Folder, Tree

_INTERPRETER = re.compile(r"external/[^/]+/bin/python[\d.]*")
# Among runfiles, it stands for the toolchain's runtime libraries.
_RUNTIME_ANCHOR = "llvm/lib/libstdc++.so"


def add_program(tree: Tree, binaries: Binaries, program: dict[str, Any]) -> None:
    place, source = program["place"], program["source"]
    if STARTER.fullmatch(source):
        _add_conda_program(tree, place, source)
        return
    top, whole = f"{place}.runfiles", _whole_repositories(program)
    binaries = binaries.among(top, whole)
    binaries.add_file(place, source, executable=True)
    runfiles = {
        path: file
        for path, file in program["runfiles"].items()
        if path != _RUNTIME_ANCHOR and path.partition("/")[0] not in whole
    }
    libraries = _libraries_among(binaries.loader, [source, *runfiles.values()], whole)
    links = {path: place for path, file in runfiles.items() if file == source}
    links |= {
        path: binaries.add_library(libraries[file]) for path, file in runfiles.items() if file in libraries
    }
    if len(links) == len(runfiles) and not (program["has_data"] or whole):
        return

    for path, file in runfiles.items():
        if path in links:
            tree.link(f"{top}/{path}", links[path])
        else:
            binaries.add_file(f"{top}/{path}", file)
    for repository in whole:
        tree.add(f"{top}/{repository}", Folder(f"external/{repository}/"))
    if program["repo_mapping"] and os.path.getsize(program["repo_mapping"]):
        tree.add(f"{top}/_repo_mapping", Copy(program["repo_mapping"]))


def _add_conda_program(tree: Tree, place: str, starter: str) -> None:
    repository = repository_of(starter)
    tree.add(f"{place}.runfiles/{repository}", Folder(f"external/{repository}/"))
    tree.link(place, f"{place}.runfiles/{starter.removeprefix('external/')}")


def _whole_repositories(program: dict[str, Any]) -> dict[str, list[str]]:
    """Those that are no use in part, each with its members if it is an environment."""
    files = program["runfiles"].values()
    interpreters = {repository_of(file) for file in files if _INTERPRETER.fullmatch(file)}
    members = {name: environments.members_of(name) for name in interpreters}
    whole = {*interpreters, *program["data_packages"]}
    whole.update(repository_of(file) for file in files if STARTER.fullmatch(file))
    if not all(members.values()):
        # An interpreter that has no environment finds each package in its own folder.
        whole.update(set(program["packages"]).difference(*members.values()))
    return {name: members.get(name, []) for name in sorted(whole)}


def _libraries_among(loader: Loader, files: list[str], whole: dict[str, list[str]]) -> dict[str, str]:
    """For each of `files` that is shipped as a library anyway, that library."""
    # What the build's own files load counts first: left alone, a package's library finds its own libstdc++.
    own: dict[str, list[str]] = {}
    others: dict[str, list[str]] = {}
    for file in files:
        for name, each in loader.closure([file])[0].items():
            (others if repository_of(file) else own).setdefault(name, []).append(each.path)
    loaded = others | own
    libraries = {}
    for file in filter(SHARED_LIBRARY.fullmatch, files):
        if repository_of(path := loader.in_environment(file)) in whole:
            libraries[file] = path
        elif paths := loaded.get(loader.name_of(file)):
            libraries[file] = min(paths, key=lambda each: os.path.dirname(each) != os.path.dirname(file))
    return libraries
