"""metric_limits."""

import json
import shlex

import pytest


def reporting(text):
    return f'printf {shlex.quote(text)} >"$TEST_METRICS_FILE"'


def outcomes(workspace):
    workspace.test("//...", "--report=report", code=None)
    tests = json.loads((workspace.root / "report/report.json").read_text())["tests"]
    return {test["label"][3:]: test["reason"] or test["runs"][0]["reason"] for test in tests}


def test_each_relation_and_each_way_to_write_a_figure(workspace, scripts):
    cases = {
        "at_most": (r"x\t5\n", "<= 5", ""),
        "below": (r"x\t5\n", "< 5", "x is 5, and its limit is < 5"),
        "numeric": (r"x\t9\n", "<10", ""),
        "at_least": (r"x\t90.49\n", ">= 90.5", "x is 90.49, and its limit is >= 90.5"),
        "above": (r"x\t-1e-3\n", "> -.01", ""),
        "equal": (r"x\t3.0\n", "== 3", ""),
        "range": (r"x\t7\n", ">= 1, <= 5", "x is 7, and its limit is <= 5"),
        "saved_on_windows": (r"\xef\xbb\xbf x \t 4 \r\ny\t9", "<= 5", ""),
        "twice": (r"x\t1\nx\t8\n", "<= 5", "x is 8, and its limit is <= 5"),
        "nan": (r"x\tnan\n", "<= 5", "x is nan, and its limit is <= 5"),
        "with_unit": (r"x\t4 ms\n", "<= 5", "x is 4 ms, and its limit is <= 5"),
        "missing": (r"y\t1\nx\n", "<= 5", "x was not reported, and its limit is <= 5"),
    }
    tests = {
        name: (reporting(text), f'metric_limits = {{"x": "{limit}"}}')
        for name, (text, limit, _) in cases.items()
    }
    name = "a $(b) 'c' \\t"
    odd = (reporting(name.replace("\\", "\\\\") + r"\t1"), f"metric_limits = {json.dumps({name: '< 2'})}")
    scripts(**tests, odd_name=odd, silent=("true", 'metric_limits = {"x": "< 1"}'))
    assert outcomes(workspace) == {name: case[2] for name, case in cases.items()} | {
        "odd_name": "",
        "silent": "x was not reported, and its limit is < 1",
    }


def test_a_broken_limit_is_never_cached_and_a_new_limit_is_obeyed(
    make_workspace, workspace, scripts, statuses
):
    def declare(limit):
        scripts(t=(reporting(r"accuracy\t91\n"), f'metric_limits = {{"accuracy": "{limit}"}}'))

    declare(">= 90")
    workspace.test()
    declare(">= 92")
    for _ in range(2):
        result = workspace.test(code=3)
        assert (result.ran, statuses(result)) == (["//:t"], {"//:t": "FAILED"})
        assert "(accuracy is 91, and its limit is >= 92)" in result.err
    other = make_workspace("other")
    other.write({name: (workspace.root / name).read_text() for name in ("BUILD", "t.sh")})
    assert other.test(code=3).ran == ["//:t"]
    declare(">= 90")
    assert statuses(workspace.test()) == {"//:t": "(cached) PASSED"}


def test_one_shard_may_report_the_figure(workspace, scripts):
    script = 'touch "$TEST_SHARD_STATUS_FILE"; [[ $TEST_SHARD_INDEX = 0 ]] || ' + reporting(r"x\t3\n")
    limits = {"holds": '"x": "< 4"', "broken": '"x": "< 3"', "missing": '"y": "< 4"'}
    scripts(
        **{name: (script, f"shard_count = 2, metric_limits = {{{text}}}") for name, text in limits.items()}
    )
    for _ in range(2):
        result = workspace.test("//...", "--report=report", code=3)
        assert "1 passed, 2 failed" in result.err
        assert "y was not reported, and its limit is < 4" in result.err
    assert 'failures="2"' in (workspace.root / "report/report.xml").read_text().splitlines()[1]


def test_a_skipped_test_needs_no_figure(workspace, scripts, statuses):
    scripts(t=("exit 77", 'metric_limits = {"x": "< 1"}'))
    assert statuses(workspace.test()) == {"//:t": "SKIPPED"}


@pytest.mark.parametrize("limit", ["5", "=< 5", "<= five", "<= 5 us", "<= 5,", "< 1e999"])
def test_a_bad_limit_is_an_error_at_its_target(workspace, scripts, limit):
    scripts(t=("true", f'metric_limits = {{"x": "{limit}"}}'))
    errors = workspace.test(code=1).err
    assert "BUILD:2" in errors and f"metric_limits: '{limit}' is no limit for 'x'" in errors


def test_a_rule_keeps_an_attribute_of_its_own_by_that_name(workspace):
    rule = """
        def _impl(ctx):
            ctx.actions.write(ctx.outputs.executable, "exit %d" % ctx.attr.metric_limits, True)

        own_test = rule(_impl, test = True, attrs = {"metric_limits": attr.int(default = 1)})
    """
    build = 'load(":own.bzl", "own_test")\nown_test(name = "t", metric_limits = 0)'
    assert workspace.write({"own.bzl": rule, "BUILD": build}).test().ran == ["//:t"]
