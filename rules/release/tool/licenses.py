"""Gathers the licences of the toolchains and packages whose code is shipped."""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from elf import is_linked
from loader import repository_of
from mistake import warn
from tree import Copy, Text, Tree

# pybuild/repositories/conda/licenses.py writes these.
_CONDA_FOLDER, _CONDA_DESCRIPTION = "pybuild-licenses", "pybuild-package.json"
_IN_DIST_INFO = re.compile(r"licenses/.*|(.*/)?(licen[cs]e|copying|notice|authors).*", re.IGNORECASE)
_LIBRARY = re.compile(r".*\.(a|bc|lo|so[.\d]*)")
_BUILT_IN_REPOSITORY = re.compile(r"pybuild-out/[^/]+/bin/(?:target-[^/]+/)?external/([^/]+)/.*")
_PYBUILDS = ("bazel_tools", "pybuild", "rules_cc")


class Licensed(NamedTuple):
    """A conda package or a wheel."""

    name: str
    version: str
    # As the package states it, such as MIT.
    license: str
    # Paths, by their names among the licences.
    texts: dict[str, str]


class _Repository(NamedTuple):
    by_name: dict[str, Licensed]
    by_file: dict[str, Licensed]
    wheel: Licensed | None = None


def _files_in(folder: Path) -> dict[str, str]:
    return {str(path.relative_to(folder)): str(path) for path in sorted(folder.rglob("*")) if path.is_file()}


def _wheel(top: Path) -> Licensed | None:
    from importlib.metadata import Distribution

    for info in sorted(top.glob("lib/python*/site-packages/*.dist-info")):
        metadata = Distribution.at(info).metadata
        stated = metadata.get("License-Expression") or metadata.get("License") or ""
        found = {name: path for name, path in _files_in(info).items() if _IN_DIST_INFO.fullmatch(name)}
        texts = {name.removeprefix("licenses/"): path for name, path in found.items()}
        return Licensed(metadata["Name"], metadata["Version"], stated, texts)
    return None


@functools.cache
def _read(repository: str) -> _Repository:
    top = Path("external", repository)
    if (top / "pybuild-wheel.json").exists():
        return _Repository({}, {}, _wheel(top))
    found = _Repository({}, {})
    for path in sorted(top.glob(f"{_CONDA_FOLDER}/*/{_CONDA_DESCRIPTION}")):
        fields, texts = json.loads(path.read_bytes()), _files_in(path.parent)
        del texts[_CONDA_DESCRIPTION]
        package = Licensed(fields["name"], fields["version"], fields["license"], texts)
        found.by_name[package.name] = package
        found.by_file.update((f"{top}/{file}", package) for file in fields["files"])
    return found


def _package_of(path: str) -> Licensed | None:
    """A link such as libz.so may be in another package than the library."""
    repository = _read(repository_of(path))
    real = os.path.join(os.path.dirname(path), os.path.basename(os.path.realpath(path)))
    return repository.wheel or repository.by_file.get(real) or repository.by_file.get(path)


def gather(tree: Tree, description: dict[str, Any], sources: Iterable[str], folder: str, remedy: str) -> None:
    """Adds to `folder` those of the files that were copied from `sources`, and of what was linked in.

    `remedy` says how a user adds a file, with `{}` for its folder.
    """
    # Each with what to call it in a warning, and the repository that it is from.
    shipped: list[tuple[Licensed | None, str, str]] = [
        (_read(repository).wheel or _read(repository).by_name.get(name), f"code of @{repository}", repository)
        for repository, name in description["linked_packages"]
    ]
    known = {*_PYBUILDS, description["label"].partition("//")[0], *(each[2] for each in shipped)}
    for source in sorted(set(sources)):
        built = _BUILT_IN_REPOSITORY.fullmatch(source)
        repository = repository_of(source) or (built[1] if built and built[1] not in known else "")
        if repository and (_LIBRARY.fullmatch(source) or is_linked(source)):
            shipped.append((None if built else _package_of(source), os.path.basename(source), repository))

    given = {place.removeprefix(f"{folder}/").partition("/")[0] for place in tree.entries if folder in place}
    unknown: dict[str, dict[str, None]] = {}
    for package, title, repository in shipped:
        if package:
            _add(tree, package, folder)
        name = package.name if package else repository.rstrip("+").rpartition("+")[2]
        if not (package and package.texts) and name not in given:
            unknown.setdefault(name, {})[title] = None
    for name, titles in sorted(unknown.items()):
        warn(
            f"{description['label']} ships {', '.join(titles)}, and the licence of {name} was not found:"
            f" {remedy.format(name)}"
        )


def _add(tree: Tree, package: Licensed, folder: str) -> None:
    """Two builds of one version count as one."""
    place = f"{folder}/{package.name}-{package.version}"
    if f"{place}.txt" not in tree.entries:
        tree.add(f"{place}.txt", Text(f"{package.name} {package.version}\n{package.license}".strip() + "\n"))
        for name, path in package.texts.items():
            tree.add(f"{place}/{name}", Copy(path))
