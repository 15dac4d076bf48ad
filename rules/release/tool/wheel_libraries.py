"""Gives a wheel the shared libraries that its platform tag does not promise, and checks the tag."""

from __future__ import annotations

import fnmatch
import hashlib
import importlib.resources
import json
import os
from typing import NamedTuple

from elftools.elf.elffile import ELFFile
from loader import SYSTEM_ONLY, Loaded, Loader, entry_for, is_linked
from mistake import Mistake
from private_copy import drop_uniqueness, rename_versions, versions_defined
from tree import Copy, Tree

_MACHINES = {"x86_64": "EM_X86_64", "aarch64": "EM_AARCH64", "ppc64le": "EM_PPC64", "riscv64": "EM_RISCV"}


class Policy(NamedTuple):
    """What every system of a manylinux tag has."""

    tag: str
    libraries: frozenset[str]
    # Such as GLIBC_2.17, and the parts before the underscore that the policy has a say in.
    versions: frozenset[str]
    families: frozenset[str]

    def lacks(self, version: str) -> bool:
        return version.partition("_")[0] in self.families and version not in self.versions


def policy_of(platform: str) -> Policy | None:
    """The strictest among the tags of a platform; None if none is a manylinux tag."""
    known = json.loads(
        (importlib.resources.files("auditwheel") / "policy/manylinux-policy.json").read_bytes()
    )
    tags = [tag for tag in platform.split(".") if tag.startswith("manylinux")]
    for policy in sorted(known, key=lambda policy: -policy["priority"]):
        for machine, versions in policy["symbol_versions"].items():
            for tag in {f"{name}_{machine}" for name in (policy["name"], *policy["aliases"])} & set(tags):
                names = frozenset(f"{family}_{each}" for family in versions for each in versions[family])
                return Policy(tag, frozenset(policy["lib_whitelist"]), names, frozenset(versions))
    if tags:
        raise Mistake(f"platform: what {tags[0]} promises is not known")
    return None


def _machine_of(path: str) -> str:
    with open(path, "rb") as file:
        return str(ELFFile(file)["e_machine"])


def _versions_needed(path: str) -> dict[str, list[str]]:
    with open(path, "rb") as file:
        section = ELFFile(file).get_section_by_name(".gnu.version_r")
        return (
            {need.name: [each.name for each in versions] for need, versions in section.iter_versions()}
            if section
            else {}
        )


class WheelLibraries:
    def __init__(self, tree: Tree, loader: Loader, platform: str, external: list[str], folder: str) -> None:
        self._tree, self._loader, self._folder = tree, loader, folder
        self._platform, self._external, self._policy = platform, external, policy_of(platform)
        copies = ((place, entry.source) for place, entry in tree.entries.items() if isinstance(entry, Copy))
        # A GPU's code object is an ELF file too, and runs on any platform.
        self._own = {
            place: source
            for place, source in copies
            if is_linked(source) and _machine_of(source) in _MACHINES.values()
        }
        # The place of each library that is loaded from the wheel, by the name that it is asked for by.
        self._places = {loader.name_of(source): place for place, source in self._own.items()}
        self._added: dict[str, str] = {}
        # The folder in site-packages of each external library that an installed wheel has.
        self._in_other_wheels: dict[str, str] = {}

    @property
    def is_pure(self) -> bool:
        return not self._own

    def add(self) -> None:
        for place, source in self._own.items():
            machine = next(name for name, code in _MACHINES.items() if code == _machine_of(source))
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
        roots, policy = list(self._own.values()), self._policy
        everything, unfound = self._loader.closure(roots)
        external = {n for pattern in self._external for n in fnmatch.filter([*everything, *unfound], pattern)}
        for name in external & everything.keys():
            self._in_other_wheels[name] = os.path.dirname(
                everything[name].path.partition("/site-packages/")[2]
            )
        promised = set(policy.libraries) if policy else set()
        while True:
            loaded, missing = self._loader.closure(roots, promised | external)
            if not policy:
                return loaded
            if strange := sorted(n for n in missing - promised - external if not SYSTEM_ONLY.fullmatch(n)):
                raise Mistake(
                    f"platform: {policy.tag} does not promise {strange[0]}, and no dependency has it;"
                    " add one that does, or name it in external_libraries"
                )
            too_new = [
                (name, version, path)
                for path in (*roots, *(each.path for each in loaded.values()))
                for name, versions in _versions_needed(path).items()
                for version in versions
                if name in missing - external and policy.lacks(version)
            ]
            if not too_new:
                return loaded
            for name, version, path in too_new:
                if name not in everything:
                    raise Mistake(
                        f"platform: {policy.tag} is not true, since {path} needs {version} of {name}"
                    )
                promised.discard(name)

    def edit(self, root: str) -> None:
        """Points each file of the written tree at the wheel's libraries."""
        promised = self._policy.libraries if self._policy else {"libstdc++.so.6"}
        private = [place for place, path in self._added.items() if self._loader.name_of(path) in promised]
        versions = {version for place in private for version in versions_defined(self._added[place])}
        for place in private:
            drop_uniqueness(os.path.join(root, place))
        for place, source in (self._own | self._added).items():
            if versions:
                rename_versions(os.path.join(root, place), versions)
            path, dynamic, options = os.path.join(root, place), self._loader.read(source), []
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
            if place in self._own:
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
