"""A release's pkg-config files: one for the whole, and one for each library where there are several."""

import os
import re

from loader import SHARED_LIBRARY
from package import Library, Package


def files(package: Package, library_dir: str) -> dict[str, str]:
    folder = f"{library_dir}/pkgconfig"
    parts = {package.name: package.libraries}
    if len(package.libraries) > 1:
        parts |= {f"{package.name}-{library.name}": [library] for library in package.libraries}
    return {
        f"{folder}/{name}.pc": _file(package, name, libraries, folder) for name, libraries in parts.items()
    }


def _word(text: str) -> str:
    return re.sub(r"""[\s\\"'#]""", r"\\\g<0>", text)


def _path(place: str) -> str:
    """In quotes, as the release may lie in a folder with a space in its name."""
    return '"${prefix}/' + re.sub(r'[\\"#]', r"\\\g<0>", place) + '"'


def _file(package: Package, name: str, libraries: list[Library], folder: str) -> str:
    folders = dict.fromkeys(folder for library in libraries for folder in library.include_dirs)
    defines = dict.fromkeys(define for library in libraries for define in library.defines)
    whole = dict.fromkeys(place for library in libraries for place in library.whole)
    # An archive must follow all that use it, so of repeats the last stays.
    repeated = [place for library in libraries for place in (library.file, *library.linked) if place]
    linked = list(dict.fromkeys(reversed(repeated)))[::-1]
    searched = dict.fromkeys(os.path.dirname(place) for place in linked if SHARED_LIBRARY.fullmatch(place))
    flags = dict.fromkeys(tuple(library.flags) for library in libraries)
    libs = [
        *(["-Wl,--whole-archive", *map(_path, whole), "-Wl,--no-whole-archive"] if whole else []),
        *map(_path, linked),
        *(f"-Wl,-rpath,{_path(each)}" for each in searched),
        *(_word(flag) for group in flags for flag in group),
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
