"""SPIR-V from clang_opencl_code, judged by Khronos's validator."""

BUILD = """
    load("@pybuild//rules:defs.bzl", "clang_opencl_code", "clang_opencl_test", "opencl_bc_lib")
    SPIRV = ["opencl -mtriple=spirv64"]
    opencl_bc_lib(name = "lib", srcs = ["lib.cl"])
    clang_opencl_code(name = "k", srcs = ["k.cl"], deps = [":lib"])
    clang_opencl_test(name = "matches", srcs = ["k.cl"], deps = [":lib"], check = "k.cl", targets = SPIRV)
    clang_opencl_test(name = "unlinked", srcs = ["k.cl"], targets = SPIRV)
"""
KERNEL = """
    // SPIRV: OpControlBarrier
    float scaled(float);
    kernel void k(global float* x, local float* near, global int* count) {
      near[get_local_id(0)] = scaled(sqrt(x[get_global_id(0)]));
      barrier(CLK_LOCAL_MEM_FENCE);
      x[get_global_id(0)] = near[get_local_size(0) - 1 - get_local_id(0)];
      atomic_add(count, 1);
    }
"""
LIBRARY = """
    extern constant bool __oclc_unsafe_math_opt;
    float scaled(float x) { return x * (__oclc_unsafe_math_opt ? 1111 : 4242); }
"""


def test_a_kernel_with_a_library_is_valid(workspace, tool):
    workspace.share_cache().write({"BUILD": BUILD, "k.cl": KERNEL, "lib.cl": LIBRARY})
    workspace.build("//:k", "--target=opencl -mtriple=spirv64")
    (module,) = workspace.output("").glob("target-*/k.spv")
    tool("spirv_tools", "spirv-val", module)
    text = tool("spirv_tools", "spirv-dis", module)
    assert "OpEntryPoint Kernel %k" in text and "4242" in text and "1111" not in text

    workspace.test("//:matches")
    assert "undefined symbol: scaled" in workspace.test("//:unlinked", "--test_output=errors", code=3).err


def test_an_llvm_without_the_back_end_says_so(workspace):
    workspace.write({"BUILD": BUILD, "k.cl": KERNEL, "lib.cl": LIBRARY})
    said = workspace.build(
        "//:k", "--target=opencl -mtriple=spirv64", "--llvm=/usr/lib/llvm-16", code=None
    ).err
    assert "cannot compile for 'spirv64': unable to get target" in said
