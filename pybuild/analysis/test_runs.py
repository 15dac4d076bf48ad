"""The actions that run a test, set up as Bazel's test encyclopedia says."""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from pybuild.analysis.coverage import COLLECTOR, collection
from pybuild.analysis.figures import Limit, is_timing, read_directions, read_limits
from pybuild.analysis.implementation import runfiles_tree
from pybuild.analysis.platforms import Configured
from pybuild.analysis.run_under import RunUnder, require_program
from pybuild.analysis.test_script import LIMITS_VARIABLE, encode_limits, test_command
from pybuild.api.action import DEFAULT_PATH, TestAction
from pybuild.api.action_factory import exec_properties
from pybuild.api.configuration import Configuration
from pybuild.api.coverage import passes_filter
from pybuild.api.depset import EMPTY, Depset, depset
from pybuild.api.expansion import callable_path
from pybuild.api.file import MAIN_RUNFILES, OUTPUT_ROOT, File, Shape
from pybuild.api.label import Label, join
from pybuild.api.providers import ExecutionInfo, RunEnvironmentInfo
from pybuild.api.rule import TEST_ATTRIBUTES, TEST_TIMEOUTS
from pybuild.api.runfiles import Runfiles
from pybuild.api.target import Target
from pybuild.engine.memo import Computation
from pybuild.errors import UserError
from pybuild.loading.loader import Loader

T = TypeVar("T")
MAX_SHARDS = 50
# Filters of labels, each with a count. The last that lets a test pass has its way.
Counts = tuple[tuple[str, int], ...]


class TestOptions(NamedTuple):
    arguments: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    filter: str = ""
    runs: Counts = ()
    # Zero leaves it to each test's `flaky`.
    attempts: Counts = ()
    cache_results: bool = True
    # Seconds for short, moderate, long and eternal tests.
    timeouts: tuple[float, ...] = tuple(TEST_TIMEOUTS.values())
    # Zero leaves it to each test's `shard_count`.
    shards: int = 0
    grace_seconds: float = 15
    # Whether tests run here, one at a time, and show their output at once.
    streamed: bool = False
    run_under: RunUnder | None = None
    # The working directory, from which a relative label starts.
    folder: str = ""

    def slowed_by(self, coverage: bool) -> str:
        """What makes timings worthless; "" if nothing does."""
        return "coverage" if coverage else "--run_under" if self.run_under else ""


class _Start(NamedTuple):
    """How a test's program is started."""

    argv: list[str]
    environment: dict[str, str]
    # Its runfiles.
    tree: File
    more_inputs: Depset = EMPTY


class TestRuns:
    def __init__(self, loader: Loader, configured: Configured, with_configuration: Configured) -> None:
        self._loader = loader
        self._configured = configured
        self._with_configuration = with_configuration
        self._engine = loader.engine
        self._inherited: set[str] = set()
        self.facts = {"test variable": self._variable}
        self.options_key = (self._options,)

    def configure(self, options: TestOptions) -> None:
        self._engine.set((self._options,), options)
        for name in self._inherited:
            self._engine.reread((self._variable, name))

    def of(self, test: Target) -> tuple[TestAction, ...]:
        """One action for each run of each shard."""
        assert test.configuration
        return self.timing(test.label, test.configuration, 0)

    def timing(self, label: Label, configuration: Configuration, number: int) -> tuple[TestAction, ...]:
        """A further run of each shard, alone and never from a cache. They are numbered from 1."""
        runs: tuple[TestAction, ...] = self._engine.get(self._runs, label, configuration, number)
        return runs

    def _options(self) -> TestOptions:
        return TestOptions()

    def _variable(self, name: str) -> str | None:
        self._inherited.add(name)
        return os.environ.get(name)

    def _runs(
        self, label: Label, configuration: Configuration, timing: int
    ) -> Computation[tuple[TestAction, ...]]:
        test: Target = yield from self._with_configuration(label, configuration)
        options: TestOptions = yield (self._options,)
        values = test.values
        assert test.rule
        if values["shard_count"] > MAX_SHARDS:
            raise UserError(f"{label} has more than {MAX_SHARDS} shards", test.rule.location)
        shards = options.shards or max(values["shard_count"], 1)
        runs = _count_for(label, options.runs) or 1
        timeout = options.timeouts[list(TEST_TIMEOUTS).index(test.rule.test_timeout())]
        start = yield from self._start(test, options)
        if configuration.coverage_enabled:
            start = yield from self._with_coverage(test, start)
        environment = (yield from self._environment(test, options, timeout)) | start.environment
        limits = limits_of(test)
        if slowed_by := options.slowed_by(configuration.coverage_enabled):
            limits = [limit for limit in limits if not is_timing(limit.figure)]
        if limits:
            environment[LIMITS_VARIABLE] = encode_limits(limits)
        requirements = {*values["tags"], *test.info(ExecutionInfo).get("requirements", ())}
        if values["local"]:
            requirements.add("local")
        if options.run_under:
            requirements.add("requires-host")
        if timing or options.streamed or any(is_timing(limit.figure) for limit in limits):
            requirements.add("exclusive")
        fresh = timing > 0 or not options.cache_results or runs > 1 or "external" in requirements
        cwd = f"{start.tree.path}/{MAIN_RUNFILES}"
        work = test.info(ExecutionInfo).get("work_folder")
        actions = []
        for shard in range(shards):
            for run in [runs + timing - 1] if timing else range(runs):
                name = _run_name(shard, shards, run, runs)
                folder = _run_file(test, join(name, "test.run"), Shape.DIRECTORY)
                action = TestAction(
                    owner=label,
                    mnemonic="TestRunner",
                    progress_message=f"Testing {label}" + (f" ({name.replace('_', ' ')})" if name else ""),
                    output_files=(folder, _run_file(test, join(name, "test.log"))),
                    required=depset([start.tree], transitive=[start.more_inputs]),
                    prunable=work.layers if work else EMPTY,
                    work=work,
                    arguments=test_command(
                        os.path.relpath(folder.path, cwd),
                        start.argv,
                        limits=bool(limits),
                        coverage=configuration.coverage_enabled,
                    ),
                    environment=environment | _run_variables(shard, shards, run, runs),
                    requirements=frozenset(requirements),
                    exec_properties=exec_properties(values["exec_properties"], "test"),
                    cwd=cwd,
                    timeout=timeout,
                    grace_seconds=options.grace_seconds,
                    streamed=options.streamed,
                    attempts=_count_for(label, options.attempts) or (3 if values["flaky"] else 1),
                    always_run=fresh,
                    shard=shard,
                    run=run,
                    log_folder=join(log_folder(label, configuration), name),
                    directions=_read(test, "metric_directions", read_directions),
                    slowed_by=slowed_by,
                )
                actions.append(action)
        return tuple(actions)

    def _environment(self, test: Target, options: TestOptions, timeout: float) -> Computation[dict[str, str]]:
        assert test.files_to_run.executable and test.configuration
        own = test.info(RunEnvironmentInfo)
        environment = {
            "PATH": DEFAULT_PATH,
            "TZ": "UTC",
            **test.configuration.default_shell_env,
            "BAZEL_TEST": "1",
            "TEST_BINARY": test.files_to_run.executable.short_path,
            "TEST_SIZE": test.values["size"],
            "TEST_TARGET": str(test.label),
            "TEST_TIMEOUT": f"{timeout:g}",
            "TEST_WORKSPACE": MAIN_RUNFILES,
            **({"TESTBRIDGE_TEST_ONLY": options.filter} if options.filter else {}),
            **dict(options.environment),
            **own.get("environment", {}),
        }
        for name in own.get("inherited_environment", ()):
            if (value := (yield (self._variable, name))) is not None:
                environment[name] = value
        return environment

    def _start(self, test: Target, options: TestOptions) -> Computation[_Start]:
        program, tree, under = test.files_to_run.executable, test.files_to_run.tree, options.run_under
        assert program and tree and test.configuration
        argv = [callable_path(program.short_path), *test.arguments, *options.arguments]
        if not under:
            return _Start(argv, {}, tree)
        if not under.is_label:
            return _Start(*under.start(test, argv), tree)
        repositories = self._loader.repositories
        label = repositories.parser("", options.folder).parse(under.program)
        wrapper: Target = yield (self._configured, label, test.configuration)
        wrapper_program = require_program(wrapper)
        both = Runfiles(depset([wrapper_program])).merge_all(
            [wrapper.default_runfiles, test.default_runfiles]
        )
        return _Start(
            *under.at(callable_path(wrapper_program.short_path)).start(test, argv),
            runfiles_tree(_run_file(test, "run_under"), both, repositories.modules()),
            # Outside the sandbox a program finds its libraries through its own tree.
            depset([tree, *wrapper.files_to_run.inputs()]),
        )

    def _with_coverage(self, test: Target, start: _Start) -> Computation[_Start]:
        assert test.configuration
        collector: Target = yield (self._configured, COLLECTOR, test.configuration.for_tools())
        environment, inputs = collection(collector, [test], _run_file(test, "coverage"))
        return start._replace(
            environment=start.environment | environment,
            more_inputs=depset(transitive=[start.more_inputs, inputs]),
        )


def log_folder(label: Label, configuration: Configuration) -> str:
    """Where a test's results are shown, relative to the execution root."""
    return f"{OUTPUT_ROOT}/{configuration.short_id}/testlogs{_place(label, configuration)}"


def limits_of(test: Target) -> list[Limit]:
    return _read(test, "metric_limits", read_limits)


def _read(test: Target, name: str, read: Callable[[Mapping[str, str]], T]) -> T:
    assert test.rule
    try:
        # A rule may have an attribute of its own by this name.
        return read(test.values[name] if test.rule.kind.attributes[name] is TEST_ATTRIBUTES[name] else {})
    except UserError as error:
        raise error.within(str(test.rule), test.rule.location) from None


def _place(label: Label, configuration: Configuration) -> str:
    return f"{configuration.target_folder}/{join(label.folder, label.name)}"


def _run_file(test: Target, name: str, shape: Shape = Shape.FILE) -> File:
    assert test.configuration
    root = f"{OUTPUT_ROOT}/{test.configuration.short_id}/testruns"
    return File(root, f"{root}{_place(test.label, test.configuration)}/{name}", test.label, shape)


def _count_for(label: Label, counts: Counts) -> int:
    return next((count for labels, count in reversed(counts) if passes_filter(labels, str(label))), 0)


def _run_name(shard: int, shards: int, run: int, runs: int) -> str:
    parts = [f"shard_{shard + 1}_of_{shards}"] if shards > 1 else []
    if run >= runs:
        parts.append(f"timing_{run - runs + 1}")
    elif runs > 1:
        parts.append(f"run_{run + 1}_of_{runs}")
    return "_".join(parts)


def _run_variables(shard: int, shards: int, run: int, runs: int) -> dict[str, str]:
    variables: dict[str, int] = {}
    if shards > 1:
        for prefix in ("TEST", "GTEST"):
            variables |= {f"{prefix}_SHARD_INDEX": shard, f"{prefix}_TOTAL_SHARDS": shards}
    if runs > 1:
        variables |= {"TEST_RUN_NUMBER": run + 1, "TEST_RANDOM_SEED": run + 1}
    return {name: str(value) for name, value in variables.items()}
