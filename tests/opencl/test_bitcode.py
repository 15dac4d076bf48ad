"""Finished bitcode in a kernel's deps and srcs, and LLVM assembly that uses the preprocessor."""

import re
import textwrap

import pytest

LOAD = (
    'load("@pybuild//rules:defs.bzl", "clang_opencl_code", "llvm_link", "opencl_bc_lib", "opencl_headers")\n'
)


def declare(workspace, build_file, files):
    return workspace.share_cache().write(files | {"BUILD": LOAD + textwrap.dedent(build_file)})


def test_a_finished_file_comes_from_anywhere_in_any_order(workspace, llvm):
    rules = """
        # For another chip and another version of code objects.
        genrule(
            name = "made",
            srcs = ["made.cl"],
            outs = ["made.bc"],
            cmd = "$(location @llvm//:clang) --target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib " +
                  "-emit-llvm -c $< -o $@",
            tools = ["@llvm//:clang"],
        )
        filegroup(name = "group", srcs = ["@other//:far.bc", ":made"])
        opencl_headers(name = "shared", deps = [":group"])
        opencl_bc_lib(name = "built", srcs = ["built.cl"])
        clang_opencl_code(name = "k", srcs = ["k.cl"], deps = [":built", "kept.bc", ":shared"],
                          targets = ["rocm -mcpu=gfx1100"])
    """
    files = {
        "MODULE.bazel": """
            bazel_dep(name = "other")
            local_path_override(module_name = "other", path = "other")
        """,
        ".bazelignore": "other",
        "other/MODULE.bazel": 'module(name = "other")',
        "other/BUILD": 'exports_files(["far.bc"])',
        "other/far.ll": """
            @__oclc_daz_opt = addrspace(4) constant i8 1
            declare i32 @kept()
            define i32 @far() {
              %value = call i32 @kept()
              ret i32 %value
            }
        """,
        "kept.ll": "define i32 @kept() {\n ret i32 4096\n}\n",
        "built.cl": "extern constant bool __oclc_daz_opt;\nint built(void) { return __oclc_daz_opt << 9; }",
        "made.cl": "int far(void), built(void);\nint made(void) { return far() + built() + 0x34; }",
        "k.cl": "int made(void);\nkernel void k(global int *out) { out[get_global_id(0)] = made(); }",
    }
    declare(workspace, rules, files)
    for name in "kept.ll", "other/far.ll":
        llvm("llvm-as", workspace.root / name)
    assert "warning" not in workspace.build("//:k").err
    assert "0x1234" in llvm("llvm-objdump", "-d", workspace.output("k.gfx1100.co"))


def test_all_of_rocms_files_in_deps_give_what_the_default_does(workspace, llvm):
    rules = """
        T = ["rocm -mcpu=gfx1100"]
        clang_opencl_code(name = "default", srcs = ["k.cl"], targets = T)
        clang_opencl_code(name = "k", srcs = ["k.cl"], deps = ["@rocm_device_libs//:bitcode"], builtins = [],
                          targets = T)
    """
    source = "kernel void k(global float *x) { x[get_global_id(0)] = log(*x) * get_sub_group_size(); }"
    declare(workspace, rules, {"k.cl": source}).build()
    default, in_deps = (
        llvm("llvm-objdump", "-d", workspace.output(f"{n}.gfx1100.co")) for n in ("default", "k")
    )
    assert "v_log_f32" in default and default.partition("<k>:")[2] == in_deps.partition("<k>:")[2]


def test_what_does_not_belong_in_deps(workspace):
    rules = """
        clang_opencl_code(name = "both", srcs = ["k.cl"], deps = ["@cuda//:libdevice"],
                          targets = ["rocm", "nvptx"])
        clang_opencl_code(name = "amd", srcs = ["k.cl"], deps = ["@cuda//:libdevice"])
        clang_opencl_code(name = "text", srcs = ["k.cl"], deps = ["k.cl"])
        clang_opencl_code(name = "damaged", srcs = ["k.cl"], deps = ["damaged.bc"])
    """
    declare(
        workspace, rules, {"k.cl": "kernel void k(global float *x) { *x = exp(*x); }", "damaged.bc": "no"}
    )
    assert "warning" not in workspace.build("//:both").err
    assert "is not linked: it is for nvptx64, and the kernel is for amdgcn" in workspace.build("//:amd").err
    assert "//:k.cl gives no .bc file" in workspace.fails("//:text")
    assert re.search("damaged.bc.*error", workspace.fails("//:damaged"))


def test_a_code_object_has_the_kernels_of_its_srcs_or_is_an_error(workspace):
    rules = """
        opencl_bc_lib(name = "fill", srcs = ["fill.cl"])
        opencl_bc_lib(name = "helper", srcs = ["helper.cl"])
        clang_opencl_code(name = "kept", srcs = [":fill", "helper.cl"])
        clang_opencl_code(name = "in_deps", srcs = ["helper.cl"], deps = [":fill"])
        clang_opencl_code(name = "foreign", srcs = [":fill"], targets = ["nvptx"])
        clang_opencl_code(name = "empty", srcs = [":helper"])
    """
    files = {
        "fill.cl": "kernel void fill(global int *p) { *p = 7; }",
        "helper.cl": "int helper(void) { return 1; }",
    }
    declare(workspace, rules, files).build("//:kept")
    assert b"fill.kd" in workspace.output("kept.co").read_bytes()
    assert "error: fiji: there is no kernel in srcs" in workspace.fails("//:in_deps")
    assert "are for amdgcn, not for nvptx" in workspace.fails("//:foreign")

    # PTX of functions alone is of use to a program that links it.
    assert "warning: nvptx: there is no kernel" in workspace.build("//:in_deps", "--target=nvptx").err
    for target in "nvptx", "llvm":
        assert "there is no kernel in srcs" in workspace.fails("//:empty", f"--target={target}")


@pytest.mark.parametrize("rule", ["opencl_bc_lib", "llvm_link"])
def test_assembly_may_use_the_preprocessor(workspace, ir, rule):
    attributes = 'hdrs = glob(["inc/*"]), includes = ["inc"], defines = ["BASE=100"], out = "lib.bc"'
    files = {
        "inc/value.h": "#define VALUE 1\n",
        "inc/unread.h": "",
        "with.ll": """
            #include "value.h"
            #if __clang_major__ >= 7 && defined(__AMDGCN__)
            define i32 @sum() {
              %sum = add i32 BASE, VALUE ; it's a comment
              ret i32 %sum
            }
            #endif
        """,
        "without.ll": "; not for the preprocessor: src/*.cl\ndefine void @BASE() {\n ret void\n}\n",
    }
    declare(workspace, f'{rule}(name = "lib", srcs = ["with.ll", "without.ll"], {attributes})', files).build()
    assert "add i32 100, 1" in ir("lib.bc") and "@BASE()" in ir("lib.bc")
    assert workspace.write({"inc/unread.h": "//"}).build().made == []

    made = workspace.write({"inc/value.h": "#define VALUE 2\n"}).build("//:lib", "--disk_cache=").made
    assert "add i32 100, 2" in ir("lib.bc") and "_objs/lib/without.ll.bc" not in made
    said = workspace.write({"inc/value.h": "\n" * 20 + "#define VALUE two\n"}).fails()
    assert re.search(r"^with\.ll:4:\d+: error: expected value", said, re.MULTILINE)
