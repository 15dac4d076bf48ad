"""The wheels of one requirements file, for one Python. Each is installed when it is first needed."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from pybuild.errors import UserError
from pybuild.repositories.archives.logins import without_logins
from pybuild.repositories.fetching import Fetching
from pybuild.repositories.pypi.formats import Formats, Rule
from pybuild.repositories.pypi.pinning import Pinned, applies
from pybuild.repositories.pypi.requirements import Requirements, marker_environment
from pybuild.repositories.wheel_folder import DESCRIPTION, LAYOUT, normalize
from pybuild.store.buckets import Bucket

# A build gets those of these that the requirements file pins, and nothing else.
BUILD_TOOLS = (
    "flit_core", "hatch_fancy_pypi_readme", "hatch_vcs", "hatchling", "pdm_backend",
    "poetry_core", "setuptools", "setuptools_scm", "wheel",
)  # fmt: skip


class Wheel(NamedTuple):
    file: str
    # Its metadata's Requires-Dist and Provides-Extra.
    requires: list[str]
    extras: list[str]
    # The rest are paths in its folder. Scripts are in Python, and programs are not.
    scripts: list[str]
    programs: list[str]
    includes: list[str]
    binding_sources: list[str]


class Installed(NamedTuple):
    identity: str
    folder: str
    wheel: Wheel


class Origin(Enum):
    """What an installed wheel was made from."""

    WHEEL = auto()
    SOURCE = auto()
    SOURCE_FOR_WANT_OF_A_WHEEL = auto()


class WheelSet(NamedTuple):
    requirements: Requirements
    # In full, such as 3.12.15.
    python_version: str
    # Gives the interpreter's path, and fetches it if need be.
    python: Callable[[], str]
    may_build: bool
    fetching: Fetching
    # For a package that has no hash: what else decides which wheel it is.
    circumstances: Callable[[Pinned], object]
    # Is given the `warnings` whenever pip is about to run.
    warn: Callable[[tuple[str, ...]], None]

    @property
    def store(self) -> str:
        return self.fetching.folder(Bucket.WHEELS)

    @property
    def build_tools(self) -> list[str]:
        return [name for name in BUILD_TOOLS if name in self.requirements.packages]

    @property
    def warnings(self) -> tuple[str, ...]:
        """What is asked in vain."""
        rules = {name: self.requirements.formats.rule_for(name) for name in self.build_tools}
        tools = [name for name, rule in rules.items() if rule and rule.wants_source]
        note = f"--no-binary cannot apply to the tools of a build, which has wheels of {', '.join(tools)}"
        return (*self.requirements.warnings, *([note] if tools and self.may_build else []))

    def for_tools(self) -> "WheelSet":
        """The same, all from wheels, since nothing could build the tools that build the rest."""
        return self._replace(requirements=replace(self.requirements, formats=Formats()), may_build=False)

    def rule_for(self, pinned: Pinned) -> Rule | None:
        return None if pinned.url else self.requirements.formats.rule_for(pinned.name)

    def origins(self, pinned: Pinned) -> list[Origin]:
        """Those that are allowed, best first."""
        rule = self.rule_for(pinned)
        if rule and rule.wants_source:
            return [Origin.SOURCE] if self.may_build else []
        if rule or pinned.url or not self.may_build or normalize(pinned.name) in BUILD_TOOLS:
            return [Origin.WHEEL]
        return [Origin.WHEEL, Origin.SOURCE_FOR_WANT_OF_A_WHEEL]

    def choice_file(self, pinned: Pinned, origin: Origin) -> Path:
        """Holds the identity of the wheel that was chosen for it, so that no index is asked twice."""
        requirements = self.requirements
        # A login may come from a variable, and be new each day.
        line = without_logins(pinned.line)
        facts: list[object] = [LAYOUT, line, self.python_version, os.uname().machine, origin.name]
        if origin is not Origin.WHEEL:
            facts += [without_logins(requirements.packages[name].line) for name in self.build_tools]
        if not pinned.hashes:
            places = [without_logins(str(each)) for each in (*requirements.options, *requirements.arguments)]
            facts += [requirements.path, places, self.circumstances(pinned)]
        name = hashlib.sha256(json.dumps(facts).encode()).hexdigest()
        return Path(self.fetching.folder(Bucket.WHEEL_CHOICES), name)

    def find(self, pinned: Pinned) -> Installed | None:
        return next(filter(None, (self._chosen(pinned, origin) for origin in self.origins(pinned))), None)

    def _chosen(self, pinned: Pinned, origin: Origin) -> Installed | None:
        try:
            identity = self.choice_file(pinned, origin).read_text().strip()
        except FileNotFoundError:
            return None
        folder = f"{self.store}/{identity}"
        if not (identity.isalnum() and self.fetching.store.is_sound(folder, pinned.name)):
            return None
        return Installed(identity, folder, Wheel(**json.loads(Path(folder, DESCRIPTION).read_bytes())))

    def closure(self, names: Iterable[str], install: Callable[[list[Pinned]], None]) -> dict[str, Installed]:
        """These packages and all that they need. `install` gets the missing ones, a level at a time."""
        packages = self.requirements.packages
        found: dict[str, Installed] = {}
        # A package, and one of its extras or "".
        level = [(name, "") for name in names]
        seen = set(level)
        while level:
            unseen = dict.fromkeys(name for name, _ in level if name not in found)
            new = {name: self.find(packages[name]) for name in unseen}
            if missing := [name for name, installed in new.items() if not installed]:
                install([packages[name] for name in missing])
                new |= {name: self.find(packages[name]) for name in missing}
            found |= {name: installed for name, installed in new.items() if installed}
            needs = (need for name, extra in level for need in self._needs(name, extra, found[name].wheel))
            level = [need for need in dict.fromkeys(needs) if need not in seen]
            seen.update(level)
        return found

    def _needs(self, name: str, extra: str, wheel: Wheel) -> Iterable[tuple[str, str]]:
        packages, environment = self.requirements.packages, marker_environment(self.python_version)
        pinned = packages[name]
        yield from ((name, each) for each in sorted(pinned.extras))
        for text in wheel.requires:
            try:
                requirement = Requirement(text)
            except InvalidRequirement as error:
                raise UserError(f"{wheel.file} has invalid metadata: {error}", pinned.location) from None
            other = normalize(requirement.name)
            # The tools strip extras by default, and leave only a comment to tell what each package is for.
            implied = wheel.extras if other in packages and name in packages[other].via else []
            if not any(applies(requirement, environment, each) for each in (extra, *implied)):
                continue
            if other not in packages:
                raise UserError(
                    f"{pinned} needs {requirement.name}, which is missing for Python {self.python_version}",
                    pinned.location,
                    "compile the file for that version; pip-compile has setuptools only with --allow-unsafe",
                )
            yield from ((other, each) for each in ("", *sorted(requirement.extras)))
