"""Target patterns: `//a:b`, `:all`, `//a/...`, and the same after a minus."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from pybuild.api.label import Label, LabelParser, check_path, join
from pybuild.api.rule import Declaration, OutputFile, Rule
from pybuild.engine.files import Kind
from pybuild.engine.memo import Computation
from pybuild.errors import UserError
from pybuild.loading.globbing import leads_back
from pybuild.loading.loader import Loader
from pybuild.loading.package import Package

_WILDCARDS = ("all", "*", "all-targets")


class Pattern(NamedTuple):
    repo_name: str
    package: str
    # A target's name or a wildcard. None for a relative path, whose package must be found on disk.
    name: str | None
    recursive: bool = False
    negative: bool = False


class Matches(NamedTuple):
    # Whether each target was named outright, and not by a wildcard.
    labels: dict[Label, bool]
    errors: list[UserError]


def parse_pattern(text: str, parser: LabelParser) -> Pattern:
    """A relative pattern starts from the parser's package, which is the working directory."""
    body = text.removeprefix("-")
    path, colon, name = body.partition(":")
    absolute = path.startswith(("@", "//"))
    repository, slashes, package = path.partition("//") if absolute else ("", "", join(parser.package, path))
    package = package.rstrip("/")
    recursive = package.rpartition("/")[2] == "..."
    if recursive:
        package = package.removesuffix("...").rstrip("/")
        if colon and name not in _WILDCARDS:
            raise UserError(f"invalid pattern {text!r}: only ':all' or ':*' can follow '...'")
    if not body:
        raise UserError("a target pattern cannot be empty")
    check_path("package name", package)
    if not absolute and not colon and not recursive:
        return Pattern(parser.repo_name, package, None, negative=body != text)
    suffix = ":" + name if colon else ":all" if recursive else ""
    label = parser.parse(
        repository + suffix if absolute and not slashes else f"{repository}//{package}{suffix}"
    )
    return Pattern(label.repo_name, label.package, label.name, recursive, body != text)


class Patterns:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._repositories = loader.repositories
        self.facts = {"packages": self.packages_below}

    def expand(self, patterns: Iterable[Pattern], with_manual: bool = False) -> Computation[Matches]:
        """Later patterns add to the earlier ones, or take away from them."""
        matches = Matches({}, [])
        for pattern in patterns:
            found: Matches = yield (
                self._expand,
                pattern._replace(negative=False),
                with_manual or pattern.negative,
            )
            matches.errors.extend(found.errors)
            for label, named in found.labels.items():
                if pattern.negative:
                    matches.labels.pop(label, None)
                else:
                    matches.labels[label] = named or matches.labels.get(label, False)
        return matches

    def _expand(self, pattern: Pattern, with_manual: bool) -> Computation[Matches]:
        matches = Matches({}, [])
        try:
            if pattern.name not in _WILDCARDS:
                label = self._named_label(pattern)
                yield (self._loader.declaration, label)
                return Matches({label: True}, [])
            packages = [pattern.package]
            if pattern.recursive:
                packages = yield (self.packages_below, pattern.repo_name, pattern.package)
        except UserError as error:
            return Matches({}, [error])
        for package in packages:
            try:
                labels = yield (self._members, pattern.repo_name, package, pattern.name != "all", with_manual)
                matches.labels.update(dict.fromkeys(labels, False))
            except UserError as error:
                matches.errors.append(error)
        return matches

    def _named_label(self, pattern: Pattern) -> Label:
        if pattern.name is not None:
            return Label(pattern.repo_name, pattern.package, pattern.name)
        repository = self._repositories.get(pattern.repo_name)
        parts = pattern.package.split("/")
        for depth in range(len(parts), 0, -1):
            package = "/".join(parts[:depth])
            if self._repositories.build_file(repository.name, package):
                return Label(pattern.repo_name, package, "/".join(parts[depth:]) or parts[-1])
        return Label(pattern.repo_name, "", pattern.package)

    def _members(
        self, repo_name: str, name: str, with_files: bool, with_manual: bool
    ) -> Computation[list[Label]]:
        package: Package = yield (self._loader.package, repo_name, name)

        def belongs(target: Declaration) -> bool:
            if isinstance(target, Rule):
                return with_manual or "manual" not in target.value("tags")
            if isinstance(target, OutputFile):
                return with_files and belongs(package.targets[target.rule.name])
            return with_files

        return [target.label for target in package.targets.values() if belongs(target)]

    def packages_below(self, repo_name: str, top: str) -> list[str]:
        repository = self._repositories.get(repo_name)
        laid = {os.path.dirname(path) for path in repository.overlay}
        folders = [top, *(folder for folder in laid if folder.startswith(top + "/") or (folder and not top))]
        for folder in folders if not repository.installation else ():
            for name, kind in self._repositories.listing(repository, folder).items():
                loops = kind is Kind.LINKED_FOLDER and leads_back(repository, folder, name)
                if kind is not Kind.FILE and name != ".git" and not loops:
                    folders.append(join(folder, name))
        packages = sorted(
            {folder for folder in folders if self._repositories.build_file(repository.name, folder)}
        )
        if not packages:
            raise UserError(f"there is no package in or below //{top}")
        return packages
