"""Bazel's flags and variables for C++, and what a library in `data` brings."""

import subprocess

import pytest

MAIN = '#include <stdio.h>\n#ifndef X\n#define X "none"\n#endif\nint main(void) { printf("%s", X); }\n'


@pytest.mark.parametrize(
    ("flags", "is_kept"),
    [([], False), (["--strip=never"], True), (["-c", "dbg"], True), (["-c", "dbg", "--strip=always"], False)],
)
def test_strip(workspace, flags, is_kept):
    build = """
        cc_library(name = "lib", srcs = ["main.c"], copts = ["-g"])
        cc_binary(name = "main", deps = [":lib"])
    """
    workspace.write({"BUILD": build, "main.c": MAIN}).build("//:main", *flags)
    assert (b".debug_info" in workspace.output("main").read_bytes()) == is_kept


def test_the_compilers_variables_are_obeyed_or_named(workspace):
    workspace.write({"BUILD": 'cc_binary(name = "main", srcs = ["main.cc"])', "main.cc": MAIN})

    def built(*flags, **options):
        said = workspace.build(*flags, **options).err
        return subprocess.check_output(workspace.output("main"), text=True), said

    assert built("//:main", '--repo_env=BAZEL_CXXOPTS=-std=c++20:-DX="a%:b"')[0] == "a:b"
    assert built("//:main", "--repo_env=BAZEL_CXXOPTS", env={"BAZEL_CXXOPTS": '-DX="c"'})[0] == "c"
    flags = ["--repo_env=CC=gcc", "--repo_env=BAZEL_LINKLIBS=-lm"]
    printed, said = built("//:main", *flags, env={"BAZEL_CXXOPTS": '-DX="c"'})
    assert printed == "none"
    for name in ("--repo_env=CC", "--repo_env=BAZEL_LINKLIBS", "the shell's BAZEL_CXXOPTS"):
        assert f"{name} has no effect" in said


def test_a_library_in_data_can_be_loaded(workspace):
    workspace.write({
        "MODULE.bazel": 'bazel_dep(name = "far")\nlocal_path_override(module_name = "far", path = "far")',
        "far/MODULE.bazel": 'module(name = "far")',
        "far/BUILD": 'cc_library(name = "two", srcs = ["two.c"], visibility = ["//visibility:public"])',
        "far/two.c": "int value = 2;",
        "a/BUILD": """
            cc_library(name = "one", srcs = ["one.cc"], targets = ["llvm"])
            cc_library(name = "three", srcs = ["three.c"])
            cc_binary(name = "libthree.so", srcs = ["whole.c"], linkshared = True)
            cc_binary(name = "main", srcs = ["main.c"], data = ["one", "@far//:two", "libthree.so", "three"])
        """,
        "a/one.cc": "#include <iostream>\nint value = std::cout.good();",
        "a/three.c": "int value = 0;",
        "a/whole.c": "int value = 3;",
        "a/main.c": """
            #include <dlfcn.h>
            #include <stdio.h>
            int main(int count, char **paths) {
              for (int i = 1; i < count; i++)
                printf("%d", *(int *)dlsym(dlopen(paths[i], RTLD_NOW), "value"));
            }
        """,
    })  # fmt: skip
    assert (
        workspace.pybuild("run", "//a:main", "a/libone.so", "../far/libtwo.so", "a/libthree.so").out == "123"
    )


@pytest.mark.parametrize("flag", ["--copt=-I/usr/include", "--repo_env=BAZEL_COPTS=-I/usr/include"])
def test_assembly_that_can_reach_the_host_is_keyed_by_it(workspace, flag):
    workspace.write({"BUILD": 'cc_library(name = "a", srcs = ["a.S"])', "a.S": ""})
    assert "host-independent" in workspace.pybuild("aquery", "mnemonic(CppCompile, //:a)").out
    assert "host-independent" not in workspace.pybuild("aquery", "mnemonic(CppCompile, //:a)", flag).out


def test_other_repositories_headers_can_be_the_systems(workspace):
    workspace.write({
        "MODULE.bazel": 'bazel_dep(name = "far")\nlocal_path_override(module_name = "far", path = "far")',
        "far/MODULE.bazel": 'module(name = "far")',
        "far/BUILD": 'cc_library(name = "far", hdrs = ["far.h"], visibility = ["//visibility:public"])',
        "far/far.h": "static inline void f(void) { int unused; }",
        "BUILD": 'cc_library(name = "a", srcs = ["a.c"], copts = ["-Werror"], deps = ["@far"])',
        "a.c": '#include "far.h"',
    })  # fmt: skip
    assert "unused variable" in workspace.fails("//:a")
    workspace.build("//:a", "--features=external_include_paths")
