"""Targets as TVM 0.27 prints them."""

import json

import pytest

ROCM = {
    "kind": "rocm",
    "tag": "",
    "keys": ["rocm", "gpu"],
    "mtriple": "amdgcn-amd-amdhsa-hcc",
    "thread_warp_size": 64,
    "max_shared_memory_per_block": 65536,
    "max_threads_per_block": 256,
    "max_num_threads": 256,
    "mcpu": "gfx90a",
}
A100 = {
    "kind": "cuda",
    "keys": ["cuda", "gpu"],
    "registers_per_block": 65536,
    "max_shared_memory_per_block": 49152,
    "l2_cache_size_bytes": 41943040,
    "max_threads_per_block": 1024,
    "arch": "sm_80",
}
OPENCL = {
    "kind": "opencl",
    "image_base_address_alignment": 64,
    "max_function_args": 128,
    "texture_depth_limit": 2048,
    "texture_spatial_limit": 16384,
    "max_shared_memory_per_block": 16384,
    "max_threads_per_block": 256,
}
C5 = {"kind": "llvm", "keys": ["x86", "cpu"], "num-cores": 1, "mcpu": "skylake-avx512"}


@pytest.mark.parametrize("printed", [ROCM, A100, OPENCL, C5], ids=lambda printed: printed["kind"])
def test_every_option_is_kept(targets, printed):
    assert targets.show(json.dumps(printed)).items() >= printed.items()


def test_derived_features_make_no_other_target(targets):
    plain = {"kind": "llvm", "mtriple": "aarch64-linux-gnu", "mcpu": "carmel", "num-cores": 8}
    printed = plain | {"feature.has_sve": False, "feature.is_aarch64": True}
    assert targets.show(json.dumps(printed)) == targets.show(json.dumps(plain))


def test_the_hcc_triple_gives_the_same_code_from_the_same_library(workspace):
    workspace.share_cache().write(
        {
            "twice.cl": "float twice(float x) { return x + x; }",
            "scale.cl": "float twice(float); kernel void scale(global float *x) { *x = twice(*x); }",
            "BUILD": """
                load("@pybuild//rules:defs.bzl", "clang_opencl_code", "opencl_bc_lib")
                opencl_bc_lib(name = "twice", srcs = ["twice.cl"])
                clang_opencl_code(name = "scale", srcs = ["scale.cl"], deps = [":twice"])
            """,
        }
    )
    workspace.build("//:scale", f"--target={json.dumps(ROCM)}", "--target=rocm -mcpu=gfx90a")
    first, second = workspace.output("").glob("target-*/scale.co")
    assert first.read_bytes() == second.read_bytes()
    assert len(list(workspace.output("").rglob("twice.cl.bc"))) == 1
