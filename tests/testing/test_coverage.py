"""pybuild coverage."""

import json
import re
import subprocess

import pytest

REPORT = "pybuild-out/_coverage/_coverage_report.dat"
SIGN = """
    #include "math/sign.h"
    int sign(int x) {
      if (x < 0)
        return -1;
      if (x > 0)
        return 1;
      return 0;
    }
"""
HEADER = """
    int sign(int x);
    static inline int twice(int x) {
      return 2 * x;
    }
    static inline int never(void) {
      return 0;
    }
"""
TOOL = """
    #include <stdlib.h>
    #include "math/sign.h"
    int main(int argc, char** argv) { return twice(sign(atoi(argv[1]))) == 9; }
"""


def counts(workspace, path=REPORT):
    """By file, how often each line ran."""
    records = re.findall(r"SF:(.*)\n((?:.*\n)*?)end_of_record", (workspace.root / path).read_text())
    return {
        name: {int(line): int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)", text, re.MULTILINE)}
        for name, text in records
    }


def missed(lines):
    return [line for line, count in lines.items() if not count]


def cover(workspace, *args, **options):
    return workspace.pybuild("coverage", *(args or ["//..."]), **options)


@pytest.fixture
def library(workspace):
    lib = """
        cc_library(
            name = "lib",
            srcs = ["sign.c", "unlinked.c"],
            hdrs = ["include/sign.h"],
            strip_include_prefix = "include",
            include_prefix = "math",
            visibility = ["//visibility:public"],
        )
        cc_library(name = "untested", srcs = ["untested.c", "empty.h"])
    """
    tests = """
        load("@pybuild//rules:defs.bzl", "lit_test")
        cc_test(name = "linked", srcs = ["tool.c"], args = ["-1"], deps = ["//lib"])
        cc_binary(name = "tool", srcs = ["tool.c"], deps = ["//lib"])
        sh_test(name = "sharded", srcs = ["sharded.sh"], data = [":tool"], shard_count = 2)
        lit_test(name = "lit", src = "run.txt", tools = [":tool"])
    """
    script = '#!/bin/sh\ntouch "$TEST_SHARD_STATUS_FILE"; lib/test/tool "-$((TEST_SHARD_INDEX + 1))"'
    unused = "int NAME(void) {\n  return 1;\n}\n"
    return workspace.share_cache().write(
        {
            "lib/BUILD": lib,
            "lib/sign.c": SIGN,
            "lib/empty.h": "",
            "lib/include/sign.h": HEADER,
            "lib/unlinked.c": unused.replace("NAME", "unlinked"),
            "lib/untested.c": unused.replace("NAME", "untested"),
            "lib/test/BUILD": tests,
            "lib/test/tool.c": TOOL,
            "lib/test/sharded.sh": script,
            "lib/test/run.txt": "RUN: tool 7",
        }
    )


def test_c_is_merged_over_shards_tools_and_targets(library, tmp_path):
    result = cover(library, "//lib/...", "--combined_report=lcov", "--report=report")
    lines = counts(library)
    assert list(lines) == [
        "lib/include/sign.h",
        "lib/sign.c",
        "lib/test/tool.c",
        "lib/unlinked.c",
        "lib/untested.c",
    ]
    assert [lines["lib/sign.c"][n] for n in (3, 4, 6, 7)] == [4, 3, 1, 0]
    assert lines["lib/include/sign.h"][3] == 4 and missed(lines["lib/include/sign.h"]) == [5, 6, 7]
    assert missed(lines["lib/unlinked.c"]) == missed(lines["lib/untested.c"]) == [1, 2, 3]
    assert re.search(r"lib/sign.c +6 of 7 +85.7% +not reached: 7\n", result.err), result.err
    assert counts(library, "pybuild-testlogs/lib/test/lit/coverage.dat")["lib/sign.c"][4] == 0

    document = json.loads((library.root / "report/report.json").read_text())["coverage"]
    assert document["unmeasured"] == ["lib/empty.h"]
    assert {"path": "lib/sign.c", "reached": 6, "total": 7, "not_reached": ["7"]} in document["files"]
    page = (library.root / "report/report.html").read_text()
    assert '<tr class="bad"><td>7</td><td>0</td><td>  return 0;</td></tr>' in page
    assert "<td>  if (x &lt; 0)</td>" in page

    genhtml = ["genhtml", "--branch-coverage", "-o", tmp_path / "html", REPORT]
    said = subprocess.run(genhtml, cwd=library.root, capture_output=True, text=True, check=True)
    assert f"({document['lines']['reached']} of {document['lines']['total']} lines)" in said.stdout

    library.pybuild("clean")
    assert cover(library, "//lib/...").ran == []
    assert counts(library) == lines


def test_a_comment_is_no_code_where_its_function_is_unused(workspace):
    build = """
        cc_library(name = "lib", hdrs = ["lib.h"])
        [cc_test(name = name, srcs = [name + ".c"], deps = [":lib"]) for name in ("calls", "ignores")]
    """
    header = "static inline int zero(void) {\n  // Nothing.\n\n  return 0;\n}\n"
    main = '#include "lib.h"\nint main(void) { return %s; }'
    workspace.write({"BUILD": build, "lib.h": header, "calls.c": main % "zero()", "ignores.c": main % "0"})
    cover(workspace.share_cache())
    assert counts(workspace) == {"lib.h": {1: 1, 4: 1, 5: 1}}


def test_the_filter_chooses_the_sources(library):
    cover(library, "//lib/test:linked")
    assert list(counts(library)) == ["lib/include/sign.h", "lib/sign.c", "lib/unlinked.c"]
    cover(library, "//lib/test:linked", "--instrumentation_filter=^//lib,-:lib$", "--instrument_test_targets")
    assert list(counts(library)) == ["lib/test/tool.c"]
    result = cover(
        library, "//lib/test:linked", "--instrumentation_filter=^//other", "--combined_report=none"
    )
    assert "no line was measured" in result.err and not (library.root / REPORT).exists()
    assert "not a regular expression" in cover(library, "//...", "--instrumentation_filter=(", code=2).err


def test_opencl_c_in_the_jit_with_its_included_files(workspace):
    build = """
        load("@pybuild//rules:defs.bzl", "jit_input", "jit_library", "jit_output", "jit_test")
        jit_library(name = "lib", srcs = ["abs.cl", "kernel.cl"], hdrs = ["abs.inc"])
        jit_test(
            name = "t",
            deps = [":lib"],
            entry = "apply",
            global_size = [3],
            arguments = [jit_input("x", "f32", [3], 2), jit_output("y", "f32", [3], expected = 2)],
        )
    """
    body = """
        T magnitude(T x) {
          if (x < 0)
            return -x;
          return x;
        }
        void undefined(void);
        void unreachable(void) { undefined(); }
    """
    kernel = """
        float magnitude(float);
        kernel void apply(global float* x, global float* y) {
          y[get_global_id(0)] = magnitude(x[get_global_id(0)]);
        }
    """
    files = {
        "BUILD": build,
        "abs.inc": body,
        "abs.cl": '#define T float\n#include "abs.inc"',
        "kernel.cl": kernel,
    }
    cover(workspace.share_cache().write(files))
    lines = counts(workspace)
    assert lines["abs.inc"] == {1: 3, 2: 3, 3: 0, 4: 3, 5: 3, 7: 0}
    assert lines["kernel.cl"][3] == 3


def test_python_with_a_child_process_and_a_module_that_nobody_imports(workspace):
    build = """
        py_library(name = "lib", srcs = ["sign.py"])
        py_library(name = "unused", srcs = ["unused.py"])
        py_test(name = "t", srcs = ["t.py"], deps = [":lib"])
    """
    sign = """
        def sign(x):
            '''No code.'''
            if x < 0:
                return -1
            if x > 0:
                return 1
            return 0
    """
    test = """
        import os, subprocess, sys
        from pkg.sign import sign
        sign(-1)
        subprocess.run([sys.executable, "-c", "from pkg.sign import sign; sign(1)"], check=True, cwd="/")
        os._exit(0)
    """
    workspace.write({"pkg/BUILD": build, "pkg/sign.py": sign, "pkg/unused.py": "x = 1", "pkg/t.py": test})
    cover(workspace, ":all", cwd="pkg")
    assert counts(workspace) == {"pkg/sign.py": {1: 1, 3: 1, 4: 1, 5: 1, 6: 1, 7: 0}, "pkg/unused.py": {1: 0}}
    assert "@llvm" not in workspace.pybuild("query", "deps(//pkg:t)").out


def test_a_rule_of_ones_own_leaves_lcov_and_a_failure_does_not_count(workspace):
    rule = """
        def _impl(ctx):
            record = "SF:a.src\\\\nDA:%d,2\\\\nend_of_record\\\\nSF:other.src\\\\nDA:1,1\\\\n" % ctx.attr.line
            script = "printf '%s' >$COVERAGE_DIR/own.dat; exit %d" % (record, ctx.attr.line // 3)
            ctx.actions.write(ctx.outputs.executable, script, is_executable = True)
            return coverage_common.instrumented_files_info(ctx, source_attributes = ["srcs"])

        ATTRS = {"srcs": attr.label_list(allow_files = True), "line": attr.int()}
        own_test = rule(_impl, test = True, attrs = ATTRS)
    """
    build = """
        load(":own.bzl", "own_test")
        [own_test(name = str(n), srcs = ["a.src"], line = n) for n in (1, 2, 3)]
    """
    workspace.write({"own.bzl": rule, "BUILD": build, "a.src": "one\ntwo\nthree\n"})
    result = cover(workspace, "//...", "--instrument_test_targets", code=3)
    assert counts(workspace) == {"a.src": {1: 2, 2: 2}}
    assert "Only runs that passed are counted" in result.err


def test_a_plain_test_has_no_part_of_it(library):
    actions = library.pybuild("aquery", "deps(//lib/test:linked)").out
    assert "sign.c" in actions and "profile" not in actions
    assert not re.search("llvm-cov|collector|@python", actions)


@pytest.mark.parametrize("style", ["detailed", "detailed_uncached"])
def test_a_detailed_summary_names_every_file(library, style):
    assert "lib/empty.h  no line measured" in cover(library, "//lib/...", f"--test_summary={style}").err
