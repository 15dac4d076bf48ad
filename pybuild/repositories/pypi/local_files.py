"""The files on this machine among which pip may find a package. Unlike an index's, they get rebuilt."""

import configparser
import contextlib
import itertools
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator
from urllib.parse import unquote, urlsplit

from pybuild.engine.files import Files
from pybuild.errors import UserError
from pybuild.repositories.pypi.pinning import Pinned
from pybuild.repositories.pypi.requirements import Requirements
from pybuild.repositories.wheel_folder import normalize

_PLACE = re.compile(r"(?:-[fi]|--(?:find-links|index-url|extra-index-url))(?:=?(.+))?")
_VARIABLES = ("PIP_FIND_LINKS", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL")


def candidates(
    pinned: Pinned,
    requirements: Requirements,
    files: Files,
    variable: Callable[[str], str | None],
) -> list[tuple[str, object]]:
    """Each one's path and status."""
    name, start = normalize(pinned.name), os.path.dirname(requirements.path)
    if pinned.url:
        return [(path, files.status(path)) for path in _local([pinned.url], start)]
    words = [*(word for option in requirements.options for word in option), *requirements.arguments]
    places = [
        found[1] or after
        for word, after in itertools.pairwise([*words, ""])
        if (found := _PLACE.fullmatch(word))
    ]
    places += (place for _, value in settings(_VARIABLES, files, variable) for place in value.split())
    paths = []
    for place in _local(places, start):
        # A page of links, or a folder of files, or an index, which has a folder for each package.
        paths += [place] if os.path.isfile(place) else []
        for folder in (place, f"{place}/{name.replace('_', '-')}"):
            named = (each for each in files.listing(folder) if normalize(each).startswith(f"{name}_"))
            paths += (f"{folder}/{each}" for each in named)
    return [(path, files.status(path)) for path in paths]


def settings(
    names: Collection[str], files: Files, variable: Callable[[str], str | None]
) -> Iterator[tuple[str, str]]:
    """Where each of these variables is set, or its key in a pip.conf, and to what.

    It looks in every section of every file, even if pip passes over it.
    """
    yield from ((name, value) for name in names if (value := variable(name)))
    home = os.path.expanduser("~")
    tops = [
        *(variable("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"),
        variable("XDG_CONFIG_HOME") or f"{home}/.config",
    ]
    folders = ["/etc", f"{home}/.pip", sys.prefix, *(f"{top}/pip" for top in tops)]
    if (named := variable("PIP_CONFIG_FILE")) == os.devnull:
        return
    for path in filter(None, [named, *(f"{folder}/pip.conf" for folder in folders)]):
        parser = configparser.RawConfigParser(strict=False)
        # pip says what is wrong with it, or cannot read it either.
        with contextlib.suppress(configparser.Error, UserError):
            parser.read_string(os.fsdecode(files.read(os.path.abspath(path)) or b""))
        for section in parser.values():
            for key, value in section.items():
                if f"PIP_{normalize(key.lstrip('-')).upper()}" in names:
                    yield f"{key} in {path}", value


def _local(places: list[str], start: str) -> Iterator[str]:
    for place in places:
        if place.startswith("file:"):
            place = unquote(urlsplit(place).path)
        if "://" not in place:
            yield os.path.normpath(os.path.join(start, os.path.expanduser(place)))
