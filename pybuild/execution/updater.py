"""Brings each planned node of one build up to date, doing no more than its key demands."""

import time
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pybuild.api.action import Action, ReportAction, RunfilesAction, SpawnAction, TemplateAction
from pybuild.api.depset import Depset
from pybuild.errors import ExitCode, UserError
from pybuild.events import Events
from pybuild.execution import keys, shortcuts
from pybuild.execution.command import Command, Outcome
from pybuild.execution.command_results import CommandResults
from pybuild.execution.graph import FAILED, Graph, Node
from pybuild.execution.inputs import Inputs, expander_for, find_aliases, flatten, stage_as_links
from pybuild.execution.internal import InternalActions
from pybuild.execution.journal import Journal, Record, pack, unpack
from pybuild.execution.machine import Machine
from pybuild.execution.options import ExecutionOptions, Runner, Step
from pybuild.execution.policy import Policy, PolicyFlags, asks_for_no_sandbox, policy_of
from pybuild.execution.reads import NO_READS, Reads
from pybuild.execution.remote_access import RemoteAccess
from pybuild.execution.runfiles import lay_out
from pybuild.execution.scheduler import Job, Scheduler, Task
from pybuild.spawn import InputsChanged
from pybuild.store.content import ActionResult
from pybuild.store.removal import remove

if TYPE_CHECKING:
    from pybuild.execution.work.folders import Folders


@dataclass(slots=True)
class Updater:
    options: ExecutionOptions
    policy_flags: PolicyFlags
    exec_root: str
    graph: Graph
    journal: Journal
    scheduler: Scheduler
    results: CommandResults
    remote: RemoteAccess
    # Calls a Starlark function.
    call: Callable[..., Any]
    internal: InternalActions
    machine: Machine
    # Nodes that are done, but that the next build must look at again: unless they have an identity, and its
    # handler lets them be. It outlives the build.
    volatile: dict[Node, str]
    events: Events
    # Adds the place of an action's target to an error.
    place: Callable[[UserError, Action], UserError]
    work_folders: "Callable[[], Folders]"
    steps: list[Step] = field(default_factory=list)
    errors: list[UserError] = field(default_factory=list)
    failed: set[Node] = field(default_factory=set)
    # Nodes whose files changed or vanished under an action, with their paths.
    unsteady: dict[Node, str] = field(default_factory=dict)
    # Whether results were reused under an identity of the host that a thorough look has since corrected.
    host_was_mistaken: bool = False
    has_warned_of_sandbox: bool = False

    def start(self, node: Node) -> Task | bool:
        subject = node.subject
        if isinstance(subject, Depset):
            node.value = self.graph.compute_fingerprint(subject)
        elif isinstance(subject, str):
            known = self.journal.get(subject)
            try:
                node.value = self.graph.read_source(node)
            except UserError as error:
                return self._fail(node, error)
            if known and known[1] != node.value.content:
                self.machine.host.expect_work()
        elif (maker := self.graph.maker_of(subject.path)) and maker is not node:
            node.value = maker.value
        else:
            return self._action(node, subject)
        return True

    def note_lost(self, paths: Iterable[str], inputs: Inputs | None = None) -> None:
        for path in paths:
            file = inputs.sources.get(path) if inputs else None
            place = file.path if file else path
            node = self.graph.node_of(file) if file and file.origin else self.graph.maker_of(place)
            if node is not None:
                self.unsteady[node] = place

    def record_downloads(self) -> None:
        arrived = self.remote.arrived
        while arrived:
            path = arrived.pop()
            node = self.graph.maker_of(path)
            assert node and isinstance(node.subject, Action)
            if record := self.journal.record(node.subject.path):
                signed = [
                    (p, c, self.graph.signature(node, p) if p == path else s) for p, c, s in record.outputs
                ]
                self.journal.put(node.subject.path, record._replace(outputs=tuple(signed)))

    def _fail(self, node: Node, error: UserError) -> bool:
        node.state = FAILED
        self.failed.add(node)
        self.errors.append(error)
        self.events.error(error)
        self.scheduler.stopping = not self.options.keep_going or error.exit_code != ExitCode.BUILD_FAILED
        return False

    def _action(self, node: Node, action: Action) -> Task:
        step = Step(action, start=time.monotonic())
        try:
            done = yield from self._bring_up_to_date(node, action, step)
        except (UserError, OSError) as error:
            if isinstance(error, OSError):
                error = UserError(f"{action.description}: {error}", exit_code=ExitCode.ENVIRONMENT)
            elif not self.options.dry_run:
                for file in action.output_files:
                    remove(f"{self.exec_root}/{file.path}")
            step.error = self.place(error, action)
            step.failed, done = True, self._fail(node, step.error)
        if done or step.failed or step.runner is Runner.WOULD_RUN:
            step.end = step.end or time.monotonic()
            self.steps.append(step)
            self.events.action_finished(step)
        return done

    def _bring_up_to_date(self, node: Node, action: Action, step: Step) -> Task:
        graph = self.graph
        recipe, policy = self._recipe(node, action)
        fingerprints = (graph.fingerprint_of(action.required), graph.fingerprint_of(action.prunable))
        quick_key = keys.quick_key(recipe, fingerprints)
        record = self.journal.record(action.path)
        step.outputs_were_intact = record is not None and graph.is_intact(node, record.outputs)
        usable = record if record and step.outputs_were_intact and self._may_reuse(action, record) else None
        work = self.work_folders().of(action) if isinstance(action, SpawnAction) and action.work else None
        is_as_it_was = usable and usable.quick_key == quick_key
        if usable and is_as_it_was and not usable.outside:
            return self._reuse(node, step, usable)
        last_reads = (record and Reads.decode(record.reads)) or NO_READS
        if work:
            self.work_folders().note_reader(node, work, last_reads)
        if usable and is_as_it_was and usable.outside == keys.outside_digest(last_reads, self.machine, work):
            return self._reuse(node, step, usable)
        self.host_was_mistaken = self.host_was_mistaken or not self.machine.host.make_sure()
        if self.host_was_mistaken:
            return False

        # A runfiles tree holds links, so it does not change with what they lead to.
        inputs = Inputs() if isinstance(action, RunfilesAction) else flatten(action, graph, self.exec_root)
        if policy:
            find_aliases(inputs, graph)
            if policy.sandbox:
                stage_as_links(inputs)
        try:
            if work:
                work.read_layers()
        except InputsChanged as changed:
            self.note_lost(changed.paths)
            return False
        key = keys.SharedKey(recipe, inputs, self.machine, work)
        if usable and usable.shared_key == key.given(last_reads):
            outside = keys.outside_digest(last_reads, self.machine, work)
            self.journal.put(action.path, usable._replace(quick_key=quick_key, outside=outside))
            return self._reuse(node, step, usable)

        step.earlier_ingredients = record.ingredients if record else None
        if record and record.identity == shortcuts.IDENTITY and not self.policy_flags.shortcuts:
            step.earlier_ingredients = shortcuts.as_made_by_shortcut(record.ingredients)
        step.ingredients = key.ingredients(last_reads)
        identity = ""
        try:
            if isinstance(action, SpawnAction) and policy:
                command = Command(
                    action,
                    policy,
                    recipe,
                    inputs,
                    key,
                    self.machine,
                    self.exec_root,
                    step,
                    self.options.dry_run,
                    graph.fingerprint_of(action.worker_files),
                    work,
                )
                identity = self.results.handler.identity(command)
                outcome = yield from self.results.obtain(command, identity)
            else:
                outcome = yield from self._perform(step, recipe, inputs)
        except InputsChanged as changed:
            self.note_lost(changed.paths, inputs)
            if not self.unsteady:
                raise UserError(f"{action.description}: {changed} changed while it ran") from None
            return False
        if outcome is None:
            return False
        node.value = outcome.result.outputs
        if self.options.dry_run:
            return True
        if work:
            self.work_folders().note_reader(node, work, outcome.reads)
        if identity or not outcome.reusable:
            self.volatile[node] = identity if outcome.reusable else ""
        record = Record(
            quick_key,
            key.given(outcome.reads),
            outcome.reads.encode(),
            keys.outside_digest(outcome.reads, self.machine, work),
            self._signed_outputs(node, outcome),
            outcome.result.seconds,
            step.ingredients if outcome.reads == last_reads else key.ingredients(outcome.reads),
            outcome.reusable and not step.took_shortcut,
            shortcuts.IDENTITY if outcome.reusable and step.took_shortcut else identity,
        )
        self.journal.put(action.path, record)
        return True

    def _recipe(self, node: Node, action: Action) -> tuple[keys.Recipe, Policy | None]:
        """With what only the build can tell: a command's policy, and where runfiles lead."""
        recipe = keys.recipe(action, expander_for(action, self.graph, self.call))
        if isinstance(action, SpawnAction):
            policy = policy_of(action, recipe, self.policy_flags, self.machine)
            if (
                action.work
                and not self.has_warned_of_sandbox
                and asks_for_no_sandbox(action, self.policy_flags)
            ):
                self.has_warned_of_sandbox = True
                self.events.warning(f"{action.owner} has a work folder, so it runs in a sandbox all the same")
            return recipe | policy.keyed, policy
        if isinstance(action, RunfilesAction):
            # These are absolute paths, but the tree is never shared.
            recipe["links"], clashes = lay_out(action, self.graph, "")
            for clash in clashes:
                self.events.warning(clash)
            if clashes:
                # So that every build says it.
                self.volatile[node] = ""
        return recipe, None

    def _may_reuse(self, action: Action, record: Record) -> bool:
        if isinstance(action, SpawnAction):
            by_shortcut = self.policy_flags.shortcuts and record.identity == shortcuts.IDENTITY
            return (record.reusable or by_shortcut) and self.results.handler.may_reuse(
                action, record.identity
            )
        return not isinstance(action, ReportAction)

    def _perform(
        self, step: Step, recipe: keys.Recipe, inputs: Inputs
    ) -> Generator[Job, Any, Outcome | None]:
        """None is for a dry run, if the action needs files that were not written."""
        action, step.runner = step.action, Runner.INTERNAL
        if not self.options.dry_run:
            yield from self.remote.bring(file.path for file in inputs.sources.values())
        elif isinstance(action, ReportAction) or (
            isinstance(action, TemplateAction) and action.template.action
        ):
            return None
        result = ActionResult(self.internal.perform(action, recipe), b"", 0.0)
        return Outcome(result, reusable=not isinstance(action, ReportAction))

    def _reuse(self, node: Node, step: Step, record: Record) -> bool:
        node.value = {}
        for path, packed, signature in record.outputs:
            node.value[path] = unpack(packed)
            if signature is None:
                self.remote.absent[path] = node.value[path]
        if record.identity and record.reusable:
            self.volatile[node] = record.identity
        step.ingredients = record.ingredients
        return True

    def _signed_outputs(self, node: Node, outcome: Outcome) -> tuple[tuple[str, Any, Any], ...]:
        """Also notes which of them are only remote."""
        outputs = []
        for path, content in outcome.result.outputs.items():
            if path in outcome.absent:
                remove(f"{self.exec_root}/{path}")
                self.remote.absent[path] = content
                outputs.append((path, pack(content), None))
            else:
                self.remote.absent.pop(path, None)
                outputs.append((path, pack(content), self.graph.signature(node, path)))
        return tuple(outputs)
