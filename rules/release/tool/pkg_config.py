"""A release's pkg-config files: one for the whole, and one for each library where there are several."""

import os
import re
from collections.abc import Iterable

from elf import dynamic_of
from loader import SHARED_LIBRARY
from package import Library, Package
from tree import Copy, Link, Text, Tree

_NAME = re.compile(r"(?:lib)?(.*?)(\.a|\.so[.\d]*)?")
# The compiler's options whose value is the next word: those that it passes to the linker, and others with
# what goes between the two in one word.
_FOR_THE_LINKER = ("-e", "-rpath", "-u", "-z")
_JOINED_BY = {"-B": "", "-L": "", "-l": "", "-T": "", "--param": "=", "--sysroot": "=", "-mllvm": "="}


def add_files(tree: Tree, package: Package, library_dir: str, runtime_dir: str) -> None:
    folder = f"{library_dir}/pkgconfig"
    parts = {package.name: package.libraries}
    if len(package.libraries) > 1:
        parts |= {f"{package.name}-{library.name}": [library] for library in package.libraries}
    options = {
        place: _link_option(tree, place, library_dir, f"{runtime_dir}/link/lib{package.name}-")
        for place in _linked(package.libraries)
    }
    for name, libraries in parts.items():
        tree.add(f"{folder}/{name}.pc", Text(_file(package, name, libraries, folder, options)))


def _linked(libraries: list[Library]) -> list[str]:
    """An archive must follow all that use it, so of repeats the last stays."""
    repeated = [place for library in libraries for place in (library.file, *library.linked) if place]
    return list(dict.fromkeys(reversed(repeated)))[::-1]


def _resolved(tree: Tree, place: str) -> str:
    while isinstance(entry := tree.entries.get(place := os.path.normpath(place)), Link):
        place = os.path.join(os.path.dirname(place), entry.target)
    return place


def _link_option(tree: Tree, place: str, library_dir: str, link_start: str) -> tuple[str, str]:
    """The words for `-L` and `-l`. CMake takes a path for an option, and puts it ahead of the objects.

    Where the plain name would find another file or none, it adds a link whose name finds only this one.
    """
    stem, real = _NAME.fullmatch(os.path.basename(place))[1], _resolved(tree, place)
    candidates = (_resolved(tree, f"{library_dir}/lib{stem}{ending}") for ending in (".so", ".a"))
    if next((each for each in candidates if each in tree.entries), None) == real:
        return library_dir, stem
    is_shared, entry = SHARED_LIBRARY.fullmatch(place), tree.entries[real]
    if is_shared and isinstance(entry, Copy) and not dynamic_of(entry.source).soname:
        # A program would ask for it by the link's name.
        folder, file = os.path.split(place)
        return folder, stem if file == f"lib{stem}.so" else f":{file}"
    link = os.path.normpath(link_start + stem)
    while f"{link}.a" in tree.entries or f"{link}.so" in tree.entries:
        link += "_"
    tree.link(link + (".so" if is_shared else ".a"), place)
    return os.path.dirname(link), os.path.basename(link).removeprefix("lib")


def _single_words(flags: Iterable[str]) -> list[str]:
    """The same flags, with each value in its option's word, since CMake drops a word that repeats."""
    words: list[str] = []
    for flag in (rest := iter(flags)):
        if flag in _JOINED_BY:
            new = [flag + _JOINED_BY[flag] + next(rest, "")]
        elif flag == "-Xlinker" or flag in _FOR_THE_LINKER:
            passed = [next(rest, "")] if flag == "-Xlinker" else [flag, next(rest, "")]
            new = [f"--for-linker={each}" if "," in each else f"-Wl,{each}" for each in passed]
        else:
            new = [flag]
        for word in new:
            # Which of the linker's own options have a value is not known, so all neighbours are joined.
            if words and words[-1].startswith("-Wl,") and word.startswith("-Wl,"):
                words[-1] += word.removeprefix("-Wl")
            else:
                words.append(word)
    return words


def _word(text: str) -> str:
    return re.sub(r"""[\s\\"'#]""", r"\\\g<0>", text)


def _path(place: str) -> str:
    """In quotes, as the release may lie in a folder with a space in its name."""
    return '"${prefix}/' + re.sub(r'[\\"#]', r"\\\g<0>", place) + '"'


def _file(
    package: Package, name: str, libraries: list[Library], folder: str, options: dict[str, tuple[str, str]]
) -> str:
    folders = dict.fromkeys(folder for library in libraries for folder in library.include_dirs)
    defines = dict.fromkeys(define for library in libraries for define in library.defines)
    whole = dict.fromkeys(place for library in libraries for place in library.whole)
    linked = _linked(libraries)
    searched = dict.fromkeys(os.path.dirname(place) for place in linked if SHARED_LIBRARY.fullmatch(place))
    flags = dict.fromkeys(tuple(library.flags) for library in libraries)
    libs = [
        # As one word, which neither CMake nor pkg-config takes for a repeat.
        *(f"-Wl,--whole-archive,{_path(place)},--no-whole-archive" for place in whole),
        *dict.fromkeys(f"-L{_path(options[place][0])}" for place in linked),
        *(f"-l{_word(options[place][1])}" for place in linked),
        *(f"-Wl,-rpath,{_path(each)}" for each in searched),
        *(_word(flag) for group in flags for flag in _single_words(group)),
    ]
    lines = [
        f"prefix=${{pcfiledir}}/{os.path.relpath('.', folder)}",
        *([f"bitcodedir=${{prefix}}/{package.bitcode_dir}"] if package.bitcode else []),
        "",
        f"Name: {name}",
        "Description: " + (" ".join(package.summary.split()).replace("#", "\\#") or name),
        f"Version: {package.version or 0}",
        " ".join(["Cflags:", *(f"-I{_path(each)}" for each in folders), *(f"-D{_word(d)}" for d in defines)]),
        " ".join(["Libs:", *libs]),
    ]
    return "".join(f"{line}\n" for line in lines)
