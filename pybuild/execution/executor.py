"""Makes a set of files. It outlives a build, and remembers what is up to date."""

import os
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pybuild.api.action import Action, SpawnAction
from pybuild.api.depset import Depset
from pybuild.api.file import File, Shape
from pybuild.api.label import Label
from pybuild.engine.files import Watcher
from pybuild.errors import ExitCode, Location, UserError
from pybuild.events import Events
from pybuild.execution import caches, gpus, strategies
from pybuild.execution.command_results import CommandResults
from pybuild.execution.graph import CLEAN, FAILED, Graph, Node
from pybuild.execution.handler import Handler
from pybuild.execution.host import Host, Places
from pybuild.execution.inputs import real_file
from pybuild.execution.internal import InternalActions, Reporter
from pybuild.execution.journal import Journal
from pybuild.execution.local import LocalExecution
from pybuild.execution.machine import Machine
from pybuild.execution.options import ExecutionOptions, Runner, Step
from pybuild.execution.policy import PolicyFlags
from pybuild.execution.remote_access import NETWORK, WORKERS, RemoteAccess
from pybuild.execution.scheduler import Scheduler
from pybuild.execution.shortcuts import Shortcuts
from pybuild.execution.summary import Execution
from pybuild.execution.updater import Updater
from pybuild.execution.work.strategy import WithTrueSources
from pybuild.spawn import InputsChanged
from pybuild.store.content import ActionResult, Content
from pybuild.store.disk_cache import DiskCache
from pybuild.store.guard import Guard

if TYPE_CHECKING:
    from pybuild.execution.work.folders import Folders

# A build starts over for inputs that changed or vanished under it.
_MAX_RETRIES_OF_ONE_FILE = 3
_CONCURRENT_REQUESTS = 64
_UNKNOWN_SECONDS = 0.1


@dataclass(slots=True)
class Services:
    """What the executor needs from the layers around it."""

    call: Callable[..., Any]
    locate: Callable[[Label], Location | None]
    # Where a source is.
    path_of: Callable[[Label], str]
    interrupted: threading.Event
    guard: Guard
    places: Places
    # Whether this process will serve further commands.
    lasts: bool


class Executor:
    def __init__(self, local: LocalExecution, watcher: Watcher, services: Services) -> None:
        self._local = local
        self._services = services
        self.journal = Journal(f"{services.places.output_base}/journal")
        self._graph = Graph(local.exec_root, self.journal, watcher)
        self._absent: dict[str, Content] = {}
        self._cache: DiskCache | None = None
        self._events = Events()
        self._wanted: Depset | None = None
        self._roots: tuple[Node, ...] = ()
        self._commands = 0
        self._policy_flags = PolicyFlags()
        self.host = Host(services.places, self.journal, watcher, services.lasts, self._warn)
        self._machine = Machine(self.host)
        self._volatile: dict[Node, str] = {}
        self._watcher = watcher
        self._work_folders: Folders | None = None
        # The count of invalidations when the roots were last all clean.
        self._settled_at = -1

    @property
    def graph(self) -> Graph:
        """For those who follow a build while it runs."""
        return self._graph

    def refresh(self, changed: Collection[str] | None) -> bool:
        """Whether anything that was up to date no longer is."""
        before = self._graph.invalidations
        # Another process has built here, or cleaned.
        if self.journal.load():
            self._graph.invalidate_actions()
            self._absent.clear()
        if self.host.files.refresh(changed):
            self._graph.invalidate_actions()
        self._graph.refresh(changed)
        work_has_changed = self._work_folders is not None and self._work_folders.refresh(changed)
        return work_has_changed or before != self._graph.invalidations

    def is_up_to_date(self, file: File) -> bool:
        """As far as is known since `take_options`."""
        node = self._graph.node_of(file)
        return node is not None and node.state is CLEAN

    def take_options(self, options: ExecutionOptions, events: Events, handler: Handler) -> None:
        """Marks what must be looked at again although no file has changed."""
        self._events = events
        for node, identity in list(self._volatile.items()):
            assert isinstance(node.subject, Action)
            if not (identity and node.state is CLEAN and handler.may_reuse(node.subject, identity)):
                self._graph.invalidate(node)
                del self._volatile[node]
        changes = (self.host.refresh(), self._machine.refresh())
        if any(changes) or options.check_determinism or options.policy_flags != self._policy_flags:
            self._graph.invalidate_actions()
        self._policy_flags = options.policy_flags
        if self._work_folders:
            self._work_folders.begin_build(self.host.options.blocked)

    def make(
        self, wanted: Depset, options: ExecutionOptions, events: Events, handler: Handler, reporter: Reporter
    ) -> Execution:
        self.take_options(options, events, handler)
        if wanted is not self._wanted:
            self._wanted, self._roots, self._settled_at = wanted, self._graph.nodes_of(wanted.children), -1
            self._commands = sum(isinstance(action, SpawnAction) for action in actions_of(wanted).values())
        if self._settled_at == self._graph.invalidations and not self._absent:
            return Execution(commands=self._commands, graph=self._graph)
        updater = self._new_updater(options, events, handler, reporter)
        execution = Execution(updater.steps, updater.errors, self._commands, self._graph, updater.failed)
        try:
            self._run(updater, wanted, execution)
        finally:
            self._finish(updater, execution)
        return execution

    def keep_claims(self, files: Depset) -> None:
        """For files that were made ahead of the build. A stored analysis has twins of their actions."""
        self._graph.claims.lasting = set(actions_of(files).values())

    def begin_rehearsal(self) -> None:
        """The next build prepares as a new process's does, but changes nothing."""
        self._settled_at = -1
        self.journal.is_frozen = self.host.is_frozen = True

    def reusable_result(self, action: Action) -> ActionResult | None:
        """Of an action that the last build finished, and without its log."""
        record = self.journal.record(action.path)
        outputs = self._graph.nodes[action].value
        return ActionResult(outputs, b"", record.seconds) if record and record.reusable else None

    def _warn(self, text: str) -> None:
        self._events.warning(text)

    def _folders(self) -> "Folders":
        """Most workspaces have none, and need not import them."""
        if not self._work_folders:
            from pybuild.execution.work.folders import Folders

            services = self._services
            self._work_folders = Folders(
                self._graph, self.journal, self._watcher, services.places, services.path_of
            )
            self._work_folders.begin_build(self.host.options.blocked)
        return self._work_folders

    def _new_updater(
        self, options: ExecutionOptions, events: Events, handler: Handler, reporter: Reporter
    ) -> Updater:
        services, exec_root = self._services, self._local.exec_root
        os.makedirs(exec_root, exist_ok=True)
        if not options.disk_cache:
            self._cache = None
        elif not self._cache or self._cache.root != options.disk_cache:
            self._cache = DiskCache(options.disk_cache, 0, self._warn)
        if self._cache:
            self._cache.max_size = options.disk_cache_max_size
        resources = dict(options.resources)
        resources[gpus.RESOURCE] = gpus.usable(self._policy_flags.gpus, os.environ, events.warning)
        capacity = {
            "cpu": options.local_jobs,
            NETWORK[0][0]: _CONCURRENT_REQUESTS,
            WORKERS[0][0]: options.remote_jobs,
        }
        remote = RemoteAccess(
            options.remote, exec_root, services.places.cache_dir, self._absent, events.warning
        )
        stack: list[caches.Cache] = [caches.OnDisk(self._cache)] if self._cache else []
        if options.remote.enabled:
            stack.append(caches.OnServer(remote))
        strategy: strategies.Strategy = strategies.Here(self._local, remote, events, options.sandbox_debug)
        strategy = strategies.Guarded(strategy, services.guard)
        if options.remote.remote_executor:
            strategy = strategies.Remotely(remote, events, fallback=strategy)
        strategy = WithTrueSources(strategy)
        if self._policy_flags.shortcuts:
            strategy = Shortcuts(strategy, self._local, events.warning)
        elif options.fast_recompile:
            events.warning(f"--fast_recompile has no effect with {options.against_shortcuts}")
        self._graph.claims.begin_build(options.dry_run)
        self._local.begin_build()
        return Updater(
            options,
            self._policy_flags,
            exec_root,
            self._graph,
            self.journal,
            Scheduler(capacity | resources, gpus.RESOURCE, services.interrupted, self.host.is_being_surveyed),
            CommandResults(stack, strategy, remote, handler),
            remote,
            services.call,
            InternalActions(self._graph, exec_root, reporter, options.dry_run),
            self._machine,
            self._volatile,
            events,
            lambda error, action: error.at(services.locate(action.owner)),
            self._folders,
        )

    def _run(self, updater: Updater, wanted: Depset, execution: Execution) -> None:
        retries: dict[Node, int] = {}
        while True:
            planned = self._graph.plan(self._roots)
            self._prioritize(planned)
            updater.events.planned(sum(isinstance(node.subject, Action) for node in planned))
            known = self.journal.get
            unread = [node for node in planned if type(node.subject) is str and not known(node.subject)]
            try:
                updater.scheduler.run(
                    planned, unread, updater.start, lambda: self._cancel(updater), self.journal.save
                )
            finally:
                execution.unfinished = {node for node in planned if node.state is not CLEAN} | updater.failed
                for node in execution.unfinished:
                    # A failed node is not tried again when the build starts over.
                    if node.state is not FAILED:
                        self._graph.reset(node)
            if updater.host_was_mistaken:
                updater.host_was_mistaken = False
                updater.steps.clear()
                self._graph.invalidate_actions()
                continue
            if not updater.unsteady and not updater.scheduler.stopping:
                self._download(updater, wanted, execution)
            if not updater.unsteady or updater.scheduler.stopping:
                return
            for node, path in updater.unsteady.items():
                retries[node] = retries.get(node, 0) + 1
                if retries[node] > _MAX_RETRIES_OF_ONE_FILE:
                    raise UserError(f"{path} keeps changing while the build reads it")
                self._forget(updater, node)
            updater.unsteady.clear()

    def _forget(self, updater: Updater, node: Node) -> None:
        key = node.subject.path if isinstance(node.subject, Action) else str(node.subject)
        self.journal.put(key, None)
        self._graph.invalidate(node)
        if isinstance(node.subject, Action) and any(
            file.path in self._absent for file in node.subject.output_files
        ):
            updater.remote.distrusted.add(key)

    def _prioritize(self, planned: list[Node]) -> None:
        """By the time that the longest path from each node to the end took before."""
        for node in reversed(planned):
            longest = 0.0
            for reader in node.readers:
                if reader.priority > longest:
                    longest = reader.priority
            if isinstance(node.subject, SpawnAction):
                longest += self.journal.seconds(node.subject.path) or _UNKNOWN_SECONDS
            node.priority = longest

    def _download(self, updater: Updater, wanted: Depset, execution: Execution) -> None:
        mode = updater.options.remote.remote_download_outputs
        if not self._absent or mode == "minimal" or updater.options.dry_run:
            return
        files: list[File] = wanted.to_list()
        if mode == "all":
            files = [file for action in actions_of(wanted).values() for file in action.output_files]
        for tree in [file for file in files if file.shape is Shape.RUNFILES]:
            files += tree.action.required.to_list()
        try:
            made = (file for file in files if file.action and execution.finished(file.action))
            updater.remote.fetch(real_file(file, self._graph).path for file in made)
        except InputsChanged as lost:
            updater.note_lost(lost.paths)

    def _cancel(self, updater: Updater) -> None:
        self._local.cancel()
        updater.remote.cancel()

    def _finish(self, updater: Updater, execution: Execution) -> None:
        updater.scheduler.close()
        for node in updater.failed:
            self._graph.reset(node)
        if self._services.interrupted.is_set():
            updater.remote.cancel()
        updater.remote.close()
        updater.record_downloads()
        if updater.options.dry_run:
            listed = {step.action for step in updater.steps}
            later = [action for action in execution.unfinished_actions() if isinstance(action, SpawnAction)]
            updater.steps += [
                Step(a, Runner.MAY_RUN) for a in sorted(later, key=lambda a: a.path) if a not in listed
            ]
        settled = all(node.state is CLEAN for node in self._roots)
        self._settled_at = self._graph.invalidations if settled else -1
        if updater.options.dry_run or updater.host_was_mistaken:
            # It took outputs for made that it did not write, or that another host would have made.
            self._graph.invalidate_actions()
        try:
            self.journal.save()
        except OSError as error:
            raise UserError(
                f"cannot save the build's state: {error}", exit_code=ExitCode.ENVIRONMENT
            ) from None
        if self._cache and updater.steps:
            self._cache.finish()
        self._graph.forget_unneeded(self._roots)


def actions_of(files: Depset) -> dict[str, Action]:
    """Every action that the files need, by its path."""
    actions: dict[str, Action] = {}
    seen = {files}
    pending = [files]
    for current in pending:
        for child in current.children:
            if type(child) is Depset:
                parts: tuple[Depset, ...] = (child,)
            elif (action := child.action) and action.path not in actions:
                actions[action.path] = action
                parts = (action.required, action.prunable)
            else:
                continue
            for part in parts:
                if part not in seen:
                    seen.add(part)
                    pending.append(part)
    return actions
