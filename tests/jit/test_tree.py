"""The tests in jit/ and ocml/ulp/ pass as they stand, and each fails once its kernel is wrong."""

import re

PATTERNS = ("//jit/...", "//ocml/ulp/...")

# For each test: a file, a text in it, and a wrong replacement.
FAULTS = {
    "//jit/conv2d:conv2d_test": ("jit/conv2d/kernel.c", "weights->memory", "input->memory"),
    "//jit/ir:gcd_test": ("jit/ir/gcd.ll", "ret i32 %a", "ret i32 %b"),
    "//jit/ir:prefix_sum_test": ("jit/ir/prefix_sum.ll", "store i32 %sum", "store i32 %before"),
    "//jit/lit:amdgpu_fma.ll.test": ("jit/lit/amdgpu_fma.ll", "fmul contract", "fmul"),
    "//jit/lit:fold.ll.test": ("jit/lit/fold.ll", "(i32 5)", "(i32 50)"),
    "//jit/lit:sum_of_squares.mlir.test": ("jit/lit/sum_of_squares.mlir", "arith.muli", "arith.addi"),
    "//jit/lit:verifier.ll.test": ("jit/lit/verifier.ll", "ret i32 %square", "ret void"),
    "//jit/mlir:arithmetic_test": ("jit/mlir/arithmetic.mlir", "arith.mulf", "arith.addf"),
    "//jit/mlir:matmul_test": ("jit/mlir/matmul.mlir", "constant 0.0", "constant 0.001"),
    "//jit/mlir:shallow_copy_profile": ("jit/mlir/predict.bzl", "return %a0, %b0", "return %b0, %a0"),
    "//jit/opencl:distances_test": ("jit/opencl/distances.cl", "+ step.y * step.y", "+ step.y * step.x"),
    "//ocml/ulp:f32_test": ("ocml/src/expF.cl", "1.0f / 720", "1.0f / 700"),
    "//ocml/ulp:f64_test": ("ocml/inc/mathD.h", "LN2_REST 0x1.abc9e3b39803fp-56", "LN2_REST 0.0"),
}


def statuses(result):
    return dict(re.findall(r"^(//\S+) +(?:\(cached\) )?([A-Z ]+) in", result.err, re.MULTILINE))


def test_every_test_passes_is_cached_and_can_fail(workspace):
    workspace.copy("jit", "ocml").share_cache()
    result = workspace.test(*PATTERNS, "--test_summary=detailed")
    assert statuses(result) == dict.fromkeys(FAULTS, "PASSED")
    assert workspace.test(*PATTERNS).ran == []

    # Each function that the library declares is measured in both precisions, against its stated bound.
    header = (workspace.root / "ocml/inc/ocml.h").read_text()
    stated = re.findall(r"^OCML_\w+\((\w+)\); +// (.*)$", header, re.MULTILINE)
    bounds = {name: {"exact": "0", "rounded correctly": "0.5"}.get(bound, bound) for name, bound in stated}
    for precision in ("f32", "f64"):
        log = (workspace.root / f"pybuild-testlogs/ocml/ulp/{precision}_test/test.log").read_text()
        assert dict(re.findall(r"^(\w+) +\S+ ULPs, of (\S+) allowed", log, re.MULTILINE)) == bounds
    assert result.err.count("tanh.max_ulps") == 2

    for path, right, wrong in FAULTS.values():
        file = workspace.root / path
        assert right in file.read_text()
        file.write_text(file.read_text().replace(right, wrong))
    assert statuses(workspace.test(*PATTERNS, code=3)) == dict.fromkeys(FAULTS, "FAILED")
