"""Places a library's public headers where consumers include them, with those that they include."""

from __future__ import annotations

import filecmp
import os
import re
from typing import Any

from mistake import Mistake

_INCLUDE = re.compile(
    rb'^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*(?:include|import|embed)[ \t]*([<"])([^>"\n]+)[>"]', re.M
)


def _below(path: str, folder: str) -> str | None:
    folder = os.path.normpath(folder)
    if folder == ".":
        return None if path.startswith(("external/", "pybuild-out/")) else path
    return path[len(folder) + 1 :] if path.startswith(folder + "/") else None


class Headers:
    """Paths are relative to the release's include folder."""

    def __init__(self, description: dict[str, Any]) -> None:
        self._includes, self._roots = description["includes"], description["roots"]
        self._known = {*description["public"], *description["others"]}
        # The source of each file, the file that each further name leads to, and the folders to search.
        self.files: dict[str, str] = {}
        self.links: dict[str, str] = {}
        self.folders: dict[str, None] = {".": None} if description["public"] else {}
        self._places: dict[str, str] = {}
        self._unread: list[str] = []
        for source in description["public"]:
            self._place_public(source)
        for source in self._unread:
            self._follow_includes(source)

    def _place_public(self, source: str) -> None:
        by_includes = sorted(filter(None, (_below(source, folder) for folder in self._includes)), key=len)
        by_root = sorted(filter(None, (_below(source, folder) for folder in self._roots)), key=len)
        place = by_includes[-1] if by_includes else by_root[0] if by_root else os.path.basename(source)
        for shorter in by_includes[:-1]:
            self.folders[place.removesuffix("/" + shorter)] = None
        self._place(place, source)

    def _place(self, place: str, source: str) -> None:
        if place.startswith("../"):
            raise Mistake(
                f"the header {source} is included by a path that leaves the release's include folder"
            )
        if source in self._places:
            # A link keeps it one file to `#pragma once`.
            if place not in self.files:
                self.links[place] = self._places[source]
        elif self.files.setdefault(place, source) == source:
            self._places[source] = place
            self._unread.append(source)
        elif not filecmp.cmp(self.files[place], source, shallow=False):
            raise Mistake(f"both {self.files[place]} and {source} would be installed as the header {place}")

    def _follow_includes(self, source: str) -> None:
        if os.path.isdir(source):
            return
        with open(source, "rb") as file:
            directives = _INCLUDE.findall(file.read())
        for bracket, spelling in directives:
            name = os.fsdecode(spelling)
            beside = os.path.normpath(os.path.join(os.path.dirname(source), name))
            if bracket == b'"' and beside in self._known:
                self._place(
                    os.path.normpath(os.path.join(os.path.dirname(self._places[source]), name)), beside
                )
                continue
            folders = [*self._roots, *self._includes] if bracket == b'"' else self._includes
            paths = (os.path.normpath(os.path.join(folder, name)) for folder in folders)
            found = next((path for path in paths if path in self._known), None)
            reached = [os.path.normpath(os.path.join(folder, name)) for folder in self.folders]
            if found and self._places.get(found) not in reached:
                self._place(os.path.normpath(name), found)
