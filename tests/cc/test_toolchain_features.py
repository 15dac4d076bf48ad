"""Which features hold, and the command lines that `cc_common` makes of them."""

import json

import pytest

LOADS = """
load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "action_config", "env_entry", "env_set", "feature",
     "feature_set", "flag_group", "flag_set", "tool", "tool_path", "variable_with_value", "with_feature_set")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")

def flags(name, *groups, with_features = [], **options):
    groups = [flag_group([group]) if type(group) == "string" else group for group in groups]
    return feature(name, flag_sets = [flag_set(["c-compile"], with_features, groups)], **options)
"""

ASKING = """
def _config(ctx):
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx, toolchain_identifier = "id", compiler = "gcc", %s
    )

config = rule(_config)

def _ask(ctx):
    toolchain = find_cc_toolchain(ctx)
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )
    both = dict(cc_toolchain = toolchain, feature_configuration = features)

    def ask(function, action, **arguments):
        return getattr(cc_common, function)(
            feature_configuration = features, action_name = action, **arguments
        )

    def compile_line(**variables):
        variables = cc_common.create_compile_variables(**(both | variables))
        return " ".join(ask("get_memory_inefficient_command_line", "c-compile", variables = variables))

    def link_line(action, **variables):
        variables = cc_common.create_link_variables(**(both | variables))
        return " ".join(ask("get_memory_inefficient_command_line", action, variables = variables))

    print(json.encode(%s))

ask = rule(_ask, toolchains = use_cc_toolchain(), fragments = ["cpp"])
"""

BUILD = """
load(":rules.bzl", "ask", "config")

config(name = "config")
filegroup(name = "none")
cc_toolchain(name = "cc", toolchain_config = ":config", all_files = ":none")
toolchain(name = "offer", toolchain = ":cc", toolchain_type = "@rules_cc//cc:toolchain_type")
ask(name = "ask")
"""


def asking(workspace, config, question, *features, code=0):
    workspace.write({"t/rules.bzl": LOADS + ASKING % (config, question), "t/BUILD": BUILD})
    flags = [f"--features={name}" for name in features]
    result = workspace.build("//t:ask", "--extra_toolchains=//t:offer", *flags, code=code)
    return result.err if code else json.loads(result.printed[0])


def test_which_features_hold(workspace):
    config = """features = [
        feature("no_legacy_features"),
        flags("on", "-on", enabled = True),
        flags("a", "-a", implies = ["b"]),
        flags("b", "-b", requires = [feature_set(["c", "on"]), feature_set(["opt"])]),
        flags("c", "-c"),
        feature("opt"),
        flags("alone", "-alone", enabled = True, with_features = [with_feature_set(not_features = ["a"])]),
    ]"""
    for features, expected in {
        "": "-on -alone",
        "a": "-on -alone",
        "a c": "-on -a -b -c",
        "a c -on": "-c -alone",
        "a opt": "-on -a -b",
    }.items():
        assert asking(workspace, config, "compile_line()", *features.split()) == expected, features


def test_flags_expand(workspace):
    config = """features = [feature("no_legacy_features"), flags(
        "all",
        "100%%",
        flag_group(["<%{source_file}>"], expand_if_available = "source_file"),
        flag_group(["absent"], expand_if_not_available = "output_file"),
        flag_group(["-I%{include_paths}"], iterate_over = "include_paths"),
        flag_group(["never"], expand_if_false = "unknown"),
        flag_group(iterate_over = "parts", flag_groups = [
            flag_group(["yes:%{parts.name}"], expand_if_true = "parts.on"),
            flag_group(["no:%{parts.name}"], expand_if_false = "parts.on"),
            flag_group(["%{parts.more}"], iterate_over = "parts.more",
                       expand_if_equal = variable_with_value("parts.name", "q")),
        ]),
        enabled = True,
    )]"""
    question = """compile_line(
        source_file = "a.c",
        include_directories = depset(["x", "y"]),
        variables_extension = {
            "parts": [struct(name = "p", on = True), struct(name = "q", on = False, more = ["1", "2"])],
        },
    )"""
    assert asking(workspace, config, question) == "100% <a.c> absent -Ix -Iy yes:p no:q 1 2"


def test_the_legacy_features_go_around_a_toolchains_own(workspace):
    config = """
        features = [
            flags("own", "-own", enabled = True), flags("default_compile_flags", "-1", enabled = True)
        ],
        tool_paths = [tool_path("gcc", "bin/cc"), tool_path("ar", "/bin/ar")],
        builtin_sysroot = "/root",
    """
    question = """[
        compile_line(source_file = "a.c", output_file = "a.o", use_pic = True, user_compile_flags = ["-user"],
                     preprocessor_defines = depset(["D"]), system_include_directories = depset(["s"])),
        link_line(ACTION_NAMES.cpp_link_dynamic_library, output_file = "a.so", must_keep_debug = False,
                  user_link_flags = ["-lm"], library_search_directories = depset(["l"])),
        link_line(ACTION_NAMES.cpp_link_static_library, output_file = "a.a", is_using_linker = False),
        [ask("get_tool_for_action", name) for name in ("c++-compile", "c++-link-static-library")],
        toolchain.compiler_executable,
    ]"""
    assert asking(workspace, config, question) == [
        "-1 -frandom-seed=a.o -fPIC -DD -isystem s -own -user --sysroot=/root -c a.c -o a.o",
        "-shared -o a.so -Ll -lm -Wl,-S --sysroot=/root",
        "rcsD a.a",
        ["t/bin/cc", "/bin/ar"],
        "t/bin/cc",
    ]


def test_an_action_has_the_first_tool_that_suits(workspace):
    config = """
        action_configs = [action_config("c-compile", implies = ["env"], tools = [
            tool("/fast", [with_feature_set(["fast"])], ["no-remote"]), tool("/plain"),
        ])],
        features = [feature("fast"), feature("env", env_sets = [env_set(["c-compile"], [
            env_entry("A", "1"), env_entry("B", "%{output_file}", expand_if_available = "output_file"),
        ])])],
    """
    question = """[
        ask("get_tool_for_action", "c-compile"),
        ask("get_execution_requirements", "c-compile"),
        ask("get_environment_variables", "c-compile", variables = cc_common.empty_variables()),
        [ask("action_is_enabled", name) for name in ("c-compile", "objc-compile", "env")],
        cc_common.is_enabled(feature_configuration = features, feature_name = "fast"),
    ]"""
    assert asking(workspace, config, question) == ["/plain", [], {"A": "1"}, [True, False, False], False]
    assert asking(workspace, config, question, "fast")[:2] == ["/fast", ["no-remote"]]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ('feature("a", implies = ["missing"])', "'a' refers to 'missing', which is not defined"),
        ('feature("a"), feature("a")', "defines 'a' twice"),
        ('feature("a", True, provides = ["x"]), feature("b", True, provides = ["x"])', "both provide 'x'"),
        ('feature("a", True, implies = ["off"]), feature("off")', "'off' cannot be turned off"),
        ('flags("a", "%{what}", enabled = True)', "feature 'a': the variable 'what' is not available"),
        ('flags("a", "%{include_paths}", enabled = True)', "'include_paths' is a list, not a string"),
        ('flags("a", "50%")', "feature 'a': in '50%', a '%' must start"),
        ('flags("a", flag_group())', "give either 'flags' or 'flag_groups'"),
        ('feature("a", flag_sets = [flag_set()])', "a flag_set of 'a' has no 'actions'"),
        ('feature("a", implies = "b")', "'implies' must be a list of string"),
        ('"a"', "features: each item must come from feature()"),
        ('struct(type_name = "feature", name = "a")', "has no suitable field 'enabled'"),
    ],
)
def test_a_mistake_in_a_configuration_is_named(workspace, features, message):
    assert message in asking(workspace, f"features = [{features}]", "compile_line()", "-off", code=1)


def test_clangs_command_lines_build_a_program(workspace):
    workspace.write({
        "rules.bzl": LOADS + """
def _program(ctx):
    toolchain = find_cc_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    both = dict(cc_toolchain = toolchain, feature_configuration = features)
    code, archive, program = [ctx.actions.declare_file(name) for name in ("a.o", "a.a", "program")]

    def run(action, variables, output, inputs, operands):
        asked = dict(feature_configuration = features, action_name = action)
        words = cc_common.get_memory_inefficient_command_line(variables = variables, **asked)
        ctx.actions.run(
            executable = cc_common.get_tool_for_action(**asked),
            arguments = words + operands,
            env = cc_common.get_environment_variables(variables = variables, **asked),
            inputs = depset(inputs, transitive = [toolchain.all_files]),
            outputs = [output],
        )

    source, main = ctx.files.srcs
    compiling = cc_common.create_compile_variables(
        source_file = source.path, output_file = code.path, preprocessor_defines = depset(["N=42"]), **both
    )
    run(ACTION_NAMES.cpp_compile, compiling, code, [source], [])
    archiving = cc_common.create_link_variables(output_file = archive.path, is_using_linker = False, **both)
    run(ACTION_NAMES.cpp_link_static_library, archiving, archive, [code], [code.path])
    linking = cc_common.create_link_variables(output_file = program.path, **both)
    run(ACTION_NAMES.cpp_link_executable, linking, program, [main, archive], [main.path, archive.path])
    return DefaultInfo(executable = program)

program = rule(
    _program,
    attrs = {"srcs": attr.label_list(allow_files = True)},
    toolchains = use_cc_toolchain(),
    executable = True,
)
""",
        "BUILD": 'load(":rules.bzl", "program")\nprogram(name = "p", srcs = ["a.cc", "main.c"])',
        "a.cc": 'extern "C" int a() { try { throw N; } catch (int n) { return n; } }\n',
        "main.c": "int a(void);\nint main(void) { int class = a(); return class; }\n",
    })  # fmt: skip
    workspace.pybuild("run", "//:p", code=42)
