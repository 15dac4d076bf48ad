"""Gives a wheel the shared libraries that its platform tag does not promise, and checks the tag."""

from __future__ import annotations

import fnmatch
import hashlib
import os

from auditwheel.architecture import Architecture
from auditwheel.libc import Libc
from auditwheel.policy import Policy, WheelPolicies
from elf import dynamic_of, processor_of, versions_defined, versions_needed
from loader import SYSTEM_ONLY, Loaded, Loader, entry_for
from mistake import Mistake
from private_copy import drop_uniqueness, rename_versions
from tree import Copy, Tree


def _policy_of(platform: str) -> Policy | None:
    """What the strictest among the tags of a platform promises; None if none is a manylinux tag."""
    tags = [tag for tag in platform.split(".") if tag.startswith("manylinux")]
    machines = [each for each in Architecture if any(tag.endswith(f"_{each.value}") for tag in tags)]
    policies = [
        policy
        for machine in machines
        for policy in WheelPolicies(libc=Libc.GLIBC, arch=machine)
        if {policy.name, *policy.aliases}.intersection(tags)
    ]
    if tags and not policies:
        raise Mistake(f"platform: what {tags[0]} promises is not known")
    return max(policies, default=None)


def _lacks(policy: Policy, version: str) -> bool:
    """Of a symbol version, such as GLIBC_2.17."""
    family, _, number = version.partition("_")
    return family in policy.symbol_versions and number not in policy.symbol_versions[family]


class WheelLibraries:
    def __init__(self, tree: Tree, loader: Loader, platform: str, external: list[str], folder: str) -> None:
        self._tree, self._loader, self._folder = tree, loader, folder
        self._platform, self._external, self._policy = platform, external, _policy_of(platform)
        # The wheel's programs and libraries. A GPU's code object runs on any platform.
        self.own = {place: source for place, source in tree.sources().items() if processor_of(source)}
        # The place of each library that is loaded from the wheel, by the name that it is asked for by.
        self._places = {loader.name_of(source): place for place, source in self.own.items()}
        self._added: dict[str, str] = {}
        # The folder in site-packages of each external library that an installed wheel has.
        self._in_other_wheels: dict[str, str] = {}

    def add(self) -> None:
        for place, source in self.own.items():
            machine = processor_of(source)
            if not all("linux" in tag and tag.endswith(machine) for tag in self._platform.split(".")):
                raise Mistake(
                    f"platform: '{self._platform}' is not true, since {place} is code for Linux on {machine};"
                    f" say manylinux_2_28_{machine} or linux_{machine}"
                )
        for name, (source, _) in self._to_carry().items():
            with open(source, "rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()[:8]
            # Another wheel may bring a different library of this name into the same process.
            stem, dot, suffix = name.partition(".so")
            self._places[name] = place = f"{self._folder}/{stem}-{digest}{dot}{suffix}"
            self._added[place] = source
            self._tree.add(place, Copy(source, True))

    def _to_carry(self) -> dict[str, Loaded]:
        roots, policy = list(self.own.values()), self._policy
        everything, unfound = self._loader.closure(roots)
        external = {n for pattern in self._external for n in fnmatch.filter([*everything, *unfound], pattern)}
        for name in external & everything.keys():
            self._in_other_wheels[name] = os.path.dirname(
                everything[name].path.partition("/site-packages/")[2]
            )
        promised = set(policy.whitelist) if policy else set()
        tag = policy and next(t for t in (policy.name, *policy.aliases) if t in self._platform.split("."))
        while True:
            loaded, missing = self._loader.closure(roots, promised | external)
            if not policy:
                return loaded
            if strange := sorted(n for n in missing - promised - external if not SYSTEM_ONLY.fullmatch(n)):
                raise Mistake(
                    f"platform: {tag} does not promise {strange[0]}, and no dependency has it;"
                    " add one that does, or name it in external_libraries"
                )
            too_new = [
                (name, version, path)
                for path in (*roots, *(each.path for each in loaded.values()))
                for name, versions in versions_needed(path).items()
                for version in versions
                if name in missing - external and _lacks(policy, version)
            ]
            if not too_new:
                return loaded
            for name, version, path in too_new:
                if name not in everything:
                    raise Mistake(f"platform: {tag} is not true, since {path} needs {version} of {name}")
                promised.discard(name)

    def edit(self, root: str) -> None:
        """Points each file of the written tree at the wheel's libraries."""
        promised = self._policy.whitelist if self._policy else {"libstdc++.so.6"}
        private = [place for place, path in self._added.items() if self._loader.name_of(path) in promised]
        versions = {version for place in private for version in versions_defined(self._added[place])}
        for place in private:
            drop_uniqueness(os.path.join(root, place))
        for place, source in (self.own | self._added).items():
            if versions:
                rename_versions(os.path.join(root, place), versions)
            path, dynamic, options = os.path.join(root, place), dynamic_of(source), []
            needed = {name: self._places[name] for name in dynamic.needed if name in self._places}
            if place in self._added:
                options += ["--set-soname", os.path.basename(place)]
            for name, other in needed.items():
                if os.path.basename(other) != name:
                    options += ["--replace-needed", name, os.path.basename(other)]
            if options:
                self._loader.edit(path, *options)
            here = _in_site_packages(place, needed)
            entries = [
                entry_for(os.path.dirname(_in_site_packages(other, needed)) or ".", here)
                for other in needed.values()
            ]
            beside = (self._in_other_wheels.get(name) for name in dynamic.needed)
            entries += (entry_for(folder, here) for folder in beside if folder)
            if place in self.own:
                entries += (entry for entry in dynamic.search_path if entry.startswith("/"))
            if entries or dynamic.search_path:
                self._loader.set_search_path(path, list(dict.fromkeys(entries)))


def _in_site_packages(place: str, needed: dict[str, str]) -> str:
    top, _, rest = place.partition("/")
    if not top.endswith(".data") or not needed:
        return place
    scheme, _, path = rest.partition("/")
    if scheme not in ("platlib", "purelib"):
        raise Mistake(
            f"data_files: {rest} is installed apart from the wheel's packages, so it cannot load or be"
            f" {next(iter(needed))}; put it in deps"
        )
    return path
