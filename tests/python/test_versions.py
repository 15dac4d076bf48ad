"""python.toolchain, and the attribute python_version."""

import tarfile

import pytest

EXTENSION = 'python = use_extension("@rules_python//python/extensions:python.bzl", "python")\n'
PROGRAM = {
    "BUILD": 'py_binary(name = "v", srcs = ["v.py"])',
    "v.py": "import sys; print(*sys.version_info[:2])",
}


def test_the_root_chooses_and_a_target_may_differ(workspace):
    module = 'python.toolchain(python_version = "3.9", is_default = True)\n'
    module += 'python.toolchain(python_version = "3.12")\n'
    build = """
        py_binary(name = "v", srcs = ["v.py"])
        py_binary(name = "newer", srcs = ["v.py"], main = "v.py", python_version = "3.12")
        py_binary(name = "unknown", srcs = ["v.py"], main = "v.py", python_version = "3.10")
        NEWER = "@rules_python//python/config_settings:is_python_3.12"
        alias(name = "selected", actual = select({NEWER: ":unknown", "//conditions:default": ":v"}))
        TOOL = "@python_3_12//:python"
        genrule(name = "g", outs = ["o"], cmd = "$(location %s) -V >$@" % TOOL, tools = [TOOL])
    """
    workspace.write(
        PROGRAM | {"MODULE.bazel": f'{EXTENSION}{module}use_repo(python, "python_3_12")', "BUILD": build}
    )
    assert workspace.pybuild("run", ":selected").out == "3 9\n"
    assert workspace.pybuild("run", ":newer").out == "3 12\n"
    flag = "--@rules_python//python/config_settings:python_version=3.12"
    assert workspace.pybuild("run", flag, ":v").out == "3 12\n"
    assert 'add python.toolchain(python_version = "3.10")' in workspace.fails(":unknown")
    workspace.build(":g")
    assert workspace.read("o").startswith("Python 3.12.")
    assert workspace.write({"MODULE.bazel": ""}).pybuild("run", ":v").out == "3 12\n"


def test_another_modules_version_is_named(workspace):
    workspace.write({f"m/{name}": text for name, text in PROGRAM.items()}).write(
        {
            "MODULE.bazel": 'bazel_dep(name = "m")\nlocal_path_override(module_name = "m", path = "m")',
            "m/MODULE.bazel": f'module(name = "m")\n{EXTENSION}python.toolchain(python_version = "3.9")',
        }
    )
    result = workspace.pybuild("run", "@m//:v")
    assert result.out == "3 12\n" and "@m asks for Python 3.9, and gets 3.12" in result.err


@pytest.mark.parametrize(
    ("tag", "message"),
    [
        ('toolchain(python_version = "3.11.9")', "Python 3.11.9 is not locked"),
        ('toolchain(python_version = "2.7")', "not '2.7'"),
        ('toolchain(version = "3.11")', "did you mean 'python_version'"),
        ('override(base_url = "x")', "python.override is not supported"),
    ],
)
def test_what_cannot_be_obeyed_fails_only_python_targets(workspace, tag, message):
    workspace.write(
        PROGRAM | {"MODULE.bazel": f"{EXTENSION}python.{tag}", "c/BUILD": 'filegroup(name = "c")'}
    )
    said = workspace.fails(":v")
    assert message in said and "MODULE.bazel:2" in said
    workspace.build("//c")


def test_the_rules_work_with_workspace_and_with_overridden_repositories(workspace):
    (workspace.root / "MODULE.bazel").unlink()
    assert workspace.write(PROGRAM | {"WORKSPACE": ""}).pybuild("run", ":v").out == "3 12\n"
    workspace.write({"own/BUILD": 'exports_files(["python"])', "own/python": "#!/bin/sh\necho own"})
    overrides = [f"--override_repository={name}={workspace.root}/own" for name in ("python", "rules_python")]
    assert workspace.pybuild("run", *overrides, ":v").out == "own\n"


def test_under_coverage_an_old_python_starts_as_usual_and_is_named(workspace):
    files = {
        "MODULE.bazel": EXTENSION + 'python.toolchain(python_version = "3.9")',
        "BUILD": 'py_test(name = "t", srcs = ["t.py", "own/sitecustomize.py"], imports = ["own"])',
        "own/sitecustomize.py": "import sys; sys.customized = True",
        "t.py": "import sys; assert sys.customized",
    }
    assert "Python 3.9 is not measured" not in workspace.write(files).test(":t").err
    assert "Python 3.9 is not measured" in workspace.pybuild("coverage", ":t").err


def test_the_rules_own_scripts_run_on_the_oldest_python(workspace):
    build = """
        load("@pybuild//rules:defs.bzl", "lit_test", "release")
        cc_binary(name = "tool", srcs = ["tool.c"])
        cc_library(name = "lib", srcs = ["lib.c"], hdrs = ["lib.h"])
        lit_test(name = "lit", src = "run.txt", tools = [":tool"])
        release(name = "kit", version = "1.0", programs = [":tool"], libraries = [":lib"])
    """
    files = {"tool.c": "int main(void) { return 0; }", "lib.c": "int one = 1;", "lib.h": "", "BUILD": build}
    files |= {"MODULE.bazel": EXTENSION + 'python.toolchain(python_version = "3.9")', "run.txt": "RUN: tool"}
    workspace.share_cache().write(files).build(":kit")
    with tarfile.open(workspace.output("kit-1.0.tar.gz")) as archive:
        assert {"kit-1.0/bin/tool", "kit-1.0/include/lib.h"} <= set(archive.getnames())
    assert "100.0% of 1 lines" in workspace.pybuild("coverage", ":lit").err
