"""Finds paths by their folder or by their name, in time that does not grow with their number."""

import hashlib
import re
from collections.abc import Iterable

from pybuild.execution.host_files import UNREAD
from pybuild.execution.reads import name_code
from pybuild.sandbox.layer import FILE, LINK, SOURCE
from pybuild.sandbox.protocol import WorkEntry

# What a name is known by in a command line or a script. One with other characters is known by each such part.
WORD = re.compile(r"[\w.+-]+", re.ASCII)
# Stands for the names that have no such part.
NO_WORD = name_code("")


class NameIndex:
    def __init__(self) -> None:
        self.children: dict[str, set[str]] = {}
        self.links: set[str] = set()
        self._by_code: dict[int, list[str]] = {}

    def add(self, entries: Iterable[tuple[str, WorkEntry]]) -> None:
        for path, entry in entries:
            folder, _, name = path.rpartition("/")
            siblings = self.children.setdefault(folder, set())
            if path not in siblings:
                siblings.add(path)
                for word in (name,) if WORD.fullmatch(name) else (name, *(WORD.findall(name) or [""])):
                    self._by_code.setdefault(name_code(word), []).append(path)
            if entry[0] == LINK:
                self.links.add(path)

    def named(self, codes: set[int]) -> list[str]:
        return [path for code in self._by_code.keys() & codes for path in self._by_code[code]]


def outline(entry: WorkEntry) -> str:
    """What counts of it for a command that only asks whether it is there, as `test -x` and `test -s` do."""
    kind, detail, _ = entry
    if kind in (SOURCE, FILE):
        return ("" if detail[1] else "empty ") + ("program" if detail[2] else UNREAD)
    return f"-> {detail}" if kind == LINK else kind


def digest_of_names(entries: Iterable[tuple[str, WorkEntry]]) -> str:
    lines = sorted(f"{path}\0{outline(entry)}\0" for path, entry in entries)
    return hashlib.sha256("".join(lines).encode(errors="surrogateescape")).hexdigest()
