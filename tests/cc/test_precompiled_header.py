"""cc_precompiled_header."""

import json

import pytest

BUILD = """
load("@pybuild//rules:defs.bzl", "cc_precompiled_header")

cc_library(name = "base", hdrs = ["inc/base.h", "inc/unused.h"], includes = ["inc"])

cc_precompiled_header(name = "common", hdr = "common.h", deps = [":base"])

cc_library(name = "part", srcs = ["part.cc", "plain.c"], hdrs = ["part.h"], deps = [":common"])

cc_binary(name = "one", srcs = ["main.cc"], deps = [":common", ":part"])

cc_binary(name = "ten", srcs = ["main.cc"], local_defines = ["FACTOR=10"], deps = [":common", ":part"])
"""


@pytest.fixture
def program(workspace):
    return workspace.write(
        {
            "BUILD": BUILD,
            "inc/base.h": "#pragma once\nconstexpr int base = 3;\n",
            "inc/unused.h": "",
            "common.h": """
                #include <base.h>
                #ifndef FACTOR
                #define FACTOR 1
                #endif
                constexpr int scaled = FACTOR * base;
            """,
            "part.h": "int part();\n",
            "part.cc": "#include <base.h>\nint part() { return scaled; }\n",
            "plain.c": "int scaled;\n",
            "main.cc": '#include "part.h"\nint main() { return scaled + part(); }\n',
        }
    )


def precompiled(result):
    return sum(path.endswith(".pch") for path in result.made)


@pytest.mark.parametrize("strategy", ["sandboxed", "local"])
def test_it_is_compiled_once_for_each_set_of_flags(program, strategy):
    flag = f"--spawn_strategy={strategy}"
    assert precompiled(program.build("//...", flag)) == 2
    program.pybuild("run", flag, "//:one", code=6)
    program.pybuild("run", flag, "//:ten", code=33)

    program.write({"inc/unused.h": "// Edited.\n"})
    assert program.build("//...", flag).ran == []
    program.write({"inc/base.h": "#pragma once\nconstexpr int base = 4;\n"})
    program.pybuild("run", flag, "//:ten", code=44)


def test_another_checkout_can_use_it(program, make_workspace):
    program.build("//:one", "--spawn_strategy=local")
    files = ("BUILD", "inc/base.h", "inc/unused.h", "common.h", "part.h", "part.cc", "plain.c")
    other = make_workspace("other").write({name: (program.root / name).read_text() for name in files})
    program.write({"inc/base.h": "#error This is the wrong checkout.\n"})
    other.write({"main.cc": "#include <base.h>\nint main() { return base + scaled + 1; }\n"})
    assert precompiled(other.pybuild("run", "--spawn_strategy=local", "//:one", code=7)) == 0


def test_flags_that_come_before_it(program):
    program.write({"BUILD": BUILD.replace('local_defines = ["FACTOR=10"]', 'copts = ["-include", "part.h"]')})
    assert "common.h is included as text" in program.pybuild("run", "//:ten", code=6).err


def test_a_source_with_flags_of_its_own_does_without(program):
    assert precompiled(program.pybuild("run", "//:one", "--per_file_copt=part.cc@-DFACTOR=2", code=9)) == 1


def test_an_editor_gets_the_text(program):
    program.pybuild("compdb", "//:one")
    entries = json.loads((program.root / "compile_commands.json").read_text())
    [command] = [" ".join(entry["arguments"]) for entry in entries if entry["file"].endswith("main.cc")]
    assert "-include common.h" in command
    assert ".pch" not in command
