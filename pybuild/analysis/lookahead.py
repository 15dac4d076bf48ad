"""Starts the fetches that the requested targets are sure to need, before the first of them is analyzed."""

from collections.abc import Iterable, Iterator

from pybuild.api.label import Label
from pybuild.api.rule import Rule
from pybuild.api.select import Select
from pybuild.loading.loader import Loader


class Lookahead:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        # Each target is looked at once, so that a build after an edit pays nothing.
        self._seen: set[Label] = set()

    def at(self, labels: Iterable[Label]) -> None:
        new = [label for label in labels if label not in self._seen]
        self._seen.update(new)
        with self._loader.engine.aside():
            self._loader.repositories.expect(name for label in new for name in self._repositories(label))

    def _repositories(self, label: Label) -> Iterator[str]:
        rule = self._loader.engine.get(self._loader.package, label.repo_name, label.package).targets.get(
            label.name
        )
        if isinstance(rule, Rule) and not rule.values.get("target_compatible_with"):
            for name, value in rule.values.items():
                attribute = rule.kind.attributes[name]
                if attribute.depends and not isinstance(value, Select):
                    yield from (dependency.repo_name for dependency in attribute.labels(value))
