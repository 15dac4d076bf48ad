"""lit, configured as LLVM's own suites are."""

import re

LOAD = 'load("@pybuild//rules:defs.bzl", "lit_test", "lit_test_suite")\n'

CONFIG = """
import os

import lit.formats
from lit.llvm import llvm_config
from lit.llvm.subst import FindTool, ToolSubst

config.name = "demo"
config.suffixes = [".ll"]
config.excludes = ["Inputs"]
config.test_format = lit.formats.ShTest(not llvm_config.use_lit_shell)
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.demo_obj_root, "test")
config.substitutions.append(("%words", " ".join(config.words)))
config.substitutions.append(("%table", config.table))

llvm_config.use_default_substitutions()
llvm_config.use_clang()
llvm_config.feature_config([("--build-mode", {"Release": "optimized"})])
tools = ["opt", ToolSubst("%greet", FindTool("greet"), unresolved="fatal", extra_args=["hello"])]
llvm_config.add_tool_substitutions(tools, [os.path.join(config.demo_obj_root, "bin")])
"""

SUITE = {
    "tools.ll": (
        """
        ; REQUIRES: optimized
        ; RUN: opt -S %s | FileCheck %s
        ; RUN: echo 'int f();int g(){return f();}' | %clang_cc1 -emit-llvm -o - | FileCheck %s
        ; RUN: test "$(%greet %words $(cat %table))" = "hello one two three"
        ; CHECK: @f
        declare void @f()
        """,
        "PASSED",
    ),
    "AMDGPU/runs.ll": ("; RUN: false\n", "FAILED"),
    "AMDGPU/deeper/local.ll": ("; RUN: test %root -ef %S/../..\n", "PASSED"),
    "Z80/absent.ll": ("; RUN: false\n", "SKIPPED: test/Z80/lit.local.cfg sets config.unsupported"),
    "Inputs/data.ll": ("", "SKIPPED: the lit configuration excludes Inputs"),
    "a (b)/odd name.ll": ("; RUN: test %local = applied\n; RUN: test -e %S/../table.txt\n", "PASSED"),
}


def verdicts(summary):
    found = re.findall(r"^//\w*:(.*)\.test +([A-Z]+) in [\d.]+s(.*)", summary, re.MULTILINE)
    return {name: status + reason for name, status, reason in found}


def test_a_projects_configuration_runs_unedited(workspace):
    workspace.write({f"test/{name}": text for name, (text, _) in SUITE.items()}).write(
        {
            "test/BUILD": LOAD
            + """
sh_binary(name = "greet", srcs = ["greet.sh"])

lit_test_suite(
    name = "suite",
    srcs = glob(["**/*.ll"]),
    config = "lit.cfg.py",
    config_values = {
        "demo_obj_root": "%{build}",
        "has_z80": False,
        "table": "$(location table.txt)",
        "words": ["one", "two"],
    },
    data = ["table.txt"],
    tools = [":greet"],
)
""",
            "test/lit.cfg.py": CONFIG,
            "test/greet.sh": '#!/bin/sh\necho "$@"\n',
            "test/table.txt": "three\n",
            "test/AMDGPU/lit.local.cfg": """
                config.unsupported = "AMDGPU" not in config.root.targets
                config.substitutions.append(("%root", config.test_source_root))
            """,
            "test/Z80/lit.local.cfg": 'config.unsupported = not (config.has_z80 or "Z80" in config.targets)',
            "test/a (b)/lit.local.cfg": 'config.substitutions.append(("%local", "applied"))',
        }
    )
    summary = workspace.test(code=3).err
    assert verdicts(summary) == {name: verdict for name, (_, verdict) in SUITE.items()}
    assert "WARNING" not in summary

    # A local configuration is an input of the tests below it, and of no other.
    workspace.write({"test/AMDGPU/lit.local.cfg": "config.unsupported = True\n"})
    ran = set(workspace.test().ran) - {"//test:Z80/absent.ll.test", "//test:Inputs/data.ll.test"}
    assert ran == {"//test:AMDGPU/runs.ll.test", "//test:AMDGPU/deeper/local.ll.test"}


def test_features_say_what_this_llvm_has(workspace):
    has = "amdgpu-registered-target, nvptx-registered-target, zlib, plugins, default_triple, native, !asserts"
    workspace.write(
        {
            "BUILD": LOAD + 'lit_test_suite("s", glob(["*.ll"]))',
            "has.ll": f"; REQUIRES: {has}\n; RUN: llc < %s | grep ^f:\ndefine void @f() {{ ret void }}\n",
            "mlir.ll": "; REQUIRES: host-supports-jit, host-supports-nvptx, noasserts\n; RUN: true\n",
            "lacks.ll": "; REQUIRES: m68k-registered-target\n; RUN: false\n",
            "shell.ll": "; REQUIRES: shell\n; RUN: for word in a b; do echo $word; done | count 2\n",
        }
    )
    assert verdicts(workspace.test().err) == {
        "has.ll": "PASSED",
        "mlir.ll": "PASSED",
        "lacks.ll": "SKIPPED: Test requires the following unavailable features: m68k-registered-target",
        "shell.ll": "PASSED",
    }


def test_a_suite_of_nothing_but_skips_says_so(workspace):
    workspace.write(
        {
            "BUILD": LOAD
            + 'lit_test_suite("gpu", ["a.ll"])\nlit_test_suite("cpu", ["b.ll"])\n'
            + 'test_suite(name = "both", tests = [":cpu", ":gpu"])',
            "a.ll": "; REQUIRES: gpu\n; RUN: true\n",
            "b.ll": "; RUN: true\n",
        }
    )
    warnings = re.findall(r"WARNING: (.*)", workspace.test("//:both").err)
    assert warnings == ["every test of //:gpu was skipped, so it checked nothing"]


def test_a_value_that_the_site_file_would_set(workspace):
    workspace.write(
        {
            "BUILD": LOAD + 'lit_test("t", "a.ll", config = "lit.cfg.py")',
            "lit.cfg.py": "print(config.demo_obj_root)\n",
            "a.ll": "; RUN: true\n",
        }
    )
    said = workspace.test("//:t", "--test_output=errors", code=3).err
    assert 'config_values = {"demo_obj_root": ...}' in said
