"""Makes a set of files. It outlives a build, and remembers what is up to date."""

import os
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from pybuild.api.action import Action, SpawnAction, TestAction
from pybuild.api.depset import Depset
from pybuild.api.file import File, Shape
from pybuild.api.label import Label
from pybuild.engine.files import Watcher
from pybuild.errors import ExitCode, Location, UserError
from pybuild.events import Events
from pybuild.execution.build import Build
from pybuild.execution.commands import Commands
from pybuild.execution.graph import Graph, Node
from pybuild.execution.internal import Reporter
from pybuild.execution.journal import Journal, pack
from pybuild.execution.options import ExecutionOptions, Runner, Step, TestRun
from pybuild.execution.remote_access import NETWORK, WORKERS, RemoteAccess
from pybuild.execution.runners import Runners
from pybuild.execution.scheduler import Scheduler
from pybuild.execution.spawn import InputsChanged
from pybuild.store.content import Content
from pybuild.store.disk_cache import DiskCache

# A build starts over for inputs that changed or vanished under it.
_MAX_RETRIES_OF_ONE_FILE = 3
_CONCURRENT_REQUESTS = 64
_UNKNOWN_SECONDS = 0.1


@dataclass(slots=True)
class Execution:
    # Only for the actions that had to be looked at.
    steps: list[Step] = field(default_factory=list)
    errors: list[UserError] = field(default_factory=list)
    # How many commands the requested files need in all.
    commands: int = 0
    # The nodes that could not be brought up to date.
    unfinished: set[Node] = field(default_factory=set)

    def made(self, files: Depset) -> bool:
        if not self.unfinished:
            return True
        return not any((file.action or file).node in self.unfinished for file in files.to_list())

    def test_run(self, action: TestAction) -> TestRun | None:
        """None if the test could not be built, or the build stopped first."""
        node: Node | None = action.node
        return None if node is None or node in self.unfinished else node.test


@dataclass(slots=True)
class Services:
    """What the executor needs from the layers around it."""

    call: Callable[..., Any]
    locate: Callable[[Label], Location | None]
    reporter: Reporter
    interrupted: threading.Event
    cache_dir: str


class Executor:
    def __init__(self, output_base: str, runners: Runners, watcher: Watcher, services: Services) -> None:
        self._runners = runners
        self._services = services
        self.journal = Journal(f"{output_base}/journal")
        self._graph = Graph(runners.exec_root, self.journal, watcher)
        self._absent: dict[str, Content] = {}
        self._cache: DiskCache | None = None
        self._events = Events()
        self._wanted: Depset | None = None
        self._roots: list[Node] = []
        self._commands = 0
        self._sandboxed = True
        self._fresh_tests: list[Node] = []
        # The count of invalidations when the roots were last all clean.
        self._settled_at = -1

    def refresh(self, changed: Collection[str] | None) -> bool:
        """Whether anything that was up to date no longer is."""
        before = self._graph.invalidations
        # Another process has built here, or cleaned.
        if self.journal.load():
            self._graph.invalidate_actions()
            self._absent.clear()
        self._graph.refresh(changed)
        return before != self._graph.invalidations

    def make(self, wanted: Depset, options: ExecutionOptions, events: Events) -> Execution:
        for node in self._fresh_tests:
            node.test = node.test and node.test._replace(cached=True)
        self._fresh_tests.clear()
        if options.check_determinism or options.sandbox != self._sandboxed:
            self._graph.invalidate_actions()
        self._sandboxed = options.sandbox
        if wanted is not self._wanted:
            self._wanted, self._roots, self._settled_at = wanted, self._graph.nodes_of(wanted.children), -1
            self._commands = sum(isinstance(action, SpawnAction) for action in actions_of(wanted).values())
        if self.is_settled:
            return Execution(commands=self._commands)
        build = self._new_build(options, events)
        execution = Execution(build.steps, build.errors, self._commands)
        try:
            self._run(build, wanted, execution)
        finally:
            self._finish(build, execution)
        return execution

    @property
    def is_settled(self) -> bool:
        """Whether the files last asked for are all on disk and up to date."""
        return self._settled_at == self._graph.invalidations and not self._absent

    def summary(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Of a settled build: each source's content, and each output's signature."""
        sources: dict[str, Any] = {}
        outputs: dict[str, Any] = {}
        nodes, seen = list(self._roots), set(self._roots)
        for node in nodes:
            if isinstance(node.subject, str):
                sources[node.subject] = pack(node.value)
            elif isinstance(node.subject, Action):
                record = self.journal.record(node.subject.path)
                assert record
                outputs |= {path: signature for path, _, signature in record.outputs}
            nodes += (source for source in node.inputs if source not in seen)
            seen.update(node.inputs)
        return sources, outputs

    def _new_build(self, options: ExecutionOptions, events: Events) -> Build:
        services, exec_root = self._services, self._runners.exec_root
        os.makedirs(exec_root, exist_ok=True)
        self._events = events
        if not options.disk_cache:
            self._cache = None
        elif not self._cache or self._cache.root != options.disk_cache:
            self._cache = DiskCache(options.disk_cache, 0, lambda text: self._events.warning(text))
        if self._cache:
            self._cache.max_size = options.disk_cache_max_size
        capacity = {
            "cpu": options.local_jobs,
            NETWORK[0][0]: _CONCURRENT_REQUESTS,
            WORKERS[0][0]: options.remote_jobs,
        }
        remote = RemoteAccess(options.remote, exec_root, services.cache_dir, self._absent, events.warning)
        self._graph.begin_build()
        self._runners.begin_build()
        return Build(
            self._graph,
            self.journal,
            Scheduler(capacity | dict(options.resources), services.interrupted),
            Commands(options, self._runners, self._cache, remote, events),
            services.call,
            services.reporter,
            events,
            self._absent,
            lambda error, action: error.at(services.locate(action.owner)),
        )

    def _run(self, build: Build, wanted: Depset, execution: Execution) -> None:
        retries: dict[Node, int] = {}
        while True:
            planned = self._graph.plan(self._roots)
            self._prioritize(planned)
            build.events.planned(sum(isinstance(node.subject, Action) for node in planned))
            try:
                build.scheduler.run(planned, build.start, lambda: self._cancel(build), self.journal.save)
            finally:
                execution.unfinished = {node for node in planned if not node.clean}
                for node in execution.unfinished:
                    self._graph.unlink(node)
            if not build.unsteady and not build.scheduler.stopping:
                self._download(build, wanted, execution)
            if not build.unsteady or build.scheduler.stopping:
                return
            for node, path in build.unsteady.items():
                retries[node] = retries.get(node, 0) + 1
                if retries[node] > _MAX_RETRIES_OF_ONE_FILE:
                    raise UserError(f"{path} keeps changing while the build reads it")
                self._forget(build, node)
            build.unsteady.clear()

    def _forget(self, build: Build, node: Node) -> None:
        key = node.subject.path if isinstance(node.subject, Action) else str(node.subject)
        self.journal.put(key, None)
        self._graph.invalidate(node)
        if isinstance(node.subject, Action) and any(
            file.path in self._absent for file in node.subject.output_files
        ):
            build.commands.remote.distrusted.add(key)

    def _prioritize(self, planned: list[Node]) -> None:
        """By the time that the longest path from each node to the end took before."""
        for node in reversed(planned):
            node.priority = max([reader.priority for reader in node.readers], default=0.0)
            if isinstance(node.subject, SpawnAction):
                record = self.journal.record(node.subject.path)
                node.priority += record.seconds if record else _UNKNOWN_SECONDS

    def _download(self, build: Build, wanted: Depset, execution: Execution) -> None:
        mode = build.commands.options.remote.remote_download_outputs
        if not self._absent or mode == "minimal" or build.commands.options.dry_run:
            return
        files: list[File] = wanted.to_list()
        if mode == "all":
            files = [file for action in actions_of(wanted).values() for file in action.output_files]
        for tree in [file for file in files if file.shape is Shape.RUNFILES]:
            files += tree.action.required.to_list()
        try:
            build.commands.remote.fetch(file.path for file in files if file.action and file.action.node.clean)
        except InputsChanged as lost:
            build.note_lost(lost.paths)

    def _cancel(self, build: Build) -> None:
        self._runners.cancel()
        build.commands.remote.cancel()

    def _finish(self, build: Build, execution: Execution) -> None:
        build.scheduler.close()
        if self._services.interrupted.is_set():
            build.commands.remote.cancel()
        build.commands.remote.close()
        build.record_downloads()
        if build.commands.options.dry_run:
            listed = {step.action for step in build.steps}
            later = [n.subject for n in execution.unfinished if isinstance(n.subject, SpawnAction)]
            build.steps += [
                Step(a, Runner.MAY_RUN) for a in sorted(later, key=lambda a: a.path) if a not in listed
            ]
        self._fresh_tests = [step.action.node for step in build.steps if step.test and not step.test.cached]
        settled = all(node.clean for node in self._roots)
        self._settled_at = self._graph.invalidations if settled else -1
        for node in build.volatile:
            self._graph.invalidate(node)
        try:
            self.journal.save()
        except OSError as error:
            raise UserError(
                f"cannot save the build's state: {error}", exit_code=ExitCode.ENVIRONMENT
            ) from None
        if self._cache and build.steps:
            self._cache.finish()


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
