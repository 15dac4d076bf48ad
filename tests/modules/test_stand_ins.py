"""The parts of the built-in repositories that other people's rule sets load."""

import pytest


@pytest.mark.parametrize(
    "build_file",
    [
        'load("@rules_python//python:absent.bzl", "x")',
        'load("@rules_python//python:defs.bzl", "absent")',
        'filegroup(name = "g", srcs = ["@rules_python//absent"])',
        'filegroup(name = "g", srcs = ["@rules_python//python:absent"])',
    ],
)
def test_what_a_stand_in_lacks_is_blamed_on_it(workspace, build_file):
    assert "@rules_python is pybuild's stand-in" in workspace.write({"BUILD": build_file}).fails()


def test_the_python_runfiles_library_knows_each_repositorys_names(workspace):
    files = {
        "MODULE.bazel": """
            module(name = "app")
            bazel_dep(name = "lib", repo_name = "words")
            local_path_override(module_name = "lib", path = "lib")
        """,
        "lib/MODULE.bazel": 'module(name = "lib", repo_name = "me")',
        "lib/BUILD": """
            package(default_visibility = ["//visibility:public"])
            py_library(name = "l", srcs = ["inner.py"], data = ["a.txt"])
        """,
        "lib/a.txt": "far",
        "lib/inner.py": "def find(files): return files.Rlocation('me/a.txt')",
        "b.txt": "near",
        "show.py": """
            import inner
            from bazel_tools.tools.python.runfiles import runfiles as older
            from python.runfiles import Runfiles, runfiles

            found = [inner.find(Runfiles.Create()), runfiles.Create().Rlocation("words/a.txt")]
            print(*(open(path).read() for path in [*found, older.Create().Rlocation("app/b.txt")]))
        """,
        "BUILD": """
            LIBRARIES = ["@bazel_tools//tools/python/runfiles", "@rules_python//python/runfiles"]
            py_binary(
                name = "show",
                srcs = ["show.py"],
                data = ["b.txt"],
                deps = ["@words//:l"] + LIBRARIES,
            )
        """,
    }
    assert workspace.write(files).pybuild("run", ":show").out == "far far near\n"


def test_the_helpers_of_repository_rules(workspace):
    rule = """
        load("@bazel_tools//tools/build_defs/repo:utils.bzl", "patch", "workspace_and_buildfile")
        load("@bazel_tools//tools/cpp:lib_cc_configure.bzl", "escape_string", "execute", "split_escaped")
        load("@host_platform//:constraints.bzl", "HOST_CONSTRAINTS")

        def _make(ctx):
            ctx.file("a.txt", "old\\n")
            workspace_and_buildfile(ctx)
            patch(ctx, patch_args = ["-p1"])
            print(execute(ctx, ["cat", "a.txt", "BUILD.bazel"]).split("\\n"), HOST_CONSTRAINTS[1])
            print(split_escaped("a%:b:%%::c", ":"), escape_string("5%"))

        make = repository_rule(_make, attrs = {
            "build_file": attr.label(),
            "build_file_content": attr.string(),
            "patches": attr.label_list(),
            "patch_cmds": attr.string_list(default = ["echo more >>a.txt"]),
        })
    """
    module = """
        use_repo(use_extension("@platforms//host:extension.bzl", "host_platform"), "host_platform")
        use_repo_rule("//:make.bzl", "make")(name = "r", build_file_content = "# b", patches = ["fix.patch"])
    """
    patch = "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-old\n+new\n"
    workspace.write({"MODULE.bazel": module, "make.bzl": rule, "BUILD": "", "fix.patch": patch})
    assert workspace.build("@r//:all").printed == [
        '["new", "more", "# b"] @platforms//os:linux',
        '["a:b", "%", "", "c"] 5%%',
    ]


def test_the_set_up_macros_of_a_workspace_file(workspace):
    setup = """
        load("@rules_cc//cc:repositories.bzl", "rules_cc_dependencies")
        load("@rules_python//python:repositories.bzl", "py_repositories", "python_register_toolchains")
        load("@rules_shell//shell:repositories.bzl", "rules_shell_toolchains")
        rules_cc_dependencies()
        rules_shell_toolchains()
        py_repositories()
        python_register_toolchains(name = "py", python_version = "3.9")
        new_local_repository(name = "last", path = "d", build_file_content = "filegroup(name = 'g')")
    """
    (said,) = workspace.write({"WORKSPACE": setup, "d/a": ""}).build("@last//:g", "--noenable_bzlmod").printed
    assert "the Python of @python, and not 3.9" in said


def test_a_rule_that_pybuild_lacks_fails_alone_and_by_name(workspace):
    build_file = """
        load("@rules_cc//cc:objc_library.bzl", "objc_library")
        objc_library(name = "apple", srcs = ["a.m"], target_compatible_with = ["@platforms//os:macos"])
        proto_library(name = "messages", srcs = ["a.proto"], tags = ["manual"])
        filegroup(name = "plain")
    """
    workspace.write({"BUILD": build_file}).build()
    message = workspace.fails(":messages")
    assert "ERROR: BUILD:3:" in message and "pybuild has no proto_library" in message


def test_the_globals_that_this_bazel_version_promises_are_defined(workspace):
    """bazel_features names each of these in any Bazel 8."""
    names = "CcSharedLibraryHintInfo, CcSharedLibraryInfo, PackageSpecificationInfo, RunEnvironmentInfo"
    probe = f"ALL = [{names}, DefaultInfo, macro, set, subrule]\nMAJOR = native.bazel_version[:2]"
    files = {"probe.bzl": probe, "BUILD": 'load(":probe.bzl", "MAJOR")\nprint(MAJOR)'}
    assert workspace.write(files).build().printed == ["8."]


def test_what_bazel_lets_pass_and_llvm_relies_on(workspace):
    build_file = """
        genrule(name = "for_tests", outs = ["x.txt"], cmd = "touch $@", testonly = True, stamp = False)
        filegroup(name = "user", srcs = ["x.txt"])
        py_test(name = "t", srcs = ["t.py"], legacy_create_init = False)
        cc_binary(name = "b", malloc = "@bazel_tools//tools/cpp:malloc", stamp = True)
        genrule(name = "scratch", outs = ["o"], cmd = "touch $$TMPDIR/x; echo $$TMPDIR > $@")
        cc_library(
            name = "quoted", srcs = ["q.cc"], copts = ["-DV='a'"], features = ["no_copts_tokenization"],
            hdrs_check = "strict",
        )
    """
    workspace.write({"BUILD": build_file, "t.py": "", "q.cc": "static_assert(V == 97);"})
    workspace.build("--nobuild", "//...")
    assert "WARNING" not in workspace.build(":scratch", ":quoted").err
    assert workspace.read("o") == "/tmp\n"


def test_the_older_names_for_the_cxx_toolchain(workspace):
    rule = """
        load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES", "C_COMPILE_ACTION_NAME")
        load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

        def _show(ctx):
            print(find_cpp_toolchain(ctx).compiler, ACTION_NAMES.cpp_compile, C_COMPILE_ACTION_NAME)

        by_type = rule(_show, toolchains = use_cpp_toolchain())
        _CURRENT = attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain")
        by_label = rule(_show, attrs = {"_cc_toolchain": _CURRENT})
    """
    build_file = 'load(":show.bzl", "by_label", "by_type")\nby_label(name = "a")\nby_type(name = "b")'
    printed = workspace.write({"show.bzl": rule, "BUILD": build_file}).build().printed
    assert printed == ["clang c++-compile c-compile"] * 2
