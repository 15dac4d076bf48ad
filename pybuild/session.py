"""One workspace's engine, analyzer and executor, joined. The resident process keeps one alive."""

import contextlib
import fcntl
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from pybuild import workspace
from pybuild.analysis.analyzer import Analyzer
from pybuild.analysis.request import Analysis, Request, Requests
from pybuild.analysis.test_runs import TestOptions
from pybuild.api.action import ReportAction
from pybuild.api.file import OUTPUT_ROOT
from pybuild.engine.files import Files, Watcher
from pybuild.engine.memo import Engine
from pybuild.errors import ExitCode, UserError
from pybuild.events import Events, Relay
from pybuild.execution.executor import Execution, Executor, Services
from pybuild.execution.options import ExecutionOptions
from pybuild.execution.runners import Runners
from pybuild.loading.loader import Loader
from pybuild.loading.repositories import OUTPUT_LINKS, Repositories, RepositoryOptions
from pybuild.snapshot import Answer, Snapshots
from pybuild.starlark.interpreter import Interpreter
from pybuild.store.materialize import remove

WAITING = "another pybuild command is running in this workspace; waiting for it"


@dataclass(slots=True)
class BuildResult:
    analysis: Analysis
    execution: Execution
    # By time.monotonic(): the start, the end of analysis, and the end.
    times: tuple[float, float, float]

    @property
    def exit_code(self) -> ExitCode:
        return max(
            (e.exit_code for e in (*self.analysis.errors, *self.execution.errors)), default=ExitCode.SUCCESS
        )


class Session:
    def __init__(self, root: str, watcher: Watcher, interrupted: threading.Event) -> None:
        self.root = root
        self.output_base = workspace.output_base(root)
        self.engine = Engine(interrupted)
        self._watcher = watcher
        self._relay = Relay()
        self._files = Files(self.engine, watcher, {f"{root}/{name}" for name in OUTPUT_LINKS})
        self.interpreter = Interpreter(self._relay.printed)
        self.repositories = Repositories(root, self.engine, self._files, self._relay)
        self.loader = Loader(self.engine, self.repositories, self.interpreter)
        self.analyzer = Analyzer(self.loader, self.interpreter)
        self.requests = Requests(self.analyzer)
        self.runners = Runners(root, self.output_base, self.repositories.roots, self._relay.warning)
        self.exec_root = self.runners.exec_root
        services = Services(
            self.interpreter.call,
            self.loader.location_of,
            self._report,
            self.engine.interrupted,
            workspace.cache_dir(),
        )
        self.executor = Executor(self.output_base, self.runners, watcher, services)
        self._snapshots = Snapshots(self.output_base, self.exec_root, self._files, self.executor)
        self._repository_options = RepositoryOptions("")
        self._has_built = False
        # The last build, while it may be worth a snapshot, with the engine's revision at its end.
        self._last_build: tuple[Request, Answer, int] | None = None
        # The build that a snapshot has answered, and that is therefore not yet analyzed.
        self._recalled: Request | None = None

    @contextlib.contextmanager
    def command(self, options: RepositoryOptions, events: Events) -> Iterator[None]:
        """Has the workspace to itself, and sees every change made before it began."""
        self._relay.receiver = events
        with self._lock(events):
            self.refresh()
            self.engine.retry_failures()
            self.repositories.configure(options)
            self._repository_options = options
            yield

    def refresh(self) -> bool:
        """Takes in the changes on disk, and says whether any of them matters."""
        revision = self.engine.revision
        changed = self._watcher.changes()
        self._files.refresh(changed)
        return self.executor.refresh(changed) or revision != self.engine.revision

    def analyze(self, request: Request, tests: TestOptions | None = None) -> Analysis:
        self.analyzer.test_runs.configure(tests or TestOptions())
        analysis: Analysis = self.engine.get(self.requests.analyze, request)
        return analysis

    def build(
        self,
        request: Request,
        options: ExecutionOptions,
        tests: TestOptions | None = None,
        execute: bool = True,
    ) -> BuildResult:
        events = self._relay.receiver
        start = time.monotonic()
        plain = options.outputs_only and execute
        first, self._has_built, self._last_build = not self._has_built, True, None
        if first and plain and (answer := self._snapshots.recall(request, self._repository_options)):
            self._recalled = request
            self._link_outputs(answer.analysis.configuration.short_id)
            return BuildResult(
                answer.analysis, Execution(commands=answer.commands), (start, start, time.monotonic())
            )
        analysis = self.analyze(request, tests)
        for error in analysis.errors if request.keep_going else analysis.errors[:1]:
            events.error(error)
        analyzed = time.monotonic()
        execution = Execution()
        if execute and (request.keep_going or not analysis.errors):
            self._link_outputs(analysis.configuration.short_id)
            execution = self.executor.make(analysis.everything, options, events)
            # What BUILD files print is shown whenever a new process builds.
            if plain and not analysis.errors and not self._relay.has_printed:
                self._last_build = (request, Answer(analysis, execution.commands), self.engine.revision)
        return BuildResult(analysis, execution, (start, analyzed, time.monotonic()))

    def prepare(self) -> None:
        """Does in idle time what the next command would otherwise start with."""
        self._relay.receiver = Events()
        self.refresh()
        request, self._recalled = self._recalled, None
        if request:
            with contextlib.suppress(UserError):
                self.analyze(request)

    def clean(self, expunge: bool) -> None:
        """The disk cache and the toolchains stay."""
        self._last_build = None
        self.runners.close()
        for name in OUTPUT_LINKS:
            if os.path.islink(f"{self.root}/{name}"):
                os.unlink(f"{self.root}/{name}")
        for name in (
            os.listdir(self.output_base)
            if expunge
            else ("journal", "snapshot", "last_build", "execroot", "sandbox")
        ):
            # Other processes may be waiting on the lock.
            if name != "lock":
                remove(f"{self.output_base}/{name}")

    def close(self) -> None:
        if self._last_build and self.executor.is_settled:
            request, answer, revision = self._last_build
            if revision == self.engine.revision:
                self._snapshots.save(request, self._repository_options, answer)
        self._last_build = None
        self.runners.close()
        self._watcher.close()

    def _report(self, action: ReportAction) -> dict[str, bytes]:
        from pybuild.reports.test_results import render_action

        return render_action(action, self.exec_root)

    def _link_outputs(self, configuration: str) -> None:
        out = f"{self.exec_root}/{OUTPUT_ROOT}"
        destinations = (f"{out}/{configuration}/bin", out, f"{out}/{configuration}/testlogs")
        for name, destination in zip(OUTPUT_LINKS, destinations, strict=True):
            link = f"{self.root}/{name}"
            os.makedirs(destination, exist_ok=True)
            # A workspace may be read-only; the links are only a convenience.
            with contextlib.suppress(OSError):
                if os.path.islink(link) and os.readlink(link) != destination:
                    os.unlink(link)
                if not os.path.lexists(link):
                    os.symlink(destination, link)

    @contextlib.contextmanager
    def _lock(self, events: Events) -> Iterator[None]:
        try:
            os.makedirs(self.output_base, exist_ok=True)
            descriptor = os.open(f"{self.output_base}/lock", os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            hint = "set XDG_CACHE_HOME to a folder that you can write to"
            raise UserError(
                f"cannot use the output base: {error}", hint=hint, exit_code=ExitCode.ENVIRONMENT
            ) from None
        try:
            if not _try_lock(descriptor):
                events.warning(WAITING)
                while not _try_lock(descriptor):
                    if self.engine.interrupted.wait(0.05):
                        raise KeyboardInterrupt
            yield
        finally:
            os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
