"""kernel_test on the real PoCL: one workspace of tests, each with the result and log that it must give."""

import json
import re

from harness import pin_without

FILES = {
    "inc/factor.h": "#define FACTOR 2",
    "k.cl": b"\xef\xbb\xbf"
    + rb"""
        #include "factor.h"
        #define KERNEL(name) kernel void name(global float* x, global float* y)
        #define I get_global_id(0)
        KERNEL(twice) { y[I] = FACTOR * x[I]; }
        KERNEL(sum) { y[I] = x[I] + x[I]; }
        KERNEL(overruns) { y[I + 1] = 0; }
        KERNEL(writes_input) { x[2] = 9; }
        KERNEL(crashes) { *(volatile global float*)8 = 0; }
        __attribute__((reqd_work_group_size(2, 1, 1))) KERNEL(pairs) { y[I] = get_local_size(0) * x[I]; }
        kernel void scaled(global float* x, global float* y, int by) { y[I] = by * x[I]; }
        kernel void shares(local float* x, global float* y) {}
    """.replace(b"\n", b"\r\n"),
    "broken.cl": "kernel void twice(global float* x, global float* y) {\n  undeclared;\n}",
    "lib.cl": "static int same() { return 2; } float doubled(float x) { return same() * x; }",
    "calls.cl": """
        #ifndef NAME
        #define NAME twice
        #endif
        float doubled(float);
        static size_t same() { return get_global_id(0); }
        kernel void NAME(global float* x, global float* y) { y[same()] = doubled(x[same()]); }
    """,
    "tiles.cl": """
        kernel void tiles(global int* groups, float by) {
          groups[get_global_id(1) * 4 + get_global_id(0)] = by * (get_group_id(1) * 2 + get_group_id(0));
        }
    """,
    "reference.c": """
        void reference(float* x, float* y) { for (int i = 0; i < 6; ++i) y[i] = 2 * x[i]; }
        void overrun(float* x, float* y) { y[6] = 0; }
    """,
}
PRELUDE = """
load("@pybuild//rules:defs.bzl", "clang_opencl_code", "jit_input", "jit_iota", "jit_output", "jit_scalar")
load("@pybuild//rules:defs.bzl", "kernel_test", "opencl_bc_lib", "opencl_headers")

X = jit_input("x", "f32", [6], jit_iota())
Y = jit_output("y", "f32", [6], expected = [0, 2, 4, 6, 8, 10])
UNKNOWN = [X, jit_output("y", "f32", [6])]
USUAL = {"srcs": ["k.cl"], "deps": [":inc"], "entry": "twice", "arguments": [X, Y], "global_size": [6]}
ON_HOST = USUAL | {"srcs": ["k.cl", "reference.c"], "arguments": UNKNOWN}
GPU = USUAL | {"tags": ["resources:gpu:1"]}
HIDDEN = {"CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": "", "ZE_AFFINITY_MASK": ""}
opencl_headers(name = "inc", hdrs = ["inc/factor.h"], includes = ["inc"])
opencl_bc_lib(name = "lib", srcs = ["lib.cl"])
clang_opencl_code(name = "spirv", srcs = ["calls.cl"], deps = [":lib"], targets = ["opencl -mtriple=spirv64"])
"""
CASES = {
    "host_reference": ('ON_HOST, reference = "reference", repeat = 3', "PASSED", "calls = 3"),
    "kernel_reference": ('USUAL, entry = "pairs", arguments = UNKNOWN, reference = "sum"', "PASSED", ""),
    "linked": (
        'USUAL, srcs = ["calls.cl", "lib.cl"], entry = "named", local_defines = ["NAME=named"]',
        "PASSED",
        "",
    ),
    "from_spirv": ('USUAL, srcs = [":spirv"]', "PASSED", ""),
    "two_dimensions": (
        'srcs = ["tiles.cl"], entry = "tiles", global_size = [4, 2], local_size = [2, 1], tags = ["cpu:2"], '
        'arguments = [jit_output("groups", "i32", [2, 4], expected = [0, 0, 2, 2, 4, 4, 6, 6]), '
        'jit_scalar("by", "f32", 2)]',
        "PASSED",
        "",
    ),
    "too_few_items": ("USUAL, global_size = [5]", "FAILED", "mismatch at y[5]: got 0, expected 10"),
    "overruns": ('USUAL, entry = "overruns"', "FAILED", "wrote to element 6 of `y`, which has 6 elements"),
    "writes_input": (
        'USUAL, entry = "writes_input"',
        "FAILED",
        "element 2 of `x`, which is a read-only input",
    ),
    "crashes": ('USUAL, entry = "crashes"', "FAILED", "`crashes` crashed with SIGSEGV"),
    "bad_reference": ('ON_HOST, reference = "overrun"', "FAILED", "`overrun` wrote to element 6 of `y`"),
    "misspelled": ('USUAL, entry = "twise"', "FAILED", "there is no kernel `twise`. The kernels are: twice;"),
    "float_for_int": (
        'USUAL, entry = "scaled", arguments = [X, Y, jit_scalar("by", "f32", 2)]',
        "FAILED",
        "parameter 3 of `scaled` has the type `int`, but `by` is a scalar of f32",
    ),
    "input_as_local": ('USUAL, entry = "shares"', "FAILED", "`x` is passed as local memory"),
    "broken": ('USUAL, srcs = ["broken.cl"]', "FAILED", "broken.cl:2:3: use of undeclared identifier"),
    "no_driver": (
        'GPU, env = HIDDEN | {"OCL_ICD_VENDORS": "/nowhere"}',
        "SKIPPED",
        "no OpenCL driver in /nowhere",
    ),
    "only_a_cpu": (
        'GPU, data = ["@pocl"], env = HIDDEN | {"OCL_ICD_VENDORS": "$(rootpath @pocl)"}',
        "SKIPPED",
        "no GPU: none was found by Portable Computing Language",
    ),
}


def declare(workspace, cases):
    rules = "".join(f'kernel_test(name = "{name}", **dict({text}))\n' for name, text in cases.items())
    return workspace.share_cache().write(FILES | {"BUILD": PRELUDE + rules})


def test_results(workspace):
    declare(workspace, {name: case[0] for name, case in CASES.items()})
    workspace.test("//...", "--report=report", "--build_tests_only", code=3)
    tests = json.loads((workspace.root / "report/report.json").read_text())["tests"]
    statuses = {test["label"].partition(":")[2]: test["status"] for test in tests}
    logs = {name: (workspace.root / f"pybuild-testlogs/{name}/test.log").read_text() for name in CASES}
    wrong = [
        name
        for name, (_, status, text) in CASES.items()
        if statuses[name] != status or text not in logs[name]
    ]
    assert not wrong, "\n".join(f"{name}: {statuses[name]}\n{logs[name]}" for name in wrong)
    report = (workspace.root / "report/report.xml").read_text()
    assert re.search(r'"metric.driver" value="Portable Computing Language 7.1', report)
    assert re.search(r'"metric.device" value="cpu-x86-64', report)

    workspace.write({"inc/factor.h": "#define FACTOR 3"}).test("//:host_reference", code=3)


def test_a_test_for_a_gpu_does_not_need_pocl(workspace):
    workspace.write({"pybuild-toolchain.json": pin_without("pocl")})
    declare(workspace, {"on_gpu": "GPU", "on_cpu": "USUAL"}).build("//:on_gpu")
    assert "has no @pocl" in workspace.build("//:on_cpu", code=None).err


MISTAKES = {
    "USUAL, global_size = []": "needs an `entry` and a `global_size`",
    "USUAL, local_size = [4]": "`local_size` [4] does not divide `global_size` [6]",
    "USUAL, local_size = [2, 1]": "a positive integer for each of the 1 in `global_size`",
    "USUAL, arguments = UNKNOWN": "nothing says what the output `y` should hold",
    'USUAL, srcs = ["reference.c"]': "there is no .cl or .spv file",
    'USUAL, srcs = ["k.cl", "reference.c"]': "would go unused",
    'USUAL, srcs = ["k.cl", ":spirv"]': "a .spv file is a whole program",
    'USUAL, deps = [":lib"]': "a driver cannot link the bitcode of @@//:lib",
    'USUAL, features = ["asan"]': "asan cannot check a kernel",
}


def test_a_mistake_is_explained(workspace):
    for attributes, message in MISTAKES.items():
        assert message in declare(workspace, {"t": attributes}).fails("//:t")


def test_a_generated_header_in_a_package_named_like_a_typed_targets_folder(workspace):
    build = """
        package(default_visibility = ["//visibility:public"])
        genrule(name = "factor", outs = ["made/factor.h"], cmd = "echo '#define FACTOR 2' >$@")
        cc_library(name = "inc", hdrs = [":factor"], strip_include_prefix = "made")
    """
    declare(workspace, {"t": 'USUAL, deps = ["//target-utils:inc"]'}).write({"target-utils/BUILD": build})
    workspace.test("//:t")
    workspace.test("//:t", "--target=llvm -mcpu=x86-64")
