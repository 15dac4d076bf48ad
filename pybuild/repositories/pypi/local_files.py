"""The files on this machine among which pip may find a package. Unlike an index's, they get rebuilt."""

import itertools
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import unquote, urlsplit

from pybuild.engine.files import Files
from pybuild.repositories.pypi.requirements import Pinned, Requirements, normalize

_PLACE = re.compile(r"(?:-[fi]|--(?:find-links|index-url|extra-index-url))(?:=?(.+))?")
_VARIABLES = ("PIP_FIND_LINKS", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL")


def candidates(
    pinned: Pinned,
    requirements: Requirements,
    arguments: Sequence[str],
    files: Files,
    variable: Callable[[str], str | None],
) -> list[tuple[str, object]]:
    """Each one's path and status."""
    name, words = (
        normalize(pinned.name),
        [*(w for line in requirements.options for w in _words(line)), *arguments],
    )
    places = [
        found[1] or after
        for word, after in itertools.pairwise([*words, ""])
        if (found := _PLACE.fullmatch(word))
    ]
    places += (place for each in _VARIABLES for place in (variable(each) or "").split())
    paths = []
    for place in _local(places, os.path.dirname(requirements.path)):
        # A page of links, or a folder of files, or an index, which has a folder for each package.
        paths += [place] if os.path.isfile(place) else []
        for folder in (place, f"{place}/{name.replace('_', '-')}"):
            named = (each for each in files.listing(folder) if normalize(each).startswith(f"{name}_"))
            paths += (f"{folder}/{each}" for each in named)
    return [(path, files.status(path)) for path in paths]


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        # pip says what is wrong with it.
        return []


def _local(places: list[str], start: str) -> Iterator[str]:
    for place in map(os.path.expandvars, places):
        if place.startswith("file:"):
            place = unquote(urlsplit(place).path)
        if "://" not in place:
            yield os.path.normpath(os.path.join(start, os.path.expanduser(place)))
