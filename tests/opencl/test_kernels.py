"""clang_opencl_code and clang_opencl_test."""

import re
import textwrap

LOAD = 'load("@pybuild//rules/opencl:defs.bzl", "clang_opencl_code", "clang_opencl_test", "opencl_bc_lib")\n'

LIBRARY = {
    "lib/BUILD": LOAD
    + textwrap.dedent("""
        package(default_visibility = ["//visibility:public"])
        exports_files(["lib.h"])
        opencl_bc_lib(name = "lib", srcs = ["lib.cl"], hdrs = ["lib.h"], deps = [":base"])
        opencl_bc_lib(name = "base", srcs = ["base.cl"])
        opencl_bc_lib(name = "oclc_daz_opt_on", srcs = ["daz.cl"])
    """),
    "lib/lib.h": "int answer(void);\n",
    "lib/lib.cl": """
        extern __constant bool __oclc_daz_opt;
        int base(void);
        int answer(void) { return __oclc_daz_opt ? 0x5678 : base(); }
    """,
    "lib/base.cl": "int base(void) { return 0x1234; }\n",
    "lib/daz.cl": "__constant bool __oclc_daz_opt = 1;\n",
    "k.cl": '#include "lib/lib.h"\nkernel void k(global int *out) { *out = answer(); }\n',
}


def kernels(workspace, build_file, **files):
    return workspace.share_cache().write(LIBRARY | files | {"BUILD": LOAD + textwrap.dedent(build_file)})


def log(workspace, name):
    return (workspace.root / "pybuild-testlogs" / name / "test.log").read_text()


def test_a_kernel_becomes_a_loadable_code_object(workspace, llvm):
    kernels(
        workspace,
        """
        clang_opencl_code(name = "k", srcs = ["k.cl", "other.cl"], deps = ["//lib:base", "//lib"])
        clang_opencl_code(name = "daz", srcs = ["k.cl"], deps = ["//lib:oclc_daz_opt_on", "//lib"])
        """,
        **{"other.cl": "kernel void other(global int *out) { *out = 1; }"},
    ).build("//:all")
    elf = llvm("llvm-readelf", "--file-header", "--dyn-syms", workspace.output("k.co"))
    assert re.search(r"(?s)Type: +DYN.*Flags: .*gfx803", elf)
    assert set(re.findall(r"(\w+)\.kd", elf)) == {"k", "other"}
    assert "0x1234" in llvm("llvm-objdump", "-d", workspace.output("k.co"))
    assert "0x5678" in llvm("llvm-objdump", "-d", workspace.output("daz.co"))


def test_an_undefined_symbol_fails_the_build_or_the_test(workspace):
    kernels(
        workspace,
        """
        clang_opencl_code(name = "code", srcs = ["k.cl", "//lib:lib.h"])
        clang_opencl_test(name = "test", srcs = ["k.cl", "//lib:lib.h"])
        """,
    )
    assert re.search("undefined.* symbol: answer", workspace.fails("//:code"))
    workspace.test("//:test", code=3)
    assert "fiji: undefined symbol: answer" in log(workspace, "test")


def test_a_wrong_kernel_fails_its_check(workspace):
    build_file = 'clang_opencl_test(name = "test", srcs = ["k.cl"], check = "it\'s.txt", deps = ["//lib"])'
    kernels(workspace, build_file, **{"it's.txt": b"CHECK: <k>\r\nGFX803: 0x1234\r\nGFX900: never\r\n"})
    workspace.test("//:test")
    workspace.write({"lib/base.cl": "int base(void) { return 0x4321; }\n"}).test("//:test", code=3)
    assert "the disassembly does not match it's.txt" in log(workspace, "test")


def test_the_math_library_passes_its_disassembly_tests(workspace, ir):
    result = workspace.copy("ocml", "targets").share_cache().test("//ocml:lib", "//ocml/kernels/...")
    assert result.err.count("PASSED") == 3
    declared = re.findall(
        r"^OCML_\w+\((\w+)\)", (workspace.root / "ocml/inc/ocml.h").read_text(), re.MULTILINE
    )
    text = ir("ocml/ocml.amdgcn.bc")
    exported = set(re.findall(r"^define linkonce_odr .*@(\w+)", text, re.MULTILINE))
    assert exported == {f"__ocml_{name}_{precision}" for name in declared for precision in ("f32", "f64")}
    assert "__helper" not in text
    assert "__irif" not in text
