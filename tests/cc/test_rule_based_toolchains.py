"""Toolchains from the rules of `@rules_cc//cc/toolchains`. Whole command lines are those of Bazel 9."""

import re

import pytest

RULES = {
    "actions": "cc_action_type_set",
    "args": "cc_args",
    "args_list": "cc_args_list",
    "artifacts": "cc_artifact_name_pattern",
    "feature": "cc_feature",
    "feature_constraint": "cc_feature_constraint",
    "feature_set": "cc_feature_set",
    "make_variable": "cc_make_variable",
    "mutually_exclusive_category": "cc_mutually_exclusive_category",
    "nested_args": "cc_nested_args",
    "tool": "cc_tool",
    "tool_map": "cc_tool_map",
}
START = "".join(f'load("@rules_cc//cc/toolchains:{file}.bzl", "{rule}")\n' for file, rule in RULES.items())
START += """
load("@rules_cc//cc/private/toolchain:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load("@rules_cc//cc/toolchains:toolchain.bzl", from_rules = "cc_toolchain")
load("@rules_cc//cc/toolchains/args:sysroot.bzl", "cc_sysroot")
load(":skylib.bzl", "directory", "string_flag")

T = "@rules_cc//cc/toolchains/"
A = T + "actions:"
V = T + "variables:"
USUAL = T + "args:experimental_replace_legacy_action_config_features"

cc_tool(
    name = "gcc",
    src = "gcc.sh",
    env = {"REAL": "gcc"},
    capabilities = [T + "capabilities:supports_pic", T + "capabilities:supports_dynamic_linker"],
)
cc_tool_map(name = "tools", tools = {A + "compile_actions": ":gcc", A + "link_actions": ":gcc", A + "ar_actions": "ar.sh"})
[cc_args(name = n + "_args", actions = [A + "c_compile"], args = ["-" + n]) for n in ("a", "b", "c", "own")]
toolchain(name = "offer", toolchain = ":cc", toolchain_type = "@rules_cc//cc:toolchain_type")
"""  # noqa: E501

# The providers by which bazel_skylib's rules are known.
SKYLIB = """
DirectoryInfo = provider()
BuildSettingInfo = provider()
directory = rule(
    lambda ctx: [DirectoryInfo(path = ctx.files.srcs[0].dirname), DefaultInfo(files = depset(ctx.files.srcs))],
    attrs = {"srcs": attr.label_list(allow_files = True)},
)
string_flag = rule(
    lambda ctx: [BuildSettingInfo(value = ctx.build_setting_value)], build_setting = config.string(flag = True)
)
"""  # noqa: E501


def register(workspace, build):
    workspace.write({
        "MODULE.bazel": 'register_toolchains("//t:offer")',
        "t/BUILD": START + re.sub(r"(?m)^ +", "", build),
        "t/skylib.bzl": SKYLIB,
        "t/gcc.sh": '#!/bin/sh\nexec $REAL "$@"\n',
        "t/ar.sh": '#!/bin/sh\nexec ar "$@"\n',
        "BUILD": """
            cc_library(name = "n", srcs = ["n.c"], defines = ["D"], copts = ["-copt"], alwayslink = True)
            cc_binary(name = "app", srcs = ["app.c"], deps = [":n"], linkopts = ["-linkopt"])
        """,
        "n.c": "int n(void) { return N; }\n",
        "app.c": "int n(void);\nint main() { return n(); }\n",
    })  # fmt: skip
    for script in ("gcc.sh", "ar.sh"):
        (workspace.root / "t" / script).chmod(0o755)
    return workspace


def command(workspace, mnemonic, target, *flags):
    said = workspace.pybuild("aquery", f"mnemonic({mnemonic}, {target})", *flags).out
    return re.sub(r"pybuild-out/[^/]+/bin", "BIN", re.findall("Command Line: (.*)", said)[0])


def test_it_builds_a_program_and_again_when_the_data_of_its_flags_changes(workspace):
    build = """
        cc_args(name = "prefix", actions = [A + "c_compile"], args = ["-include", "{h}"], format = {"h": "n.h"})
        cc_artifact_name_pattern(name = "elf", category = T + "artifacts:executable", prefix = "", extension = ".elf")
        cc_make_variable(name = "board", variable_name = "BOARD", value = "nucleo")
        from_rules(name = "cc", tool_map = ":tools", args = [":prefix"], enabled_features = [USUAL],
                   artifact_name_patterns = [":elf"], make_variables = [":board"])
    """  # noqa: E501
    register(workspace, build).write({
        "t/n.h": "#define N 7\n",
        "BUILD": """
            cc_library(name = "n", srcs = ["n.c"])
            cc_binary(name = "app", srcs = ["app.c"], deps = [":n"])
            cc_binary(name = "loading", srcs = ["app.c"], deps = [":n"], linkstatic = False)
            genrule(name = "g", outs = ["g.txt"], cmd = "echo $(CC) $(AR) $(BOARD) > $@",
                    toolchains = ["@rules_cc//cc:current_cc_toolchain"])
        """,
    })  # fmt: skip
    assert "WARNING" not in workspace.build("//:all").err
    assert workspace.output("app.elf").exists()
    assert workspace.read("g.txt") == "t/gcc.sh t/ar.sh nucleo\n"
    workspace.pybuild("run", "//:app", code=7)
    workspace.write({"t/n.h": "#define N 8\n"}).pybuild("run", "//:loading", code=8)


def test_the_ready_made_features_have_their_order(workspace):
    build = """
        cc_feature(name = "a", feature_name = "a", args = [":a_args"])
        cc_feature(name = "b", feature_name = "b", args = [":b_args"])
        from_rules(name = "cc", tool_map = ":tools", args = [":own_args"],
                   known_features = [":b", USUAL], enabled_features = [":a", USUAL])
    """
    register(workspace, build)
    assert command(workspace, "CppCompile", "//:n", "--features=b") == (
        "t/gcc.sh -own -a -fPIC -DD -frandom-seed=BIN/_objs/n/n.o -iquote . -iquote BIN"
        " -MD -MF BIN/_objs/n/n.o.d -copt -c n.c -o BIN/_objs/n/n.o -b"
    )
    assert command(workspace, "CppArchive", "//:n") == "t/ar.sh rcsD BIN/libn.lo BIN/_objs/n/n.o"
    assert command(workspace, "CppLink", "//:app") == (
        "t/gcc.sh BIN/_objs/app/app.o -Wl,-whole-archive BIN/libn.lo -Wl,-no-whole-archive"
        " -Wl,-S -linkopt -o BIN/app"
    )
    workspace.build("@rules_cc//cc/toolchains/...")


def test_features_imply_require_and_exclude(workspace):
    build = """
        cc_mutually_exclusive_category(name = "kind")
        cc_feature(name = "a", feature_name = "a", args = [":a_args"], implies = [":b"], mutually_exclusive = [":kind"])
        cc_feature(name = "b", feature_name = "b", args = [":b_args"], requires_any_of = [":opt"])
        cc_feature(name = "c", feature_name = "c", args = [":c_args"], mutually_exclusive = [":kind"])
        cc_feature(name = "opt", overrides = T + "features:opt")
        cc_feature(name = "static", overrides = T + "features:static_linking_mode", args = [":own_args"])
        cc_feature_set(name = "all", all_of = [":a", ":b", ":c", ":opt", ":static"])
        cc_feature_constraint(name = "opt_alone", all_of = [":opt"], none_of = [":a", ":c"])
        cc_args(name = "alone", actions = [A + "c_compile"], args = ["-alone"], requires_any_of = [":opt_alone"])
        from_rules(name = "cc", tool_map = ":tools", args = [":alone"], known_features = [":all"])
    """  # noqa: E501
    register(workspace, build)

    def flags(target, *options):
        return re.findall(r" -(alone|own|a|b|c(?= -))\b", command(workspace, "CppCompile", target, *options))

    assert flags("//:n", "--features=a") == []
    assert flags("//:n", "-c", "opt") == ["alone"]
    assert flags("//:n", "-c", "opt", "--features=a") == ["a", "b"]
    assert flags("//:app", "--features=c") == ["c", "own"]
    assert flags("//:app", "--dynamic_mode=fully") == []
    assert "'a' and 'c' both provide" in workspace.fails("//:n", "-c", "opt", "--features=a", "--features=c")


def test_flags_are_formatted_repeated_and_left_out(workspace):
    build = """
        directory(name = "tree", srcs = ["tree/a.h"])
        string_flag(name = "level", build_setting_default = "2")
        cc_action_type_set(name = "only_c", actions = [A + "compile_actions"], excludes = [A + "cpp_compile_actions"])
        cc_sysroot(name = "sysroot", sysroot = ":tree", args = ["-O{n}", "{{5%}}"], format = {"n": ":level"})
        cc_nested_args(name = "each", iterate_over = V + "preprocessor_defines", args = ["/D{d}"],
                       format = {"d": V + "preprocessor_defines"})
        cc_nested_args(name = "if", requires_equal = V + "source_file", requires_equal_value = "n.c", args = ["-n"])
        cc_nested_args(name = "never", requires_none = V + "source_file", args = ["-never"])
        cc_args(name = "nest", actions = [":only_c"], nested = [":each", ":if", ":never"])
        cc_args_list(name = "list", args = [":sysroot", ":nest"])
        from_rules(name = "cc", tool_map = ":tools", args = [":list"])
    """  # noqa: E501
    register(workspace, build).write({"t/tree/a.h": ""})
    line = command(workspace, "CppCompile", "//:n", "--//t:level=3")
    assert line.startswith("t/gcc.sh --sysroot=t/tree -O3 '{5%}' /DD -n -MD ")


def test_the_files_of_a_toolchain_are_chosen_for_the_target_platform(workspace):
    build = """
        platform(name = "board", constraint_values = ["@platforms//os:none"])
        cc_args(name = "headers", actions = [A + "c_compile"],
                data = select({"@platforms//os:none": ["board.h"], "//conditions:default": ["host.h"]}))
        from_rules(name = "cc", tool_map = ":tools", args = [":headers"], enabled_features = [USUAL])
    """
    register(workspace, build).write({"t/board.h": "", "t/host.h": ""})
    said = workspace.pybuild("aquery", "//:n", "--platforms=//t:board").out
    assert said.count("t/board.h") == 1 and "t/host.h" not in said


def test_the_names_of_the_system_come_from_the_target_platform(workspace):
    build = """
        platform(name = "arm", constraint_values = ["@platforms//os:linux", "@platforms//cpu:aarch64"])
        cc_args(name = "more", actions = [A + "cpp20_module_actions"], args = ["-x"],
                requires_not_none = V + "libraries_to_link.shared_libraries.name")
        from_rules(name = "cc", tool_map = ":tools", args = [":more"])
        from_rules(name = "told", tool_map = ":tools", cpu = "m4")
    """
    names = 'providers(target)["CcToolchainInfo"]'
    question = (
        "cquery",
        "//t:cc + //t:told",
        "--output=starlark",
        f"--starlark:expr={names}.cpu + ' ' + {names}.target_gnu_system_name",
    )
    said = register(workspace, build).pybuild(*question, "--platforms=//t:arm").out
    assert said == "aarch64 aarch64-unknown-linux-gnu\nm4 aarch64-unknown-linux-gnu\n"


def test_a_tool_can_be_run(workspace):
    register(workspace, 'cc_tool(name = "ar", src = "ar.sh")')
    assert "GNU ar" in workspace.pybuild("run", "//t:ar", "--", "--version").out


def test_copts_see_the_make_variables_of_the_toolchain(workspace):
    build = """
        cc_make_variable(name = "board", variable_name = "BOARD", value = "nucleo")
        from_rules(name = "cc", tool_map = ":tools", enabled_features = [USUAL], make_variables = [":board"])
    """
    target = 'cc_library(name = "n", srcs = ["n.c"], copts = ["-D$(BOARD)"])'
    assert " -Dnucleo " in command(register(workspace, build).write({"BUILD": target}), "CppCompile", "//:n")


def test_the_package_of_libc_top_is_the_sysroot(workspace):
    register(workspace, 'from_rules(name = "cc", tool_map = ":tools", libc_top = "//root:libc")').write({
        "root/BUILD": 'filegroup(name = "libc", srcs = ["stdio.h"], visibility = ["//t:__pkg__"])',
        "root/stdio.h": "",
    })  # fmt: skip
    said = workspace.pybuild("aquery", "mnemonic(CppCompile, //:n)").out
    assert "root/stdio.h" in said and " --sysroot=root " in said


def test_a_configuration_from_lists_has_bazels_order_and_takes_features(workspace):
    lists = "archive_flags compile_flags conly_flags link_flags link_libs unfiltered_compile_flags".split()  # noqa: SIM905
    build = f"""
        cc_feature(name = "a", feature_name = "a", args = [":a_args"])
        cc_feature(name = "b", feature_name = "b", args = [":b_args"])
        cc_feature(name = "c", feature_name = "c", args = [":c_args"])
        cc_toolchain_config(
            name = "config", compiler = "gcc", tool_paths = {{"gcc": "/cc", "ar": "/ar"}}, builtin_sysroot = "/s",
            extra_enabled_features = [":a"], extra_known_features = [":b", ":c"],
            {", ".join(f'{name} = ["-{name}"]' for name in lists)}
        )
        cc_toolchain(name = "cc", toolchain_config = ":config", all_files = "gcc.sh")
    """  # noqa: E501
    register(workspace, build)
    features = ("--features=b", "--features=asan", "--features=treat_warnings_as_errors")
    assert command(workspace, "CppCompile", "//:n", *features) == (
        "/cc -U_FORTIFY_SOURCE -compile_flags -conly_flags -MD -MF BIN/_objs/n/n.o.d"
        " -frandom-seed=BIN/_objs/n/n.o -fPIC -DD -iquote . -iquote BIN"
        " -fno-omit-frame-pointer -fno-sanitize-recover=all -fsanitize=address -fno-common"
        " -copt --sysroot=/s -c n.c -o BIN/_objs/n/n.o -unfiltered_compile_flags -Werror -a -b"
    )
    assert command(workspace, "CppArchive", "//:n") == "/ar rcsD BIN/libn.lo BIN/_objs/n/n.o -archive_flags"
    assert command(workspace, "CppLink", "//:app") == (
        "/cc -o BIN/app -Wl,-S -link_flags BIN/_objs/app/app.o -Wl,-whole-archive BIN/libn.lo"
        " -Wl,-no-whole-archive -linkopt -link_libs --sysroot=/s"
    )


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ('cc_args(name = "x", actions = [], args = ["{y}"])', "'format' does not say what {y} stands for"),
        ('cc_args(name = "x", actions = [], format = {"y": ":a_args"})', "one file, and it has 0 files"),
        (
            'cc_args(name = "x", actions = [], requires_true = V + "pic", requires_none = V + "pic")',
            "give only one of requires_none and requires_true",
        ),
        ('cc_feature_set(name = "x", features = [":y"])', "list the members of x in 'all_of'"),
        ('cc_action_type_set(name = "x", actions = [])', "x lists no actions"),
        ('cc_feature(name = "x")', "give 'feature_name' or 'overrides'"),
        (
            'cc_tool_map(name = "x", tools = {A + "c_compile": ":gcc", A + "compile_actions": "ar.sh"})',
            "the action 'c-compile' has two tools",
        ),
        (
            """cc_feature(name = "f", feature_name = "f")
            cc_args(name = "g", actions = [A + "c_compile"], args = ["-g"], requires_any_of = [":f"])
            from_rules(name = "x", tool_map = ":tools", args = [":g"])""",
            "//t:f, which is not in 'known_features'",
        ),
    ],
)
def test_a_mistake_is_named(workspace, target, message):
    assert message in register(workspace, target).fails("//t:x")
