"""Copies files out of the work folder, to the same paths in another.

Usage, in the work folder: copy_out.py {all | headers | sources} DESTINATION PATH...
"""

from __future__ import annotations

import os
import re
import shutil
import sys

_HEADER = r"[^.]+|.*\.(h|hh|hpp|hxx|h\+\+|H|cuh|inc|inl|def|[it]pp|tcc|txx|gen)"
_WANTED = {
    "all": re.compile(r".*"),
    "headers": re.compile(_HEADER),
    "sources": re.compile(_HEADER + r"|.*\.(c|cc|cpp|cxx|cu|hip)|compile_commands\.json"),
}


def main(kind: str, destination: str, *tops: str) -> None:
    for top in tops:
        for path in [top] if os.path.isfile(top) else _files_below(top):
            # A program has no suffix either.
            is_program = kind != "all" and "." not in os.path.basename(path) and os.access(path, os.X_OK)
            if _WANTED[kind].fullmatch(os.path.basename(path)) and not is_program:
                os.makedirs(f"{destination}/{os.path.dirname(path)}", exist_ok=True)
                shutil.copyfile(path, f"{destination}/{path}")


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
