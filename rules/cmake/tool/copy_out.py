"""Copies files out of the work folder, to the same paths in another.

Usage, in the work folder: copy_out.py {all | headers | sources} DESTINATION PATH...
"""

from __future__ import annotations

import os
import re
import shutil
import sys
from pathlib import Path

_HEADER = r"[^.]+|.*\.(h|hh|hpp|hxx|h\+\+|H|cuh|inc|inl|def|[it]pp|tcc|txx|gen)"
_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*"([^"\n\0]+)"')
_WANTED = {
    "all": re.compile(r".*"),
    "headers": re.compile(_HEADER),
    "sources": re.compile(_HEADER + r"|.*\.(c|cc|cpp|cxx|cu|hip)|compile_commands\.json"),
}


def main(kind: str, destination: str, *tops: str) -> None:
    paths = [top for top in tops if os.path.isfile(top)]
    paths += (path for top in tops for path in _files_below(top) if _is_wanted(kind, path))
    seen = set(paths)
    for path in paths:
        os.makedirs(f"{destination}/{os.path.dirname(path)}", exist_ok=True)
        shutil.copyfile(path, f"{destination}/{path}")
        # A header may include a file of any name, from any folder.
        for name in _INCLUDE.findall(Path(path).read_bytes()) if kind == "headers" else ():
            other = os.path.normpath(os.path.join(os.path.dirname(path), os.fsdecode(name)))
            if other not in seen and not other.startswith(("/", "../")) and os.path.isfile(other):
                seen.add(other)
                paths.append(other)


def _is_wanted(kind: str, path: str) -> bool:
    name = os.path.basename(path)
    # A program has no suffix either.
    is_program = kind != "all" and "." not in name and os.access(path, os.X_OK)
    return bool(_WANTED[kind].fullmatch(name)) and not is_program


def _files_below(top: str) -> list[str]:
    files = []
    for folder, inner, names in os.walk(top, followlinks=True):
        above = os.path.realpath(folder) + "/"
        inner[:] = [
            name
            for name in inner
            if name not in (".git", ".pybuild")
            and not above.startswith(os.path.realpath(f"{folder}/{name}") + "/")
        ]
        files += filter(os.path.isfile, (f"{folder}/{name}" for name in names))
    return files


if __name__ == "__main__":
    main(*sys.argv[1:])
