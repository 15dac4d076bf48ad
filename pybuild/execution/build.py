"""One build: brings each planned node up to date, doing no more than its key demands."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from pybuild.api.action import Action, ReportAction, RunfilesAction, SpawnAction, TestAction
from pybuild.api.depset import Depset
from pybuild.errors import ExitCode, UserError
from pybuild.events import Events
from pybuild.execution import internal, keys
from pybuild.execution.commands import Commands, Outcome, remove_outputs
from pybuild.execution.graph import Graph, Node, fingerprint
from pybuild.execution.inputs import Inputs, expander_for, flatten
from pybuild.execution.journal import Journal, Record, pack, unpack
from pybuild.execution.options import Runner, Step, TestRun
from pybuild.execution.scheduler import Scheduler, Task
from pybuild.execution.spawn import InputsChanged
from pybuild.store.content import ActionResult, Content
from pybuild.store.materialize import remove

# Starts the shared key in the record of a test that did not pass.
_FAILED = "failed "


@dataclass(slots=True)
class Build:
    graph: Graph
    journal: Journal
    scheduler: Scheduler
    commands: Commands
    # Calls a Starlark function.
    call: Callable[..., Any]
    reporter: internal.Reporter
    events: Events
    # The outputs that are only remote.
    absent: dict[str, Content]
    # Adds the place of an action's target to an error.
    place: Callable[[UserError, Action], UserError]
    steps: list[Step] = field(default_factory=list)
    errors: list[UserError] = field(default_factory=list)
    failed: set[Node] = field(default_factory=set)
    # Nodes that are done for this build, but that the next must look at again.
    volatile: list[Node] = field(default_factory=list)
    # Nodes whose files changed or vanished under an action, with their paths.
    unsteady: dict[Node, str] = field(default_factory=dict)

    def start(self, node: Node) -> Task | bool:
        subject = node.subject
        if node in self.failed:
            return False
        if isinstance(subject, Depset):
            node.value = fingerprint(subject)
        elif isinstance(subject, str):
            try:
                node.value = self.graph.source_content(node)
            except UserError as error:
                return self._fail(node, error)
        elif (maker := self.graph.makers[subject.path]) is not node:
            node.value, node.test = maker.value, maker.test
        else:
            return self._action(node, subject)
        return True

    def note_lost(self, paths: Iterable[str], inputs: Inputs | None = None) -> None:
        for path in paths:
            file = inputs.sources.get(path) if inputs else None
            node = (
                self.graph.source(file.origin)
                if file and file.origin
                else self.graph.makers.get(file.path if file else path)
            )
            if node is not None:
                self.unsteady[node] = file.path if file else path

    def _fail(self, node: Node, error: UserError) -> bool:
        self.failed.add(node)
        self.errors.append(error)
        self.events.error(error)
        self.scheduler.stopping = (
            not self.commands.options.keep_going or error.exit_code != ExitCode.BUILD_FAILED
        )
        return False

    def _action(self, node: Node, action: Action) -> Task:
        step = Step(action, start=time.monotonic())
        try:
            done = yield from self._bring_up_to_date(node, action, step)
        except (UserError, OSError) as error:
            if isinstance(error, OSError):
                error = UserError(f"{action.description}: {error}", exit_code=ExitCode.ENVIRONMENT)
            else:
                remove_outputs(action, self.commands.runners.exec_root)
            step.failed, done = True, self._fail(node, self.place(error, action))
        if done or step.failed or step.runner is Runner.WOULD_RUN:
            step.end, node.test = step.end or time.monotonic(), step.test
            self.steps.append(step)
            self.events.action_finished(step)
        return done

    def _bring_up_to_date(self, node: Node, action: Action, step: Step) -> Task:
        options, exec_root = self.commands.options, self.commands.runners.exec_root
        recipe = keys.recipe(action, expander_for(action, self.call), options.sandbox)
        quick_key = keys.quick_key(action, recipe)
        record = self.journal.record(action.path)
        step.outputs_were_intact = record is not None and self.graph.is_intact(node, record.outputs)
        always = isinstance(action, ReportAction) or (isinstance(action, TestAction) and action.always_run)
        fresh = always or (options.check_determinism and isinstance(action, SpawnAction))
        usable = record if step.outputs_were_intact and not fresh else None
        if usable and usable.quick_key == quick_key:
            return self._reuse(node, step, usable)

        # A runfiles tree holds links, so it does not change with what they lead to.
        inputs = Inputs() if isinstance(action, RunfilesAction) else flatten(action, exec_root)
        key = keys.SharedKey(recipe, inputs)
        if usable and usable.shared_key == key.given(usable.used):
            self.journal.put(action.path, usable._replace(quick_key=quick_key))
            return self._reuse(node, step, usable)

        # A cache may still hold a pass from before this very test last failed.
        fresh |= record is not None and record.shared_key == _FAILED + key.base
        step.earlier_ingredients = record.ingredients if record else None
        step.ingredients = key.ingredients(record.used if record else None)
        try:
            if isinstance(action, SpawnAction):
                outcome = yield from self.commands.obtain(step, recipe, inputs, key, fresh)
            else:
                step.runner = Runner.INTERNAL
                yield from self.commands.remote.bring(file.path for file in inputs.sources.values())
                outputs = internal.perform(action, recipe, exec_root, self.reporter)
                outcome = Outcome(ActionResult(outputs, b"", 0.0), None)
        except InputsChanged as changed:
            self.note_lost(changed.paths, inputs)
            if not self.unsteady:
                raise UserError(f"{action.description}: {changed} changed while it ran") from None
            return False
        if outcome is None:
            step.runner = Runner.WOULD_RUN
            return False
        if always or not outcome.reusable:
            self.volatile.append(node)
        ingredients = key.ingredients(outcome.used) if inputs.prunable else step.ingredients
        keys_kept = (quick_key, key.given(outcome.used)) if outcome.reusable else (b"", _FAILED + key.base)
        self._keep(node, action, outcome, *keys_kept, ingredients)
        return True

    def _reuse(self, node: Node, step: Step, record: Record) -> bool:
        node.value = {}
        for path, packed, signature in record.outputs:
            node.value[path] = unpack(packed)
            if signature is None:
                self.absent[path] = node.value[path]
        if isinstance(step.action, TestAction):
            step.test = TestRun(0, False, record.seconds, cached=True)
        step.ingredients = record.ingredients
        return True

    def _keep(
        self,
        node: Node,
        action: Action,
        outcome: Outcome,
        quick_key: bytes,
        shared_key: str,
        ingredients: bytes,
    ) -> None:
        node.value = outcome.result.outputs
        outputs = []
        for path, content in node.value.items():
            if path in outcome.absent:
                remove(f"{self.commands.runners.exec_root}/{path}")
                self.absent[path] = content
            elif self.absent:
                self.absent.pop(path, None)
            outputs.append(
                (path, pack(content), None if path in outcome.absent else self.graph.signature(node, path))
            )
        record = Record(
            quick_key, shared_key, outcome.used, tuple(outputs), outcome.result.seconds, ingredients
        )
        self.journal.put(action.path, record)

    def record_downloads(self) -> None:
        arrived = self.commands.remote.arrived
        while arrived:
            path = arrived.pop()
            node = self.graph.makers[path]
            assert isinstance(node.subject, Action)
            if record := self.journal.record(node.subject.path):
                signed = [
                    (p, c, self.graph.signature(node, p) if p == path else s) for p, c, s in record.outputs
                ]
                self.journal.put(node.subject.path, record._replace(outputs=tuple(signed)))
