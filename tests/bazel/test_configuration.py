"""Build settings, transitions, platforms, toolchains, aspects and analysis tests."""

import pytest

SETTINGS = """
Value = provider()

def _value(ctx):
    return Value(value = ctx.build_setting_value)

text_flag = rule(_value, build_setting = config.string(flag = True))
bool_flag = rule(_value, build_setting = config.bool(flag = True))
list_flag = rule(_value, build_setting = config.string_list(flag = True, repeatable = True))
int_setting = rule(_value, build_setting = config.int())

def _read(ctx):
    return Value(value = ctx.attr._color[Value].value + "/" + ctx.var["COMPILATION_MODE"])

read = rule(_read, attrs = {"_color": attr.label(default = "//:color")})
"""
FLAGS = """
load(":settings.bzl", "bool_flag", "int_setting", "list_flag", "read", "text_flag")
load(":r.bzl", "r")
text_flag(name = "color", build_setting_default = "red")
bool_flag(name = "loud", build_setting_default = True)
list_flag(name = "words", build_setting_default = [])
int_setting(name = "level", build_setting_default = 1)
label_flag(name = "choice", build_setting_default = ":level")
config_setting(name = "blue", flag_values = {":color": "blue"})
read(name = "read")
"""


def with_flags(workspace, rule, call):
    rule = 'load(":settings.bzl", "Value")\n' + rule
    return workspace.write({"settings.bzl": SETTINGS, "r.bzl": rule, "BUILD": FLAGS + call})


def test_flags_set_build_settings(workspace):
    rule = """
def _r(ctx):
    print([dep[Value].value for dep in ctx.attr.deps], ctx.attr.text)

r = rule(_r, attrs = {"deps": attr.label_list(), "text": attr.string()})
"""
    call = """r(name = "r", deps = [":loud", ":words", ":choice"],
        text = select({":blue": "b", "//conditions:default": "d"}))"""
    with_flags(workspace, rule, call)
    assert workspace.build(":r").printed == ["[True, [], 1] d"]
    flags = ["--//:color=blue", "--no//:loud", "--//:words=a", "--//:words=b", "--//:choice=//:color"]
    assert workspace.build(":r", *flags).printed == ['[False, ["a", "b"], "blue"] b']
    assert "flag = True" in workspace.build(":r", "--//:level=2", code=2).err
    assert "neither true nor false" in workspace.build(":r", "--//:loud=maybe", code=2).err


def test_a_split_transition_and_the_exec_configuration(workspace):
    rule = """
def _split(settings, attr):
    return {name: {"//:color": settings["//:color"] + name, "//command_line_option:compilation_mode": "dbg"}
            for name in attr.names}

split = transition(
    implementation = _split,
    inputs = ["//:color"],
    outputs = ["//:color", "//command_line_option:compilation_mode"],
)

def _r(ctx):
    print({key: dep[Value].value for key, dep in ctx.split_attr.dep.items()}, ctx.attr.tool[Value].value)

r = rule(_r, attrs = {
    "dep": attr.label(cfg = split), "tool": attr.label(cfg = "exec"), "names": attr.string_list(),
})
"""
    with_flags(workspace, rule, 'r(name = "r", dep = ":read", tool = ":read", names = ["1", "2"])')
    assert workspace.build(":r").printed == ['{"1": "red1/dbg", "2": "red2/dbg"} red/opt']


def test_an_aspect_sees_a_rules_own_transition_applied_once(workspace):
    rule = """
def _darker(settings, attr):
    return {"//:color": "dark " + settings["//:color"]}

darker = transition(implementation = _darker, inputs = ["//:color"], outputs = ["//:color"])

def _look(target, ctx):
    print(ctx.rule.attr.dep[Value].value)
    return []

look = aspect(_look)
r = rule(lambda ctx: [], cfg = darker, attrs = {"dep": attr.label()})
"""
    with_flags(workspace, rule, 'r(name = "r", dep = ":read")')
    assert workspace.build(":r", "--aspects=//:r.bzl%look").printed == ["dark red/fastbuild"]


def test_an_analysis_test_inspects_actions_settings_and_failures(workspace):
    rule = """
def _check(ctx):
    target = ctx.attr.target[0]
    if AnalysisFailureInfo in target:
        seen = target[AnalysisFailureInfo].causes.to_list()[0].message
    else:
        seen = target[Value].value
    return AnalysisTestResultInfo(success = ctx.attr.expected in seen, message = "saw " + seen)

_under_test = analysis_test_transition(
    settings = {"//:color": "green", "//command_line_option:allow_analysis_failures": "True"},
)
check_test = rule(
    _check, analysis_test = True,
    attrs = {"target": attr.label(cfg = _under_test), "expected": attr.string()},
)
broken = rule(lambda ctx: fail("on purpose"))

def _actions(ctx):
    action = ctx.attr.target.actions[0]
    found = action.mnemonic == "Genrule" and "touch" in action.argv[2]
    return AnalysisTestResultInfo(success = found, message = "")

def r():
    broken(name = "broken", tags = ["manual"])
    native.filegroup(name = "above", srcs = [":broken"], tags = ["manual"])
    native.genrule(name = "g", outs = ["o"], cmd = "touch $@")
    check_test(name = "setting", target = ":read", expected = "green")
    check_test(name = "failure", target = ":above", expected = "on purpose")
    check_test(name = "wrong", target = ":read", expected = "red")
    testing.analysis_test("actions", _actions, attrs = {"target": attr.label()},
        attr_values = {"target": ":g"})
"""
    with_flags(workspace, rule, "r()").test(":setting", ":failure", ":actions")
    result = workspace.test(":wrong", "--test_output=errors", code=3)
    assert "saw green/fastbuild" in result.out + result.err


TOOLCHAINS = {
    "MODULE.bazel": 'register_toolchains("//:windows_only", "//:for_gpu", "//:for_cpu")',
    "r.bzl": """
        def _compiler(ctx):
            return platform_common.ToolchainInfo(name = ctx.label.name)

        compiler = rule(_compiler)

        def _r(ctx):
            on_gpu = ctx.target_platform_has_constraint(ctx.attr._gpu[platform_common.ConstraintValueInfo])
            grouped = ctx.exec_groups["link"].toolchains["//:type"].name
            print(ctx.toolchains["//:type"].name, grouped, ctx.toolchains["//:spare"], on_gpu)

        r = rule(
            _r,
            attrs = {"_gpu": attr.label(default = ":gpu")},
            toolchains = ["//:type", config_common.toolchain_type("//:spare", mandatory = False)],
            exec_groups = {"link": exec_group(toolchains = ["//:type"])},
        )
    """,
    "BUILD": """
        load(":r.bzl", "compiler", "r")
        constraint_setting(name = "device", default_constraint_value = ":cpu")
        [constraint_value(name = name, constraint_setting = ":device") for name in ("cpu", "gpu", "dsp")]
        platform(name = "gpu_box", constraint_values = [":gpu"])
        platform(name = "child", parents = [":gpu_box"])
        platform(name = "dsp_box", parents = [":gpu_box"], constraint_values = [":dsp"])
        config_setting(name = "opt", values = {"compilation_mode": "opt"})
        toolchain_type(name = "type")
        toolchain_type(name = "spare")
        [(compiler(name = name + "_cc"), toolchain(name = name, toolchain = name + "_cc",
            toolchain_type = ":type",
            target_compatible_with = target, exec_compatible_with = host, target_settings = settings))
            for name, target, host, settings in [
                ("windows_only", [], ["@platforms//os:windows"], []),
                ("for_gpu", [":gpu"], [], []),
                ("for_cpu", [":cpu"], [], []),
                ("for_opt", [], [], [":opt"]),
            ]]
        r(name = "r")
    """,
}


@pytest.mark.parametrize(
    ("flags", "chosen", "on_gpu"),
    [
        ([], "for_cpu", False),
        (["--platforms=//:child"], "for_gpu", True),
        (["--extra_toolchains=//:for_opt"], "for_cpu", False),
        (["--extra_toolchains=//:for_opt", "-c", "opt"], "for_opt", False),
    ],
)
def test_the_first_toolchain_that_suits_is_chosen(workspace, flags, chosen, on_gpu):
    assert workspace.write(TOOLCHAINS).build(":r", *flags).printed == [
        f"{chosen}_cc {chosen}_cc None {on_gpu}"
    ]


def test_no_toolchain_suits(workspace):
    err = workspace.write(TOOLCHAINS).fails(":r", "--platforms=//:dsp_box")
    assert "no toolchain of type //:type suits the platform //:dsp_box" in err


ASPECTS = {
    "r.bzl": """
        Names = provider()
        Size = provider()

        def _names(target, ctx):
            below = [dep[Names].names for dep in ctx.rule.attr.deps]
            return Names(names = depset([ctx.attr.mark + target.label.name], transitive = below))

        names = aspect(
            _names, attr_aspects = ["deps"], provides = [Names],
            attrs = {"mark": attr.string(default = "+", values = ["+", "-"])},
        )

        def _plain(target, ctx):
            return Names(names = depset([ctx.rule.kind]))

        plain = aspect(_plain, provides = [Names])

        def _report(target, ctx):
            out = ctx.actions.declare_file(target.label.name + ".report")
            ctx.actions.write(out, target[Names].names.to_list()[0])
            return [OutputGroupInfo(report = [out])]

        report = aspect(_report, requires = [plain])
        node = rule(lambda ctx: [], attrs = {"deps": attr.label_list(), "data": attr.label_list()})

        def _top(ctx):
            print(ctx.attr.dep[Names].names.to_list())

        top = rule(_top, attrs = {"dep": attr.label(aspects = [names]), "mark": attr.string()})
    """,
    "BUILD": """
        load(":r.bzl", "node", "top")
        node(name = "leaf")
        node(name = "aside")
        alias(name = "other_name", actual = ":leaf")
        node(name = "left", deps = [":other_name"], data = [":aside"])
        node(name = "root", deps = [":left", ":leaf"])
        top(name = "plus", dep = ":root", mark = "+")
        top(name = "minus", dep = ":left", mark = "-")
    """,
}


def test_an_aspect_travels_along_its_attributes_with_its_parameters(workspace):
    printed = workspace.write(ASPECTS).build(":plus", ":minus").printed
    assert sorted(printed) == ['["+leaf", "+left", "+root"]', '["-leaf", "-left"]']


def test_an_aspect_from_the_command_line_builds_on_the_one_that_it_requires(workspace):
    workspace.write(ASPECTS).build(":root", "--aspects=//:r.bzl%report", "--output_groups=report")
    assert workspace.read("root.report") == "node"


@pytest.mark.parametrize(
    "where", ['cfg = moved, attrs = {"dep": attr.label()}', 'attrs = {"dep": attr.label(cfg = moved)}']
)
@pytest.mark.parametrize(("color", "analyses"), [('"green"', 1), ('str("cuda" in settings[TARGET])', 2)])
def test_a_transition_that_reads_the_typed_target_is_shared_only_if_it_ends_alike(
    workspace, where, color, analyses
):
    rule = f"""
TARGET = "//command_line_option:target"

def _moved(settings, attr):
    return {{"//:color": {color}, TARGET: ""}}

moved = transition(implementation = _moved, inputs = [TARGET], outputs = ["//:color", TARGET])
inner = rule(lambda ctx: [], {where})
r = rule(lambda ctx: print("top"), attrs = {{"dep": attr.label()}})
"""
    calls = 'load(":r.bzl", "inner")\ninner(name = "inner", dep = ":read")\nr(name = "r", dep = ":inner")'
    result = with_flags(workspace, rule, calls).build(":r", "--target=cuda -arch=sm_80", "--target=opencl")
    assert result.printed == ["top"] * analyses
