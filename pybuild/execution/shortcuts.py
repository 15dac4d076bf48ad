"""`--fast_recompile`: a quicker way to a command's outputs, while one of its sources is being edited.

The action's `shortcut` is a program with three steps; see docs/writing-rules.md. `split` cuts a prefix off
the source, `prepare` works on that prefix, and `finish` makes the outputs from what was prepared. What
`prepare` gives is keyed like any result. Whenever a step fails or prints, the command itself runs instead.
"""

import copy
import json
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import Any

from pybuild.api.file import File
from pybuild.execution.command import Command
from pybuild.execution.command_results import fits_key
from pybuild.execution.keys import Ingredients, SharedKey
from pybuild.execution.local import LocalExecution
from pybuild.execution.observation import reads_of
from pybuild.execution.prepared import Prepared, Shelf
from pybuild.execution.reads import NO_READS
from pybuild.execution.scheduler import Job
from pybuild.execution.strategies import Running, Strategy
from pybuild.spawn import Input, InputsChanged, SpawnResult
from pybuild.store.content import Blob, blob_of_file
from pybuild.system import file_clock

# The journal's identity for a result of a shortcut. Only a build that takes shortcuts reuses one.
IDENTITY = "shortcut"
# More sources change at once by a checkout or a script, and few of those will be edited next.
_MOST_PREPARED_IN_A_BUILD = 4
# The exit code of a `prepare` that has printed why it cannot serve the source.
_DECLINED = 3


@dataclass(slots=True)
class Shortcuts:
    """Lives for one build."""

    inner: Strategy
    local: LocalExecution
    warn: Callable[[str], None]
    _prepared: int = 0

    def run(self, command: Command) -> Running:
        source = command.action.shortcut_source
        if not (source and command.policy.sandbox) or f"{source.path}.prefix" in command.inputs.files:
            return (yield from self.inner.run(command))
        shelf, edited = Shelf(command.exec_root, command.action.path), _only_source_changed(command)
        if not (self._may_prepare(edited) or shelf.exists()):
            return (yield from self.inner.run(command))

        prepared = None
        if not shelf.paused:
            try:
                prepared = yield from self._prepare(command, shelf, edited)
                if prepared and prepared.reason:
                    self.warn(f"--fast_recompile has no effect on {source.short_path}: {prepared.reason}")
                    prepared = None
                if prepared and (result := (yield from self._finish(command, shelf, prepared))):
                    command.step.took_shortcut = True
                    return result
            except InputsChanged:
                shelf.clear()
                prepared = None
        command.step.needed_host = False
        result = yield from self.inner.run(command)
        if not result.exit_code:
            # A warning is likely to be there after the next edit too.
            shelf.paused = bool(result.log)
            if prepared and not result.log:
                # Only the shortcut cannot cope with this source.
                shelf.put(prepared._replace(outputs={}))
        return result

    def _may_prepare(self, edited: bool) -> bool:
        return edited and self._prepared < _MOST_PREPARED_IN_A_BUILD

    def _prepare(self, command: Command, shelf: Shelf, edited: bool) -> Generator[Job, Any, Prepared | None]:
        """What `finish` can start from, with the prefix among its outputs; or why there is nothing."""
        prefix, state, depfile = (f"{shelf.folder}/{name}" for name in ("prefix", "state", "state.d"))
        ran = yield from self.inner.run(_step(command, shelf, "split", {}, (prefix,)))
        cut = _outputs(ran, (prefix,))
        if not (cut and cut[prefix].size):
            return None
        step = _step(command, shelf, "prepare", cut, (state, depfile))
        known = shelf.get()
        if known and known.key == step.key.given(known.reads):
            return known if known.outputs or known.reason else None
        if not self._may_prepare(edited):
            return None

        self._prepared += 1
        started = file_clock.now()
        ran = yield from self.inner.run(step)
        shelf.make_room()
        if outputs := _outputs(ran, (state, depfile)):
            step.action = copy.copy(step.action)
            step.action.depfile = File("", depfile, step.action.owner)
            reads = reads_of(step, ran)
            if reads is None or not fits_key(step, ran, reads, started, self.local):
                return None
            prepared = Prepared(step.key.given(reads), reads, cut | outputs, ran.opened, ran.had_host)
            shelf.put(prepared)
            return prepared
        # A signal, such as that of Ctrl-C, says nothing about the prefix.
        if ran.exit_code >= 0:
            reads = NO_READS._replace(used=tuple(sorted(command.inputs.prunable)))
            reason = ran.log.decode(errors="replace").strip() if ran.exit_code == _DECLINED else ""
            shelf.put(failed := Prepared(step.key.given(reads), reads, {}, reason=reason))
            return failed if reason else None
        return None

    def _finish(
        self, command: Command, shelf: Shelf, prepared: Prepared
    ) -> Generator[Job, Any, SpawnResult | None]:
        """The result of one command that had read all that `prepare` and `finish` did."""
        outputs = command.spawn.output_files
        ran = yield from self.inner.run(_step(command, shelf, "finish", prepared.outputs, outputs))
        if not _outputs(ran, outputs):
            return None
        opened = None if ran.opened is None or prepared.opened is None else ran.opened | prepared.opened
        return ran._replace(opened=opened, had_host=ran.had_host or prepared.had_host)


def as_made_by_shortcut(ingredients: bytes) -> bytes:
    """For an explanation of why such a result was not reused."""
    made = Ingredients.decode(ingredients)
    return json.dumps(made._replace(recipe=made.recipe | {"shortcut": True})).encode()


def _only_source_changed(command: Command) -> bool:
    """Since the action last had a result."""
    source, step = command.action.shortcut_source, command.step
    if not (source and step.earlier_ingredients):
        return False
    before, now = Ingredients.decode(step.earlier_ingredients), Ingredients.decode(step.ingredients)
    return before.inputs.pop(source.path, None) != now.inputs.pop(source.path, None) and before == now


def _outputs(ran: SpawnResult, paths: tuple[str, ...]) -> dict[str, Blob]:
    """There are none unless it made all of them in silence."""
    made = {path: blob for path in paths if isinstance(blob := ran.outputs.get(path), Blob)}
    return made if len(made) == len(paths) and not (ran.exit_code or ran.log) else {}


def _step(
    command: Command, shelf: Shelf, name: str, given: dict[str, Blob], outputs: tuple[str, ...]
) -> Command:
    """It has the command's inputs and policy, and those files of the shelf that it is `given`."""
    action, source = command.action, command.action.shortcut_source
    assert source
    files = {path: Input(blob, f"{command.exec_root}/{path}") for path, blob in given.items()}
    if prefix := files.pop(f"{shelf.folder}/prefix", None):
        files[f"{source.path}.prefix"] = prefix
    tools = [part for part in action.shortcut if isinstance(part, File)]
    files |= {tool.path: Input(blob_of_file(tool.origin), tool.origin) for tool in tools}
    # The source counts only if the step reads it, which `prepare` seldom does.
    inputs = replace(
        command.inputs, files=command.inputs.files | files, prunable=command.inputs.prunable | {source.path}
    )
    program = [part.path if isinstance(part, File) else part for part in action.shortcut]
    argv = [*program, name, source.path, shelf.folder, *command.recipe["argv"]]
    recipe = command.recipe | {"argv": argv}
    step = replace(
        command,
        policy=replace(command.policy, worker_protocol=""),
        recipe=recipe,
        inputs=inputs,
        key=SharedKey(recipe, inputs, command.machine),
    )
    step.spawn = replace(step.spawn, output_files=outputs)
    return step
