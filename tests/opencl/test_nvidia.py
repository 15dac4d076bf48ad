"""OpenCL's built-in functions in kernels for NVIDIA's chips."""

import json
import re

import pytest

BUILD = """
    load("@pybuild//rules:defs.bzl", "clang_opencl_code", "clang_opencl_test")
    T = ["nvptx -mcpu=sm_80"]
    clang_opencl_code(name = "k", srcs = ["k.cl"], targets = T, {attributes})
    clang_opencl_test(name = "t", srcs = ["k.cl"], targets = T, {attributes})
    genrule(
        name = "assembled",
        srcs = [":k"],
        outs = ["k.cubin"],
        cmd = "$(location @cuda//:ptxas) -arch=sm_80 $< -o $@",
        tools = ["@cuda//:ptxas"],
    )
"""

ORDINARY = """
    kernel void k(global float *x, global int *n, global long *wide, local float *near) {
      near[get_local_id(0)] = sqrt(dot(vload4(get_global_id(1), x), (float4)(2)));
      barrier(CLK_LOCAL_MEM_FENCE);
      x[get_global_id(0)] = near[get_local_size(0) - 1 - get_local_id(0)];
      mem_fence(CLK_GLOBAL_MEM_FENCE);
      atom_add(wide, atomic_max(n, get_num_groups(2)));
    #ifndef QUIET
      printf("%d\\n", *n);
    #endif
    }
"""

# By OpenCL's specification.
FACTS = """
    abs(INT_MIN) == 0x80000000u; abs_diff((char)-128, (char)127) == 255
    hadd(INT_MAX, INT_MAX - 2) == INT_MAX - 1; rhadd(-3, 0) == -1; add_sat((uchar)200, (uchar)100) == 255
    sub_sat(LONG_MIN, 1L) == LONG_MIN; sub_sat(1u, 2u) == 0; mul_hi(ULONG_MAX, 4UL) == 3
    mad_sat((short)300, (short)-300, (short)5) == SHRT_MIN; mad24(-3, 4, 5) == -7
    rotate((uchar)0x81, (uchar)9) == 3; clz((short)1) == 15; clz(0L) == 64; ctz((char)0) == 8
    popcount((char)-1) == 8; upsample((char)-1, (uchar)2) == -254
    all(clamp((int3)(-5, 2, 9), 0, 3) == (int3)(0, 2, 3)); round(2.5f) == 3; round(0.49999997f) == 0
    round(-0.5) == -1; rint(2.5f) == 2; signbit(round(-0.2f)) == 1; fmin(NAN, 2.0f) == 2
    fdim(1.0f, 3.0f) == 0; maxmag(-3.0f, 2.0f) == -3; sign(NAN) == 0; step(1.0f, 1.0f) == 1
    mix(2.0f, 6.0f, 0.25f) == 3; smoothstep(0.0f, 2.0f, 1.0f) == 0.5f; rsqrt(4.0) == 0.5
    length((float2)(0x3p100f, 0x4p100f)) == 0x5p100f; length((float2)(0x3p-100f, 0x4p-100f)) == 0x5p-100f
    normalize((float2)(-INFINITY, 1)).x == -1; cross((float3)(1, 0, 0), (float3)(0, 1, 0)).z == 1
    isnan(NAN) == 1; isnan((double2)NAN).y == -1; isnormal(FLT_MIN / 2) == 0; any((int2)(1, 2)) == 0
    select(1, 2, 1) == 2; select((int2)1, (int2)2, (uint2)(1, 1u << 31)).x == 1
    bitselect(0xf0, 0x0f, 0x3c) == 0xcc; convert_int_sat(3e9f) == INT_MAX; convert_uchar_sat(NAN) == 0
    convert_uint_sat(-1) == 0; convert_int(-1.7f) == -1; convert_long_sat(ULONG_MAX) == LONG_MAX
    convert_int_rtn(-1.2) == -2; convert_char3_sat_rte((float3)2.5f).z == 2; get_global_size(3) == 1
    get_global_id(3) == 0
"""


def kernel(workspace, source, attributes=""):
    return workspace.share_cache().write({"BUILD": BUILD.format(attributes=attributes), "k.cl": source})


def externs(workspace):
    return re.findall(r"^\.extern .* (\w+)$", workspace.read("k.sm_80.ptx"), re.MULTILINE)


@pytest.mark.parametrize("copts", [[], ["-cl-std=CL1.2", "-O0", "-cl-denorms-are-zero"]])
def test_an_ordinary_kernel_needs_only_the_driver(workspace, copts):
    kernel(workspace, ORDINARY, f"copts = {copts}").test()
    assert externs(workspace) == ["vprintf"]
    for instruction in "%ctaid.y", "%nctaid.z", "bar.sync", "membar.gl", ".max.s32", ".add.u64", "sqrt.":
        assert instruction in workspace.read("k.sm_80.ptx")


@pytest.mark.parametrize("source", ["k.cl", ":lib"])
def test_the_entry_that_is_launched_does_the_work(workspace, source):
    rules = f"""
        load("@pybuild//rules:defs.bzl", "clang_opencl_code", "opencl_bc_lib")
        opencl_bc_lib(name = "lib", srcs = ["k.cl"])
        clang_opencl_code(name = "k", srcs = ["{source}"])
    """
    kernels = "kernel void a(global int *p) { *p = 777; }\nkernel void b(global int *p) { a(p); p[1] = 888; }"
    workspace.share_cache().write({"BUILD": rules, "k.cl": kernels}).build("//:k", "--target=nvptx")
    (ptx,) = workspace.output("").glob("target-*/k.ptx")
    entries = re.findall(r"(?ms)\.entry (\w+)(.*?)^}", ptx.read_text())
    assert {name: re.findall("777|888", body) for name, body in entries} == {
        "a": ["777"],
        "b": ["777", "888"],
    }


def test_an_empty_entry_from_elsewhere_is_refused(workspace):
    rules = """
        load("@pybuild//rules:defs.bzl", "clang_opencl_code")
        genrule(
            name = "plain",
            srcs = ["k.cl"],
            outs = ["k.bc"],
            cmd = "$(location @llvm//:clang) --target=nvptx64-nvidia-cuda -nogpulib -emit-llvm -c $< -o $@",
            tools = ["@llvm//:clang"],
        )
        clang_opencl_code(name = "k", srcs = ["k.bc"], targets = ["nvptx"])
    """
    workspace.share_cache().write({"BUILD": rules, "k.cl": "kernel void k(global int *p) { *p = 7; }"})
    assert "whose entry would do nothing" in workspace.fails("//:k")


@pytest.mark.parametrize("flags", [[], ["--llvm=/usr/lib/llvm-16"]])
def test_a_constant_buffer_is_read_from_global_memory(workspace, flags):
    source = """
        typedef struct { int values[40]; } Row;
        constant int table[] = {3, 5, 7};
        kernel void k(global Row *out, constant Row *in) {
          out[0] = out[1], out[2] = in[1];
          out[3].values[0] = (out[4].values[0] ? table : in->values)[get_global_id(0)];
        }
    """
    kernel(workspace, source).build("//:k", *flags)
    ptx = workspace.read("k.sm_80.ptx")
    assert ".const" not in ptx and re.search(r"\.global .* table\[", ptx)


def test_printf_is_given_a_string_that_the_driver_can_read(workspace):
    text = "%s call @printf(, <4 x addrspace(4)"
    kernel(workspace, f'kernel void k(int n) {{ printf("{text}", n ? "yes" : "no"); }}').build()
    ptx = workspace.read("k.sm_80.ptx")
    assert ".const" not in ptx and ", ".join(map(str, text.encode())) in ptx

    kernel(workspace, 'kernel void k(int n) { printf("%d", n); }').build()
    assert ".const" in workspace.read("k.sm_80.ptx")


def test_ptxas_takes_a_debug_build_of_several_files(workspace):
    files = {
        "BUILD": BUILD.format(attributes="").replace('["k.cl"]', '["k.cl", "other.cl"]'),
        "k.cl": "kernel void k(global int *p) { local int near[2]; near[*p] = 1; *p = near[0]; }",
        "other.cl": "constant int table[] = {3, 5, 7};\nkernel void other(global int *p) { *p = table[*p]; }",
    }
    workspace.share_cache().write(files).build("//:assembled", "-c", "dbg")
    (ptx,) = workspace.root.glob("pybuild-out/*-dbg/bin/k.sm_80.ptx")
    assert re.search(r"\.loc\s", ptx.read_text()) and ".debug_info" not in ptx.read_text()


def test_an_editor_is_given_clangs_command(workspace):
    kernel(workspace, ORDINARY).pybuild("compdb", "//:k")
    entries = json.loads((workspace.root / "compile_commands.json").read_text())
    assert [entry["arguments"][0][-6:] for entry in entries if entry["file"].endswith("/k.cl")] == ["/clang"]


def test_an_older_llvm_has_all_but_printf(workspace):
    kernel(workspace, ORDINARY).build("//:k", "--llvm=/usr/lib/llvm-16", "--copt=-DQUIET")
    assert externs(workspace) == []
    assert "undefined symbol: printf" in workspace.fails("//:k", "--llvm=/usr/lib/llvm-16")


def test_the_functions_give_the_right_values(workspace):
    """LLVM works each one out, and drops the call of a function that is not defined only if it is true."""
    facts = [fact.strip() for fact in re.split("[;\n]", FACTS.strip())]
    checks = [
        f"void wrong_{at}(void); if (!({fact})) wrong_{at}();"
        for at, fact in enumerate([*facts, "abs(1) == 2"])
    ]
    said = kernel(workspace, "\n".join(["kernel void k(void) {", *checks, "}"])).fails("//:k")
    *wrong, control = sorted(map(int, re.findall(r"undefined symbol: wrong_(\d+)", said)))
    assert ([facts[at] for at in wrong], control) == ([], len(facts))


def test_the_rest_is_refused_by_name_unless_libdevice_has_it(workspace):
    source = "kernel void k(global float4 *x) { *x = sincos(*x, x + 1) + exp(x->y); }"
    said = kernel(workspace, source).fails("//:k")
    assert "sm_80: undefined symbol: sincos(float4, float4*)" in said and "symbol: exp(float)" in said
    assert re.search("hint: .*@cuda//:libdevice.*libclc", said)
    kernel(workspace, "kernel void k(global float *x) { *x = exp(*x); }")
    assert "symbol: exp(float)" in workspace.test("//:t", "--test_output=errors", code=3).err

    kernel(workspace, source, 'deps = ["@cuda//:libdevice"]').test()
    assert externs(workspace) == [] and "ex2.approx" in workspace.read("k.sm_80.ptx")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("extern global int far[]; kernel void k(global int *p) { *p = far[1]; }", "undefined symbol: far\n"),
        ('kernel void k(global int2 *p) { printf("%v2hld", *p); }', "printf is given a vector"),
    ],
)
def test_what_the_driver_could_not_run(workspace, source, message):
    assert message in kernel(workspace, source).fails("//:k")
