"""What `build`, `run`, `test` and `install` all do, and how a build's result is shown."""

import json
import os
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from pybuild.analysis.request import Analysis, Request
from pybuild.api.action import SpawnAction
from pybuild.api.file import File
from pybuild.cli import flags as options
from pybuild.cli.building_command import event_file
from pybuild.cli.invocation import Invocation
from pybuild.cli.terminal import Terminal
from pybuild.engine.files import signature
from pybuild.errors import ExitCode, UserError, plural
from pybuild.execution.options import Runner
from pybuild.insight import record as records
from pybuild.session import BuildResult, Session

if TYPE_CHECKING:
    from pybuild.testing.tester import TestRequest

_WATCH_SECONDS = 0.1


def run_build(
    invocation: Invocation,
    flags: options.Flags,
    request: Request,
    tests: "TestRequest | None" = None,
    afterwards: Callable[[Session, BuildResult], None] | None = None,
    actions_only: bool = False,
) -> BuildResult:
    """`afterwards` runs while the workspace is still locked, before the last line is printed.

    For `actions_only`, see `Session.build`.
    """
    terminal, stream = invocation.terminal, None
    if events := event_file():
        stream = events.begin(flags, request)
        flags = flags | {"invocation_id": stream.uuid}
    execution_options = options.execution_options(flags)
    if flags["remote_executor"] and not flags["spawn_strategy"].prefers_remote:
        terminal.warning(
            "--spawn_strategy keeps no action from --remote_executor; the tag no-remote-exec does"
        )
    with invocation.session(flags) as session:
        if stream:
            stream.follow(session, execution_options.remote)
        if not request.patterns:
            terminal.warning(f"{flags['target_pattern_file']} has no patterns, so there is nothing to build")
        result = session.build(
            request,
            execution_options,
            tests,
            execute=flags.get("build", True),
            actions_only=actions_only,
            extension=stream.extension if stream else None,
        )
        if stream:
            stream.built(result)
        for warning in result.analysis.warnings:
            terminal.warning(warning)
        if result.analysis.errors and request.keep_going:
            _show_analyzed_part(terminal, result.analysis)
        elif not result.analysis.errors and not flags.get("build", True):
            terminal.labelled("INFO", "green", f"Analyzed {plural(result.analysis.tried, 'target')}")
        if flags["execution_log_json_file"]:
            _write_execution_log(flags["execution_log_json_file"], result)
        if flags.get("dry_run"):
            _show_dry_run(terminal, result)
        elif flags.get("build", True) and not request.run_tests:
            _show_outputs(terminal, result, flags["show_result"])
        if afterwards:
            afterwards(session, result)
        _keep_records(session, flags, result)
    if not flags.get("dry_run"):
        _show_summary(terminal, result)
    return result


def repeat_on_change(invocation: Invocation, flags: options.Flags, command: Callable[[], int]) -> int:
    """Runs the command; with --watch, again after each change, until Ctrl-C."""
    if flags["watch"]:
        # No change of a file would mend a mistake in these.
        options.request(flags, (), invocation.folder)
    while flags["watch"]:
        pattern_file = _state_of(flags["target_pattern_file"])
        try:
            code = command()
        except UserError as error:
            invocation.terminal.error(error)
            code = error.exit_code
        if events := event_file():
            events.end(code)
        invocation.terminal.say("Watching for changes; Ctrl-C ends it.")
        session = invocation.open_session(invocation.workspace)
        while not session.refresh() and pattern_file == _state_of(flags["target_pattern_file"]):
            if invocation.interrupted.wait(_WATCH_SECONDS):
                return ExitCode.INTERRUPTED
    return command()


def _state_of(path: str) -> object:
    try:
        return signature(os.stat(options.absolute(path)))
    except OSError:
        return None


def shown_path(file: File, result: BuildResult) -> str:
    """The path from the workspace's root."""
    bin_dir = result.analysis.configuration.bin_dir
    return (
        "pybuild-bin" + file.path.removeprefix(bin_dir) if file.path.startswith(bin_dir + "/") else file.path
    )


def _show_analyzed_part(terminal: Terminal, analysis: Analysis) -> None:
    # The targets of a package that did not load are not known, and so not counted.
    if analysis.failed:
        succeeded = analysis.tried - analysis.failed
        terminal.warning(f"analysis succeeded for {succeeded} of {plural(analysis.tried, 'target')}")
    else:
        terminal.warning(f"analysis succeeded for the {plural(analysis.tried, 'target')} that loaded")


def _show_outputs(terminal: Terminal, result: BuildResult, limit: int) -> None:
    analysis = result.analysis
    if analysis.skipped:
        terminal.say(f"Skipped {plural(len(analysis.skipped), 'incompatible target')}")
    if analysis.errors or len({goal.target.label for goal in analysis.goals[: 64 * limit + 1]}) > limit:
        return
    for goal in analysis.goals:
        if result.execution.made(goal.files):
            files = [shown_path(file, result) for file in goal.shown.to_list() if not file.is_source]
            heading = f"Target {goal.target.label} up-to-date" + (":" if files else " (nothing to build)")
            terminal.say("\n  ".join([heading, *files]))


def _show_dry_run(terminal: Terminal, result: BuildResult) -> None:
    steps = [step for step in result.execution.steps if step.runner in (Runner.WOULD_RUN, Runner.MAY_RUN)]
    for step in steps:
        terminal.say(f"{step.runner.value}: {step.action.owner}: {step.action.description}")
    certain = sum(step.runner is Runner.WOULD_RUN for step in steps)
    terminal.say(
        f"{plural(certain, 'action')} would run, and {len(steps) - certain} more if their inputs change"
    )


def _keep_records(session: Session, flags: options.Flags, result: BuildResult) -> None:
    did_anything = records.did_anything(result)
    if did_anything or flags["profile"]:
        command = click.get_current_context()
        given = command.params.get("label") or f"--target_pattern_file={flags.get('target_pattern_file')}"
        patterns = command.params.get("patterns") or [given]
        name = f"{command.info_name} --dry_run" if flags.get("dry_run") else command.info_name or ""
        title = " ".join([name, *map(str.strip, patterns)])
        record = records.record_of(result, title, session.root, flags.get("check_determinism", False))
        if did_anything:
            records.save(record, session.output_base)
        if flags["profile"]:
            from pybuild.insight.trace import trace

            records.write_json(options.absolute(flags["profile"]), trace(record))
    if flags["export_record"]:
        from pybuild.insight.portable import export

        records.write_json(options.absolute(flags["export_record"]), export(session, result))


def _show_summary(terminal: Terminal, result: BuildResult) -> None:
    execution = result.execution
    counts = Counter(step.runner for step in execution.steps)
    ran = sum(count for runner, count in counts.items() if runner.ran_command)
    stopped = {action.path for action in execution.unfinished_actions() if isinstance(action, SpawnAction)}
    failed = sum(step.failed and step.runner.ran_command for step in execution.steps)
    reused = max(execution.commands - ran - len(stopped) + failed, 0)
    hits = [
        plural(counts[runner], runner.value)
        for runner in (Runner.DISK_CACHE, Runner.REMOTE_CACHE)
        if counts[runner]
    ]
    text = f"{plural(ran, 'action')} run, {reused} reused" + (f" ({', '.join(hits)})" if hits else "")
    seconds = result.times[2] - result.times[0]
    if result.exit_code:
        terminal.labelled("FAILED", "red", f"Build did not complete: {text}, in {seconds:.2f} s")
    elif failures := sum(test.status.is_failure for test in result.test_results):
        verdict = f"Build completed, {plural(failures, 'test')} FAILED"
        terminal.labelled("INFO", "red", f"{verdict}: {text}, in {seconds:.2f} s")
    else:
        terminal.labelled("INFO", "green", f"Build completed: {text}, in {seconds:.2f} s")


def _write_execution_log(path: str, result: BuildResult) -> None:
    with open(os.path.expanduser(path), "w", encoding="ascii") as log:
        for step in result.execution.steps:
            if step.runner is not Runner.UP_TO_DATE:
                entry = {
                    "targetLabel": str(step.action.owner),
                    "mnemonic": step.action.mnemonic,
                    "listedOutputs": [file.path for file in step.action.output_files],
                    "runner": step.runner.value,
                    "cacheHit": step.runner in (Runner.DISK_CACHE, Runner.REMOTE_CACHE),
                    "failed": step.failed,
                    "neededHost": step.needed_host,
                    "tookShortcut": step.took_shortcut,
                }
                log.write(json.dumps(entry) + "\n")
