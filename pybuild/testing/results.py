"""The result of a test, gathered from its runs."""

import functools
import signal
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from pybuild.api.action import TestAction
from pybuild.api.configuration import Configuration
from pybuild.api.label import Label
from pybuild.execution.commands import SKIPPED_EXIT_CODE
from pybuild.execution.graph import content_of
from pybuild.execution.options import TestRun
from pybuild.store.content import Blob, Link, Tree
from pybuild.testing.text import as_text, printable, read_text

_MAX_LOG_BYTES = 256 << 10
_MAX_METRICS_BYTES = 1 << 20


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
    def is_failure(self) -> bool:
        return self not in (Status.SKIPPED, Status.PASSED, Status.FLAKY)


_SEVERITIES = {status: index for index, status in enumerate(Status)}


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
    ending: TestRun
    exec_root: str

    @property
    def name(self) -> str:
        """Such as "shard 1 of 2"; "" for a test's only run."""
        return self.action.description.removeprefix(f"Testing {self.action.owner}").strip(" ()")

    @property
    def status(self) -> Status:
        if self.ending.timed_out:
            return Status.TIMEOUT
        if self.ending.exit_code == SKIPPED_EXIT_CODE:
            return Status.SKIPPED
        if self.ending.exit_code:
            return Status.FAILED
        return Status.FLAKY if self.ending.failed_attempts else Status.PASSED

    @property
    def reason(self) -> str:
        """Why it did not pass; "" if it did."""
        code = self.ending.exit_code
        if self.ending.timed_out:
            return f"timed out after {self.action.timeout:g}s"
        # The shell that starts a test gives 128 more than the signal that killed it.
        if code and (number := -code if code < 0 else code - 128) in set(signal.Signals):
            return f"killed by {signal.Signals(number).name}"
        return f"exited with code {code}" if code else ""

    @property
    def folder(self) -> str:
        """Where the test wrote its XML, metrics and undeclared outputs."""
        return f"{self.exec_root}/{self.action.output_files[0].path}"

    @functools.cached_property
    def files(self) -> dict[str, Blob | Link]:
        """What it left in its folder. The disk may hold more: an earlier run's files, or unusable ones."""
        tree = content_of(self.action.output_files[0])
        return dict(tree.entries) if isinstance(tree, Tree) else {}

    def read(self, name: str, limit: int) -> str:
        """The text of one of its files; "" if it wrote none of that name."""
        return read_text(f"{self.folder}/{name}", limit) if isinstance(self.files.get(name), Blob) else ""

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
        lines = self.read("metrics", _MAX_METRICS_BYTES).split("\n")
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
    # Why it was skipped without running.
    reason: str = ""
    # The short name of the typed target that it was built for.
    target: str = ""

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


def count_statuses(items: Iterable[TestResult | Case]) -> dict[Status, int]:
    """Those that occur, passes first."""
    counts = Counter(item.status for item in items)
    return {s: counts[s] for s in sorted(counts, key=lambda s: (s is not Status.PASSED, s.severity))}
