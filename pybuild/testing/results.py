"""The result of a test, gathered from its runs."""

import dataclasses
import functools
import re
import signal
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from pybuild.analysis.figures import Better, Limit, better
from pybuild.analysis.test_script import limits_in
from pybuild.api.action import TestAction
from pybuild.api.configuration import Configuration
from pybuild.api.label import Label
from pybuild.api.target import Target
from pybuild.store.content import Blob, Content, Link, Tree
from pybuild.testing.changes import Change, Verdict
from pybuild.testing.conditions import CONDITIONS_FILE, METRICS_FILE, Conditions
from pybuild.testing.text import as_text, printable, read_text

_SKIPPED_EXIT_CODE = 77
_MAX_LOG_BYTES = 256 << 10
_MAX_METRICS_BYTES = 1 << 20
_MAX_NOTE_BYTES = 16 << 10


class Status(Enum):
    """From best to worst. A test has the worst status of its runs."""

    SKIPPED = "SKIPPED"
    PASSED = "PASSED"
    FLAKY = "FLAKY"
    # The build stopped before the test could run.
    NO_STATUS = "NO STATUS"
    TIMEOUT = "TIMEOUT"
    FAILED = "FAILED"
    FAILED_TO_BUILD = "FAILED TO BUILD"

    @property
    def severity(self) -> int:
        return _SEVERITIES[self]

    @property
    def phrase(self) -> str:
        """As in "2 timed out"."""
        return {Status.NO_STATUS: "not run", Status.TIMEOUT: "timed out"}.get(self, self.value.lower())

    @property
    def is_pass(self) -> bool:
        return self in (Status.PASSED, Status.FLAKY)

    @property
    def is_failure(self) -> bool:
        return self not in (Status.SKIPPED, Status.PASSED, Status.FLAKY)


_SEVERITIES = {status: index for index, status in enumerate(Status)}


class Ending(NamedTuple):
    """How the last attempt at a run ended. The record of a build holds these fields in this order."""

    exit_code: int = 0
    timed_out: bool = False
    seconds: float = 0.0
    cached: bool = False
    # The logs of the attempts that failed before it.
    failed_attempts: tuple[bytes, ...] = ()
    # The content of the action's outputs: the test's folder, and its log.
    outputs: tuple[Content, ...] = ()

    @property
    def status(self) -> Status:
        if self.timed_out:
            return Status.TIMEOUT
        if self.exit_code:
            return Status.SKIPPED if self.exit_code == _SKIPPED_EXIT_CODE else Status.FAILED
        return Status.FLAKY if self.failed_attempts else Status.PASSED


class Case(NamedTuple):
    """One `testcase` of the XML that a test wrote."""

    suite: str
    name: str
    status: Status
    seconds: float
    message: str

    @property
    def full_name(self) -> str:
        return f"{self.suite}.{self.name}" if self.suite else self.name


class Metric(NamedTuple):
    name: str
    value: str


@dataclass(frozen=True)
class Run:
    """One run of one shard. Its files are read only when asked for."""

    action: TestAction
    ending: Ending
    exec_root: str

    @property
    def name(self) -> str:
        """Such as "shard 1 of 2"; "" for a test's only run."""
        return self.action.description.removeprefix(f"Testing {self.action.owner}").strip(" ()")

    @property
    def status(self) -> Status:
        return self.ending.status

    @property
    def reason(self) -> str:
        """Why it did not pass; "" if it did."""
        code = self.ending.exit_code
        if self.ending.timed_out:
            return f"timed out after {self.action.timeout:g}s"
        if code and (found := self._lines("failure")):
            return "; ".join(found)
        if code and (found := self._lines("infrastructure")):
            return f"infrastructure failure: {': '.join(found[:2])}"
        if self.status is Status.SKIPPED and self.skip_reason:
            return self.skip_reason
        # The shell that starts a test gives 128 more than the signal that killed it.
        if code and (number := -code if code < 0 else code - 128) in set(signal.Signals):
            return f"killed by {signal.Signals(number).name}"
        return f"exited with code {code}" if code else ""

    @property
    def skip_reason(self) -> str:
        """What follows "SKIPPED: " in the last line of its log that starts so."""
        reasons = re.findall(r"^SKIPPED: (.*)", self.log, re.MULTILINE)
        return printable(reasons[-1].strip()) if reasons else ""

    @property
    def folder(self) -> str:
        """Where the test wrote its XML, metrics and undeclared outputs."""
        return f"{self.exec_root}/{self.action.output_files[0].path}"

    @functools.cached_property
    def files(self) -> dict[str, Blob | Link]:
        """What it left in its folder. The disk may hold more: an earlier run's files, or unusable ones."""
        tree = self.ending.outputs[0]
        return dict(tree.entries) if isinstance(tree, Tree) else {}

    def read(self, name: str, limit: int) -> str:
        """The text of one of its files; "" if it wrote none of that name."""
        return read_text(f"{self.folder}/{name}", limit) if isinstance(self.files.get(name), Blob) else ""

    def _lines(self, name: str) -> list[str]:
        return [line for line in self.read(name, _MAX_NOTE_BYTES).split("\n") if line.strip()]

    @property
    def warnings(self) -> list[str]:
        return self._lines("warnings")

    @functools.cached_property
    def conditions(self) -> Conditions:
        return Conditions.decode(self.read(CONDITIONS_FILE, _MAX_NOTE_BYTES), self.action.slowed_by)

    @property
    def log_file(self) -> str:
        return f"{self.exec_root}/{self.action.output_files[1].path}"

    @functools.cached_property
    def log(self) -> str:
        """Without the middle, if it is long."""
        return read_text(self.log_file, _MAX_LOG_BYTES)

    @property
    def failed_attempts(self) -> list[str]:
        return [as_text(log, _MAX_LOG_BYTES) for log in self.ending.failed_attempts]

    @functools.cached_property
    def metrics(self) -> tuple[Metric, ...]:
        lines = self.read(METRICS_FILE, _MAX_METRICS_BYTES).split("\n")
        pairs = [line.partition("\t") for line in lines]
        return tuple(
            Metric(name.strip(), value.strip()) for name, tab, value in pairs if tab and name.strip()
        )

    @functools.cached_property
    def cases(self) -> tuple[Case, ...]:
        from pybuild.testing import junit

        written = junit.written_by(self)
        return () if written is None else junit.cases_in(written)

    @property
    def outputs(self) -> list[str]:
        """The paths of its undeclared outputs."""
        return [
            printable(path.removeprefix("outputs/")) for path in self.files if path.startswith("outputs/")
        ]


@dataclass(frozen=True)
class TestResult:
    label: Label
    configuration: Configuration
    status: Status
    runs: tuple[Run, ...] = ()
    # Why it was skipped without running, or why it failed although its runs did not.
    reason: str = ""
    # The short name of the typed target that it was built for.
    target: str = ""
    # How its figures compare with a baseline's.
    changes: tuple[Change, ...] = ()

    def failed_for(self, reasons: Sequence[str]) -> "TestResult":
        """With no reason, it stays as it is."""
        return dataclasses.replace(self, status=Status.FAILED, reason="; ".join(reasons)) if reasons else self

    def with_runs(self, more: Sequence[Run]) -> "TestResult":
        status = max([self.status, *(run.status for run in more)], key=lambda status: status.severity)
        return dataclasses.replace(self, status=status, runs=(*self.runs, *more))

    @property
    def name(self) -> str:
        return f"{self.label} [{self.target}]" if self.target else str(self.label)

    @property
    def seconds(self) -> float:
        """Of its longest run."""
        return max((run.ending.seconds for run in self.runs), default=0.0)

    @property
    def cached(self) -> bool:
        return bool(self.runs) and all(run.ending.cached for run in self.runs)

    @property
    def cases(self) -> list[Case]:
        """Each case once, at its worst in any run."""
        worst: dict[tuple[str, str, int], Case] = {}
        for run in self.runs:
            seen: Counter[tuple[str, str]] = Counter()
            for case in run.cases:
                seen[case.suite, case.name] += 1
                key = (case.suite, case.name, seen[case.suite, case.name])
                if key not in worst or case.status.severity > worst[key].status.severity:
                    worst[key] = case
        return list(worst.values())

    @property
    def metrics(self) -> list[Metric]:
        """Those of every shard's first run."""
        return [metric for run in self.runs if run.action.run == 0 for metric in run.metrics]

    @property
    def limits(self) -> list[Limit]:
        return limits_in(self.runs[0].action.environment) if self.runs else []

    def better(self, figure: str) -> Better | None:
        return better(figure, self.runs[0].action.directions if self.runs else (), self.limits)

    def limit_of(self, figure: str) -> str:
        return ", ".join(str(limit) for limit in self.limits if limit.figure == figure)

    @property
    def runs_timed_alone(self) -> int:
        """The shards of a run count as one."""
        timed = [run for run in self.runs if run.metrics]
        return len(
            {run.action.run for run in timed} - {r.action.run for r in timed if not r.conditions.alone}
        )


RunOf = Callable[[TestAction], Run | None]


def result_of(test: Target, actions: tuple[TestAction, ...], run_of: RunOf) -> TestResult:
    assert test.configuration
    runs = tuple(filter(None, map(run_of, actions)))
    statuses = [run.status for run in runs] + [Status.NO_STATUS] * (len(runs) < len(actions))
    status = max(statuses, key=lambda status: status.severity, default=Status.SKIPPED)
    result = TestResult(test.label, test.configuration, status, runs, test.incompatible)
    return result.failed_for(_unreported(result)) if status.is_pass else result


def _unreported(result: TestResult) -> list[str]:
    """A run checks its own limits, but a shard cannot know that no other has a figure."""
    if not result.limits:
        return []
    missing = {limit.figure for limit in result.limits} - {metric.name for metric in result.metrics}
    return [f"{name} was not reported, and its limit is {result.limit_of(name)}" for name in sorted(missing)]


def arranged(results: Iterable[TestResult]) -> list[TestResult]:
    """Each once and in order, with typed targets named by kind and chip where that tells them apart."""
    unique = {(str(result.label), result.configuration.bin_dir): result for result in results}
    folders = {result.configuration.target_folder.removeprefix("/target-") for result in unique.values()}
    short = [folder.rpartition("-")[0] for folder in folders]
    names = {f: name if short.count(name) == 1 else f for f, name in zip(folders, short, strict=True)}
    return [
        dataclasses.replace(result, target=names[result.configuration.target_folder.removeprefix("/target-")])
        for _, result in sorted(unique.items())
    ]


def changes_in(results: Iterable[TestResult]) -> list[tuple[TestResult, Change]]:
    """Regressions first."""
    found = [(result, change) for result in results for change in result.changes]
    return sorted(found, key=lambda pair: list(Verdict).index(pair[1].verdict))


def count_statuses(items: Iterable[TestResult | Case]) -> dict[Status, int]:
    """Those that occur, passes first."""
    counts = Counter(item.status for item in items)
    return {s: counts[s] for s in sorted(counts, key=lambda s: (s is not Status.PASSED, s.severity))}
