"""Which of an action's inputs a compiler says that it read."""

import os
import re
from collections.abc import Collection, Iterable

_WORD = re.compile(r"(?:\\+[ #]|\S)+")
_ESCAPE = re.compile(r"(\\+)([ #])|\$\$")


def parse_depfile(text: str) -> list[str]:
    """The prerequisites of every rule in a file of Make's syntax, as clang and gcc write it."""
    names: list[str] = []
    for line in re.sub(r"\\\r?\n", " ", text).split("\n"):
        has_escapes = "\\" in line or "$" in line
        words = _WORD.findall(line) if has_escapes else line.split()
        # A colon inside a name is not escaped, so only one that ends a word ends the targets.
        colon = next((index for index, word in enumerate(words) if word.endswith(":")), -1)
        names += [_ESCAPE.sub(_unescape, word) if has_escapes else word for word in words[colon + 1 :]]
    return names


def _unescape(match: re.Match[str]) -> str:
    if not match[1]:
        return "$"
    return "\\" * (len(match[1]) // 2 if match[2] == " " else len(match[1]) - 1) + match[2]


def inputs_named(names: Iterable[str], inputs: Collection[str]) -> tuple[set[str], list[str]]:
    """The inputs that the names stand for, and the relative names that stand for none."""
    found: set[str] = set()
    strangers: list[str] = []
    for name in names:
        path = os.path.normpath(name.removeprefix("/proc/self/cwd/"))
        if path in inputs:
            found.add(path)
        elif path.startswith(("/", "../")):
            # The execution root has many absolute names. Counting an input too many is safe.
            parts = path.split("/")
            found.update(tail for at in range(1, len(parts)) if (tail := "/".join(parts[at:])) in inputs)
        else:
            strangers.append(path)
    return found, strangers
