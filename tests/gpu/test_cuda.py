"""cuda_library, with the real CUDA. No kernel is run: NVIDIA's tools read the code back."""

import json
import re
import subprocess
import textwrap

import pytest
from harness import CHECKOUT, GPU_TOOLCHAINS, pin_without

LOAD = 'load("@pybuild//rules:defs.bzl", "cuda_library", "opencl_bc_lib")\n'
# Says which kernels the runtime is told of.
MAIN = """
    #include <stdio.h>
    extern "C" void __real___cudaRegisterFunction(void*, void*, char*, char*, int,
                                                  void*, void*, void*, void*, void*);
    extern "C" void __wrap___cudaRegisterFunction(void* module, void* stub, char* name, char* b, int c,
                                                  void* d, void* e, void* f, void* g, void* h) {
      puts(name);
      __real___cudaRegisterFunction(module, stub, name, b, c, d, e, f, g, h);
    }
    void launch();
    int main() { launch(); }
"""
PROGRAM = (
    'cc_binary(name = "app", srcs = ["main.cc"], deps = %s, linkopts = ["-Wl,--wrap=__cudaRegisterFunction"])'
)


def test_each_chip_recompiles_for_the_headers_that_it_reads(workspace, tool, compiled):
    build = """
        opencl_bc_lib(name = "lib", srcs = ["lib.cl"], hdrs = ["lib.h"])
        cuda_library(
            name = "k",
            srcs = ["k.cu", "hopper.cuh", "unused.cuh"],
            device_deps = [":lib"],
            copts = ["-MMD"],
            ptxasopts = ["--maxrregcount=24"],
            targets = ["cuda -arch=sm_80", "nvptx -mcpu=sm_90"],
        )
    """
    workspace.write(
        {
            "BUILD": LOAD + textwrap.dedent(build) + PROGRAM % [":k"],
            "main.cc": MAIN,
            "lib.h": 'extern "C" __device__ int from_library(float);',
            "lib.cl": """
                extern constant bool __oclc_unsafe_math_opt;
                float __nv_cbrtf(float);
                int from_library(float x) {
                  return __oclc_unsafe_math_opt ? 1111 : 4242 + (int)__nv_cbrtf(x);
                }
            """,
            "hopper.cuh": "#define VALUE 9001",
            "unused.cuh": "",
            "k.cu": """
                #include "lib.h"
                #if __CUDA_ARCH__ >= 900
                #include "hopper.cuh"
                #else
                #define VALUE 8001
                #endif
                extern "C" __global__ void light(int* out) {
                  __shared__ int seen[25];
                  seen[threadIdx.x] = from_library(*out);
                  __syncthreads();
                  out[1] = seen[*out];
                  out[2] = VALUE;
                }
                extern "C" __global__ void heavy(volatile float* x) {
                  float held[40];
                  _Pragma("unroll") for (int i = 0; i < 40; ++i) held[i] = x[i];
                  _Pragma("unroll") for (int i = 0; i < 40; ++i) x[i] = held[39 - i];
                }
                void launch() { light<<<1, 1>>>(nullptr); }
            """,
        }
    )
    first = workspace.build("//:app", "//:k", "--output_groups=+ptx,+figures")
    assert compiled(first) == ["k.cu.o", "k.cu.sm_80.ptx", "k.cu.sm_90.ptx"]
    assert "'-MMD' is left out" in first.err
    app = workspace.output("app")
    assert subprocess.check_output([app], text=True).split() == ["light", "heavy"]
    listed = tool("cuda", "cuobjdump", "--list-elf", "--list-ptx", app)
    assert sorted(re.findall(r"sm_\d+\.\w+", listed)) == [
        "sm_80.cubin",
        "sm_80.ptx",
        "sm_90.cubin",
        "sm_90.ptx",
    ]

    ptx = workspace.read("_objs/k/k.cu.sm_80.ptx")
    assert "8001" in ptx and "4242" in ptx and "1111" not in ptx and ".extern .func" not in ptx
    figures = dict(line.split("\t") for line in workspace.read("_objs/k/k.cu.sm_80.tsv").splitlines())
    assert (figures["sm_80.light.shared_bytes"], figures["sm_80.light.spill_store_bytes"]) == ("100", "0")
    assert (figures["sm_80.heavy.shared_bytes"], figures["sm_80.heavy.registers"]) == ("0", "24")
    assert int(figures["sm_80.heavy.spill_store_bytes"]) > 0

    assert workspace.write({"unused.cuh": "// edited"}).build("//:app").ran == []
    assert compiled(workspace.write({"hopper.cuh": "#define VALUE 9002"}).build("//:app")) == [
        "k.cu.o",
        "k.cu.sm_90.ptx",
    ]
    assert "9002" in tool("cuda", "cuobjdump", "--dump-ptx", app)

    workspace.pybuild("compdb", "//:k")
    (entry,) = [
        e for e in json.loads((workspace.root / "compile_commands.json").read_text()) if "k.cu" in e["file"]
    ]
    assert not any(word.endswith((".fatbin", ".d")) for word in entry["arguments"])
    subprocess.run([*entry["arguments"], "-fsyntax-only", "-w"], cwd=entry["directory"], check=True)


def test_relocatable_code_links_across_libraries(workspace, tool):
    build = """
cuda_library(name = "low", srcs = ["low.cu"], rdc = True, targets = ["cuda -arch=sm_80"])
cuda_library(name = "high", srcs = ["high.cu"], rdc = True, deps = [":low"], targets = ["cuda -arch=sm_80"])
cuda_library(name = "later", srcs = ["high.cu"], rdc = True, deps = [":low"], targets = ["cuda -arch=sm_90"])
"""
    workspace.share_cache().write(
        {
            "BUILD": LOAD + build + PROGRAM % [":high", ":low"],
            "main.cc": MAIN,
            "low.cu": """
                __device__ int counter;
                extern "C" __device__ int next() { return counter += 0x4242; }
                extern "C" __global__ void reset() { counter = 0; }
            """,
            "high.cu": """
                extern "C" __device__ int next();
                extern "C" __global__ void take(int* out) { *out = next(); }
                void launch() { take<<<1, 1>>>(nullptr); }
            """,
        }
    ).build("//:app")
    app = workspace.output("app")
    # The runtime hears of them only once every object has reported to the linked code.
    assert sorted(subprocess.check_output([app], text=True).split()) == ["reset", "take"]
    symbols = tool("cuda", "cuobjdump", "--dump-elf-symbols", app)
    assert re.search(r"STT_FUNC.* next", symbols) and not re.search(r" U +next", symbols), symbols
    assert "//:low has no relocatable code for sm_90" in workspace.fails("//:later")


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        (
            'targets = ["cuda -arch=sm_35"]',
            "CUDA 12.8 with clang 21 cannot compile for sm_35; its chips are sm_50,",
        ),
        ('targets = ["cuda -arch=sm_121"]', "cannot compile for sm_121"),
        ('targets = ["cuda -arch=sm_81"]', "knows no processor 'sm_81'"),
        ('targets = ["rocm -mcpu=gfx90a"]', "needs NVIDIA chips, .* but has the target 'rocm gfx90a'"),
        ("", "needs NVIDIA chips, .* but has no target"),
        ('targets = ["cuda -arch=sm_80", "nvptx -mcpu=sm_80"]', "two of them are for sm_80"),
        ('deps = [":lib"]', "//:lib is a device library, which belongs in device_deps"),
        ('linkopts = ["-lm"]', "those of the program are host_linkopts"),
    ],
)
def test_a_mistake_is_found_before_any_compile(workspace, attributes, message):
    build = 'opencl_bc_lib(name = "lib", srcs = ["l.cl"])\n'
    build += f'cuda_library(name = "k", srcs = ["k.cu"], {attributes})'
    failed = workspace.write({"BUILD": LOAD + build, "k.cu": "", "l.cl": ""}).build("//:k", code=1)
    assert re.search(message, failed.err) and failed.ran == []


def test_a_cuda_that_this_clang_cannot_use(workspace):
    pins = json.loads((CHECKOUT / "rules/toolchains/pin.json").read_text())
    pins["platforms"]["linux-64"]["cuda"]["version"] = "13.0.88"
    build = 'cuda_library(name = "k", srcs = ["k.cu"], targets = ["cuda -arch=sm_80"])'
    workspace.write({"BUILD": LOAD + build, "k.cu": "", "pybuild-toolchain.json": json.dumps(pins)})
    assert "CUDA 13.0 needs clang 22 or later, and @llvm is 21" in workspace.fails()


def test_nothing_is_fetched_until_a_rule_needs_it(workspace):
    build = """
opencl_bc_lib(name = "lib", srcs = ["l.cl"])
cuda_library(name = "k", srcs = ["k.cu"], targets = ["cuda -arch=sm_80"])
"""
    pin = pin_without(*GPU_TOOLCHAINS)
    workspace.write({"BUILD": LOAD + build, "k.cu": "", "l.cl": "", "pybuild-toolchain.json": pin})
    workspace.share_cache().build("//:lib")
    assert "has no @cuda" in workspace.build("//:k", code=None).err


def test_a_library_that_calls_the_runtime_links_into_a_test_and_a_program(workspace):
    build = """
        cc_library(name = "version", srcs = ["version.c"], deps = ["@cuda//:cuda_runtime"])
        cc_binary(name = "program", srcs = ["main.c"], deps = [":version"])
        cc_test(name = "t", srcs = ["main.c"], deps = [":version"])
    """
    version = (
        "#include <cuda_runtime_api.h>\nint version(void) { int v; cudaRuntimeGetVersion(&v); return v; }"
    )
    main = "int version(void); int main(void) { return version() != 12080; }"
    workspace.write({"BUILD": build, "version.c": version, "main.c": main}).test()
    workspace.pybuild("run", "//:program")
    assert b"libcudart.so" not in workspace.output("program").read_bytes()
    assert not list(workspace.output("program.runfiles").glob("*cuda*"))
