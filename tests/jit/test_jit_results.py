"""One workspace of small jit_tests, each with the result and the log lines that it must give."""

import io
import re
import struct
from typing import NamedTuple

import numpy as np


class Case(NamedTuple):
    attributes: str
    status: str
    log: tuple[str, ...]


def passes(attributes, *log):
    return Case(attributes, "PASSED", log)


def fails(attributes, *log):
    return Case(attributes, "FAILED", log)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


FILES = {
    # Every function takes the six floats x, and the six floats y.
    "kernels.c": """
        #include <math.h>
        #include <stdlib.h>
        #define KERNEL(name) void name(float* x, float* y)
        KERNEL(twice) { for (int i = 0; i < 6; ++i) y[i] = 2 * x[i]; }
        KERNEL(reference) { for (int i = 0; i < 6; ++i) y[i] = x[i] + x[i]; }
        KERNEL(wrong) { twice(x, y); y[1] += 0.5f; y[5] -= 3; }
        KERNEL(two_ulps_off) { twice(x, y); y[3] = nextafterf(nextafterf(y[3], 9), 9); }
        KERNEL(not_a_number) { twice(x, y); y[2] = NAN; }
        KERNEL(accumulates) { for (int i = 0; i < 6; ++i) y[i] += 2 * x[i]; }
        KERNEL(drifts) { static int calls; twice(x, y); y[0] += calls++; }
        KERNEL(overruns) { twice(x, y); y[6] = x[6]; }
        KERNEL(underruns) { twice(x, y); y[-1] = 0; }
        KERNEL(overruns_far) { y[5000] = 0; }
        KERNEL(writes_input) { x[2] = 0; }
        KERNEL(null_pointer) { *(volatile int*)8 = 0; }
        KERNEL(aborts) { abort(); }
        KERNEL(recurses) { volatile char frame[512]; frame[0] = 0; recurses(x, y); y[0] = frame[0]; }
        KERNEL(exits) { exit(0); }
        int refuses(float* x, float* y) { twice(x, y); return 3; }
        void takes_int(float* x, int n) {}
        float returns_float(float* x, float* y) { return 0; }
    """,
    "types.c": """
        #include <jit_packed.h>
        void scalars(int8_t a, uint16_t b, uint64_t c, _Float16 d, double e, double* out, uint64_t* wide) {
          out[0] = a; out[1] = b; out[2] = d; out[3] = e; *wide = c;
        }
        void halves(_Float16* half, uint16_t* brain, float* out, uint16_t* bits) {
          *out = *half;
          *bits = *brain;
        }
        void copy(const int32_t* from, int32_t* to) { for (int i = 0; i < 4; ++i) to[i] = from[i]; }
        void packed(const jit_value* args, int32_t count) {
          const jit_buffer* in = args[0].buffer;
          double seen[] = {count, args[0].code, in->rank, in->shape[1], in->element.bits, in->bytes,
                           ((int16_t*)in->memory)[5], args[1].code, args[1].integer, args[2].real};
          __builtin_memcpy(args[3].buffer->memory, seen, sizeof seen);
        }
        _Static_assert(sizeof(jit_value) == 16 && __builtin_offsetof(jit_buffer, memory) == 16 &&
                       __builtin_offsetof(jit_buffer, shape) == 48, "CINN's layout");
    """,
    "main.c": """
        #include <stdio.h>
        #include <stdlib.h>
        int main(int argc, char** argv) {
          printf("sum = %d\\n%s\\n", 1 + 2, getenv("WORD") ? getenv("WORD") : "done");
          if (argc > 2) *(volatile int*)8 = 0;
          return argc > 1 ? atoi(argv[1]) : 0;
        }
    """,
    "exceptions.cc": """
        #include <cstdio>
        #include <vector>
        static std::vector<int> squares = {1, 4, 9};
        int main() { try { squares.at(3); } catch (...) { std::printf("caught %d\\n", squares[2]); } }
    """,
    "calls_out.cc": """
        int missing(int);
        extern "C" void entry(int* out) { *out = missing(20); }
    """,
    "native.cc": "int missing(int x) { return 2 * x + 2; }",
    "square.cl": """
        kernel void square(global int* out) {
          int index = get_global_id(1) * get_global_size(0) + get_global_id(0);
          out[index] = max(index * index, 1);
        }
    """,
    "it's $(a) b.ll": "define void @answer(ptr %out) {\n  store i32 42, ptr %out\n  ret void\n}\n",
    "broken.ll": """
        define i32 @main() {
          %a = add i32 %b, 1
          %b = add i32 %a, 1
          ret i32 %b
        }
        !llvm.module.flags = !{!0}
        !0 = !{i32 2, !"Debug Info Version", i32 3}
    """,
    "broken.mlir": "func.func @main() -> i32 {\n  %a = arith.constant 1.0 : f32\n  return %a : f32\n}\n",
    "transpose.mlir": """
        func.func @transpose(%x: memref<2x3xf32>, %y: memref<3x2xf32>) {
          linalg.transpose ins(%x : memref<2x3xf32>) outs(%y : memref<3x2xf32>) permutation = [1, 0]
          return
        }
    """,
    "tensors.mlir": """
        func.func private @printMemrefF32(tensor<*xf32>)
        func.func @main() {
          %x = arith.constant dense<[0.0, 9.0]> : tensor<2xf32>
          %erf = math.erf %x : tensor<2xf32>
          %sum = arith.addf %erf, %x : tensor<2xf32>
          %any = tensor.cast %sum : tensor<2xf32> to tensor<*xf32>
          call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
          return
        }
        // CHECK: [0, 10]
    """,
    "own_dialect.mlir": "func.func @main() {\n  %a = toy.answer\n  vector.print %a : i32\n  return\n}\n",
    "toy_opt.sh": """
        #!/bin/bash
        sed 's/toy.answer/arith.constant 42 : i32/' "${@: -3:1}" |
          "$0.runfiles/mlir/bin/mlir-opt" "${@:1:$#-3}" "${@: -2}"
    """,
    "x.npy": npy(np.arange(6, dtype="f4").reshape(2, 3)),
    "y.bin": struct.pack("<6f", 0, 2, 4, 6, 8, 10),
    "y.txt": b"\xef\xbb\xbf0 2 4 \r\n6 8 1e1",
    "bad.txt": "0 2 4\n6 eight 10\n",
    "doubles.npy": npy(np.zeros((2, 3))),
    "short.bin": b"1234",
    "output.txt": b"\xef\xbb\xbfsum = 3  \r\ndone",
    "right.check": "CHECK: sum = {{[0-3]}}\n",
    "wrong.check": "CHECK: sum = 4\n",
}

LIBRARIES = """
load(
    "@pybuild//rules:defs.bzl", "jit_input", "jit_iota", "jit_library", "jit_output", "jit_random",
    "jit_scalar", "jit_scratch", "jit_test", "mlir_library",
)
jit_library(name = "kernels", srcs = ["kernels.c"], copts = ["-Wno-infinite-recursion"])
jit_library(name = "types", srcs = ["types.c"])
jit_library(name = "main", srcs = ["main.c"])
jit_library(name = "calls_out", srcs = ["calls_out.cc"])
jit_library(name = "square", srcs = ["square.cl"])
mlir_library(name = "transpose", srcs = ["transpose.mlir"])
sh_binary(name = "toy-opt", srcs = ["toy_opt.sh"], data = ["@mlir//:mlir-opt"])
mlir_library(name = "own_dialect", srcs = ["own_dialect.mlir"], mlir_opt = ":toy-opt")
cc_library(name = "native", srcs = ["native.cc"])
cc_binary(name = "libplugin.so", srcs = ["native.cc"], linkshared = True)
"""


def kernel(entry, output="", x="jit_iota()", more=""):
    reference = "" if "expected" in output else 'reference = "reference",'
    return f"""deps = [":kernels"], entry = "{entry}", {reference} {more}
        arguments = [jit_input("x", "f32", [2, 3], {x}), jit_output("y", "f32", [2, 3], {output})]"""


def transpose(expected):
    return f"""deps = [":transpose"], entry = "transpose", convention = "memref", arguments = [
        jit_input("x", "f32", [2, 3], jit_iota()), jit_output("y", "f32", [3, 2], expected = {expected})]"""


def square(more, last=25):
    return f"""deps = [":square"], entry = "square", {more}
        arguments = [jit_output("out", "i32", [2, 3], expected = [1, 1, 4, 9, 16, {last}])]"""


MAIN = 'deps = [":main"], '
ANSWER = 'arguments = [jit_output("out", "i32", [], expected = 42)]'

CASES = {
    "right": passes(kernel("twice", x="jit_random(7, -1, 1)"), "y.max_error = 0"),
    "wrong": fails(
        kernel("wrong"),
        "mismatch at y[0, 1]: got 2.5, expected 2, error 0.5",
        "worst error at y[1, 2]: got 7, expected 10, error 3",
        "2 of 6 elements of `y`",
        "FAILED: `wrong` gave wrong results",
    ),
    "within_atol": passes(kernel("wrong", "atol = 3"), "y.max_error = 3"),
    "outside_rtol": fails(kernel("wrong", "rtol = 0.25"), "1 of 6 elements"),
    "within_ulps": passes(kernel("two_ulps_off", "ulps = 2"), "y.max_ulps = 2"),
    "outside_ulps": fails(kernel("two_ulps_off", "ulps = 1"), "(2 ULPs)"),
    "nan": fails(kernel("not_a_number", "atol = 1e30"), "got nan, expected 4, error inf"),
    "repeated": passes(kernel("accumulates", more="repeat = 9,"), "calls = 9", "median_us = "),
    "drifts": fails(kernel("drifts", more="repeat = 3,"), "wrong results on call 3"),
    "npy_and_raw": passes(kernel("twice", 'expected = "y.bin"', x='"x.npy"')),
    "text": passes(kernel("twice", 'expected = ":y.txt"')),
    "wrong_for_golden": fails(kernel("wrong", 'expected = "y.bin"'), "got 7, expected 10"),
    "bad_text": fails(kernel("twice", 'expected = "bad.txt"'), "bad.txt:2: `eight` is not a number"),
    "bad_npy": fails(kernel("twice", x='"doubles.npy"'), "holds {'descr': '<f8'", "needs {'descr': '<f4'"),
    "bad_raw": fails(kernel("twice", x='"short.bin"'), "short.bin holds 4 bytes of data, but `x` needs 24"),
    "overruns": fails(kernel("overruns"), "`overruns` wrote to element 6 of `y`, which has 6 elements"),
    "underruns": fails(kernel("underruns"), "wrote to element -1 of `y`"),
    "overruns_far": fails(kernel("overruns_far"), "crashed with SIGSEGV at element 5000 of `y`"),
    "writes_input": fails(kernel("writes_input"), "element 2 of `x`, which is a read-only input"),
    "null_pointer": fails(kernel("null_pointer"), "`null_pointer` crashed with SIGSEGV at address 0x8"),
    "aborts": fails(kernel("aborts"), "`aborts` crashed with SIGABRT"),
    "recurses": fails(kernel("recurses"), "`recurses` crashed with SIGSEGV"),
    "exits": fails(kernel("exits"), "ended with status 0 before the outputs were checked"),
    "refuses": fails(kernel("refuses"), "`refuses` returned 3"),
    "takes_int": fails(kernel("takes_int"), "takes (ptr, i32), but", "give it (ptr, ptr)"),
    "returns_float": fails(kernel("returns_float"), "must return nothing or a 32-bit status"),
    "no_such_entry": fails(kernel("puts"), "the module does not define `puts`"),
    "scalars": passes(
        """deps = [":types"], entry = "scalars", arguments = [
            jit_scalar("a", "i8", -3), jit_scalar("b", "u16", 65535), jit_scalar("c", "u64", (1 << 64) - 1),
            jit_scalar("d", "f16", 1.5), jit_scalar("e", "f64", 0.1),
            jit_output("out", "f64", [4], expected = [-3, 65535, 1.5, 0.1]),
            jit_output("wide", "u64", [], expected = (1 << 64) - 1)]"""
    ),
    "halves": passes(
        """deps = [":types"], entry = "halves", arguments = [
            jit_input("half", "f16", [], 0.1), jit_scratch("brain", "bf16", [], -2.51),
            jit_output("out", "f32", [], expected = 0.0999755859375),
            jit_output("bits", "u16", [], expected = 0xC021)]"""
    ),
    # The first four values of SplitMix64 for this seed, as published with the algorithm, modulo 1000.
    "seeded": passes(
        """deps = [":types"], entry = "copy", arguments = [
            jit_input("a", "i32", [4], jit_random(1234567, 0, 999)),
            jit_output("b", "i32", [4], expected = [317, 973, 423, 431])]"""
    ),
    "packed": passes(
        """deps = [":types"], entry = "packed", convention = "packed", arguments = [
            jit_input("a", "i16", [2, 3], jit_iota()), jit_scalar("n", "i64", -9),
            jit_scalar("r", "f32", 0.5),
            jit_output("seen", "f64", [10], expected = [4, 7, 2, 3, 16, 12, 5, 1, -9, 0.5])]"""
    ),
    "lines": passes(MAIN + 'expected_output = ["sum = 3", "a b"], env = {"WORD": "a b"}'),
    "wrong_line": fails(MAIN + 'expected_output = ["sum = *", "done"]', "got: sum = 3", "differs at line 1"),
    "extra_line": fails(MAIN + 'expected_output = ["sum = 3"]', "expected: <the end of the output>"),
    "golden": passes(MAIN + 'golden = "output.txt"'),
    "filecheck": passes(MAIN + 'check = "right.check"'),
    "wrong_filecheck": fails(MAIN + 'check = "wrong.check"', "the output does not match wrong.check"),
    "main_status": fails(MAIN + 'args = ["5"]', "ended with status 5"),
    "main_status_256": fails(MAIN + 'args = ["256"]', "`main` returned 256"),
    "main_skips": Case(MAIN + 'args = ["77"]', "SKIPPED", ()),
    "main_crashes": fails(MAIN + 'args = ["--x", "-y"]', "sum = 3", "`main` crashed with SIGSEGV"),
    "no_main": fails('deps = [":kernels"]', "the module does not define `main`"),
    "exceptions": passes('srcs = ["exceptions.cc"], expected_output = ["caught 9"]'),
    "unresolved": fails(
        f'deps = [":calls_out"], entry = "entry", {ANSWER}', "unresolved symbols: missing(int)"
    ),
    "native_dep": passes(f'deps = [":calls_out", ":native"], entry = "entry", {ANSWER}'),
    "shared_library": passes(
        f'deps = [":calls_out"], shared_libraries = [":libplugin.so"], entry = "entry", {ANSWER}'
    ),
    "opencl": passes(square("global_size = [3, 2],")),
    "wrong_opencl": fails(
        square("global_size = [3, 2],", last=24), "out[1, 2]: got 25, expected 24, error 1"
    ),
    "opencl_without_size": fails(square(""), "the test needs a global_size"),
    "a $(b) 'c';d": passes(f"""srcs = ["it's $(a) b.ll"], entry = "answer", {ANSWER}"""),
    "invalid_ir": fails(
        'srcs = ["broken.ll"]', "does not dominate all uses", "the module fails verification: broken.ll"
    ),
    "mlir": passes(transpose([0, 3, 1, 4, 2, 5])),
    "wrong_mlir": fails(transpose("jit_iota()"), "y[0, 1]: got 3, expected 1"),
    "tensors": passes('srcs = ["tensors.mlir"], check = "tensors.mlir"'),
    "own_dialect": passes('deps = [":own_dialect"], expected_output = ["42"]'),
    "invalid_mlir": fails(
        'srcs = ["broken.mlir"]', "broken.mlir:3:3: error", "the module fails verification: broken.mlir"
    ),
}

BUILD = LIBRARIES + "".join(
    f"jit_test(name = {name + '_test'!r}, {case.attributes})\n" for name, case in CASES.items()
)


def test_results_and_logs(workspace):
    workspace.share_cache().write(FILES | {"BUILD": BUILD})
    summary = workspace.test("//...", "--nocache_test_results", code=3).err
    statuses = dict(re.findall(r"^//:(.*)_test +([A-Z ]+?)(?: in |$)", summary, re.MULTILINE))
    assert statuses == {name: case.status for name, case in CASES.items()}
    for name, case in CASES.items():
        log = (workspace.root / f"pybuild-testlogs/{name}_test/test.log").read_text()
        for text in case.log:
            assert text in log, name
        assert "PLEASE submit a bug report" not in log, name
