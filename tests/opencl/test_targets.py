"""What a typed target changes in kernels and libraries."""

import re
import textwrap

import pytest

LOAD = 'load("@pybuild//rules/opencl:defs.bzl", "clang_opencl_code", "opencl_bc_lib")\n'

FILES = {
    "lib.cl": """
        extern __constant int __oclc_ISA_version;
        extern __constant bool __oclc_wavefrontsize64, __oclc_unsafe_math_opt;
        int describe(void) {
        #ifdef __AMDGCN__
            int wave = __oclc_wavefrontsize64 ? 0x6400 : 0x3200;
            return __oclc_ISA_version << 16 | wave | __oclc_unsafe_math_opt;
        #else
            return (int)(double)777;
        #endif
        }
    """,
    "k.cl": "int describe(void);\nkernel void k(global int *out) { *out = describe(); }\n",
}


def kernel(workspace, attributes="", more=""):
    rules = 'opencl_bc_lib(name = "lib", srcs = ["lib.cl"])\n'
    rules += f'clang_opencl_code(name = "k", srcs = ["k.cl"], {attributes or "deps = [LIB]"})\n'
    return workspace.write(FILES | {"BUILD": f'{LOAD}LIB = ":lib"\n{rules}{more}'})


def only_output(workspace, result):
    return workspace.root / re.search(r"^  (pybuild-bin/\S+)$", result.err, re.MULTILINE)[1]


def test_one_build_serves_many_chips(workspace, llvm):
    amd = {"fiji": (8003, 0x64), "gfx90a": (9010, 0x64), "gfx1100": (11000, 0x32)}
    targets = [f"rocm -mcpu={chip}" for chip in amd] + ["nvptx -mcpu=sm_80"]
    result = kernel(workspace, f"deps = [LIB], targets = {targets}").build("//:k")

    # Once for AMD and once for NVIDIA.
    assert sum(path.endswith("/lib.cl.bc") for path in result.made) == 2
    for chip, (version, wave) in amd.items():
        code = workspace.output(f"k.{chip}.co")
        assert re.search(f"Flags: .*{chip.replace('fiji', 'gfx803')}", llvm("llvm-readelf", "-h", code))
        assert f"0x{version:x}{wave:x}00" in llvm("llvm-objdump", "-d", code)
    assert re.search(r"(?s)\.target sm_80.*\.entry k\([^}]* 777;", workspace.read("k.sm_80.ptx"))


def test_wavefront_size_and_fast_math_follow_the_target(workspace, llvm):
    target = "--target=rocm -mcpu=gfx1100 -thread_warp_size=64 -fast-math"
    code = only_output(workspace, kernel(workspace).share_cache().build("//:k", target))
    assert f"0x{11000:x}6401" in llvm("llvm-objdump", "-d", code)
    assert re.search(r"\.wavefront_size: +64", llvm("llvm-readelf", "--notes", code))
    assert "only wavefronts of 64" in workspace.fails("//:k", "--target=rocm -mcpu=fiji -thread_warp_size=32")


def test_of_its_own_control_libraries_a_kernel_takes_the_matching_one(workspace, llvm):
    own = '[opencl_bc_lib(name = "oclc_isa_version_" + n, srcs = [n + ".cl"]) for n in ["803", "900"]]'
    kernel(workspace, 'deps = [":oclc_isa_version_803", ":oclc_isa_version_900", LIB]', own).share_cache()
    workspace.write({f"{n}.cl": f"__constant int __oclc_ISA_version = 0x{n};" for n in (803, 900)})
    code = only_output(workspace, workspace.build("//:k", "--target=rocm -mcpu=gfx900"))
    assert "0x9006400" in llvm("llvm-objdump", "-d", code)


def test_a_chip_specific_library_sees_the_chip(workspace, llvm):
    rule = 'opencl_bc_lib(name = "own", srcs = ["own.cl"], chip_specific = True)'
    kernel(workspace, 'deps = [":own"]', rule).share_cache()
    workspace.write({"own.cl": "int describe(void) { return 0x7000 + __gfx900__; }"})
    code = only_output(workspace, workspace.build("//:k", "--target=rocm -mcpu=gfx900"))
    assert "0x7001" in llvm("llvm-objdump", "-d", code)


@pytest.mark.parametrize(
    ("target", "reader", "expected"),
    [
        ("llvm -mtriple=x86_64-unknown-linux-gnu", ["llvm-objdump", "-d"], r"(?s)x86-64.*0x309"),
        ("opencl", ["llvm-dis", "-o", "-"], r"(?s)spir64.*store i32 777"),
    ],
)
def test_other_devices(workspace, llvm, target, reader, expected):
    code = only_output(workspace, kernel(workspace).share_cache().build("//:k", f"--target={target}"))
    assert re.search(expected, llvm(*reader, code))


def test_another_cpu_gets_libraries_but_no_kernels(workspace, llvm):
    target = "--target=llvm -mtriple=aarch64-unknown-linux-gnu -mcpu=neoverse-n1"
    library = only_output(workspace, kernel(workspace).share_cache().build("//:lib", target))
    assert library.name == "lib.aarch64.bc"
    assert '"target-cpu"="neoverse-n1"' in llvm("llvm-dis", "-o", "-", library)
    assert "cannot generate OpenCL kernels for aarch64" in workspace.fails("//:k", target)


def test_generated_headers_are_found_under_a_target(workspace):
    rules = """
        genrule(name = "a", outs = ["inc/a.h"], cmd = "echo '#define A 700' > $@")
        genrule(name = "b", outs = ["b.h"], cmd = "echo '#define B 41' > $@")
        opencl_bc_lib(name = "lib", srcs = ["lib.cl"], hdrs = [":a", ":b"], includes = ["inc"])
        clang_opencl_code(name = "k", srcs = ["k.cl"], deps = [":lib"], targets = ["nvptx -mcpu=sm_80"])
    """
    includes = '#include "a.h"\n#include "p/b.h"\n'
    workspace.share_cache().write(
        {
            "p/BUILD": LOAD + textwrap.dedent(rules),
            "p/lib.cl": includes + "int a(void) { return A; }",
            "p/k.cl": includes + "int a(void);\nkernel void k(global int *out) { *out = a() + B; }",
        }
    ).build("//p:k")
    assert " 741;" in workspace.read("p/k.sm_80.ptx")
