"""What a package's .pc files say about compiling and linking against it."""

import os
import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple


class Flags(NamedTuple):
    # Relative to the prefix.
    includes: list[str]
    defines: list[str]
    # Names, as after `-l`.
    libraries: list[str]


def read_flags(prefix: str, pc_files: Iterable[str]) -> Flags:
    flags = Flags([], [], [])
    top = os.path.realpath(prefix)
    for path in pc_files:
        for word in _words(f"{top}/{path}", top):
            option, value = word[:2], word[2:]
            if option == "-I" and os.path.normpath(value).startswith("/prefix/"):
                flags.includes.append(os.path.relpath(value, "/prefix"))
            elif option == "-D" and "/prefix" not in value:
                flags.defines.append(value)
            elif option == "-l":
                flags.libraries.append(value)
    return flags


def _words(path: str, top: str) -> list[str]:
    """Its `Cflags` and `Libs`, with `/prefix` for the prefix, whose own name may hold anything."""
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            lines = file.read().replace(top, "/prefix").replace("\\\n", " ").splitlines()
    except FileNotFoundError:
        return []  # A link into a package that is not installed.
    variables, words = {"pcfiledir": os.path.dirname(path).replace(top, "/prefix")}, []
    for line in lines:
        if found := re.match(r"\s*([\w.]+)\s*([=:])\s*([^#]*)", line):
            name, sign, value = found.groups()
            value = re.sub(r"\$\{(\w+)\}", lambda variable: variables.get(variable[1], ""), value.strip())
            if sign == "=":
                variables[name] = value
            elif name.lower() in ("cflags", "libs"):
                words += shlex.split(value)
    return words
