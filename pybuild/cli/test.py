"""`pybuild test`."""

import math
import os
from typing import Any

import click

from pybuild.analysis.request import Request
from pybuild.analysis.test_runs import TestOptions
from pybuild.api.action import TestAction
from pybuild.api.file import OUTPUT_ROOT
from pybuild.cli import flags as options
from pybuild.cli.building import plural, repeat_on_change, run_build
from pybuild.cli.invocation import Command, Invocation
from pybuild.cli.terminal import Terminal
from pybuild.errors import ExitCode, UserError
from pybuild.loading.repositories import RULES_DIR
from pybuild.session import BuildResult, Session
from pybuild.testing import logs, summary
from pybuild.testing.collect import results_of_build
from pybuild.testing.results import Run, TestResult
from pybuild.testing.text import error_text
from pybuild.workspace import cache_dir


class Timeouts(click.ParamType[tuple[float, ...]]):
    name = "seconds"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, ...]:
        defaults = TestOptions().timeouts
        try:
            given = [float(part) for part in value.split(",")]
        except ValueError:
            given = []
        if len(given) not in (1, len(defaults)) or not all(s == -1 or 0 < s < math.inf for s in given):
            self.fail(f"{value!r} is neither a number of seconds nor four of them with commas", param, ctx)
        given *= len(defaults) // len(given)
        return tuple(default if s == -1 else s for s, default in zip(given, defaults, strict=True))


class _TestTerminal(Terminal):
    """Publishes and shows each run as it ends, so that Ctrl-C loses none."""

    def __init__(self, workspace: str, test_output: str) -> None:
        super().__init__(workspace)
        self._test_output = test_output
        self._shown: set[TestAction] = set()

    def action_finished(self, step: Any) -> None:
        super().action_finished(step)
        if step.test and not step.failed and not step.test.cached:
            run = Run(step.action, step.test, self._exec_root)
            logs.publish_run(run)
            self.show_run(run)

    def show_run(self, run: Run) -> None:
        if run.action in self._shown:
            return
        self._shown.add(run.action)
        failed = run.status.is_failure
        with self._lock:
            subject = run.action.description.removeprefix("Testing ")
            if failed:
                self.say(f"{summary.coloured(run.status)}: {subject} (see {self.log_path(run)})")
            if self._test_output == "all" or (failed and self._test_output == "errors"):
                self.say(f"{'=' * 20} Test output for {subject}:\n{run.log.rstrip()}\n{'=' * 80}")

    def log_path(self, run: Run) -> str:
        """Through the workspace's links where they lead to it."""
        path = f"{self._exec_root}/{run.action.log_folder}/test.log"
        for name in ("pybuild-testlogs", OUTPUT_ROOT):
            link = f"{self._workspace}/{name}"
            if os.path.islink(link) and path.startswith((destination := os.readlink(link)) + "/"):
                return self.shorten(link + path.removeprefix(destination))
        return path


@click.command(cls=Command, inherits=("build",))
@click.argument("patterns", nargs=-1)
@click.option(
    "--test_output",
    type=click.Choice(["summary", "errors", "all"]),
    default="summary",
    help="Print the logs of no test, of those that fail, or of all.",
)
@click.option(
    "--test_summary",
    type=click.Choice(summary.STYLES),
    default="short",
    help="'terse' lists only the tests that did not pass; 'detailed' lists every case.",
)
@click.option("--test_filter", default="", metavar="FILTER", help="Ask each test to run only these cases.")
@options.repeated("test_arg", "Add an argument to every test.")
@options.repeated(
    "test_env", "Give tests a variable; with no value, that of this shell.", metavar="NAME[=VALUE]"
)
@click.option(
    "--test_tag_filters",
    default="",
    metavar="TAGS",
    help="Run only tests with one of these tags; '-tag' leaves out.",
)
@click.option(
    "--test_timeout",
    type=Timeouts(),
    default="-1",
    help="The limit for every test, or four: for short, moderate, long and eternal ones.",
)
@click.option("--runs_per_test", type=click.IntRange(min=1), default=1, help="Run each test this often.")
@click.option(
    "--flaky_test_attempts",
    type=click.IntRange(min=1),
    help="Try a failing test this often; by default 3 times if it is flaky, else once.",
)
@options.switch("cache_test_results", default=True, help="Reuse a pass while its inputs are the same.")
@options.switch("build_tests_only", help="Build only what the tests need.")
@click.option(
    "--report",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Write report.xml (JUnit), report.json and report.html here.",
)
@click.option(
    "--affected_since", metavar="GIT_REV", help="Leave out the targets that no change since then can reach."
)
@options.watch_flag
@options.build_flags
@click.pass_obj
def test(invocation: Invocation, /, patterns: tuple[str, ...], **flags: Any) -> int:
    """Build targets, and run the tests among them."""
    if not patterns:
        raise click.UsageError("name what to test, such as //... for everything")
    request = options.request(flags, patterns, invocation.folder)._replace(
        run_tests=True,
        test_tag_filters=options.comma_list(flags["test_tag_filters"]),
        build_tests_only=flags["build_tests_only"],
    )
    return repeat_on_change(invocation, flags, lambda: _run_tests(invocation, flags, request))


def _run_tests(invocation: Invocation, flags: options.Flags, request: Request) -> int:
    terminal = invocation.terminal = _TestTerminal(invocation.workspace, flags["test_output"])
    results: list[TestResult] = []

    asked, spared = request, 0
    if flags["affected_since"] is not None:
        request = _affected(invocation, flags, asked)
        spared = len(request.patterns) - len(asked.patterns)

    def conclude(session: Session, build: BuildResult) -> list[TestResult]:
        results.extend(results_of_build(build.analysis, build.execution, session.exec_root))
        for result in results:
            logs.publish(result, session.exec_root)
            for run in result.runs:
                terminal.show_run(run)
        if results and flags["test_summary"] != "none":
            terminal.say("\n".join(summary.summary(results, flags["test_summary"], terminal.log_path)))
        if spared:
            since = f"since {flags['affected_since']}"
            terminal.say(f"Left out {plural(spared, 'target')} that no change {since} can reach")
        elif not results and not build.exit_code:
            terminal.error(UserError("no test matches these patterns and filters"))
        if flags["report"]:
            _report(terminal, flags["report"], " ".join(asked.patterns), build, results)
        return results

    build = run_build(invocation, flags, request, _test_options(flags), conclude)
    if build.exit_code:
        return build.exit_code
    if not results and not spared:
        return ExitCode.NO_TESTS
    return ExitCode.TESTS_FAILED if any(result.status.is_failure for result in results) else ExitCode.SUCCESS


def _affected(invocation: Invocation, flags: options.Flags, request: Request) -> Request:
    from pybuild.query.affected import narrow
    from pybuild.query.git import Changes

    with invocation.session(flags) as session:
        changes = Changes(session.root, flags["affected_since"], trusted=(cache_dir(), RULES_DIR))
        return narrow(request, session.analyzer, session.requests, changes, invocation.rc_files.paths)


def _report(
    terminal: Terminal, folder: str, title: str, build: BuildResult, results: list[TestResult]
) -> None:
    from pybuild.reports.test_results import Report, write_report

    errors = [terminal.shorten(error_text(e)) for e in (*build.analysis.errors, *build.execution.errors)]
    write_report(Report(title, results, errors), options.absolute(folder))
    terminal.say(f"Report: {os.path.join(folder, 'report.html')}")


def _test_options(flags: options.Flags) -> TestOptions:
    return TestOptions(
        arguments=flags["test_arg"],
        environment=tuple(sorted(options.variables(flags["test_env"]).items())),
        filter=flags["test_filter"],
        runs=flags["runs_per_test"],
        attempts=flags["flaky_test_attempts"] or 0,
        cache_results=flags["cache_test_results"],
        timeouts=flags["test_timeout"],
    )
