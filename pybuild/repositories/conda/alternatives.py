"""Tells the .pc files that exclude each other from those that are parts of one whole."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping

from pybuild.repositories.conda.symbols import Linkage, read_linkage
from pybuild.repositories.conda.usage import Usage, in_common


class Libraries:
    """Those of one prefix. A library has several names, so each is known by its real path."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._real_paths: dict[str, str] = {}
        self._linkages: dict[str, Linkage] = {}

    def real(self, path: str) -> str:
        if path not in self._real_paths:
            self._real_paths[path] = os.path.realpath(os.path.join(self._prefix, path))
        return self._real_paths[path]

    def loaded_by(self, paths: Iterable[str]) -> set[str]:
        """They, and those of the prefix that they name."""
        found = set(map(self.real, paths))
        return found | {self.real(f"lib/{name}") for path in found for name in self._linkage(path).loaded}

    def rivals(self, usages: Mapping[str, Usage]) -> dict[str, set[str]]:
        """For each of a package's .pc files that has alternatives, those."""
        if len(usages) < 2:
            return {}
        linked = {name: self.loaded_by(usage.libraries) for name, usage in usages.items()}
        # What every file has cannot set them apart.
        twins = self._twins(set.union(*linked.values()) - set.intersection(*linked.values()))
        # Nor can a macro that goes with each of several libraries.
        with_code = [usage for usage in usages.values() if usage.libraries]
        usual = in_common(with_code).defines if len(with_code) > 1 else []
        macros = {name: set(usage.defines).difference(usual) for name, usage in usages.items()}
        rivals = defaultdict(set)
        for one, other in itertools.permutations(usages, 2):
            ours, theirs = linked[one], linked[other]
            has_twin = any((twins[path] & theirs) - ours for path in (ours & twins.keys()) - theirs)
            if has_twin or _macros_clash(macros[one], macros[other], ours == theirs):
                rivals[one].add(other)
        return dict(rivals)

    def _twins(self, paths: set[str]) -> dict[str, set[str]]:
        """Pairs of which one defines most of what the other does. Unrelated ones may share a few helpers."""
        twins = defaultdict(set)
        for one, other in itertools.combinations(paths, 2):
            ours, theirs = self._linkage(one).defined, self._linkage(other).defined
            if 2 * len(ours & theirs) > min(len(ours), len(theirs)):
                twins[one].add(other)
                twins[other].add(one)
        return dict(twins)

    def _linkage(self, path: str) -> Linkage:
        if path not in self._linkages:
            self._linkages[path] = read_linkage(path)
        return self._linkages[path]


def _macros_clash(one: set[str], other: set[str], have_same_libraries: bool) -> bool:
    """A part may have a macro for its own library. Without one, a macro selects a variant of the headers."""
    differing = one ^ other
    if have_same_libraries:
        return bool(differing)
    return len({define.partition("=")[0] for define in differing}) < len(differing)
