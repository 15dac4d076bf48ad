"""The record of the last build that did anything. It is stored raw, and interpreted only when asked for."""

import contextlib
import json
import marshal
import os
import time
from typing import Any, NamedTuple

import xxhash

from pybuild.api.action import ReportAction, RunfilesAction, SpawnAction, TestAction
from pybuild.api.configuration import Configuration
from pybuild.api.file import File
from pybuild.api.label import Label
from pybuild.errors import ExitCode, UserError
from pybuild.execution.journal import pack, unpack
from pybuild.execution.options import Runner, Step
from pybuild.insight.credentials import concealed, holds_credentials, without_logins
from pybuild.session import BuildResult
from pybuild.testing.results import Ending, Run, Status, TestResult
from pybuild.testing.text import error_text

_MAGIC = b"pybuild record 2\n"
_MARSHAL_VERSION = 4
_NAME = "last_build"
# What a test's result needs of its action.
_TEST_FIELDS = ("mnemonic", "progress_message", "cwd", "timeout", "shard", "run", "log_folder")


class Entry(NamedTuple):
    """What became of one action. Times are seconds from the start of the build."""

    # Its first output.
    path: str
    owner: str
    mnemonic: str
    description: str
    # The value of a Runner.
    runner: str
    start: float
    end: float
    failed: bool
    # Whether it is never reused, whatever its key.
    always: bool
    outputs_were_intact: bool
    ingredients: bytes
    earlier_ingredients: bytes | None

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def ran_command(self) -> bool:
        return Runner(self.runner).ran_command


class Record(NamedTuple):
    # The command and its patterns. Flags may hold credentials, so they are left out.
    title: str
    workspace: str
    # By time.time().
    finished_at: float
    analysis_seconds: float
    seconds: float
    # How many commands the requested targets need in all.
    commands: int
    errors: list[str]
    # Each comes after those whose outputs it read. Only a runfiles tree is here though it was up to date.
    entries: list[Entry]
    tests: list[tuple[Any, ...]]

    @property
    def work(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.runner != Runner.UP_TO_DATE.value]

    def test_results(self, exec_root: str) -> list[TestResult]:
        """Their logs are read from the output tree."""
        results = []
        for name, typed_target, status, reason, short_name, runs in self.tests:
            label = Label(*name)
            made = tuple(_unpacked_run(label, run, exec_root) for run in runs)
            configuration = Configuration.of({"target": typed_target})
            results.append(TestResult(label, configuration, Status(status), made, reason, short_name))
        return results


def did_anything(result: BuildResult) -> bool:
    execution = result.execution
    return bool(execution.errors) or any(step.runner is not Runner.UP_TO_DATE for step in execution.steps)


def record_of(result: BuildResult, title: str, workspace: str, everything_runs: bool) -> Record:
    start, analyzed, end = result.times
    errors = [
        without_logins(error_text(error)) for error in (*result.analysis.errors, *result.execution.errors)
    ]
    entries = [
        _entry(step, start, everything_runs)
        for step in result.execution.steps
        if step.runner is not Runner.MAY_RUN
        and (step.runner is not Runner.UP_TO_DATE or step.failed or type(step.action) is RunfilesAction)
    ]
    times = (time.time(), analyzed - start, end - start)
    tests = list(map(_test, result.test_results))
    return Record(title, workspace, *times, result.execution.commands, errors, entries, tests)


def save(record: Record, output_base: str) -> None:
    plain = record._replace(entries=list(map(tuple, record.entries)))  # type: ignore[arg-type]
    body = marshal.dumps(tuple(plain), _MARSHAL_VERSION)
    path = f"{output_base}/{_NAME}"
    # Replacing or truncating a file makes ext4 flush it. The checksum catches one that is cut short.
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    with open(path, "wb") as file:
        file.writelines((_MAGIC, xxhash.xxh3_64_digest(body), body))


def load(output_base: str) -> Record:
    data = b""
    with contextlib.suppress(FileNotFoundError), open(f"{output_base}/{_NAME}", "rb") as file:
        data = file.read()
    body = data[len(_MAGIC) + 8 :]
    if not data.startswith(_MAGIC + xxhash.xxh3_64_digest(body)):
        problem = (
            "the last build's record is damaged or of another version" if data else "no build is on record"
        )
        raise UserError(problem, hint="build something first", exit_code=ExitCode.BAD_COMMAND_LINE)
    record = Record(*marshal.loads(body))
    return record._replace(entries=list(map(Entry._make, record.entries)))


def write_json(path: str, document: Any) -> None:
    import gzip

    data = json.dumps(document, separators=(",", ":")).encode() + b"\n"
    with open(path, "wb") as file:
        file.write(gzip.compress(data, mtime=0) if path.endswith(".gz") else data)


def _entry(step: Step, origin: float, everything_runs: bool) -> Entry:
    action, ingredients, earlier = step.action, step.ingredients, step.earlier_ingredients
    always = type(action) is ReportAction
    if isinstance(action, SpawnAction):
        always = everything_runs or (isinstance(action, TestAction) and action.always_run)
        earlier = earlier and concealed(earlier)
        if ingredients and holds_credentials(action.environment):
            ingredients = concealed(ingredients)
    return Entry(
        action.path,
        str(action.owner),
        action.mnemonic,
        action.description,
        # An action can fail before it has a runner.
        (Runner.INTERNAL if step.failed and step.runner is Runner.UP_TO_DATE else step.runner).value,
        step.start - origin,
        step.end - origin,
        step.failed or step.tolerated,
        always,
        step.outputs_were_intact,
        ingredients,
        earlier,
    )


def _test(result: TestResult) -> tuple[Any, ...]:
    name = (result.label.repo_name, result.label.package, result.label.name)
    runs = list(map(_packed_run, result.runs))
    return (name, result.configuration["target"], result.status.value, result.reason, result.target, runs)


def _packed_run(run: Run) -> tuple[Any, ...]:
    action = run.action
    paths = [file.path for file in action.output_files]
    details = {name: getattr(action, name) for name in _TEST_FIELDS}
    ending = run.ending._replace(outputs=tuple(map(pack, run.ending.outputs)))
    return (paths, details, tuple(ending))


def _unpacked_run(label: Label, packed: tuple[Any, ...], exec_root: str) -> Run:
    paths, details, fields = packed
    outputs = tuple(File("", path, label) for path in paths)
    action = TestAction(owner=label, output_files=outputs, arguments=(), environment={}, **details)
    ending = Ending(*fields)
    return Run(action, ending._replace(outputs=tuple(map(unpack, ending.outputs))), exec_root)
