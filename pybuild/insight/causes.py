"""Traces each action that was not up to date back to what the user changed."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pybuild.api.file import OUTPUT_ROOT
from pybuild.execution.host_files import UNREAD
from pybuild.execution.keys import Ingredients
from pybuild.execution.options import Runner
from pybuild.host import history
from pybuild.insight.differences import HostChanges, apart_from_inputs, listing
from pybuild.insight.lineage import Lineage
from pybuild.insight.record import Entry, Record
from pybuild.store.buckets import Bucket
from pybuild.workspace import cache_dir


class Subject(NamedTuple):
    """An action, as an explanation shows it."""

    owner: str
    description: str
    output: str
    outcome: str = ""


class Cause(NamedTuple):
    text: str
    # The actions that it reached itself, and those that it reached through their outputs.
    direct: list[Subject]
    indirect: list[Subject]


@dataclass
class Explanation:
    """Actions are known by their position in `subjects`."""

    subjects: Sequence[Subject]
    lineage: Lineage
    host_changes: HostChanges
    # The actions that each root cause reached, and the readers of each action's changed outputs.
    roots: dict[str, dict[int, None]] = field(default_factory=dict)
    readers: dict[int, set[int]] = field(default_factory=dict)

    def blame(self, index: int, text: str) -> None:
        self.roots.setdefault(text, {})[index] = None

    def compare(
        self, index: int, old: Ingredients, unexplained: Callable[[str, int | None], str | None]
    ) -> None:
        """`unexplained` words the change of a generated input that its maker does not account for."""
        lineage, new = self.lineage, self.lineage.actions[index]
        for text in apart_from_inputs(old, new, self.host_changes):
            self.blame(index, text)
        added, removed = [], []
        for path in sorted(old.inputs.keys() | new.inputs.keys()):
            before, after = old.inputs.get(path), new.inputs.get(path)
            if before == after:
                continue
            origin = lineage.origin(path)
            maker = lineage.maker(origin)
            if after == UNREAD and not before:
                self.blame(index, f"{origin} is new, and could be found in place of another file")
            elif not after:
                removed.append(origin)
            elif not before:
                added.append(origin)
            elif not origin.startswith(OUTPUT_ROOT + "/"):
                only_mode = before.rstrip("x")[-15:] == after.rstrip("x")[-15:]
                self.blame(index, f"{origin} changed" + " its executable bit" * only_mode)
            elif problem := unexplained(origin, maker):
                self.blame(index, problem)
            elif maker is not None:
                self.readers.setdefault(maker, set()).add(index)
        if added or removed:
            edits = [f"{verb} {listing(p)}" for verb, p in (("gained", added), ("lost", removed)) if p]
            self.blame(index, f"the inputs changed: {'; '.join(edits)}")

    def restrict(self, owners: set[str]) -> None:
        """Keeps only what led to these targets' actions."""
        sources: dict[int, set[int]] = {}
        for maker, readers in self.readers.items():
            for reader in readers:
                sources.setdefault(reader, set()).add(maker)
        kept = _reach((i for i, subject in enumerate(self.subjects) if subject.owner in owners), sources)
        roots = {text: {i: None for i in direct if i in kept} for text, direct in self.roots.items()}
        self.roots = {text: direct for text, direct in roots.items() if direct}
        self.readers = {maker: readers & kept for maker, readers in self.readers.items() if maker in kept}

    def causes(self) -> Iterator[Cause]:
        """Those that reached most actions directly come first."""
        for text, direct in sorted(self.roots.items(), key=lambda root: -len(root[1])):
            indirect = sorted(_reach(direct, self.readers) - direct.keys())
            yield Cause(text, [self.subjects[i] for i in direct], [self.subjects[i] for i in indirect])


def explain_build(record: Record, lineage: Lineage) -> Explanation:
    host_changes = functools.partial(history.what_changed, memo_folder=Bucket.HOST.under(cache_dir()))
    entries = record.entries
    explanation = Explanation(
        [Subject(e.owner, e.description, e.path, _outcome(e)) for e in entries], lineage, host_changes
    )

    def unexplained(path: str, maker: int | None) -> str | None:
        return f"{path} was made anew by an earlier build" if maker is None else None

    for index, entry in enumerate(entries):
        if entry.runner == Runner.UP_TO_DATE.value:
            continue
        if not entry.ingredients:
            explanation.blame(index, "it failed before it had a key")
        elif entry.earlier_ingredients is None:
            explanation.blame(index, f"not built before in {output_folder(entry.path)}")
        elif (old := Ingredients.decode(entry.earlier_ingredients)) != lineage.actions[index]:
            explanation.compare(index, old, unexplained)
        elif not entry.outputs_were_intact:
            outputs = listing(list(old.recipe["outputs"]))
            explanation.blame(index, f"an output was deleted or altered: {outputs}")
        elif entry.always:
            explanation.blame(index, "its results are never reused, by its kind, a tag or a flag")
        elif entry.mnemonic == "TestRunner":
            explanation.blame(index, "the test did not pass at its first attempt last time")
        else:
            explanation.blame(
                index, "its key changed in a part that is not recorded, such as an empty folder"
            )
    return explanation


def output_folder(path: str) -> str:
    """The part of an output's path that names its configuration."""
    root, configuration, _, first, *_ = path.split("/")
    return f"{root}/{configuration}" + (f" for {first}" if first.startswith("target-") else "")


def _outcome(entry: Entry) -> str:
    if entry.failed:
        return "failed"
    return "ran" if entry.ran_command else entry.runner


def _reach(start: Iterable[int], neighbours: dict[int, set[int]]) -> set[int]:
    pending = list(start)
    found = set(pending)
    for index in pending:
        fresh = neighbours.get(index, set()) - found
        found |= fresh
        pending += fresh
    return found
