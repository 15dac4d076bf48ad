"""`pybuild test`."""

import math
import os
import time
from typing import Any

import click

from pybuild.analysis.figures import is_timing
from pybuild.analysis.request import Request
from pybuild.analysis.run_under import RunUnder
from pybuild.analysis.test_runs import MAX_SHARDS, TestOptions, limits_of, shorter_timeout
from pybuild.api.action import TestAction
from pybuild.api.depset import depset
from pybuild.cli import flags as options
from pybuild.cli.building import plural, repeat_on_change, run_build
from pybuild.cli.figures import comparison_of, figure_flags, slowed_by, timed_alone
from pybuild.cli.flag_values import PerTest, keyword
from pybuild.cli.invocation import Command, Invocation
from pybuild.cli.terminal import Terminal
from pybuild.cli.test_terminal import TestTerminal
from pybuild.errors import ExitCode, UserError
from pybuild.execution.internal import write_file
from pybuild.loading.repositories import RULES_DIR
from pybuild.session import BuildResult, Session
from pybuild.store.removal import remove
from pybuild.testing import logs, summary
from pybuild.testing.changes import Verdict
from pybuild.testing.collect import coverage_of, results_of_build, runs_of
from pybuild.testing.comparison import Comparison
from pybuild.testing.coverage import COMBINED_REPORT, Coverage
from pybuild.testing.results import Run, TestResult, changes_in
from pybuild.testing.skipped_suites import skipped_suite_warnings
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


class Sharding(click.ParamType[int]):
    """The number of shards of every test; zero leaves it to each."""

    name = "strategy"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        text = str(value).lower()
        count = {"explicit": "0", "disabled": "1"}.get(text) or text.partition("forced=")[2]
        if not (count.isdecimal() and int(count) <= MAX_SHARDS):
            self.fail(
                f"{value!r} is not 'explicit', 'disabled' or 'forced=N', up to {MAX_SHARDS}", param, ctx
            )
        return int(count)


test_flags = options.group(
    click.option(
        "--test_output",
        type=keyword("summary", "errors", "all", "streamed"),
        default="summary",
        help="Print the logs of no test, of those that fail, of all, or of all while they run.",
    ),
    click.option(
        "--test_summary",
        type=keyword(*summary.STYLES),
        default="short",
        help="'terse' lists only the tests that did not pass; 'detailed' lists every case.",
    ),
    click.option(
        "--test_filter", default="", metavar="FILTER", help="Ask each test to run only these cases."
    ),
    options.repeated("test_arg", "Add an argument to every test."),
    options.repeated(
        "test_env", "Give tests a variable; with no value, that of this shell.", metavar="NAME[=VALUE]"
    ),
    click.option(
        "--test_tag_filters",
        default="",
        metavar="TAGS",
        help="Run only tests with one of these tags; '-tag' leaves out.",
    ),
    click.option(
        "--test_timeout",
        type=Timeouts(),
        default="-1",
        help="The limit for every test, or four: for short, moderate, long and eternal ones.",
    ),
    options.switch("test_verbose_timeout_warnings", help="Name the tests whose timeout is far too long."),
    click.option(
        "--local_termination_grace_seconds",
        type=click.IntRange(min=0),
        default=TestOptions().grace_seconds,
        help="How long a test has between SIGTERM and SIGKILL.",
    ),
    click.option(
        "--test_sharding_strategy",
        type=Sharding(),
        default="explicit",
        help="'disabled' runs each test whole, whatever its shard_count; 'forced=N' runs each in N shards.",
    ),
    options.repeated("runs_per_test", "Run each test this often, or those whose labels match.", PerTest()),
    options.repeated(
        "flaky_test_attempts",
        "Try a failing test this often; by 'default' 3 times if it is flaky, else once.",
        PerTest(default=True),
    ),
    options.switch("cache_test_results", default=True, help="Reuse a pass while its inputs are the same."),
    options.switch("build_tests_only", help="Build only what the tests need."),
    options.run_under_flag,
    click.option(
        "--report",
        type=click.Path(file_okay=False),
        metavar="DIR",
        help="Write report.xml (JUnit), report.json and report.html here.",
    ),
    figure_flags,
    click.option(
        "--combined_report",
        type=keyword("lcov", "none"),
        default="lcov",
        help=f"Whether to write the coverage of all tests to {COMBINED_REPORT}.",
    ),
    click.option(
        "--affected_since",
        metavar="GIT_REV",
        help="Leave out the targets that no change since then can reach.",
    ),
    options.watch_flag,
    options.build_flags,
)


@click.command(cls=Command, inherits=("build",))
@click.argument("patterns", nargs=-1)
@test_flags
@click.pass_obj
def test(invocation: Invocation, /, patterns: tuple[str, ...], **flags: Any) -> int:
    """Build targets, and run the tests among them."""
    return run_tests(invocation, patterns, flags)


def run_tests(invocation: Invocation, patterns: tuple[str, ...], flags: options.Flags) -> int:
    if flags["collect_code_coverage"]:
        options.require_downloads(flags)
    if not patterns:
        raise click.UsageError("name what to test, such as //... for everything")
    request = options.request(flags, patterns, invocation.folder)._replace(
        run_tests=True,
        test_tag_filters=options.comma_list(flags["test_tag_filters"]),
        build_tests_only=flags["build_tests_only"],
    )
    # Now, since --report may write over it.
    comparison = comparison_of(flags)
    return repeat_on_change(invocation, flags, lambda: _run_once(invocation, flags, request, comparison))


def _run_once(
    invocation: Invocation, flags: options.Flags, asked: Request, comparison: Comparison | None
) -> int:
    terminal = invocation.terminal = TestTerminal(invocation.workspace, flags["test_output"])
    results: list[TestResult] = []
    request = asked if flags["affected_since"] is None else _affected(invocation, flags, asked)
    spared = len(request.patterns) - len(asked.patterns)

    def conclude(session: Session, build: BuildResult) -> list[TestResult]:
        results.extend(_results(terminal, flags, session, build, comparison))
        for result in results:
            logs.publish(result, session.exec_root)
            for run in result.runs:
                terminal.show_run(run)
        _warn(terminal, flags, build, results)
        coverage = _coverage(terminal, flags, session, build, results)
        if results and flags["test_summary"] != "none":
            if comparison:
                terminal.say(
                    "\n".join(summary.changes(results, comparison.baseline.path, flags["test_summary"]))
                )
            terminal.say("\n".join(summary.summary(results, flags["test_summary"], terminal.log_path)))
        for warning in skipped_suite_warnings(build.analysis.suites, results):
            terminal.warning(warning)
        if spared:
            since = f"since {flags['affected_since']}"
            terminal.say(f"Left out {plural(spared, 'target')} that no change {since} can reach")
        elif not results and not build.exit_code:
            terminal.error(UserError("no test matches these patterns and filters"))
        if flags["report"]:
            _report(terminal, flags, " ".join(asked.patterns), build, results, coverage)
        return results

    build = run_build(
        invocation,
        flags,
        request,
        _test_options(flags, invocation.folder),
        conclude,
        actions_only=not slowed_by(flags),
    )
    if build.exit_code:
        return build.exit_code
    if not results and not spared:
        return ExitCode.NO_TESTS
    return ExitCode.TESTS_FAILED if any(result.status.is_failure for result in results) else ExitCode.SUCCESS


def _results(
    terminal: Terminal,
    flags: options.Flags,
    session: Session,
    build: BuildResult,
    comparison: Comparison | None,
) -> list[TestResult]:
    def actions_for(result: TestResult, number: int) -> tuple[TestAction, ...]:
        return session.analyzer.test_runs.timing(result.label, result.configuration, number)

    def run(actions: list[TestAction]) -> list[Run]:
        outputs = depset([file for action in actions for file in action.output_files])
        execution = session.executor.make(outputs, options.execution_options(flags), terminal)
        build.execution.steps += execution.steps
        build.execution.errors += execution.errors
        build.execution.commands += len(actions)
        build.times = (*build.times[:2], time.monotonic())
        return runs_of(actions, execution.test_run, session.exec_root)

    results = results_of_build(build.analysis, build.execution, session.exec_root)
    if not slowed_by(flags) and (flags["keep_going"] or not build.exit_code):
        results = timed_alone(results, flags["timing_runs"], comparison, actions_for, run)
    return [comparison.applied_to(result) for result in results] if comparison else results


def _warn(terminal: Terminal, flags: options.Flags, build: BuildResult, results: list[TestResult]) -> None:
    if cause := slowed_by(flags):
        limited = [test for test in build.analysis.tests if any(is_timing(x.figure) for x in limits_of(test))]
        if limited or flags["timing_runs"]:
            terminal.warning(f"{cause} slows tests, so their timings are neither checked nor repeated")
    uncompared = sum(change.verdict is Verdict.NOT_COMPARED for _, change in changes_in(results))
    if uncompared:
        terminal.warning(f"{plural(uncompared, 'timing')} could not be compared with the baseline")
    for result in results if flags["test_verbose_timeout_warnings"] else ():
        if result.status.is_pass and (
            shorter := shorter_timeout(result.runs[0].action.timeout, result.seconds)
        ):
            terminal.warning(f'{result.name} took {result.seconds:.1f}s: give it timeout = "{shorter}"')


def _coverage(
    terminal: TestTerminal,
    flags: options.Flags,
    session: Session,
    build: BuildResult,
    results: list[TestResult],
) -> Coverage | None:
    if not flags["collect_code_coverage"]:
        return None
    coverage = coverage_of(build.analysis, build.execution, results, session.exec_root)
    path = f"{session.exec_root}/{COMBINED_REPORT}"
    remove(path)
    if results and flags["test_summary"] != "none":
        instrumented = build.analysis.configuration["instrumentation_filter"]
        terminal.say("\n".join(summary.coverage(coverage, results, instrumented, flags["test_summary"])))
    if results and flags["combined_report"] == "lcov":
        write_file(path, coverage.lcov())
        terminal.say(f"Coverage report: {terminal.output_path(COMBINED_REPORT)}")
    return coverage


def _affected(invocation: Invocation, flags: options.Flags, request: Request) -> Request:
    from pybuild.query.affected import narrow
    from pybuild.query.git import Changes

    with invocation.session(flags) as session:
        changes = Changes(session.root, flags["affected_since"], trusted=(cache_dir(), RULES_DIR))
        return narrow(request, session.analyzer, session.requests, changes, invocation.rc_files.paths)


def _report(
    terminal: Terminal,
    flags: options.Flags,
    title: str,
    build: BuildResult,
    results: list[TestResult],
    coverage: Coverage | None,
) -> None:
    from pybuild.reports.test_results import Report, write_report

    errors = [terminal.shorten(error_text(e)) for e in (*build.analysis.errors, *build.execution.errors)]
    write_report(
        Report(title, results, errors, flags["baseline"], coverage), options.absolute(flags["report"])
    )
    terminal.say(f"Report: {os.path.join(flags['report'], 'report.html')}")


def _test_options(flags: options.Flags, folder: str) -> TestOptions:
    streamed = flags["test_output"] == "streamed"
    run_under = RunUnder.parse(flags["run_under"])
    return TestOptions(
        arguments=flags["test_arg"],
        environment=tuple(sorted(options.variables(flags["test_env"]).items())),
        filter=flags["test_filter"],
        runs=flags["runs_per_test"],
        attempts=flags["flaky_test_attempts"],
        cache_results=flags["cache_test_results"],
        timeouts=flags["test_timeout"],
        shards=1 if streamed else flags["test_sharding_strategy"],
        grace_seconds=flags["local_termination_grace_seconds"],
        streamed=streamed,
        run_under=run_under,
        folder=folder if run_under else "",
    )
