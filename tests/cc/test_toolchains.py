"""A registered `cc_toolchain`, here the system's gcc, builds the C++ rules."""

import subprocess

import pytest

REGISTERED = """
cc_toolchain(name = "gcc", toolchain_config = ":config", all_files = ":files", %s)
filegroup(name = "files", srcs = glob(["*.sh"], allow_empty = True))
toolchain(
    name = "offer",
    toolchain = ":gcc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    target_compatible_with = ["@platforms//os:linux"],
)
"""

BY_HAND = """
load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES", "ALL_CC_LINK_ACTION_NAMES")
load(
    "@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl",
    "action_config", "artifact_name_pattern", "env_entry", "env_set", "feature", "flag_group", "flag_set",
    "make_variable", "tool", "tool_path",
)

def _flags(name, actions, *flags, **options):
    return feature(name, flag_sets = [flag_set(actions, flag_groups = [flag_group(list(flags))])], **options)

def _config(ctx):
    arguments = dict(
        tool_paths = [tool_path("gcc", "/usr/bin/gcc"), tool_path("ar", "/usr/bin/ar")],
        features = [],
    ) | dict(%s)
    arguments["features"] += [_flags("runtime", ALL_CC_LINK_ACTION_NAMES, "-lstdc++", enabled = True)]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx, toolchain_identifier = "gcc", compiler = "gcc", target_cpu = "k8", **arguments
    )

config = rule(_config, provides = [CcToolchainConfigInfo])
"""

FROM_LISTS = """
load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

cc_toolchain_config(
    name = "config",
    compiler = "gcc",
    tool_paths = {"gcc": "/usr/bin/gcc", "ar": "/usr/bin/ar"},
    opt_compile_flags = ["-DMODE=2"],
    fastbuild_compile_flags = ["-DMODE=0"],
    link_flags = ["-Wl,--no-as-needed"],
    link_libs = ["-lstdc++"],
)
"""

PROGRAM = {
    "BUILD": """
        cc_library(name = "n", srcs = ["n.cc", "k.S"], hdrs = ["inc/n.h", "inc/other.h"], includes = ["inc"])
        cc_library(name = "hook", srcs = ["hook.c"], alwayslink = True)
        NAME = select({"@rules_cc//cc/compiler:gcc": ["NAME=1"], "@rules_cc//cc/compiler:clang": ["NAME=2"]})
        cc_binary(name = "app", srcs = ["app.c"], deps = [":hook", ":n"], local_defines = NAME)
        cc_test(name = "test", srcs = ["app.c"], deps = [":hook", ":n"], local_defines = NAME)
    """,
    "inc/n.h": "#define N 40\nint n(void);\n",
    "inc/other.h": "",
    "n.cc": 'extern "C" {\n#include <n.h>\n}\nint n() { int *p = new int(N); return *p; }\n',
    "k.S": '.section .note.GNU-stack,"",@progbits\n',
    "hook.c": '#include <stdio.h>\n__attribute__((constructor)) static void f(void) { printf("hook "); }\n',
    "app.c": """
        #include <stdio.h>
        #include <n.h>
        #ifdef __clang__
        #define COMPILER "clang"
        #else
        #define COMPILER "gcc"
        #endif
        int main() { printf("%s %d %d", COMPILER, NAME, n()); }
    """,
}


def register(workspace, arguments="", attributes=""):
    return workspace.write({
        "MODULE.bazel": 'register_toolchains("//gcc:offer")',
        "gcc/config.bzl": BY_HAND % arguments,
        "gcc/BUILD": 'load(":config.bzl", "config")\nconfig(name = "config")' + REGISTERED % attributes,
    })  # fmt: skip


def test_a_registered_toolchain_builds_and_clang_can_be_asked_for(workspace):
    register(workspace).write(PROGRAM)
    result = workspace.pybuild("run", "//:app")
    assert result.out == "hook gcc 1 40"
    assert "WARNING" not in result.err
    assert "external/llvm" not in workspace.pybuild("aquery", "deps(//:app)").out
    workspace.test("//:test")
    result = workspace.build("//:app", "--fast_recompile")
    assert result.ran == [] and "--fast_recompile has no effect: only pybuild's own clang" in result.err

    # What the root registers is then not even loaded.
    workspace.write({"gcc/BUILD": "broken("})
    result = workspace.pybuild("run", "//:app", "--extra_toolchains=@pybuild//rules/cc:default_toolchain")
    assert result.out == "hook clang 2 40"
    assert "WARNING" not in result.err


def test_a_configuration_from_lists_of_flags_loads_shared_libraries(workspace):
    register(workspace).write(PROGRAM | {"gcc/BUILD": FROM_LISTS + REGISTERED % ""})
    flags = ("-c", "opt", "--features=ubsan")
    workspace.test("//:test", *flags)
    app = workspace.pybuild("aquery", "mnemonic(CppCompile, //:test)", *flags).out.split()
    assert {"-DMODE=2", "-fPIC", "-fsanitize=undefined"} <= set(app) and "-DMODE=0" not in app
    assert "lib_Cn.so" in subprocess.check_output(["readelf", "-d", workspace.output("test")], text=True)
    assert subprocess.check_output([workspace.output("test")], text=True) == "hook gcc 1 40"


def test_only_a_header_that_gcc_read_compiles_a_source_again(workspace):
    register(workspace).write(PROGRAM).build("//:n")
    assert workspace.write({"inc/other.h": "int other;"}).build("//:n").made == []
    changed = workspace.write({"inc/n.h": "#define N 41\nint n(void);\n"}).build("//:n")
    assert changed.made == ["_objs/n/n.o", "libn.a"]


@pytest.mark.parametrize("strategy", ["sandboxed", "local"])
def test_a_header_that_gcc_leaves_out_of_its_depfile_still_counts(workspace, strategy):
    twin = "#pragma once\n"
    narrow = '[_flags("dependency_file", ["c-compile"], "-MMD", "-MF", "%{dependency_file}", enabled = True)]'
    register(workspace, f"features = {narrow}").write({
        "BUILD": 'cc_library(name = "a", srcs = ["a.c", "one.h", "two.h", "inc/s.h"], includes = ["inc"])',
        "a.c": '#include "one.h"\n#include "two.h"\n#include <s.h>\n',
        "one.h": twin, "two.h": twin, "inc/s.h": "",
    })  # fmt: skip
    subprocess.run(["touch", "-r", "one.h", "two.h"], cwd=workspace.root, check=True)
    flags = ("//:a", f"--spawn_strategy={strategy}")
    workspace.build(*flags)
    listed = workspace.read("_objs/a/a.o.d")
    assert "one.h" in listed and "two.h" not in listed
    assert "inc/s.h" in listed, "the toolchain's -MMD must not hide what -isystem finds"
    assert "#error two" in workspace.write({"two.h": "#error two\n"}).fails(*flags)
    assert "#error s" in workspace.write({"two.h": twin, "inc/s.h": "#error s\n"}).fails(*flags)


def test_tools_of_the_workspace_with_their_environment_and_file_names(workspace):
    arguments = """
        action_configs = [action_config(
            ACTION_NAMES.c_compile,
            tools = [tool("cc.sh")],
            flag_sets = [flag_set(flag_groups = [flag_group(["-DONE=1"])])],
        )],
        features = [feature("two", env_sets = [env_set(["c-compile"], [env_entry("TWO", "2")])])],
        artifact_name_patterns = [artifact_name_pattern("executable", "", ".elf")],
        make_variables = [make_variable("BOARD", "nucleo")],
    """
    register(workspace, arguments).write({
        "gcc/cc.sh": '#!/bin/sh\nexec gcc -DTWO=$TWO "$@"\n',
        "app.c": '#include <stdio.h>\nint main() { printf("%d%d", ONE, TWO); }\n',
        "BUILD": """
            cc_binary(name = "app", srcs = ["app.c"], features = ["two", "three"])
            genrule(name = "g", outs = ["g.txt"], cmd = "echo $(CC) $(BOARD) > $@",
                    toolchains = ["@rules_cc//cc:current_cc_toolchain"])
        """,
    })  # fmt: skip
    said = workspace.build("//:app", "//:g").err
    assert "the feature 'three' has no effect: the toolchain //gcc:gcc does not enable it" in said
    assert subprocess.check_output([workspace.output("app.elf")]) == b"12"
    assert workspace.read("g.txt") == "/usr/bin/gcc nucleo\n"
    workspace.write({"gcc/cc.sh": '#!/bin/sh\nexec gcc -DTWO=3 "$@"\n'})
    assert workspace.pybuild("run", "//:app").out == "13"


def test_a_toolchain_with_its_own_runtime(workspace):
    features = 'features = [feature("static_link_cpp_runtimes", enabled = True)]'
    register(workspace, features, 'static_runtime_lib = "//:runtime"').write({
        "BUILD": """
            genrule(name = "runtime", srcs = ["r.c"], outs = ["libr.a"], visibility = ["//gcc:__pkg__"],
                    cmd = "gcc -c $< -o r.o && ar rcs $@ r.o")
            cc_binary(name = "app", srcs = ["app.c"])
        """,
        "r.c": "int r(void) { return 7; }\n",
        "app.c": "int r(void);\nint main() { return r(); }\n",
    })  # fmt: skip
    workspace.pybuild("run", "//:app", code=7)


def test_what_a_toolchain_cannot_do_is_said(workspace):
    source = "#ifndef __AVX2__\n#error\n#endif\n"
    register(workspace).write({"BUILD": 'cc_library(name = "a", srcs = ["a.c"])', "a.c": source})
    workspace.build("//:a", "--target=llvm -mcpu=haswell")
    foreign = "--target=llvm -mtriple=aarch64-unknown-linux-gnu"
    assert "is for aarch64-unknown-linux-gnu, and this toolchain is not" in workspace.fails("//:a", foreign)
    assert "does not enable the feature 'asan'" in workspace.fails("//:a", "--features=asan")
    assert "is not measured" in workspace.build("//:a", "--nobuild", "--collect_code_coverage").err
