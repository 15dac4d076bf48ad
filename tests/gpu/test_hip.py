"""hip_library, with Debian's HIP. No kernel is run: LLVM's tools read the code back out of a program."""

import json
import re
import shutil
import subprocess

import pytest
from harness import CHECKOUT

LOAD = 'load("@pybuild//rules:defs.bzl", "hip_library", "opencl_bc_lib")\n'
PROGRAM = 'cc_binary(name = "app", srcs = ["main.cc"], deps = [":k"])\n'


@pytest.fixture
def hip(workspace):
    for name in ("MODULE.bazel", "hip.BUILD"):
        shutil.copy(CHECKOUT / "examples/hip_library" / name, workspace.root)
    return workspace.write({"main.cc": "void launch(); int main() { launch(); }"})


@pytest.fixture
def disassembly(hip, tool, tmp_path):
    """What the program holds for a chip."""

    def read(chip):
        bundle, code = tmp_path / "bundle", tmp_path / "code"
        tool("llvm", "llvm-objcopy", f"--dump-section=.hip_fatbin={bundle}", hip.output("app"), "/dev/null")
        wanted = f"-targets=hipv4-amdgcn-amd-amdhsa--{chip}"
        tool(
            "clang_tools",
            "clang-offload-bundler",
            "-type=o",
            "-unbundle",
            wanted,
            f"-input={bundle}",
            f"-output={code}",
        )
        return tool("llvm", "llvm-objdump", "-d", code) + tool("llvm", "llvm-readelf", "--notes", code)

    return read


def test_own_libraries_come_before_rocms_and_each_chip_knows_its_headers(hip, disassembly, compiled):
    build = """
opencl_bc_lib(name = "lib", srcs = ["lib.cl"])
hip_library(
    name = "k",
    srcs = ["k.hip", "navi.h"],
    device_deps = [":lib"],
    runtime = "@hip",
    targets = ["rocm -mcpu=gfx90a:xnack+", "rocm -mcpu=gfx1030"],
)
"""
    hip.write(
        {
            "BUILD": LOAD + build + PROGRAM,
            "lib.cl": "float __ocml_tan_f32(float x) { return as_float(0x42424242); }",
            "navi.h": "#define VALUE 0x10301",
            "k.hip": """
                #include <hip/hip_runtime.h>
                #ifdef __gfx1030__
                #include "navi.h"
                #else
                #define VALUE 0x90a01
                #endif
                __global__ void k(float* x, int* n) {
                  x[0] = tanf(x[0]);
                  x[threadIdx.x + 1] = expf(x[1]);
                  *n = VALUE;
                }
                void launch() { k<<<1, 1>>>(nullptr, nullptr); }
            """,
        }
    ).build("//:app")
    subprocess.run([hip.output("app")], check=True)
    older, navi = disassembly("gfx90a:xnack+"), disassembly("gfx1030")
    assert all(text in older for text in ("0x42424242", "v_exp_f32", "0x90a01", "gfx90a:xnack+"))
    assert re.search(r"wavefront_size: +64", older) and re.search(r"wavefront_size: +32", navi)

    assert compiled(hip.write({"navi.h": "#define VALUE 0x10302"}).build("//:app")) == [
        "k.hip.gfx1030.co",
        "k.hip.o",
    ]
    assert "0x10302" in disassembly("gfx1030")

    hip.pybuild("compdb", "//:k")
    entries = [
        e for e in json.loads((hip.root / "compile_commands.json").read_text()) if "k.hip" in e["file"]
    ]
    assert not any(word.endswith((".hipfb", ".bc", ".d")) for entry in entries for word in entry["arguments"])
    subprocess.run([*entries[0]["arguments"], "-fsyntax-only", "-w"], cwd=entries[0]["directory"], check=True)


def test_relocatable_code_links_across_libraries(hip, disassembly):
    build = """
common = {"rdc": True, "runtime": "@hip", "targets": ["rocm -mcpu=gfx90a:xnack-"], "rocm_device_libs": []}
hip_library(name = "low", srcs = ["low.hip"], **common)
hip_library(name = "k", srcs = ["k.hip"], deps = [":low"], **common)
"""
    hip.share_cache().write(
        {
            "BUILD": LOAD + build + PROGRAM,
            "low.hip": "__device__ int counter; __device__ int next() { return counter += 0x4242; }",
            "k.hip": """
                #include <hip/hip_runtime.h>
                __device__ int next();
                __global__ void take(int* out) { *out = next(); }
                void launch() { take<<<1, 1>>>(nullptr); }
            """,
        }
    ).build("//:app")
    subprocess.run([hip.output("app")], check=True)
    text = disassembly("gfx90a:xnack-")
    assert "0x4242" in text and "gfx90a:xnack-" in text


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('runtime = "@hip", targets = ["rocm -mcpu=tahiti"]', "HIP cannot run on tahiti"),
        ('runtime = "@hip", targets = ["cuda -arch=sm_80"]', "needs AMD chips"),
        (
            'runtime = "@hip", targets = ["rocm -mcpu=fiji", "rocm -mcpu=gfx803"]',
            "two of them are for gfx803",
        ),
        ('targets = ["rocm -mcpu=gfx90a"]', "runtime"),
    ],
)
def test_a_mistake_is_found_before_any_compile(hip, attributes, message):
    build = f'hip_library(name = "k", srcs = ["k.hip"], {attributes})'
    failed = hip.write({"BUILD": LOAD + build, "k.hip": ""}).build("//:k", code=1)
    assert message in failed.err and failed.ran == []
