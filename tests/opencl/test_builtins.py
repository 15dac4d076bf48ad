"""OpenCL's built-in functions in kernels for AMD's chips, and what is fetched for them."""

import re
import textwrap

import pytest
from harness import pin_without

LOAD = 'load("@pybuild//rules:defs.bzl", "clang_opencl_code", "clang_opencl_test", "opencl_bc_lib")\n'
NUMBER = "kernel void number(global int *out) { out[get_global_id(0)] = 7; }\n"
PLAIN = "kernel void plain(global int *out) { *out = 7; }\n"

EVERY_KIND = """
    constant sampler_t nearest = CLK_FILTER_NEAREST;
    kernel void k(global float4 *x, global int *n, local float *near, read_only image2d_t image) {
      size_t i = get_global_id(0);
      near[get_local_id(0)] = pow(sin(x[i].x), x[i].y) + tgamma((double)x[i].z);
      barrier(CLK_LOCAL_MEM_FENCE);
      x[i] = read_imagef(image, nearest, (int2)(i, 0)) * sub_group_reduce_add(near[0]);
      // Functions of generic pointers, whose names differ between this LLVM and ROCm's.
      vstore4(sincos(vload4(i, near), x), i, near);
      atomic_compare_exchange_weak_explicit((global atomic_int *)n, n + 1, 2, 0, 0);
      printf("%d\\n", atomic_inc(n) + work_group_reduce_max(*n));
    }
"""


def declare(workspace, build_file, files):
    return workspace.share_cache().write(files | {"BUILD": LOAD + textwrap.dedent(build_file)})


def test_every_kind_of_function_needs_no_deps(workspace, llvm):
    chips = {"fiji": "", "gfx90a": "", "gfx11-generic": "", "gfx1100": " -thread_warp_size=64"}
    targets = [f"rocm -mcpu={chip}{options}" for chip, options in chips.items()]
    rule = f'clang_opencl_code(name = "k", srcs = ["k.cl"], targets = {targets})'
    assert "warning" not in declare(workspace, rule, {"k.cl": EVERY_KIND}).build().err
    for chip in chips:
        elf = llvm("llvm-readelf", "--notes", "--dyn-syms", workspace.output(f"k.{chip}.co"))
        assert "1:1:4:%d" in elf and " k.kd" in elf
        assert "get_global_id" not in elf and "__clang_ocl" not in elf
    # A function with features of its own is inlined only if it has the kernel's wavefront size.
    assert not re.search("<.*dpp.*>:", llvm("llvm-objdump", "-d", workspace.output("k.gfx1100.co")))


def test_a_chips_older_name_is_not_taken_for_another_chip(workspace):
    rule = """
        clang_opencl_test(name = "t", srcs = ["k.cl"], check = "k.cl", emit = "llvm",
                          targets = ["rocm -mcpu=fiji"])
    """
    declare(
        workspace, rule, {"k.cl": NUMBER + '// CHECK: attributes #0 = {{.*}}"target-cpu"="gfx803"'}
    ).test()


def test_images_need_no_particular_version_of_the_language(workspace, llvm):
    rules = """
        [clang_opencl_code(name = v, srcs = ["k.cl"], copts = ["-cl-std=" + v]) for v in ["CL1.2", "CL3.0"]]
    """
    source = "kernel void k(image2d_t image, global float4 *x) { *x = read_imagef(image, (int2)0); }"
    declare(workspace, rules, {"k.cl": source}).build()
    assert "image_load" in llvm("llvm-objdump", "-d", workspace.output("CL1.2.co"))


def test_the_controls_follow_the_options(workspace):
    source = """
        kernel void k(global int *out) { *out = get_max_sub_group_size() * 1000; }
        kernel void root(global float *x) { *x = sqrt(*x) + isnan(*x); }
        // WAVE32: i32 32
        // WAVE64: i32 64
    """
    rules = """
        clang_opencl_test(name = "t", srcs = ["k.cl"], check = "k.cl", emit = "llvm",
                          targets = ["rocm -mcpu=gfx90a", "rocm -mcpu=gfx1100"])
        clang_opencl_code(name = "k", srcs = ["k.cl"], targets = ["rocm -mcpu=gfx11-generic"],
                          copts = ["-cl-finite-math-only", "-cl-fp32-correctly-rounded-divide-sqrt"])
    """
    declare(workspace, rules, {"k.cl": source}).test()
    controls = workspace.read("_objs/k/gfx11-generic/controls.cl")
    for constant in "finite_only_opt = 1", "unsafe_math_opt = 0", "sqrt32 = 1", "ISA_version = 11003":
        assert constant in controls


def test_the_workspaces_definitions_win_and_have_one_state(workspace):
    rules = """
        opencl_bc_lib(name = "own", srcs = ["own.cl"])
        opencl_bc_lib(name = "later", srcs = ["later.cl"])
        clang_opencl_test(name = "t", srcs = ["k.cl"], check = "k.cl", emit = "llvm",
                          deps = [":own", ":later"])
    """
    own = """
        static global int calls;
        int count(void) { return calls; }
        // ROCm's exp calls this.
        float __ocml_exp_f32(float x) { calls++; return fabs(x) + 1111; }
        float __attribute__((overloadable)) cos(float x) { return 2222; }
    """
    source = """
        int count(void);
        float later(float);
        float __ocml_sin_f32(float x) { return 3333; }
        // CHECK: = internal {{.*}}addrspace(1) global i32
        // CHECK-NOT: = internal {{.*}}addrspace(1) global i32
        // CHECK-LABEL: define {{.*}} @k(
        // CHECK-DAG: 1.111000e+03
        // CHECK-DAG: 2.222000e+03
        // CHECK-DAG: 3.333000e+03
        kernel void k(volatile global float *x) {
          x[0] = exp(x[0]), x[1] = later(x[1]), x[2] = sin(x[2]), x[3] = count();
        }
    """
    files = {"own.cl": own, "later.cl": "float later(float x) { return cos(x); }", "k.cl": source}
    declare(workspace, rules, files).test()


def test_two_libraries_keep_their_own_functions_of_one_name(workspace):
    rules = """
        [opencl_bc_lib(name = n, srcs = [n + ".cl", n + "_helper.cl"]) for n in "ab".elems()]
        clang_opencl_test(name = "t", srcs = ["k.cl"], check = "k.cl", deps = [":a", ":b"])
    """
    files = {f"{name}.cl": f"int helper(void); int {name}(void) {{ return helper(); }}" for name in "ab"}
    files |= {
        "a_helper.cl": "int helper(void) { return 0x1200; }",
        "b_helper.cl": "int helper(void) { return 0x34; }",
    }
    files["k.cl"] = "int a(void), b(void);\nkernel void k(global int *p) { p[get_global_id(0)] = a() + b(); }"
    files["k.cl"] += " // CHECK: 0x1234"
    declare(workspace, rules, files).test()


def test_no_two_formats_of_printf_have_one_number(workspace, llvm):
    rules = """
        opencl_bc_lib(name = "early", srcs = ["lib.cl"])
        opencl_bc_lib(name = "late", srcs = ["lib.cl"], copts = ["-fno-builtin-printf"])
        clang_opencl_code(name = "k", srcs = ["a.cl", "b.cl"], deps = [":late"])
        clang_opencl_code(name = "one", srcs = ["a.cl"], deps = [":late"])
        clang_opencl_code(name = "clash", srcs = ["a.cl"], deps = [":early"])
    """
    files = {
        "lib.cl": 'void say(int x) { printf("lib %d", x); }',
        "a.cl": 'void say(int);\nkernel void a(int x) { printf("a %d", x); say(x); }',
        "b.cl": 'kernel void b(int x) { printf("b %d", x); }',
    }
    declare(workspace, rules, files).build("//:k", "//:one")
    for name, expected in {"k": {"a", "b", "lib"}, "one": {"a", "lib"}}.items():
        formats = re.findall(
            r"(\d+):1:4:(\w+)", llvm("llvm-readelf", "--notes", workspace.output(f"{name}.co"))
        )
        assert len(dict(formats)) == len(formats) and {text for _, text in formats} == expected
    assert "two formats would have one number" in workspace.fails("//:clash")


def test_only_a_kernel_for_amd_fetches_rocms_libraries(workspace):
    rules = """
        opencl_bc_lib(name = "lib", srcs = ["number.cl"])
        clang_opencl_code(name = "others", srcs = ["number.cl"],
                          targets = ["nvptx", "opencl -mtriple=spirv64"])
        clang_opencl_code(name = "without", srcs = ["plain.cl"], builtins = [])
        clang_opencl_code(name = "lacking", srcs = ["number.cl"], builtins = [])
        clang_opencl_code(name = "with", srcs = ["plain.cl"])
    """
    declare(workspace, rules, {"number.cl": NUMBER, "plain.cl": PLAIN}).build("//:with")
    with_them = workspace.output("with.co").read_bytes()
    workspace.write({"pybuild-toolchain.json": pin_without("rocm_device_libs", "cuda")})
    workspace.build("//:lib", "//:others", "//:without")
    assert workspace.output("without.co").read_bytes() == with_them
    assert re.search(r"get_global_id\(unsigned int\)\n.*`builtins` is empty", workspace.fails("//:lacking"))
    assert "has no @rocm_device_libs" in workspace.build("//:with", code=None).err


@pytest.mark.parametrize(
    ("flag", "reason"),
    [
        ("--target=rocm -mcpu=gfx1250", "have no built-in functions for gfx1250"),
        ("--llvm=/usr/lib/llvm-16", "with an LLVM older than 19"),
    ],
)
def test_where_rocms_libraries_do_not_serve(workspace, flag, reason):
    rules = '[clang_opencl_code(name = name, srcs = [name + ".cl"]) for name in ["number", "plain"]]'
    declare(workspace, rules, {"number.cl": NUMBER, "plain.cl": PLAIN}).build("//:plain", flag)
    assert re.search(
        rf"symbol: get_global_id\(unsigned int\)\nhint: .*{reason}", workspace.fails("//:number", flag)
    )
