"""What a jit_test rebuilds, what it fetches, and which BUILD files it refuses."""

import subprocess
from unittest import mock

import pytest

from pybuild.repositories.toolchain import repositories

LOAD = """
load(
    "@pybuild//rules:defs.bzl",
    "jit_input", "jit_output", "jit_random", "jit_scalar", "jit_test", "lit_test",
)
"""


def answer_test(tolerance=0):
    return f"""{LOAD}jit_test(
        name = "t", srcs = ["a/k.cl", "b/k.cl", "half.h"], entry = "answer",
        arguments = [jit_output("out", "i32", [], expected = 42, atol = {tolerance})],
    )"""


@pytest.fixture
def answer(workspace):
    files = {
        "BUILD": answer_test(),
        "a/k.cl": "int part(void);\nvoid answer(int* out) { *out = 2 * part(); }",
        "b/k.cl": '#include "half.h"\nint part(void) { return HALF; }',
        "half.h": "#define HALF 21\n",
    }
    return workspace.share_cache().write(files)


def attempted(result):
    """The mnemonics of the actions that were not up to date, whether or not the disk cache had them."""
    return sorted(entry["mnemonic"] for entry in result.log if entry["mnemonic"] != "FileWrite")


def test_only_the_affected_steps_run_again(answer):
    answer.test()
    assert answer.test().ran == []

    answer.write({"half.h": "#define HALF 22\n"})
    assert attempted(answer.test(code=3)) == ["JitLink", "JitOptimize", "OpenClCompile", "TestRunner"]

    answer.write({"BUILD": answer_test(tolerance=2)})
    assert attempted(answer.test()) == ["TestRunner"]


def test_a_built_test_runs_from_any_folder(answer):
    answer.build()
    ran = subprocess.run([answer.output("t.sh")], cwd="/", capture_output=True, text=True, env={})
    assert (ran.returncode, ran.stderr) == (0, "out.max_error = 0\n")


def test_an_undeclared_header_is_named(answer):
    answer.write({"BUILD": answer_test().replace(', "half.h"', "")})
    assert "half.h" in answer.fails()


def test_a_device_library_in_deps_is_explained(answer):
    build = 'load("@pybuild//rules:defs.bzl", "opencl_bc_lib")\nopencl_bc_lib(name = "k", srcs = ["a/k.cl"])'
    answer.write({"BUILD": f'{LOAD}{build}\njit_test(name = "t", deps = [":k"])'})
    assert "put its .cl files in srcs" in answer.fails("//:t")


def test_mlir_that_does_not_lower_fails_the_build(workspace):
    files = {
        "BUILD": LOAD + 'jit_test(name = "t", srcs = ["m.mlir"], mlir_passes = ["--no-such-pass"])',
        "m.mlir": "func.func @main() { return }",
    }
    assert "--no-such-pass" in workspace.share_cache().write(files).fails()


def test_the_target_chooses_the_processor(workspace):
    build = """
jit_test(name = "plain", srcs = ["plain.c"])
jit_test(name = "sse4", srcs = ["sse4.ll"], entry = "crc", arguments = [
    jit_scalar("word", "i32", 1), jit_output("crc", "u32", [], expected = 0xDD45AAB8)])
"""
    sse4 = """
        define void @crc(i32 %word, ptr %out) {
          %crc = call i32 @llvm.x86.sse42.crc32.32.32(i32 0, i32 %word)
          store i32 %crc, ptr %out
          ret void
        }
    """
    workspace.share_cache().write({"BUILD": LOAD + build, "plain.c": "int main(void) {}", "sse4.ll": sse4})
    # This machine has the instruction, but only a target may allow it.
    assert "Cannot select" in workspace.test("//:sse4", "--test_output=errors", code=3).err
    assert "PASSED" in workspace.test("//:sse4", "--target=llvm -mcpu=nehalem").err
    assert "PASSED" in workspace.test("//:plain", "--target=rocm -mcpu=gfx90a").err
    assert "SKIPPED" in workspace.test("//:plain", "--target=llvm -mtriple=riscv64-unknown-linux-gnu").err


def test_only_mlir_sources_fetch_mlir(workspace):
    build = """
jit_test(name = "c", srcs = ["main.c"])
lit_test(name = "ir", src = "a.ll")
jit_test(name = "mlir", srcs = ["main.mlir"])
"""
    workspace.write({"BUILD": LOAD + build, "main.c": "", "a.ll": "", "main.mlir": ""})
    with mock.patch.object(repositories, "provide", wraps=repositories.provide) as provide:
        workspace.build("--nobuild", "//:c", "//:ir")
        assert {call.args[0] for call in provide.call_args_list} == {"llvm"}
        workspace.build("--nobuild", "//:mlir")
        assert {call.args[0] for call in provide.call_args_list} == {"llvm", "mlir"}


def output(attributes=""):
    return f'arguments = [jit_output("y", "f32", [2], {attributes})]'


def given(argument):
    return f'entry = "f", arguments = [{argument}]'


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        (given('jit_input("x", "float", [2])'), 'jit_input `x`: the type "float" is not one of i8,'),
        (given('jit_input("x", "f32", [2, 0])'), "the shape must be a list of up to 8 positive integers"),
        (given('jit_input("x", "f32", 2)'), "the shape must be a list"),
        (given('jit_input("x\\ty", "f32", [2])'), "the name must be made of letters"),
        (given('jit_input("x", "f32", [2], [1, 2, 3])'), "there are 3 values for 2 elements"),
        (given('jit_input("x", "f32", [2], [[1], [2]])'), "[1] is not a number"),
        (given('jit_input("x", "i8", [2], 128)'), "128 does not fit i8"),
        (given('jit_input("x", "u8", [2], jit_random(1, -1, 1))'), "-1 does not fit u8"),
        (given('jit_input("x", "f32", [2], jit_random(1, 2, 1))'), "2 to 1 is not a finite range"),
        (given('jit_input("x", "f32", [2], "absent.bin")'), "absent.bin"),
        (given('jit_scalar("n", "i32", 1.5)'), "1.5 does not fit i32"),
        (given('jit_scalar("n", "i32", 1), jit_scalar("n", "i32", 1)'), "two arguments are named `n`"),
        (given('"f32"'), "must be a list of jit_input"),
        ('entry = "f", ' + output("expected = 0, atol = -1"), "must be finite and not negative"),
        ('entry = "f", ' + output(), "nothing says what the output `y` should hold"),
        ('entry = "f", reference = "f", ' + output(), "is its own reference"),
        ('entry = "f", reference = "g", ' + output("expected = 0"), "nothing is compared with the reference"),
        (output("expected = 0"), "`arguments` needs an `entry`"),
        ('entry = "f()"', "is not the name of a symbol"),
        ('entry = "f", repeat = 0', "`repeat` must be at least 1"),
        ('entry = "f", convention = "cinn"', "packed"),
        ('expected_output = ["1"], golden = "k.c"', "not both"),
        ("mlir_passes = []", "no .mlir file in srcs"),
    ],
)
def test_mistakes_are_reported_at_the_build_file(workspace, attributes, message):
    workspace.write({"BUILD": f'{LOAD}jit_test(name = "t", srcs = ["k.c"], {attributes})', "k.c": ""})
    errors = workspace.fails()
    assert message in errors
    assert "BUILD:" in errors
