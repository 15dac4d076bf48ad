"""Follows one command from its start to its exit code."""

import base64
import os
import socket
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pybuild import __version__
from pybuild.analysis.request import Request
from pybuild.analysis.workspace_status import read_status, user_name
from pybuild.api.action import Action, TestAction
from pybuild.api.configuration import pairs
from pybuild.api.file import OUTPUT_ROOT
from pybuild.errors import ExitCode, UserError
from pybuild.events import Events
from pybuild.execution.internal import write_file
from pybuild.execution.options import Runner, Step
from pybuild.insight.build_events.command_line import CommandLine
from pybuild.insight.build_events.files import NamedSets, local_file
from pybuild.insight.build_events.outline import Outlined, outlined
from pybuild.insight.build_events.targets import Targets, label_text
from pybuild.insight.build_events.tests import RUNNERS, Tests
from pybuild.insight.build_events.writer import (
    Map,
    Message,
    Writer,
    by_the_clock,
    int64,
    milliseconds,
    timestamp,
)
from pybuild.insight.credentials import Secrets
from pybuild.remote.options import RemoteOptions
from pybuild.session import BuildResult, Session
from pybuild.store.removal import remove
from pybuild.testing.coverage import COMBINED_REPORT
from pybuild.testing.results import Run

_STARTED, _METADATA, _STATUS, _FINISHED, _LOGS, _METRICS = (
    Message({name: {}})
    for name in (
        "started",
        "buildMetadata",
        "workspaceStatus",
        "buildFinished",
        "buildToolLogs",
        "buildMetrics",
    )
)
# Bazel's names, where they differ.
_EXIT_CODES = {
    ExitCode.BUILD_FAILED: "BUILD_FAILURE",
    ExitCode.BAD_COMMAND_LINE: "COMMAND_LINE_ERROR",
    ExitCode.NO_TESTS: "NO_TESTS_FOUND",
    ExitCode.REMOTE_FAILED: "REMOTE_ERROR",
    ExitCode.ENVIRONMENT: "LOCAL_ENVIRONMENTAL_ERROR",
    ExitCode.INTERNAL: "BLAZE_INTERNAL_ERROR",
}
_ABORT_REASONS = {
    ExitCode.INTERRUPTED: "USER_INTERRUPTED",
    ExitCode.REMOTE_FAILED: "REMOTE_ENVIRONMENT_FAILURE",
    ExitCode.INTERNAL: "INTERNAL",
}
# What the failed actions of the last stream that had any printed.
_LOG_FOLDER = f"{OUTPUT_ROOT}/_tmp/actions"
# Looking for completed targets takes as long as there are targets.
_LOOK_EVERY_SECONDS = 1.0


class Stream(Events):
    """Call `describe`, `follow` and `built` as far as the command gets, and then `end`."""

    # What the analysis that it hears of must be made with.
    extension = staticmethod(outlined)

    def __init__(
        self,
        path: str,
        uuid: str,
        line: CommandLine,
        workspace: str,
        patterns: Sequence[str] | None,
        secrets: Secrets,
    ) -> None:
        """`patterns` is None if the command has failed before its build."""
        self.uuid = uuid
        self._start = time.monotonic(), time.process_time()
        self._writer = Writer(path, _STARTED)
        self._secrets = secrets
        secrets.add_variables(os.environ)
        secrets.add_words(line.all.flags)
        self._line = line.without(self._secrets)
        self._pattern = {"pattern": {"pattern": secrets.masked_command(patterns or ())}}
        self._has_build = patterns is not None
        self._logs: list[Message] = []
        self._tests = Tests(self._writer, self._secrets)
        self._keep_going = self._executes = self._has_planned = False
        self._session: Session | None = None
        self._sets: NamedSets | None = None
        self._targets: Targets | None = None
        self._result: BuildResult | None = None
        self._steps: list[Step] = []
        self._commands: dict[Action, Sequence[str]] = {}
        self._failures: dict[Action, tuple[Message, Message]] = {}
        self._run: Run | None = None
        self._next_look = 0.0
        self._open_line = ""
        now = time.time()
        started = {
            "uuid": uuid,
            "startTime": timestamp(now),
            "startTimeMillis": milliseconds(now),
            "buildToolVersion": __version__,
            # Words that the parser may have refused could hold anything.
            "optionsDescription": self._line.description if self._has_build else "",
            "command": line.command,
            "workingDirectory": os.getcwd(),
            "workspaceDirectory": workspace,
            "serverPid": int64(os.getpid()),
            "host": socket.gethostname(),
            "user": user_name(),
        }
        of_a_build = [*(event_id for event_id, _ in self._line.events()), _METADATA, _STATUS, self._pattern]
        children = [self._writer.next_progress, *(of_a_build if self._has_build else ()), _FINISHED]
        self._writer.post(_STARTED, children, started=started)

    def describe(self, metadata: tuple[str, ...], request: Request, executes: bool) -> None:
        self._keep_going, self._executes = request.keep_going, executes
        given = Map(self._secrets.masked_variables(pairs(metadata)))
        self._writer.post(_METADATA, buildMetadata={"metadata": given})
        for event_id, payload in self._line.events():
            self._writer.post(event_id, **payload)

    def follow(self, session: Session, remote: RemoteOptions) -> None:
        self._session = session
        self._sets = NamedSets(self._writer, session.executor.graph, session.exec_root, remote)
        self._writer.post({"workspace": {}}, workspaceInfo={"localExecRoot": session.exec_root})

    def built(self, result: BuildResult) -> None:
        self._result = result
        if self._targets and self._executes and result.execution.graph:
            self._targets.post_outcome(result.execution, self._failures, result.test_results)
        if self._session and result.tested and result.tested.coverage:
            report = f"{self._session.exec_root}/{COMBINED_REPORT}"
            self._logs = [local_file("coverage_report.lcov", report)] if os.path.exists(report) else []

    def end(self, exit_code: int, error: UserError | None) -> None:
        """`error` is the last that the command showed. Raises UserError if the file could not be written."""
        writer, code = self._writer, ExitCode(exit_code)
        if self._targets and self._has_planned and self._executes and not self._result:
            self._targets.post_interrupted()
        if self._open_line:
            writer.progress(self._secrets.masked(self._open_line))
        detail = {"message": self._secrets.masked(str(error))} if error and code else None
        if detail and self._has_build and code not in _ABORT_REASONS:
            writer.abort(self._pattern, "LOADING_FAILURE", detail["message"])
        writer.abort_awaited(_ABORT_REASONS.get(code, "INCOMPLETE" if code else "NO_BUILD"), but=_FINISHED)
        now, elapsed = time.time(), time.monotonic() - self._start[0]
        finished = {
            "overallSuccess": not code,
            "exitCode": {"name": _EXIT_CODES.get(code, code.name), "code": int(code)},
            "finishTime": timestamp(now),
            "finishTimeMillis": milliseconds(now),
            "failureDetail": detail,
        }
        writer.post(_FINISHED, [_LOGS, _METRICS], finished=finished)
        seconds = {"name": "elapsed time", "contents": base64.b64encode(b"%f" % elapsed).decode()}
        writer.post(_LOGS, buildToolLogs={"log": [seconds, *self._logs]})
        writer.close(_METRICS, buildMetrics=self._metrics(elapsed))

    def shown(self, text: str) -> None:
        """By whole lines, so that no secret comes in two halves."""
        lines, newline, self._open_line = (self._open_line + text).rpartition("\n")
        if newline:
            self._writer.progress(self._secrets.masked(lines + newline))

    def analyzed(self, analysis: Any) -> None:
        assert isinstance(analysis, Outlined) and self._session and self._sets
        if self._executes:
            status = self._secrets.masked_variables(read_status(self._session.exec_root))
            items = [{"key": key, "value": value} for key, value in sorted(status.items())]
            self._writer.post(_STATUS, workspaceStatus={"item": items})
        graph, self._has_planned = self._session.executor.graph, False
        self._targets = Targets(analysis, self._writer, self._secrets, graph, self._sets, self._tests)
        self._targets.post_analysis(self._pattern, self._keep_going)

    def planned(self, actions: int) -> None:
        self._has_planned = True

    def action_started(self, action: Any, spawn: Any) -> None:
        self._secrets.add_variables(spawn.env)
        self._commands[action] = spawn.argv

    def test_ran(self, run: Any) -> None:
        self._run = run

    def action_finished(self, step: Any) -> None:
        command, run, self._run = self._commands.pop(step.action, ()), self._run, None
        if isinstance(step.action, TestAction):
            self._tests.steps[step.action.path] = step
        if step.runner is Runner.UP_TO_DATE and not step.failed:
            return
        self._steps.append(step)
        if step.failed:
            self._post_failure(step, command)
        if self._targets and self._executes:
            if run:
                self._targets.post_run(run)
            if time.monotonic() > self._next_look:
                self._targets.post_made()
                self._next_look = time.monotonic() + _LOOK_EVERY_SECONDS

    def _post_failure(self, step: Step, command: Sequence[str]) -> None:
        assert step.error
        action, label = step.action, label_text(step.action.owner)
        configuration = (self._targets and self._targets.configuration_of(action)) or None
        detail: Message = {"message": self._secrets.masked(step.error.message)}
        if step.exit_code:
            detail["spawn"] = {"code": "NON_ZERO_EXIT", "spawnExitCode": step.exit_code}
        payload = {
            "type": action.mnemonic,
            "exitCode": step.exit_code or 1,
            "stderr": self._kept(step.error.log),
            "label": label,
            "configuration": configuration,
            "commandLine": self._secrets.masked_command(command),
            "failureDetail": detail,
            "startTime": timestamp(by_the_clock(step.start)),
            "endTime": timestamp(by_the_clock(step.end)),
        }
        own = {"primaryOutput": action.path, "label": label, "configuration": configuration}
        self._failures[action] = {"actionCompleted": own}, detail
        self._writer.post({"actionCompleted": own}, action=payload)

    def _kept(self, log: bytes) -> Message | None:
        """None if there is nothing to keep, or no room for it."""
        if not self._session:
            return None
        folder = f"{self._session.exec_root}/{_LOG_FOLDER}"
        try:
            if not self._failures:
                remove(folder)
            if log:
                path = f"{folder}/stderr-{len(self._failures) + 1}"
                write_file(path, os.fsencode(self._secrets.masked(os.fsdecode(log))))
                return local_file("stderr", path)
        except OSError:
            pass
        return None

    def _metrics(self, elapsed: float) -> Message:
        by_mnemonic: dict[str, list[Step]] = {}
        steps = [step for step in self._steps if step.runner is not Runner.WOULD_RUN]
        for step in steps:
            by_mnemonic.setdefault(step.action.mnemonic, []).append(step)
        runners = {"total": len(steps), **Counter(RUNNERS.get(s.runner, s.runner.value) for s in steps)}
        actions = {
            "actionsExecuted": int64(len(steps)),
            "actionData": [
                {
                    "mnemonic": mnemonic,
                    "actionsExecuted": int64(len(own)),
                    "firstStartedMs": milliseconds(by_the_clock(min(step.start for step in own))),
                    "lastEndedMs": milliseconds(by_the_clock(max(step.end for step in own))),
                }
                for mnemonic, own in by_mnemonic.items()
            ],
            "runnerCount": [{"name": name, "count": count} for name, count in runners.items()],
        }
        start, analyzed, end = self._result.times if self._result else (0.0, 0.0, 0.0)
        timing = {
            "cpuTimeInMs": milliseconds(time.process_time() - self._start[1]),
            "wallTimeInMs": milliseconds(elapsed),
            "analysisPhaseTimeInMs": milliseconds(analyzed - start),
            "executionPhaseTimeInMs": milliseconds(end - analyzed),
        }
        return {"actionSummary": actions, "timingMetrics": timing}
