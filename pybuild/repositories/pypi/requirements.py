"""Reads a requirements file in which every version is pinned, as `uv pip compile` and `pip-compile` write."""

import dataclasses
import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement

from pybuild.errors import Location, UserError
from pybuild.repositories.wheel_folder import normalize

_COMPILE_HINT = "write the file with 'uv pip compile --generate-hashes' or 'pip-compile --generate-hashes'"
_INDEX_OPTION = re.compile(
    r"(-[if]|--(index-url|extra-index-url|find-links|trusted-host|only-binary))[\s=].*"
    r"|--(no-index|pre|prefer-binary|require-hashes)"
)
_HASH = re.compile(r"\s--hash[\s=]+(\w+:[0-9a-fA-F]+)")
_COMMENT = re.compile(r"(?:^|\s)#(.*)")


@dataclass(frozen=True)
class Pinned:
    """One package of the file."""

    name: str
    # `==1.2.3` or ` @ URL`.
    source: str
    extras: frozenset[str]
    hashes: tuple[str, ...]
    location: Location
    # The packages that the file's comments say it is there for.
    via: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return self.name + self.source

    @property
    def line(self) -> str:
        """For pip. It has no marker, since pip would test that against its own Python."""
        return " ".join([str(self), *(f"--hash={each}" for each in self.hashes)])


@dataclass(frozen=True)
class Requirements:
    path: str
    # The lines that say where to look, for pip.
    options: tuple[str, ...]
    # Those whose markers hold, by `normalize`d name.
    packages: dict[str, Pinned]


def marker_environment(python_version: str) -> dict[str, str]:
    """What differs from the Python that runs pybuild. Markers may ask about the machine too."""
    return {
        "python_version": ".".join(python_version.split(".")[:2]),
        "python_full_version": python_version,
        "implementation_version": python_version,
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
    }


def applies(requirement: Requirement, environment: Mapping[str, str], extra: str = "") -> bool:
    try:
        return requirement.marker is None or requirement.marker.evaluate({**environment, "extra": extra})
    except (UndefinedComparison, UndefinedEnvironmentName) as error:
        raise UserError(f"cannot evaluate the marker of '{requirement}': {error}") from None


# Each wheel's repository reads the same file.
@functools.lru_cache(16)
def read_requirements(content: bytes, path: str, python_version: str) -> Requirements:
    environment = marker_environment(python_version)
    options: list[str] = []
    packages: dict[str, Pinned] = {}
    for number, line, comments in _statements(content.decode("utf-8-sig", errors="replace")):
        location = Location(path, number)
        if _INDEX_OPTION.fullmatch(line):
            options.append(line)
            continue
        try:
            pinned = _pinned(line, location, environment)
        except UserError as error:
            raise error.at(location) from None
        if pinned is None:
            continue
        if earlier := packages.get(normalize(pinned.name)):
            if earlier.source != pinned.source:
                raise UserError(
                    f"{pinned} conflicts with {earlier} at line {earlier.location.line}", location
                )
            pinned = dataclasses.replace(pinned, extras=pinned.extras | earlier.extras)
        via = frozenset(map(normalize, re.split(r"[\s,]+", comments.partition(" via")[2])))
        packages[normalize(pinned.name)] = dataclasses.replace(pinned, via=via)
    return Requirements(path, tuple(options), packages)


def _statements(text: str) -> Iterator[tuple[int, str, str]]:
    """Each logical line: its number, its text, and the comments between it and the next."""
    start, statement, comments, continued = 0, "", "", False
    for number, line in enumerate(text.splitlines(), 1):
        comment = _COMMENT.search(line)
        code = line[: comment.start()].strip() if comment else line.strip()
        if code and not continued:
            if statement:
                yield start, statement.strip(), comments
            start, statement, comments = number, "", ""
        statement += " " + code.removesuffix("\\") if code else ""
        comments += " " + comment[1] if comment else ""
        continued = code.endswith("\\")
    if statement:
        yield start, statement.strip(), comments


def _pinned(line: str, location: Location, environment: Mapping[str, str]) -> Pinned | None:
    if line.startswith("-"):
        hint = (
            "a folder of sources belongs in a py_library"
            if line.startswith(("-e", "--edit"))
            else _COMPILE_HINT
        )
        raise UserError(f"'{line}' is not supported in a requirements file", hint=hint)
    try:
        requirement = Requirement(_HASH.sub("", line).strip())
    except InvalidRequirement as error:
        raise UserError(f"this is not a requirement: {error}", hint=_COMPILE_HINT) from None
    if not applies(requirement, environment):
        return None
    exact = [str(each) for each in requirement.specifier if each.operator in ("==", "===")]
    if requirement.url:
        source = f" @ {requirement.url}"
    elif exact and not exact[0].endswith("*"):
        source = exact[0]
    else:
        raise UserError(f"'{requirement}' is not pinned to one version", hint=_COMPILE_HINT)
    hashes = tuple(sorted(each.lower() for each in _HASH.findall(line)))
    return Pinned(requirement.name, source, frozenset(requirement.extras), hashes, location)
