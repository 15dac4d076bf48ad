"""What a library asks of those who link it, from the commands of the programs that probes.cmake adds."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path
from typing import Any

from ninja_file import Edge
from places import OWN, PROBE, in_toolchain, inside, work
from steps import Steps

_LIBRARY = re.compile(r"(?!-).*\.(a|o|so[.\d]*)")
# These name folders of the sandbox, or would take the place of the dependent's own choice.
_DROPPED = re.compile(r"-Wl,-rpath.*|-std=.*|-fPI[CE]|-Wl,--dependency-file.*")
_ENCLOSING = re.compile(r"-Wl(,--((push|pop)-state|(no-)?whole-archive|(start|end)-group))+")
_SYSTEM_HEADERS = re.compile(r"/usr(/local)?/include(/[\w-]+)?")


class Probes:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        listing = Path(work(), OWN, "probes.txt")
        lines = listing.read_text(errors="surrogateescape").splitlines() if listing.exists() else []
        rows = [line.split("\t") for line in lines]
        # The number of each one's probe, and the path of each imported program.
        self.libraries = {name: detail for kind, name, detail in rows if kind == "library"}
        self.programs = {name: detail for kind, name, detail in rows if kind == "program"}
        self._system = [
            name for kind, name, _ in rows if kind == "implicit" and _SYSTEM_HEADERS.fullmatch(name)
        ]

    def usage(self, library: str) -> dict[str, Any]:
        """Each path is `["work", path]`, `["host", path]`, or a pinned repository with a path there."""
        compile_edge, link_edge, objects, after = self._edges(self.libraries[library])
        plain_compile, plain_link, _, _ = self._edges("0")
        words = [*objects, *_beyond(link_edge, plain_link, "LINK_FLAGS"), *_words(link_edge, "LINK_PATH")]
        link, whole = _link_line(words + _words(link_edge, "LINK_LIBRARIES"))
        flags = [
            word for word in _beyond(compile_edge, plain_compile, "FLAGS") if not _DROPPED.fullmatch(word)
        ]
        named = [inside(word[word.index(work()) :]) for word in flags if f"{work()}/" in word]
        if any(kind == "host" for kind, _ in link):
            # CMake leaves these out, since its compiler looks there anyway. The pinned one does not.
            flags += (f"-idirafter{folder}" for folder in self._system)
        includes = [
            word.removeprefix("-I").removeprefix("-isystem") for word in _words(compile_edge, "INCLUDES")
        ]
        return {
            "after": after,
            "includes": [place_of(folder) for folder in includes if folder],
            "defines": [word.removeprefix("-D") for word in _words(compile_edge, "DEFINES")],
            # The rule knows where the files that they name are copied to.
            "flags": [word.replace(f"{work()}/", "%{headers}/") for word in flags],
            "named": named,
            "link": link,
            "whole": whole,
        }

    def _edges(self, number: str) -> tuple[Edge, Edge, list[str], list[int]]:
        """Also the objects of object libraries, and the steps that make what a dependent may include."""
        (link,) = self._steps.commands_for(inside(PROBE + number))
        own = next(path for path in link.edge.inputs if f"/{PROBE}{number}.dir/" in path)
        compile_node = self._steps.makers[inside(own)]
        objects = [path for path in link.edge.inputs if path != own]
        return (
            compile_node.edge,
            link.edge,
            objects,
            self._steps.numbers(compile_node.order_only) if int(number) else [],
        )


def _link_line(words: list[str]) -> tuple[list[list[str]], list[str]]:
    """Also the archives that are linked whole, since other rules put flags apart from libraries."""
    link: list[list[str]] = []
    whole: list[str] = []
    is_whole = False
    for word in re.sub(r"-Xlinker\0", "-Wl,", "\0".join(words)).split("\0") if words else ():
        if _ENCLOSING.fullmatch(word):
            is_whole = ",--whole-archive" in word or (is_whole and not re.search("no-whole|pop-state", word))
        elif is_whole and (
            word.startswith("-l") or (_LIBRARY.fullmatch(word) and place_of(word)[0] == "host")
        ):
            link += (["flag", each] for each in ("-Wl,--whole-archive", word, "-Wl,--no-whole-archive"))
        elif _LIBRARY.fullmatch(word):
            link.append(place_of(word))
            whole += link[-1][1:] if is_whole else ()
        elif word.startswith("-L") and (place := place_of(word[2:]))[0] != "host":
            link += [] if place[0] == "work" else [["flag", f"-Lexternal/{place[0]}/{place[1]}"]]
        elif not _DROPPED.fullmatch(word):
            link.append(["flag", word])
    return link, whole


def place_of(path: str) -> list[str]:
    found = inside(path)
    return list(in_toolchain(found) or ("host", found)) if os.path.isabs(found) else ["work", found]


def _words(edge: Edge, variable: str) -> list[str]:
    return shlex.split(edge.variables.get(variable, ""))


def _beyond(edge: Edge, plain: Edge, variable: str) -> list[str]:
    words = _words(edge, variable)
    for word in _words(plain, variable):
        if word in words:
            words.remove(word)
    return words
