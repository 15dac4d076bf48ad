"""One workspace's engine, analyzer and executor, joined. The resident process keeps one alive."""

import contextlib
import fcntl
import functools
import gc
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pybuild import workspace
from pybuild.analysis.analyzer import Analyzer
from pybuild.analysis.request import Analysis, Request, Requests
from pybuild.analysis.test_runs import TestOptions
from pybuild.analysis.workspace_status import write_status
from pybuild.api.action import ReportAction
from pybuild.api.depset import Depset
from pybuild.api.file import OUTPUT_ROOT
from pybuild.early_outputs import EarlyOutputs
from pybuild.engine.files import Files, Watcher
from pybuild.engine.memo import Computation, Engine, Key
from pybuild.errors import ExitCode, UserError, WorkAhead, first_few
from pybuild.events import Events, Relay
from pybuild.execution.executor import Executor, Services
from pybuild.execution.foresight import Foresight
from pybuild.execution.host import Places
from pybuild.execution.local import LocalExecution
from pybuild.execution.options import ExecutionOptions, Runner
from pybuild.execution.summary import Execution
from pybuild.inotify import Mounts
from pybuild.loading.loader import Loader
from pybuild.repositories.catalog import OUTPUT_LINKS, Repositories, RepositoryOptions
from pybuild.starlark.interpreter import Interpreter
from pybuild.store import base_contents, marks
from pybuild.store.buckets import Bucket
from pybuild.store.seal import Damaged, has_seal
from pybuild.stored.analyses import Question, StoredAnalyses
from pybuild.testing.handler import TestHandler
from pybuild.testing.results import TestResult

if TYPE_CHECKING:
    from pybuild.testing.tester import Tested, TestRequest

# The limit of the output base's own store of analyses, for builds that have no disk cache.
_OWN_CACHE_SIZE = 256 << 20
# How often one build starts over for a fetched folder that has changed.
_MOST_MENDS = 3
WAITING = "another pybuild command is running in this workspace; waiting for it"
# A computation that analyzes a request, and adds to its `Analysis`.
Extension = Callable[[Requests, Analyzer, Request], Computation[Analysis]]


class _ReadTooEarly(UserError):
    """An output that analysis has read was made again, as after a change of the host."""


@dataclass(slots=True)
class BuildResult:
    analysis: Analysis
    execution: Execution
    # By time.monotonic(): the start, the end of analysis, and the end.
    times: tuple[float, float, float]
    tested: "Tested | None" = None

    @property
    def test_results(self) -> list[TestResult]:
        return self.tested.results if self.tested else []

    @property
    def exit_code(self) -> ExitCode:
        return max(
            (e.exit_code for e in (*self.analysis.errors, *self.execution.errors)), default=ExitCode.SUCCESS
        )


def is_output_link(path: str) -> bool:
    """Whether pybuild made it, for this workspace or for the one that this is a copy of."""
    return os.path.islink(path) and f"/execroot/{OUTPUT_ROOT}/" in f"{os.readlink(path)}/"


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """What analysis makes lives until the process ends, so Python's collector need never walk it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class Session:
    def __init__(self, root: str, watcher: Watcher, interrupted: threading.Event, lasts: bool = True) -> None:
        """`lasts` is False for the session of one command."""
        self._lasts = lasts
        self.root = root
        self.output_base = workspace.output_base(root)
        self.engine = Engine(interrupted)
        self.watcher = watcher
        self._mounts = Mounts()
        self._marks = marks.Marks(workspace.cache_dir(), interrupted)
        self._relay = Relay()
        # The cache and the output base may lie in the workspace, as CI systems like them to.
        unlisted = {workspace.cache_dir(), self.output_base, *(f"{root}/{name}" for name in OUTPUT_LINKS)}
        self._files = Files(self.engine, watcher, unlisted)
        self.interpreter = Interpreter(self._relay.printed)
        self.repositories = Repositories(
            root,
            self.engine,
            self._files,
            self._relay,
            self.interpreter,
            lambda label: self.engine.get(self.loader.module, label),
        )
        self._store = self.repositories.services.store
        # Its warnings come only with work, so they do not count for `has_spoken`.
        self.local = LocalExecution(
            root, self.output_base, self.repositories.roots, lambda text: self._relay.receiver.warning(text)
        )
        self.exec_root = self.local.exec_root
        self._early = EarlyOutputs(self.engine, lambda: self.analyzer, self._make_early, self.exec_root)
        self.loader = Loader(self.engine, self.repositories, self.interpreter, self._early.read)
        self.analyzer = Analyzer(self.loader, self.interpreter, self.exec_root)
        self.requests = Requests(self.analyzer)
        places = Places(root, self.output_base, workspace.cache_dir())
        services = Services(
            self.interpreter.call,
            self.loader.location_of,
            self.repositories.services.path,
            interrupted,
            self._store.guard,
            places,
            lasts,
        )
        self.executor = Executor(self.local, watcher, services)
        test_runs = self.analyzer.test_runs
        facts: dict[str, Any] = {**self.loader.facts, **self.analyzer.patterns.facts, **test_runs.facts}
        self._stored = StoredAnalyses(
            self.engine, self.repositories, facts, test_runs.options_key, self._relay.warning
        )
        self._has_analyzed = False
        # Gives the options for what must be built in the middle of loading.
        self._early_options: Callable[[], ExecutionOptions] = ExecutionOptions
        self._has_begun_build = False
        # Whether the last build needed only actions, and made them all.
        self._has_built = False
        self._is_rehearsal = self._is_warming_up = False
        self.lock_files = (f"{workspace.cache_dir()}/{marks.LOCK}", f"{self.output_base}/{marks.BASE_LOCK}")

    @contextlib.contextmanager
    def command(
        self,
        options: RepositoryOptions,
        events: Events,
        execution_options: Callable[[], ExecutionOptions] = ExecutionOptions,
    ) -> Iterator[None]:
        """Has the workspace to itself, and sees every change made before it began.

        The last argument is asked only if a BUILD file or a rule reads an output.
        """
        self._relay.receiver = events
        self._early_options, self._has_begun_build = functools.cache(execution_options), False
        self._early.take_steps()
        with self._lock(events):
            if not self._is_rehearsal:
                self.repositories.mend(self._store.guard.damaged())
            elif not (all(map(has_seal, self._store.guard.in_use())) and self.executor.host.files.confirm()):
                raise WorkAhead
            # Each worker has a copy of the mounts from when it was started.
            if self._mounts.changed() and not self._is_rehearsal:
                self.local.close()
            self.refresh()
            self.engine.retry_failures()
            self.repositories.configure(options)
            try:
                self._check_early_outputs()
                for package in self.repositories.deleted_in_vain(options):
                    events.warning(f"--deleted_packages names {package}, but there is no such repository")
                yield
            except Damaged as damage:
                self.repositories.mend([damage.folder])
                hint = "it is restored by the next command; a command that writes there must work on a copy"
                raise UserError(
                    f"{damage.folder} keeps changing while the build uses it", hint=hint
                ) from None
            finally:
                self.repositories.services.fetching.close()

    def refresh(self) -> bool:
        """Takes in the changes on disk, and says whether any of them matters."""
        revision = self.engine.revision
        changed = self.watcher.changes()
        self._files.refresh(changed)
        return self.executor.refresh(changed) or revision != self.engine.revision

    def analyze(
        self, request: Request, tests: TestOptions | None = None, extension: Extension | None = None
    ) -> Analysis:
        self.analyzer.test_runs.configure(tests or TestOptions())
        self._has_analyzed = True
        with contextlib.nullcontext() if self._lasts else _without_collections():
            analysis: Analysis = self.engine.get(*self._key_of(request, extension))
        return analysis

    def _key_of(self, request: Request, extension: Extension | None) -> Key:
        return (
            (extension, self.requests, self.analyzer, request)
            if extension
            else (self.requests.analyze, request)
        )

    def build(
        self,
        request: Request,
        options: ExecutionOptions,
        tests: "TestRequest | None" = None,
        execute: bool = True,
        actions_only: bool = False,
        extension: Extension | None = None,
    ) -> BuildResult:
        """With `actions_only` the caller reads no target's providers, so a stored analysis will do."""
        attempt = functools.partial(self._build, request, options, tests, execute, actions_only, extension)
        for _ in range(_MOST_MENDS):
            try:
                return attempt()
            except _ReadTooEarly:
                pass
            except Damaged as damage:
                self.repositories.mend([damage.folder])
                self.refresh()
                self.engine.retry_failures()
        return attempt()

    def _build(
        self,
        request: Request,
        options: ExecutionOptions,
        tests: "TestRequest | None",
        execute: bool,
        actions_only: bool,
        extension: Extension | None,
    ) -> BuildResult:
        mends = self._store.mends
        events = self._relay.receiver
        start = time.monotonic()
        self._has_built = False
        if execute:
            if not self._is_warming_up:
                self._write_status(request, options)
            self._begin_build(options)
        runs_here = execute and not options.remote.remote_executor
        self.analyzer.on_actions = Foresight(self.executor.host).note if runs_here else None
        test_options = tests.options if tests else TestOptions()
        # A stored analysis lacks the sources to cover, and the limits that are lifted.
        if execute and actions_only and not (tests and tests.slowed_by):
            cache = options.disk_cache or f"{self.output_base}/analysis"
            limit = options.disk_cache_max_size if options.disk_cache else _OWN_CACHE_SIZE
            question = Question(request, test_options, cache, limit, extension.__name__ if extension else "")
            analysis = self._recall_or_analyze(question, extension)
        else:
            analysis = self.analyze(request, test_options, extension)
        if mends != self._store.mends:
            self.refresh()
        if execute and not actions_only:
            self._store.guard.verify_all()
        for error in analysis.errors if request.keep_going else analysis.errors[:1]:
            events.error(error)
        events.analyzed(analysis)
        analyzed = time.monotonic()
        handler, execution, tested = self._handler(options), Execution(), None
        make = functools.partial(self.make, options=options, handler=handler)
        if execute and (request.keep_going or not analysis.errors):
            if not (options.dry_run or self._is_warming_up):
                self._link_outputs(analysis.configuration.short_id)
            with self._beside_the_collector():
                execution = make(analysis.everything)
            if overwritten := self._early.forget_overwritten():
                raise _ReadTooEarly(
                    f"{overwritten[0].short_path} comes out differently each time that it is made"
                )
            if execution.errors or any(step.runner is not Runner.UP_TO_DATE for step in execution.steps):
                self._store.guard.catch_up()
        execution.steps[:0] = self._early.take_steps()
        if self._is_warming_up:
            raise WorkAhead
        self._has_built = (
            execute and actions_only and not (options.dry_run or analysis.errors or execution.errors)
        )
        if tests:
            from pybuild.testing.tester import Tester

            tester = Tester(tests, request.keep_going, handler, self.analyzer.test_runs, make)
            tested = tester.conclude(analysis, execution)
        return BuildResult(analysis, execution, (start, analyzed, time.monotonic()), tested)

    def make(
        self, wanted: Depset, options: ExecutionOptions, handler: TestHandler | None = None
    ) -> Execution:
        """Without a `handler` it is a build of its own."""
        if handler is None:
            self.executor.host.begin_build(options.host)
        tests = handler or self._handler(options)

        def report(action: ReportAction) -> dict[str, bytes]:
            from pybuild.reports.test_results import render_action

            return render_action(action, tests.run_of, self.exec_root)

        self.executor.keep_claims(self._early.current())
        return self.executor.make(wanted, options, self._relay.receiver, tests, report)

    def _make_early(self, wanted: Depset) -> Execution:
        options = self._begin_early_build()
        return self.make(wanted, options, self._handler(options))

    def _check_early_outputs(self) -> None:
        if self._early:
            options = self._begin_early_build()
            self.executor.take_options(options, self._relay.receiver, self._handler(options))
            self._early.forget_outdated(self.executor.is_up_to_date)

    def _begin_early_build(self) -> ExecutionOptions:
        """What is to be read must really be made, and be on this machine."""
        options = self._early_options()
        if not self._has_begun_build:
            self.executor.host.begin_build(options.host)
        self._has_begun_build = True
        remote = replace(options.remote, remote_download_outputs="toplevel")
        return replace(options, dry_run=False, check_determinism=False, remote=remote)

    def _begin_build(self, options: ExecutionOptions) -> None:
        """Once, where reading an output has not begun it."""
        if not (self._has_begun_build and self._early):
            self.executor.host.begin_build(options.host)
        self._has_begun_build = True

    def prepare(self) -> None:
        """Does in idle time what the next command would otherwise start with."""
        self._relay.receiver = Events()
        self._stored.save(only_first=True)
        self.repositories.mend(self._store.guard.damaged())
        self.refresh()

    @contextlib.contextmanager
    def warming_up(self) -> Iterator[None]:
        """Meanwhile a build fetches and runs nothing, and ends as at Ctrl-C once all is loaded."""
        self._is_warming_up, self._store.allows_work, self.executor.host.allows_work = True, False, False
        try:
            yield
        finally:
            self._is_warming_up, self._store.allows_work, self.executor.host.allows_work = False, True, True

    @property
    def has_spoken(self) -> bool:
        """Whether it has said something that it would not say again, since the engine keeps the result."""
        return self._relay.has_printed or self._relay.has_warned

    def can_be_repeated(self) -> bool:
        """Whether a new process would do and say no more for the last build than this one would again."""
        return (
            self._has_built
            and not self.has_spoken
            and not self.repositories.services.records.has_unsteady_rule
        )

    def begin_rehearsal(self) -> None:
        """From now on a command looks at all that a new process's would, and ends where there is work."""
        self._stored.save(only_first=False)
        self._is_rehearsal = self.engine.is_frozen = True
        self.executor.host.allows_work = False
        self.executor.begin_rehearsal()
        self.watcher.begin_rehearsal()

    def clean(self, expunge: bool) -> None:
        """The disk cache and the toolchains stay."""
        self.local.close()
        self.repositories.services.records.forget_local()
        for name in OUTPUT_LINKS:
            if is_output_link(f"{self.root}/{name}"):
                os.unlink(f"{self.root}/{name}")
        base = self.output_base
        names = set(os.listdir(base) if expunge else base_contents.OUTPUTS)
        is_named = base != workspace.usual_output_base(self.root)
        others = names.difference(base_contents.ALL) if is_named else set()
        base_contents.remove(base, names - others)
        if others:
            self._relay.receiver.warning(f"{base} keeps what is not pybuild's: {first_few(sorted(others))}")

    def close(self) -> None:
        self._stored.save(only_first=False)
        self.local.close()
        self.executor.host.close()
        self._store.guard.close()
        self.watcher.close()
        self._mounts.close()
        self.interpreter.close()

    def _write_status(self, request: Request, options: ExecutionOptions) -> None:
        stamp = ("stamp", True) in request.options
        command, label = options.workspace_status_command, options.embed_label
        # The command may have written sources too.
        if write_status(self.root, self.exec_root, command, label, stamp) or command:
            self.refresh()

    def _recall_or_analyze(self, question: Question, extension: Extension | None) -> Analysis:
        # Once the engine has targets, they are quicker to update, and the executor knows their actions.
        if not self._has_analyzed:
            self.analyzer.test_runs.configure(question.tests)
            with self._store.guard.hurried():
                if recalled := self._stored.recall(question):
                    return recalled
            self._store.guard.catch_up()
        analysis = self.analyze(question.request, question.tests, extension)
        # What BUILD files print is shown whenever a new process builds.
        if not analysis.errors and not self._relay.has_printed:
            self._stored.offer(question, self._key_of(question.request, extension), analysis)
        return analysis

    def _handler(self, options: ExecutionOptions) -> TestHandler:
        """Any build may run tests, for a `test_report`."""
        failures = Bucket.FAILED_TESTS.under(workspace.cache_dir())
        return TestHandler(
            self.local, options.check_determinism, self.executor, failures, self._relay.receiver
        )

    def _link_outputs(self, configuration: str) -> None:
        out = f"{self.exec_root}/{OUTPUT_ROOT}"
        destinations = (f"{out}/{configuration}/bin", out, f"{out}/{configuration}/testlogs")
        for name, destination in zip(OUTPUT_LINKS, destinations, strict=True):
            link = f"{self.root}/{name}"
            os.makedirs(destination, exist_ok=True)
            try:
                if is_output_link(link) and os.readlink(link) != destination:
                    os.unlink(link)
                if not is_output_link(link):
                    os.symlink(destination, link)
            except OSError as error:
                # The workspace may be read-only, or hold a copy of the folder. The build does without.
                problem = (
                    "is not a link of pybuild's, so it is left as it is"
                    if os.path.lexists(link)
                    else f"cannot be made ({error.strerror})"
                )
                self._relay.receiver.warning(f"{name} {problem}; what belongs there is in {destination}")

    @contextlib.contextmanager
    def _lock(self, events: Events) -> Iterator[None]:
        with contextlib.ExitStack() as locks:
            try:
                self._marks.keep_collector_out(self._relay.warning)
                locks.callback(self._marks.let_collector_in)
                path = f"{self.output_base}/{marks.BASE_LOCK}"
                locks.enter_context(
                    marks.locked(
                        path, fcntl.LOCK_EX, self.engine.interrupted, lambda: events.warning(WAITING)
                    )
                )
            except OSError as error:
                hint = "set XDG_CACHE_HOME to a folder that you can write to"
                raise UserError(
                    f"cannot use the output base: {error}", hint=hint, exit_code=ExitCode.ENVIRONMENT
                ) from None
            locks.callback(self._mark_folders)
            yield

    @contextlib.contextmanager
    def _beside_the_collector(self) -> Iterator[None]:
        """For the long part of a command, which looks for no further repository."""
        if self._mark_folders():
            self._marks.let_collector_in()
        yield
        self._marks.keep_collector_out(self._relay.warning)

    def _mark_folders(self) -> bool:
        """False if that cannot be done, as on a full disk."""
        try:
            self._marks.mark_workspace(self.root, self.output_base)
            self._marks.mark(self.repositories.roots.values())
        except OSError:
            return False
        return True
