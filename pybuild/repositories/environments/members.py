"""Chooses what an environment holds. It has one package of each name: the first that is asked for."""

import functools
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pybuild.errors import UserError
from pybuild.repositories import ids
from pybuild.repositories.conda.contents import Contents, distributions_among, read_contents
from pybuild.repositories.conda.environment import CONTENTS
from pybuild.repositories.wheel_folder import DESCRIPTION, normalize
from pybuild.store.installation import Installation

_MODULE = re.compile(r"lib/python(3\.\d+)/")


class CondaPackage(NamedTuple):
    repository: str
    name: str
    # False if a wheel has taken their place.
    has_modules: bool


class Members(NamedTuple):
    """Each is sorted. Repositories are given by their canonical names."""

    # Such as 3.12.
    python: str
    # It is "" if Python is among the conda packages.
    interpreter: str
    conda: tuple[CondaPackage, ...]
    wheels: tuple[str, ...]

    @property
    def name(self) -> str:
        """Of its repository."""
        digest = hashlib.sha256(json.dumps(self).encode()).hexdigest()[:16]
        return ids.spelled(ids.Part("pybuild", f"environment_{digest}"))

    @property
    def repositories(self) -> list[str]:
        names = [self.interpreter, *(package.repository for package in self.conda), *self.wheels]
        return [name for name in dict.fromkeys(names) if name]


class Choice(NamedTuple):
    members: Members
    warnings: tuple[str, ...]


def choose(interpreter: str, packages: Iterable[str], find: Callable[[str], Installation | None]) -> Choice:
    """`packages` are as `ctx.python_environment` takes them."""
    python = find(interpreter)
    if not python or not (minor := _minor_version_in(python.path)):
        raise UserError(f"@{interpreter} is not one of pybuild's Pythons")
    chooser = _Chooser(minor)
    for text in packages:
        repository, _, package = text.partition("/")
        installation = find(repository)
        if not installation or not os.path.exists(
            f"{installation.path}/{CONTENTS if package else DESCRIPTION}"
        ):
            raise UserError(f"'{text}' is neither a wheel's repository nor a package of a conda_repository")
        if package:
            chooser.add_conda_package(installation, package)
        else:
            chooser.add_wheel(installation)
    conda = tuple(sorted(chooser.conda.values()))
    members = Members(
        minor, "" if "python" in chooser.conda else interpreter, conda, tuple(sorted(chooser.wheels))
    )
    return Choice(members, tuple(chooser.warnings))


def _minor_version_in(prefix: str) -> str:
    found = (library for library in Path(prefix).glob("lib/python3.*") if not library.is_symlink())
    return next((library.name.removeprefix("python") for library in found), "")


@functools.lru_cache(1024)
def _distribution_in(wheel: Installation) -> tuple[str, str]:
    """Its name and version."""
    name, version, _ = json.loads(Path(wheel.path, DESCRIPTION).read_bytes())["file"].split("-", 2)
    return normalize(name), version


def _closure(contents: dict[str, Contents], name: str) -> Iterator[str]:
    pending = [name]
    for each in pending:
        yield each
        pending += (other for other in contents[each].depends if other in contents and other not in pending)


class _Chooser:
    def __init__(self, python: str) -> None:
        self._python = python
        self.conda: dict[str, CondaPackage] = {}
        self.wheels: set[str] = set()
        self.warnings: dict[str, None] = {}
        # Conda packages, each with its repository. Many depend on the same ones.
        self._considered: set[tuple[str, str]] = set()
        # For each name that pip or conda knows: the version that was taken, and its repository.
        self._taken: dict[tuple[str, str], tuple[str, str]] = {}

    def add_wheel(self, wheel: Installation) -> None:
        if self._take("pip", *_distribution_in(wheel), wheel.name):
            self.wheels.add(wheel.name)

    def add_conda_package(self, prefix: Installation, asked: str) -> None:
        contents = read_contents(prefix)
        if asked not in contents:
            raise UserError(f"@{prefix.name} has no package {asked}")
        for name in _closure(contents, asked):
            if (prefix.name, name) not in self._considered:
                self._considered.add((prefix.name, name))
                self._consider(prefix.name, name, contents[name])

    def _consider(self, repository: str, name: str, package: Contents) -> None:
        modules = next(filter(None, map(_MODULE.match, package.files)), None)
        if modules and modules[1] != self._python:
            raise UserError(
                f"@{repository}//{name} is for Python {modules[1]}, and this is {self._python}",
                hint="conda packages are locked for the default Python; use a wheel for any other",
            )
        if self._take("conda", name, f"{package.version} ({package.build})", repository):
            distributions = distributions_among(package.files).items()
            taken = [
                self._take("pip", normalize(each), version, repository) for each, version in distributions
            ]
            self.conda[name] = CondaPackage(repository, name, any(taken) or not taken)

    def _take(self, kind: str, name: str, version: str, repository: str) -> bool:
        first, origin = self._taken.setdefault((kind, name), (version, repository))
        # The wheels that pybuild adds, such as pytest's, are meant to give way.
        if origin != repository and first != version and not ids.is_pybuilds(repository):
            text = f"it depends on {name} {first} and {version}, and gets {first}, which comes first in deps"
            self.warnings[text] = None
        return origin == repository
