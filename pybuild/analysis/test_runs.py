"""The actions that run a test, set up as Bazel's test encyclopedia says."""

import os
from typing import TYPE_CHECKING, NamedTuple

from pybuild.api.action import DEFAULT_PATH, TestAction
from pybuild.api.action_factory import exec_properties
from pybuild.api.configuration import Configuration
from pybuild.api.depset import depset
from pybuild.api.expansion import callable_path
from pybuild.api.file import MAIN_RUNFILES, OUTPUT_ROOT, File, Shape
from pybuild.api.label import Label, join
from pybuild.api.providers import ExecutionInfo, RunEnvironmentInfo
from pybuild.api.rule import TEST_SIZES, TEST_TIMEOUTS
from pybuild.api.target import Target
from pybuild.engine.memo import Computation
from pybuild.errors import UserError

if TYPE_CHECKING:
    from pybuild.analysis.analyzer import Analyzer

MAX_SHARDS = 50
# Absolute paths differ from one sandbox to the next, so they are worked out there, outside the action's key.
_SETUP = """\
_out=$(cd "$1" && pwd); shift
export TEST_SRCDIR=${PWD%/*} TEST_TMPDIR=$_out/tmp TEST_UNDECLARED_OUTPUTS_DIR=$_out/outputs
export XML_OUTPUT_FILE=$_out/test.xml TEST_METRICS_FILE=$_out/metrics
export TEST_PREMATURE_EXIT_FILE=$_out/exited_early
export RUNFILES_DIR=$TEST_SRCDIR HOME=${HOME-$TEST_TMPDIR} GTEST_TMP_DIR=$TEST_TMPDIR
[[ -z $TEST_TOTAL_SHARDS ]] || export {,G}TEST_SHARD_STATUS_FILE="$_out/sharded"
command -p mkdir -p "$TEST_TMPDIR" "$TEST_UNDECLARED_OUTPUTS_DIR"
{ "$@" 2>&1; _status=$?; } 2>/dev/null
((_status <= 128)) || ! _signal=$(kill -l $_status 2>/dev/null) || echo "The test was killed by SIG$_signal."
if [[ $_status = 0 && -e $TEST_PREMATURE_EXIT_FILE ]]; then
  echo 'The test exited before it had finished.'; _status=1
fi
if [[ $_status = 0 && $TEST_TOTAL_SHARDS && ! -e $TEST_SHARD_STATUS_FILE ]]; then
  echo 'The test has a shard_count, but did not touch $TEST_SHARD_STATUS_FILE to say that it can shard.'
  _status=1
fi
PATH=/usr/bin:/bin
rm -rf "$TEST_TMPDIR" 2>/dev/null || { chmod -R u+rwx "$TEST_TMPDIR"; rm -rf "$TEST_TMPDIR"; }
exit $_status
"""


class TestOptions(NamedTuple):
    arguments: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    filter: str = ""
    runs: int = 1
    # Zero leaves it to each test's `flaky`.
    attempts: int = 0
    cache_results: bool = True
    # Seconds for short, moderate, long and eternal tests.
    timeouts: tuple[float, ...] = tuple(TEST_TIMEOUTS.values())


class TestRuns:
    def __init__(self, analyzer: "Analyzer") -> None:
        self._analyzer = analyzer
        self._engine = analyzer.engine
        self._inherited: set[str] = set()

    def configure(self, options: TestOptions) -> None:
        self._engine.set((self._options,), options)
        for name in self._inherited:
            self._engine.reread((self._variable, name))

    def of(self, test: Target) -> tuple[TestAction, ...]:
        """One action for each run of each shard."""
        runs: tuple[TestAction, ...] = self._engine.get(self._runs, test.label, test.configuration)
        return runs

    def _options(self) -> TestOptions:
        return TestOptions()

    def _variable(self, name: str) -> str | None:
        self._inherited.add(name)
        return os.environ.get(name)

    def _runs(self, label: Label, configuration: Configuration) -> Computation[tuple[TestAction, ...]]:
        test: Target = yield from self._analyzer.with_configuration(label, configuration)
        options: TestOptions = yield (self._options,)
        values, program, tree = test.values, test.files_to_run.executable, test.files_to_run.tree
        assert program and tree and test.rule
        shards = max(values["shard_count"], 1)
        if shards > MAX_SHARDS:
            raise UserError(f"{label} has more than {MAX_SHARDS} shards", test.rule.location)
        timeout = options.timeouts[list(TEST_TIMEOUTS).index(values["timeout"] or TEST_SIZES[values["size"]])]
        own = test.info(RunEnvironmentInfo)
        environment = {
            "PATH": DEFAULT_PATH,
            "TZ": "UTC",
            "BAZEL_TEST": "1",
            "TEST_BINARY": program.short_path,
            "TEST_SIZE": values["size"],
            "TEST_TARGET": str(label),
            "TEST_TIMEOUT": f"{timeout:g}",
            "TEST_WORKSPACE": MAIN_RUNFILES,
            **({"TESTBRIDGE_TEST_ONLY": options.filter} if options.filter else {}),
            **dict(options.environment),
            **own.get("environment", {}),
        }
        for name in own.get("inherited_environment", ()):
            if (value := (yield (self._variable, name))) is not None:
                environment[name] = value
        requirements = {*values["tags"], *test.info(ExecutionInfo).get("requirements", ())}
        if values["local"]:
            requirements.add("local")
        cwd = f"{tree.path}/{MAIN_RUNFILES}"
        root = f"{OUTPUT_ROOT}/{configuration.short_id}/testruns"
        actions = []
        for shard in range(shards):
            for run in range(options.runs):
                name = _run_name(shard, shards, run, options.runs)
                place = join(_place(label, configuration), name)
                folder = File(root, f"{root}{place}/test.run", label, Shape.DIRECTORY)
                log = File(root, f"{root}{place}/test.log", label)
                command = (os.path.relpath(folder.path, cwd), callable_path(program.short_path))
                action = TestAction(
                    owner=label,
                    mnemonic="TestRunner",
                    progress_message=f"Testing {label}" + (f" ({name.replace('_', ' ')})" if name else ""),
                    output_files=(folder, log),
                    required=depset([tree]),
                    arguments=(
                        "/bin/bash",
                        "-c",
                        _SETUP,
                        "test",
                        *command,
                        *test.arguments,
                        *options.arguments,
                    ),
                    environment=environment | _run_variables(shard, shards, run, options.runs),
                    requirements=frozenset(requirements),
                    exec_properties=exec_properties(values["exec_properties"], "test"),
                    cwd=cwd,
                    timeout=timeout,
                    attempts=options.attempts or (3 if values["flaky"] else 1),
                    always_run=not options.cache_results or options.runs > 1 or "external" in requirements,
                    shard=shard,
                    run=run,
                    log_folder=join(log_folder(label, configuration), name),
                )
                actions.append(action)
        return tuple(actions)


def log_folder(label: Label, configuration: Configuration) -> str:
    """Where a test's results are shown, relative to the execution root."""
    return f"{OUTPUT_ROOT}/{configuration.short_id}/testlogs{_place(label, configuration)}"


def _place(label: Label, configuration: Configuration) -> str:
    return f"{configuration.target_folder}/{join(label.folder, label.name)}"


def _run_name(shard: int, shards: int, run: int, runs: int) -> str:
    parts = [f"shard_{shard + 1}_of_{shards}"] * (shards > 1) + [f"run_{run + 1}_of_{runs}"] * (runs > 1)
    return "_".join(parts)


def _run_variables(shard: int, shards: int, run: int, runs: int) -> dict[str, str]:
    variables: dict[str, int] = {}
    if shards > 1:
        for prefix in ("TEST", "GTEST"):
            variables |= {f"{prefix}_SHARD_INDEX": shard, f"{prefix}_TOTAL_SHARDS": shards}
    if runs > 1:
        variables |= {"TEST_RUN_NUMBER": run + 1, "TEST_RANDOM_SEED": run + 1}
    return {name: str(value) for name, value in variables.items()}
