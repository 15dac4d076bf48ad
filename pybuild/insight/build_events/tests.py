"""The result of each attempt at each run of each shard, and each test's summary."""

from collections.abc import Iterator, Sequence

from pybuild.api.action import TestAction
from pybuild.execution.options import Runner, Step
from pybuild.insight.build_events.files import local_file, uri
from pybuild.insight.build_events.writer import (
    Message,
    Writer,
    by_the_clock,
    duration,
    milliseconds,
    timestamp,
)
from pybuild.insight.credentials import Secrets
from pybuild.testing.coverage import COVERAGE_FILE
from pybuild.testing.results import Run, Status

# Bazel's names, where they differ.
RUNNERS = {Runner.SANDBOX: "linux-sandbox"}
# The protocol has no word for a test that skips itself, which is no failure.
_STATUSES = {Status.SKIPPED: "PASSED"}


def announced_by(target: Message, runs: Sequence[TestAction]) -> list[Message]:
    """`target` is the test's label and configuration."""
    return [*(_result_id(target, run, 1) for run in runs), {"testSummary": target}] if runs else []


class Tests:
    def __init__(self, writer: Writer, secrets: Secrets) -> None:
        self._writer = writer
        self._secrets = secrets
        # What this build did about each run, by its path. One that was up to date may have no step.
        self.steps: dict[str, Step] = {}
        self._told: dict[str, list[Run]] = {}

    def post_run(self, target: Message, run: Run) -> None:
        told = self._told.setdefault(run.action.path, [])
        if told and (run.ending.cached or told[-1].ending == run.ending):
            return
        # A build that starts over may run a test again. Those are further attempts.
        first = sum(len(earlier.ending.failed_attempts) + 1 for earlier in told) + 1
        told.append(run)
        attempts = [
            {"status": "FAILED", "testActionOutput": [local_file("test.log", log)]}
            for log in _earlier_logs(run)
        ]
        attempts.append(self._last_attempt(run))
        for number, attempt in enumerate(attempts, first):
            following = [] if attempt is attempts[-1] else [_result_id(target, run.action, number + 1)]
            self._writer.post(_result_id(target, run.action, number), following, testResult=attempt)

    def post_summary(self, target: Message, status: Status, runs: Sequence[Run]) -> None:
        passed = [_log(run) for run in runs if not run.status.is_failure]
        failed = [_log(run) for run in runs if run.status.is_failure]
        failed += (log for run in runs for log in _earlier_logs(run))
        shards, seconds = len({run.action.shard for run in runs}), sum(run.ending.seconds for run in runs)
        summary = {
            "overallStatus": _status(status),
            "totalRunCount": len(passed) + len(failed),
            "runCount": len({run.action.run for run in runs}),
            "attemptCount": max((len(run.ending.failed_attempts) + 1 for run in runs), default=0),
            "shardCount": shards if shards > 1 else 0,
            "passed": [{"uri": uri(log)} for log in passed],
            "failed": [{"uri": uri(log)} for log in failed],
            "totalNumCached": sum(run.ending.cached for run in runs),
            "totalRunDuration": duration(seconds),
            "totalRunDurationMillis": milliseconds(seconds),
        }
        if spans := [(start, start + run.ending.seconds) for run in runs if (start := self._start(run))]:
            for name, moment in ("firstStartTime", min(spans)[0]), ("lastStopTime", max(s[1] for s in spans)):
                summary |= {name: timestamp(moment), f"{name}Millis": milliseconds(moment)}
        self._writer.post({"testSummary": target}, testSummary=summary)

    def _start(self, run: Run) -> float | None:
        """No cache keeps the time at which a test ran."""
        step = self.steps.get(run.action.path)
        return by_the_clock(step.start) if step and not run.ending.cached else None

    def _last_attempt(self, run: Run) -> Message:
        step, ending = self.steps.get(run.action.path), run.ending
        runner = step.runner if step else Runner.UP_TO_DATE
        details = f"skipped: {run.reason}" if run.status is Status.SKIPPED else run.reason
        result = {
            "status": _status(Status.PASSED if run.status is Status.FLAKY else run.status),
            "statusDetails": self._secrets.masked(details),
            "cachedLocally": runner is Runner.UP_TO_DATE,
            "testActionOutput": list(_outputs(run)),
            "testAttemptDuration": duration(ending.seconds),
            "testAttemptDurationMillis": milliseconds(ending.seconds),
            "warning": [*map(self._secrets.masked, run.warnings)],
            "executionInfo": {
                "strategy": "" if runner is Runner.UP_TO_DATE else RUNNERS.get(runner, runner.value),
                "cachedRemotely": runner in (Runner.DISK_CACHE, Runner.REMOTE_CACHE),
                "exitCode": ending.exit_code,
            },
        }
        if start := self._start(run):
            result |= {
                "testAttemptStart": timestamp(start),
                "testAttemptStartMillisEpoch": milliseconds(start),
            }
        return result


def _result_id(target: Message, run: TestAction, attempt: int) -> Message:
    return {"testResult": target | {"run": run.run + 1, "shard": run.shard + 1, "attempt": attempt}}


def _status(status: Status) -> str:
    return _STATUSES.get(status, status.name)


def _folder(run: Run) -> str:
    return f"{run.exec_root}/{run.action.log_folder}"


def _log(run: Run) -> str:
    return f"{_folder(run)}/test.log"


def _earlier_logs(run: Run) -> list[str]:
    numbers = range(1, len(run.ending.failed_attempts) + 1)
    return [f"{_folder(run)}/test_attempts/attempt_{number}.log" for number in numbers]


def _outputs(run: Run) -> Iterator[Message]:
    undeclared = (f"test.{path}" for path in run.files if path.startswith("outputs/"))
    for name in ("test.log", "test.xml", *undeclared):
        yield local_file(name, f"{_folder(run)}/{name}")
    if COVERAGE_FILE in run.files:
        yield local_file("test.lcov", f"{_folder(run)}/{COVERAGE_FILE}")
