"""clang_tidy_test, and the pinned clang-tidy and clangd on `compdb`'s database."""

import json
from xml.etree import ElementTree

import pytest

BUILD = """
load("@pybuild//rules:defs.bzl", "cc_precompiled_header")
load("@pybuild//rules:defs.bzl", "clang_tidy_test")

genrule(name = "made", outs = ["made.h"], cmd = "echo 'inline int *made() { return 0; }' > $@")
cc_precompiled_header(name = "common", hdr = "common.h")
cc_library(name = "moved", hdrs = ["src/moved.h"], strip_include_prefix = "src")
cc_library(
    name = "base",
    srcs = ["a b.cc", "made.h"],
    hdrs = ["inc/base.h"],
    includes = ["inc"],
    local_defines = ["NOTHING=nullptr"],
    implementation_deps = [":moved"],
)
cc_binary(
    name = "tool", srcs = ["tool.cc", "sub/plain.c"], features = ["layering_check"],
    deps = [":base", ":common"]
)
clang_tidy_test(name = "tidy", deps = [":tool"], ATTRIBUTES)
"""

FILES = {
    ".clang-tidy": "Checks: '-*,modernize-use-nullptr'\nHeaderFilterRegex: '.*'\n",
    "common.h": "#include <stddef.h>\n#include <new>\n",
    "inc/base.h": "",
    "src/moved.h": "",
    "a b.cc": '#include <base.h>\n#include "moved.h"\n#include "made.h"\nint *a = NOTHING;\n',
    "tool.cc": "#include <base.h>\nstd::size_t size;\nint main() {}\n",
    "sub/plain.c": "",
}


def project(workspace, attributes=""):
    return workspace.write(FILES | {"BUILD": BUILD.replace("ATTRIBUTES", attributes)})


def checked(result):
    return [path.rpartition("/")[2] for path in result.made if path.startswith("_clang_tidy/")]


def cases(workspace):
    found = ElementTree.parse(workspace.root / "pybuild-testlogs/tidy/test.xml").iter("testcase")
    return {case.get("name"): case[0].tag if len(case) else "passed" for case in found}


@pytest.mark.parametrize("strategy", ["sandboxed", "local"])
def test_each_file_has_a_result_and_an_edit_checks_its_readers(workspace, strategy):
    def run(files, code):
        flags = "--test_output=errors", f"--spawn_strategy={strategy}"
        return workspace.write(files).test("//:tidy", *flags, code=code)

    project(workspace)
    first = run({}, 0)
    assert len(checked(first)) == 3 and not [path for path in first.made if path.endswith((".o", ".pch"))]
    assert cases(workspace) == dict.fromkeys(["a b.cc", "sub/plain.c", "tool.cc"], "passed")

    moved = run({"src/moved.h": "int *moved = 0;\n"}, 3)
    assert checked(moved) == ["a b.cc.json"]
    assert "\nsrc/moved.h:1:14: warning: use nullptr" in "\n" + moved.out + moved.err
    assert checked(run({}, 3)) == []

    run({"src/moved.h": "", "inc/base.h": "extern int *b;\ninline void clear() { b = 0; }\n"}, 3)
    assert [name for name, result in cases(workspace).items() if result == "failure"] == ["inc/base.h"]
    assert (workspace.root / "pybuild-testlogs/tidy/test.log").read_text().count("use nullptr") == 1
    assert len(checked(run({".clang-tidy": "Checks: '-*,misc-static-assert'\n"}, 0))) == 3


def test_the_filter_of_headers_sees_a_moved_header_by_its_own_path(workspace):
    config = "Checks: '-*,modernize-use-nullptr'\nHeaderFilterRegex: 'src/moved'\n"
    project(workspace).write({".clang-tidy": config, "src/moved.h": "int *moved = 0;\n"})
    workspace.test("//:tidy", code=3)
    assert cases(workspace)["src/moved.h"] == "failure"


def test_what_is_left_out(workspace):
    project(workspace, 'configs = [".clang-tidy", "sub/.clang-tidy"], exclude = ["inc", "tool.cc"]')
    workspace.write({"sub/.clang-tidy": "Checks: '-*'\n", "inc/base.h": "int *b = 0;\n"}).test("//:tidy")
    assert cases(workspace) == {"a b.cc": "passed", "sub/plain.c": "skipped"}
    workspace.write({"inc/base.h": "this does not compile;\n"}).test("//:tidy", code=3)


@pytest.mark.parametrize(
    ("attributes", "files", "message"),
    [
        ("", {".clang-tidy": "Checks: [\n"}, "Error parsing .clang-tidy"),
        ("", {"tool.cc": '#include "absent.h"\n'}, "tool.cc:1:10: error: 'absent.h' file not found"),
        ('options = ["--typo"]', {}, "Unknown command line argument '--typo'"),
        ('configs = ["sub/.clang-tidy"]', {"sub/.clang-tidy": ""}, "none of them is in the folder of"),
        ('exclude = ["a b.cc", "tool.cc", "sub"]', {}, "no C or C++ source to check"),
    ],
)
def test_a_check_that_cannot_run_is_an_error(workspace, attributes, files, message):
    assert message in project(workspace, attributes).write(files).fails("//:tidy")


def test_the_pinned_tools_read_the_compilation_database(workspace):
    project(workspace).pybuild("compdb", "//:tool")
    assert len(json.loads((workspace.root / "compile_commands.json").read_text())) == 3
    source = workspace.root / "tool.cc"
    workspace.pybuild("run", "@clang_tools//:clang-tidy", "--", "-p", workspace.root, source)
    assert ", 0 errors" in workspace.pybuild("run", "@clang_tools//:clangd", "--", f"--check={source}").err
