"""Finds paths by their folder or by their name, in time that does not grow with their number."""

import hashlib
from collections.abc import Iterable

from pybuild.execution.reads import name_code
from pybuild.sandbox.layer import LINK
from pybuild.sandbox.protocol import WorkEntry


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
                self._by_code.setdefault(name_code(name), []).append(path)
            if entry[0] == LINK:
                self.links.add(path)

    def named(self, codes: set[int]) -> list[str]:
        return [path for code in self._by_code.keys() & codes for path in self._by_code[code]]


def digest_of_names(entries: Iterable[tuple[str, WorkEntry]]) -> str:
    """Of what is where, and of the links' texts."""
    lines = sorted(
        f"{path}\0{kind}\0{detail if kind == LINK else ''}\0" for path, (kind, detail, _) in entries
    )
    return hashlib.sha256("".join(lines).encode(errors="surrogateescape")).hexdigest()
