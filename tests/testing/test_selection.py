"""Which tests a command line means."""

import pytest

SUITES = """
    test_suite(name = "implicit")
    test_suite(name = "small_gpu", tags = ["gpu", "small"])
    test_suite(name = "no_gpu", tests = ["fast", "plain", "hidden"], tags = ["-gpu", "manual"])
    test_suite(name = "nested", tests = ["no_gpu", "nickname", "never"], tags = ["manual"])
    alias(name = "nickname", actual = "fast", testonly = True)
    alias(name = "other_name", actual = "nested", testonly = True)
"""


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("//...", "fast never plain slow"),
        (":hidden", "hidden"),
        (":implicit", "fast never plain slow"),
        (":small_gpu", "fast"),
        (":no_gpu", "hidden plain"),
        (":nested", "fast hidden never plain"),
        (":other_name", "fast hidden never plain"),
        (":nested -:plain", "fast hidden never"),
        (":implicit -:no_gpu", "fast never slow"),
        (":fast :nickname :small_gpu", "fast"),
        ("//... --test_tag_filters=gpu", "fast slow"),
        ("//... --test_tag_filters=gpu,-small", "slow"),
        (":nested --test_tag_filters=-gpu", "hidden never plain"),
        ("//... --test_size_filters=SMALL,large", "fast"),
        ("//... --test_size_filters=-small", "never plain slow"),
        (":nickname :plain --test_size_filters=medium", "plain"),
        (":other_name --test_size_filters=small", "fast"),
        ("//... --test_timeout_filters=short,long", "fast slow"),
        ("//... --test_timeout_filters=-short --test_tag_filters=gpu", "slow"),
        ("//... --test_lang_filters=cc,sh --test_size_filters=", "fast never plain slow"),
        ("//... --test_lang_filters=-cc", "fast never plain slow"),
        ("//... --build_tag_filters=-gpu", "fast never plain slow"),
        ("//... --build_tag_filters=other --build_tests_only", "fast never plain slow"),
        (":nickname :no_gpu --build_tag_filters=other", "fast hidden plain"),
    ],
)
def test_patterns_suites_and_tags(workspace, scripts, statuses, words, expected):
    scripts(
        SUITES,
        fast=("true", 'tags = ["gpu"], size = "small"'),
        slow=("true", 'tags = ["gpu"], timeout = "long"'),
        plain="true",
        hidden=("true", 'tags = ["manual"]'),
        never=("true", 'target_compatible_with = ["@platforms//:incompatible"]'),
    )
    result = workspace.test(*words.split())
    labels = [f"//:{name}" for name in expected.split()]
    assert sorted(statuses(result)) == labels
    assert result.ran == [label for label in labels if label != "//:never"]


def test_a_broken_test_spares_the_rest_of_its_suite(workspace, scripts, statuses):
    scripts('test_suite(name = "suite")', ok="true", broken=("true", 'data = ["//nowhere"]'))
    result = workspace.test(":suite", "-k", code=1)
    assert statuses(result) == {"//:ok": "PASSED", "//:broken": "FAILED TO BUILD"}
    assert result.err.count("ERROR") == 1


@pytest.mark.parametrize(
    ("member", "message"),
    [("group", "neither a test nor a suite"), ("suite", "depend on each other"), ("//no:t", "//no")],
)
def test_a_mistake_in_a_suite_is_reported(workspace, scripts, member, message):
    scripts(f'filegroup(name = "group")\ntest_suite(name = "suite", tests = ["t", "{member}"])', t="true")
    assert message in workspace.test(":suite", code=1).err


def test_build_tests_only(workspace, scripts):
    scripts('genrule(name = "g", outs = ["o"], cmd = "touch $@")', t="true")
    assert workspace.test("//...", "--build_tests_only").ran == ["//:t"]
    assert workspace.test().ran == ["//:g"]


@pytest.mark.parametrize("flag", ["--test_tag_filters=-odd", "--test_size_filters=medium"])
def test_a_test_that_is_filtered_out_is_built_unless_the_build_leaves_it_out(
    workspace, scripts, statuses, flag
):
    broken = ("true", 'data = ["o"], tags = ["odd"], size = "small"')
    scripts('genrule(name = "g", outs = ["o"], cmd = "false", tags = ["manual"])', t="true", broken=broken)
    assert list(statuses(workspace.test("//...", flag, "-k", code=1))) == ["//:t"]
    for more in ("--build_tests_only", "--build_tag_filters=-odd"):
        assert list(statuses(workspace.test("//...", flag, more))) == ["//:t"]


def test_a_language_is_the_rules_name_up_to_its_last_underscore(workspace, scripts, statuses):
    rule = """
        _my_own_test = rule(lambda ctx: ctx.actions.write(ctx.outputs.executable, "true", True), test = True)

        def own(name):
            _my_own_test(name = name)
    """
    workspace.write({"own.bzl": rule})
    scripts('load(":own.bzl", "own")\nown(name = "own")', t="true")
    for words, name in [
        ("my_own", "own"),
        ("_my_own", "own"),
        ("-sh", "own"),
        ("sh,my", "t"),
        ("-my_own", "t"),
    ]:
        assert list(statuses(workspace.test("//...", f"--test_lang_filters={words}"))) == [f"//:{name}"]
    workspace.test("//...", "--test_lang_filters=py", code=4)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--test_size_filters=short", "'short' is not one of small, medium, large, enormous"),
        ("--test_timeout_filters=long,-long", "can match no test"),
    ],
)
def test_a_bad_filter_is_refused(workspace, flag, message):
    assert message in workspace.test("//...", flag, code=2).err


def test_a_test_runs_once_for_each_typed_target_that_it_uses(workspace, scripts, statuses, testlogs):
    rule = """
        load("@pybuild//rules/target:info.bzl", "TargetInfo")

        def _impl(ctx):
            cpu = ctx.attr._target[TargetInfo].cpu
            ctx.actions.write(ctx.outputs.executable, "echo %s; [ %s = gfx900 ]" % (cpu, cpu), True)

        _CURRENT = attr.label(default = "@pybuild//rules/target:current")
        chip_test = rule(_impl, test = True, attrs = {"_target": _CURRENT})
    """
    scripts(package="plain", t="true")
    workspace.write({"chip.bzl": rule, "BUILD": 'load(":chip.bzl", "chip_test")\nchip_test(name = "chip")'})
    result = workspace.test("//...", "--target=rocm -mcpu=gfx900", "--target=rocm -mcpu=gfx1030", code=3)
    assert statuses(result) == {
        "//:chip [rocm-gfx900]": "PASSED",
        "//:chip [rocm-gfx1030]": "FAILED",
        "//plain:t": "PASSED",
    }
    assert sorted(log.read_text() for log in testlogs.glob("*/chip/test.log")) == ["gfx1030\n", "gfx900\n"]


def test_a_tests_own_transition_is_applied_once(workspace):
    rule = """
        _COPT = "//command_line_option:copt"
        _more = transition(
            implementation = lambda settings, attr: {_COPT: settings[_COPT] + ["-g"]},
            inputs = [_COPT],
            outputs = [_COPT],
        )

        def _impl(ctx):
            ctx.actions.write(ctx.outputs.executable, "exit %d" % (len(ctx.fragments.cpp.copts) - 1), True)

        own_test = rule(_impl, test = True, cfg = _more, fragments = ["cpp"])
    """
    workspace.write({"own.bzl": rule, "BUILD": 'load(":own.bzl", "own_test")\nown_test(name = "t")'})
    assert workspace.test().ran == ["//:t"]


def test_a_wrong_typed_target_is_a_bad_flag_and_an_empty_one_is_none(workspace, scripts):
    scripts(t="true")
    assert "rocn" in workspace.test("//:t", "--target=rocn", code=2).err
    assert workspace.test("//:t", "--target=").ran == ["//:t"]


@pytest.mark.parametrize("flag", ["--build_tests_only", "--build_tag_filters=other"])
@pytest.mark.parametrize("name", [":results", ":nickname"])
def test_the_filters_of_the_build_leave_out_no_report_that_is_named(workspace, scripts, statuses, name, flag):
    more = """
        test_report(name = "results", tests = ["bad"])
        alias(name = "nickname", actual = "results")
        genrule(name = "tool", outs = ["o"], cmd = "false", testonly = True)
    """
    scripts(more, good="true", bad="false")
    result = workspace.test(":good", ":tool", name, flag, code=3)
    assert statuses(result) == {"//:good": "PASSED", "//:bad": "FAILED"}
    assert '"FAILED": 1' in workspace.read("results.json")
