"""Runs a command until the sources that it read were those that its key will name."""

from dataclasses import dataclass

from pybuild.errors import UserError, first_few
from pybuild.execution.command import Command
from pybuild.execution.strategies import Running, Strategy
from pybuild.sandbox.layer import FILE, WORK_FOLDER
from pybuild.spawn import InputsChanged

_MOST_RUNS = 8


@dataclass(frozen=True, slots=True)
class WithTrueSources:
    inner: Strategy

    def run(self, command: Command) -> Running:
        if not (folder := command.work):
            return (yield from self.inner.run(command))
        sources, outdated = folder.sources, list[str]()
        for _ in range(_MOST_RUNS):
            listing, version = sources.listing, sources.version
            try:
                result = yield from self.inner.run(command)
            except InputsChanged as changed:
                sources.mend(outdated := _sources_among(changed.paths, command))
                continue
            seen = result.work_sources
            if outdated := [p for p, had in (seen or {}).items() if not had or had != sources.content(p)]:
                sources.mend([path for path in outdated if path not in folder.stack.entries])
            # A remote worker does not say what it read.
            elif listing is sources.listing and (seen is not None or version == sources.version):
                return result
        names = first_few([sources.origin(path) for path in outdated], 3) or sources.root
        raise UserError(f"{command.action.description}: {names} keeps changing while the build reads it")


def _sources_among(lost: list[str], command: Command) -> list[str]:
    """Raises InputsChanged for any others, which the build must make again."""
    folder, sources, others = command.work, [], []
    assert folder
    for place in lost:
        path = place.removeprefix(f"{WORK_FOLDER}/")
        if path == place:
            others.append(place)
        elif (entry := folder.entry(path)) and entry[0] == FILE:
            others.append(folder.layers.layer_of(entry))
        else:
            sources.append(path)
    if others:
        raise InputsChanged(others)
    return sources
