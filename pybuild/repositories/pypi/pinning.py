"""Brings all that requirements files say of one package to one version, and the hashes that it may have."""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion

from pybuild.errors import Location, UserError
from pybuild.repositories.pypi.statements import URL, Option, Statement, unset_hint
from pybuild.repositories.wheel_folder import normalize

COMPILE_HINT = "write the file with 'uv pip compile --generate-hashes' or 'pip-compile --generate-hashes'"
SOURCES_HINT = (
    "a folder of sources belongs in a py_library, and a checkout in a git_repository; "
    "'uv export --no-emit-local' and 'pip freeze --exclude-editable' leave such lines out"
)
_HASH = re.compile(r"sha(256|384|512):[0-9a-f]+")
# A path or a URL with no name before it, then perhaps extras and a marker.
_UNNAMED = re.compile(
    r"(?P<place>\.[^;]*?|[^\s@;]*/.*?|[^\s@;]*\.(?:whl|zip|tar\.gz))(?P<extras>\[[\w\s,.-]*\])?"
    r"(?:(?:\s+;|;\s)(?P<marker>.*))?"
)


@dataclass(frozen=True)
class Pinned:
    """One package of the files."""

    name: str
    # `==1.2.3` or ` @ URL`.
    source: str
    extras: frozenset[str]
    hashes: tuple[str, ...]
    # Of the line that pins it.
    location: Location
    # The packages that the file's comments say it is there for.
    via: frozenset[str] = frozenset()
    # Each `--config-settings`, for its build backend.
    settings: tuple[Option, ...] = ()

    def __str__(self) -> str:
        return self.name + self.source

    @property
    def url(self) -> str:
        return self.source.partition(" @ ")[2]

    @property
    def line(self) -> str:
        """For pip. It has no marker, since pip would test that against its own Python."""
        return " ".join([str(self), *(f"--hash={each}" for each in self.hashes), *map(str, self.settings)])


class Mention(NamedTuple):
    """A line that names a package."""

    statement: Statement
    requirement: Requirement
    # Absolute; "" if it has none.
    url: str
    hashes: frozenset[str]

    def __str__(self) -> str:
        return self.requirement.name + (f" @ {self.url}" if self.url else str(self.requirement.specifier))

    def seen_from(self, other: "Mention") -> str:
        file, line, _ = self.statement.location
        start = other.statement.location.file
        where = "" if file == start else f" of {os.path.relpath(file, os.path.dirname(start))}"
        return f"{self} at line {line}{where}"


def applies(requirement: Requirement, environment: Mapping[str, str], extra: str = "") -> bool:
    try:
        return requirement.marker is None or requirement.marker.evaluate({**environment, "extra": extra})
    except (UndefinedComparison, UndefinedEnvironmentName) as error:
        raise UserError(f"cannot evaluate the marker of '{requirement}': {error}") from None


def read_mention(statement: Statement, environment: Mapping[str, str], folder: str) -> Mention | None:
    """None if its marker does not hold. A wheel's relative path starts at `folder`."""
    text = statement.requirement
    # As in pip, only a URL needs a space to set its marker apart.
    if unnamed := _UNNAMED.fullmatch(text if URL.match(text) else text.replace(";", "; ", 1)):
        marker = f"; {unnamed['marker']}" if unnamed["marker"] else ""
        if not applies(_parsed(f"any{marker}"), environment):
            return None
        place = unnamed["place"]
        requirement = _parsed(_name_at(place) + (unnamed["extras"] or ""))
    else:
        requirement = _parsed(text)
        if not applies(requirement, environment):
            return None
        place = requirement.url or ""
    if statement.is_constraint and requirement.extras:
        hint = "put them in a requirement; the tools that write such files have --strip-extras"
        raise UserError(f"'{text}' is a constraint, and cannot have extras", hint=hint)
    hashes = frozenset(each.value.lower() for each in statement.options if each.name == "--hash")
    for each in sorted(hashes):
        if not _HASH.fullmatch(each):
            raise UserError(f"'{each}' is not a hash", hint="write sha256: and then its digits")
    return Mention(statement, requirement, place and _absolute(place, folder), hashes)


def pin(mentions: Sequence[Mention]) -> Pinned | None:
    """None if they leave the version open."""
    exact = [each for each in mentions if each.url or _version(each)]
    if not exact:
        return None
    # `2.1+cpu` is among the versions that `==2.1` allows, and not the other way round.
    chosen = max(exact, key=lambda each: (bool(each.url), "+" in _version(each)))
    version = _version(chosen)
    for each in mentions:
        if each.url not in ("", chosen.url) or (version and not _allows(each.requirement.specifier, version)):
            raise _conflict(mentions, chosen, each, "conflicts with")

    hashed = [each for each in mentions if each.hashes]
    hashes = hashed[0].hashes if hashed else frozenset()
    for each in hashed:
        if not (hashes := hashes & each.hashes):
            raise _conflict(mentions, hashed[0], each, "has no hash in common with")
    required = [each.statement for each in mentions if not each.statement.is_constraint]
    via = (word for each in required for word in re.split(r"[\s,]+", each.comments.partition(" via")[2]))
    options = (option for each in mentions for option in each.statement.options)
    return Pinned(
        chosen.requirement.name,
        f" @ {chosen.url}" if chosen.url else _exact_specifier(chosen.requirement),
        frozenset(extra for each in mentions for extra in each.requirement.extras),
        tuple(sorted(hashes)),
        chosen.statement.location,
        frozenset(map(normalize, via)),
        tuple(dict.fromkeys(each for each in options if each.name == "--config-settings")),
    )


def file_name(url: str) -> str:
    return os.path.basename(unquote(urlsplit(url).path))


def _parsed(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement as error:
        raise UserError(
            f"this is not a requirement: {error}", hint=unset_hint(text) or COMPILE_HINT
        ) from None


def _absolute(place: str, folder: str) -> str:
    try:
        parts = urlsplit(place)
    except ValueError as error:
        raise UserError(f"this is not a URL: {error}") from None
    if not URL.match(place):
        return Path(os.path.normpath(os.path.join(folder, place))).as_uri()
    if parts.scheme == "file" and not parts.netloc and not parts.path.startswith("/"):
        return _absolute(unquote(parts.path), folder) + (f"#{parts.fragment}" if parts.fragment else "")
    return place


def _name_at(place: str) -> str:
    url = _absolute(place, "/")
    with contextlib.suppress(InvalidWheelFilename, InvalidVersion):
        return parse_wheel_filename(file_name(url))[0]
    for name in parse_qs(urlsplit(url).fragment).get("egg", []):
        return name
    raise UserError(f"'{place}' is not supported: it is neither a package nor a wheel", hint=SOURCES_HINT)


def _exact_specifier(requirement: Requirement) -> str:
    exact = (str(each) for each in requirement.specifier if each.operator in ("==", "==="))
    return max(
        (each for each in exact if not each.endswith("*")), key=lambda each: (len(each), each), default=""
    )


def _version(mention: Mention) -> str:
    """The one that it allows, if that can be told; else ""."""
    with contextlib.suppress(InvalidWheelFilename, InvalidVersion):
        return str(parse_wheel_filename(file_name(mention.url))[1])
    return _exact_specifier(mention.requirement).lstrip("=")


def _allows(specifiers: SpecifierSet, version: str) -> bool:
    # `===` takes any text, which need not be a version.
    others = (each for each in specifiers if str(each) != f"==={version}")
    try:
        return all(each.contains(version, prereleases=True) for each in others)
    except InvalidVersion:
        return False


def _conflict(mentions: Sequence[Mention], one: Mention, other: Mention, how: str) -> UserError:
    """It is placed at the later of the two."""
    if one is other:
        return UserError(f"no version meets {one}", one.statement.location)
    first, second = sorted((one, other), key=mentions.index)
    return UserError(f"{second} {how} {first.seen_from(second)}", second.statement.location)
