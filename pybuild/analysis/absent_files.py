"""Sources that a rule names and that do not exist. As in Bazel, that matters only if something needs one."""

from typing import Any

from pybuild.api.attribute import in_attribute
from pybuild.api.depset import Depset
from pybuild.api.file import File
from pybuild.api.label import Label
from pybuild.api.target import Dependencies
from pybuild.errors import UserError
from pybuild.loading.loader import Loader, MissingFile
from pybuild.loading.package import Package


class AbsentFiles:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        # Every stand-in ever made. While there is none, nothing need be searched.
        self.stand_ins: dict[Label, File] = {}

    def first_needed(self, files: Depset, cleared: set[Any]) -> UserError | None:
        """The error of one that making `files` would read. `cleared` holds what is known to need none."""
        seen: set[Any] = set()
        pending: list[Any] = [files] if self.stand_ins else []
        while pending:
            node = pending.pop()
            if node in seen or node in cleared:
                continue
            seen.add(node)
            if isinstance(node, Depset):
                pending += reversed(node.children)
            elif node.action:
                pending += (node.action.prunable, node.action.required)
            elif (label := node.owner) in self.stand_ins and self.stand_ins[label] is node:
                return self._error(label)
        cleared |= seen
        return None

    def first_named(self, dependencies: Dependencies) -> UserError | None:
        for entries in dependencies.values():
            for label, target, _ in entries:
                if target.is_file and target.files.children == (self.stand_ins.get(label),):
                    return self._error(label)
        return None

    def _error(self, label: Label) -> UserError | None:
        engine = self._loader.engine
        try:
            engine.get(self._loader.declaration, label)
        except MissingFile as error:
            package: Package = engine.get(self._loader.package, label.repo_name, label.package)
            if label not in package.mentions:
                return error
            rule, attribute = package.mentions[label]
            return in_attribute(error, attribute, rule).at(rule.location)
        return None
