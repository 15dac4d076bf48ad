"""`pybuild test`."""

import math
import os
import re
from typing import Any

import click

from pybuild.analysis.figures import NUMBER
from pybuild.analysis.request import Request
from pybuild.analysis.run_under import RunUnder
from pybuild.analysis.test_runs import MAX_SHARDS, TestOptions
from pybuild.cli import flags as options
from pybuild.cli.building import repeat_on_change, run_build
from pybuild.cli.building_command import BuildingCommand
from pybuild.cli.flag_values import PerTest, keyword
from pybuild.cli.flags.test_choice import test_choice_flags, with_test_choice
from pybuild.cli.invocation import Invocation
from pybuild.cli.pattern_file import pattern_file_flag, patterns_of
from pybuild.cli.test_terminal import TestTerminal
from pybuild.errors import ExitCode, UserError, plural
from pybuild.repositories.catalog import RULES_DIR
from pybuild.session import BuildResult, Session
from pybuild.testing import summary
from pybuild.testing.baseline import read_baseline
from pybuild.testing.changes import Tolerance
from pybuild.testing.comparison import OTHER_TOLERANCE, TIMING_TOLERANCE, Comparison
from pybuild.testing.coverage import COMBINED_REPORT
from pybuild.testing.tester import Tested, TestRequest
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


class Tolerances(click.ParamType[tuple[str, Tolerance]]):
    name = "[name=]amount"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, Tolerance]:
        pattern, _, amount = value.rpartition("=")
        number = amount.removesuffix("%")
        if not re.fullmatch(NUMBER, number) or float(number) < 0:
            self.fail(f"{value!r} is not a tolerance such as 10%, '*_us=50%' or accuracy=0.1", param, ctx)
        return pattern or "*", Tolerance(float(number), relative=amount != number)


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
    test_choice_flags,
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
    options.run_under_flag,
    click.option(
        "--report",
        type=click.Path(file_okay=False),
        metavar="DIR",
        help="Write report.xml (JUnit), report.json and report.html here.",
    ),
    click.option(
        "--baseline",
        metavar="REPORT",
        help="Fail the tests whose figures are worse than in this report.json.",
    ),
    options.repeated(
        "metric_tolerance",
        f"How much worse a figure may get: {OTHER_TOLERANCE} by default, {TIMING_TOLERANCE} for a timing.",
        Tolerances(),
    ),
    click.option(
        "--timing_runs",
        type=click.IntRange(min=0),
        default=0,
        help="Run each test that reports a timing until it has run this often with nothing beside it.",
    ),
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
    pattern_file_flag,
    options.watch_flag,
    options.build_flags,
)


@click.command(cls=BuildingCommand, inherits=("build",))
@click.argument("patterns", nargs=-1)
@test_flags
@click.pass_obj
def test(invocation: Invocation, /, patterns: tuple[str, ...], **flags: Any) -> int:
    """Build targets, and run the tests among them."""
    return run_tests(invocation, patterns, flags)


def run_tests(invocation: Invocation, patterns: tuple[str, ...], flags: options.Flags) -> int:
    if flags["collect_code_coverage"]:
        options.require_downloads(flags)
    if flags["report"]:
        from pybuild.reports.test_results import check_folder

        check_folder(options.absolute(flags["report"]))
    return repeat_on_change(invocation, flags, lambda: _run_once(invocation, flags, patterns))


def _request(flags: options.Flags, patterns: tuple[str, ...], folder: str) -> Request:
    asked = patterns_of(flags, patterns, "name what to test, such as //... for everything")
    return with_test_choice(options.request(flags, asked, folder), flags)._replace(run_tests=True)


def _run_once(invocation: Invocation, flags: options.Flags, patterns: tuple[str, ...]) -> int:
    asked = _request(flags, patterns, invocation.folder)
    # Each time under --watch, since --report may have written over it.
    baseline = read_baseline(flags["baseline"]) if flags["baseline"] else None
    terminal = invocation.terminal = TestTerminal(
        invocation.workspace, flags["test_output"], invocation.terminal
    )
    request = asked if flags["affected_since"] is None else _affected(invocation, flags, asked)
    spared = len(request.patterns) - len(asked.patterns)

    def show(session: Session, build: BuildResult) -> None:
        assert build.tested
        _show(terminal, flags, build, build.tested)
        if spared:
            since = f"since {flags['affected_since']}"
            terminal.say(f"Left out {plural(spared, 'target')} that no change {since} can reach")
        if not build.exit_code and build.tested.exit_code == ExitCode.NO_TESTS:
            terminal.error(UserError("no test matches these patterns and filters"))
        if flags["report"]:
            _report(terminal, flags, " ".join(asked.patterns), build, build.tested)

    tests = TestRequest(
        _test_options(flags, invocation.folder),
        Comparison(baseline, flags["metric_tolerance"]),
        timing_runs=flags["timing_runs"],
        coverage=flags["collect_code_coverage"],
        combined_report=flags["combined_report"] == "lcov",
        timeout_warnings=flags["test_verbose_timeout_warnings"],
        may_be_empty=spared > 0,
    )
    build = run_build(invocation, flags, request, tests, show, actions_only=True)
    assert build.tested
    return build.exit_code or build.tested.exit_code


def _show(terminal: TestTerminal, flags: options.Flags, build: BuildResult, tested: Tested) -> None:
    results, style = tested.results, flags["test_summary"]
    for result in results:
        for run in result.runs:
            terminal.show_run(run)
    if results and style != "none":
        lines: list[str] = []
        if tested.coverage:
            instrumented = build.analysis.configuration["instrumentation_filter"]
            lines += summary.coverage(tested.coverage, results, instrumented, style)
        if flags["baseline"]:
            lines += summary.changes(results, flags["baseline"], style)
        terminal.say("\n".join([*lines, *summary.summary(results, style, terminal.log_path)]), "stdout")
    for warning in tested.warnings:
        terminal.warning(warning)
    if results and tested.coverage and flags["combined_report"] == "lcov":
        terminal.say(f"Coverage report: {terminal.output_path(COMBINED_REPORT)}")


def _affected(invocation: Invocation, flags: options.Flags, request: Request) -> Request:
    from pybuild.query.affected import narrow
    from pybuild.query.git import Changes

    with invocation.session(flags) as session:
        changes = Changes(session.root, flags["affected_since"], trusted=(cache_dir(), RULES_DIR))
        return narrow(request, session.analyzer, session.requests, changes, invocation.rc_files.paths)


def _report(
    terminal: TestTerminal, flags: options.Flags, title: str, build: BuildResult, tested: Tested
) -> None:
    from pybuild.reports.test_results import Report, write_report

    errors = [terminal.shorten(error_text(e)) for e in (*build.analysis.errors, *build.execution.errors)]
    report = Report(title, tested.results, errors, flags["baseline"], tested.coverage, tested.kept_figures)
    write_report(report, options.absolute(flags["report"]))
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
