"""opencl_bc_lib: what comes out, and what an edit rebuilds."""

import os
import re
import textwrap

import pytest

DEBIAN_LLVM = "/usr/lib/llvm-16"
LOAD = 'load("@pybuild//rules/opencl:defs.bzl", "llvm_link", "opencl_bc_lib", "opencl_headers")\n'

PIPELINE = {
    "BUILD": LOAD
    + textwrap.dedent("""
        llvm_link(name = "irif", srcs = ["irif.ll"])
        opencl_bc_lib(name = "helper", srcs = ["helper.cl"])
        opencl_bc_lib(
            name = "lib",
            srcs = ["a/x.cl", "b/x.cl", "more.ll"],
            builtin_bitcode = [":irif"],
            internal_link_libs = [":helper"],
        )
    """),
    "irif.ll": "define i32 @seven() alwaysinline {\n ret i32 7\n}\n",
    "helper.cl": "int used(int x) { return x + 1; }\nint unused(void) { return 2; }\n",
    "a/x.cl": "int seven(void);\nint a(void) { return seven(); }\n",
    "b/x.cl": "int used(int), outside(void);\nint b(void) { return used(outside()); }\n",
    "more.ll": """
        @table = addrspace(4) constant i32 5
        @"odd = name" = addrspace(4) constant i32 6
        @replaceable = weak addrspace(1) global i32 1
        @elsewhere = external addrspace(1) global i32
        @other_name = alias i32 (), ptr @read
        define i32 @read() {
          %value = load i32, ptr addrspace(1) @elsewhere
          ret i32 %value
        }
    """,
}


def library(workspace, attributes, files):
    return workspace.write({"BUILD": f'{LOAD}opencl_bc_lib(name = "lib", {attributes})', **files})


def compiled(result):
    return [re.sub(r".*_objs/[^/]+/(.*)\.bc", r"\1", path) for path in result.made if path.endswith(".cl.bc")]


def precompiled(result):
    return sum(path.endswith(".pch") for path in result.made)


def returned(text):
    """The constant that each function returns."""
    return dict(re.findall(r"^define .*@(\w+)\(.*\n(?:\w+:\n)?  ret i32 (\d+)", text, re.MULTILINE))


def check_pipeline(text):
    linkage = {name: kind for kind, name in re.findall(r"^define (\w+) .*@(\w+)\(", text, re.MULTILINE)}
    linkage |= dict(re.findall(r'^@(\w+|".*") = (\w+)', text, re.MULTILINE))
    public = dict.fromkeys(["a", "b", "read", "table", '"odd = name"', "other_name"], "linkonce_odr")
    assert [kind for name, kind in linkage.items() if name.isdigit()] == ["internal"]
    named = {name: kind for name, kind in linkage.items() if not name.isdigit()}
    assert named == public | {"replaceable": "weak", "elsewhere": "external"}
    assert re.findall(r"^declare .*@(\w+)", text, re.MULTILINE) == ["outside"]
    assert returned(text) == {"a": "7"}
    assert 'target triple = "amdgcn-amd-amdhsa"' in text


@pytest.mark.parametrize("flags", [[], [f"--llvm={DEBIAN_LLVM}"]], ids=["pinned", "installed"])
def test_the_whole_pipeline(workspace, ir, flags):
    result = workspace.write(PIPELINE).share_cache().build("//:lib", *flags)
    check_pipeline(ir("lib.amdgcn.bc"))
    assert ("clang version 16" in ir("lib.amdgcn.bc")) == bool(flags)
    assert "warning" not in result.err


def test_an_llvm_with_few_parts_still_builds_libraries(workspace, ir, tmp_path):
    # A wrapper keeps the real clang's resource folder, which a bare folder of links would lack.
    (tmp_path / "llvm/bin").mkdir(parents=True)
    for name in "llvm-link", "opt", "llvm-as", "llvm-dis":
        os.symlink(f"{DEBIAN_LLVM}/bin/{name}", tmp_path / "llvm/bin" / name)
    (tmp_path / "llvm/bin/clang").write_text(f'#!/bin/sh\nexec {DEBIAN_LLVM}/bin/clang "$@"\n')
    (tmp_path / "llvm/bin/clang").chmod(0o755)
    rule = 'genrule(name = "g", outs = ["o"], cmd = "$(location @llvm//:llc)", tools = ["@llvm//:llc"])'
    workspace.write(PIPELINE | {"needy/BUILD": rule}).share_cache()

    workspace.build("//:lib", f"--llvm={tmp_path}/llvm")
    check_pipeline(ir("lib.amdgcn.bc"))
    assert re.search(r"LLVM 16\S* has no llc", workspace.fails("//needy:g", f"--llvm={tmp_path}/llvm"))


def test_an_edited_header_rebuilds_its_includers_and_only_them(workspace, ir):
    workspace.write(
        {
            "base/BUILD": LOAD
            + 'opencl_headers(name = "base", hdrs = glob(["inc/*"]), includes = ["inc"], '
            + 'visibility = ["//visibility:public"])',
            "base/inc/value.h": "#define VALUE 1\n",
            "base/inc/unread.h": "",
            "BUILD": LOAD
            + 'opencl_bc_lib(name = "lib", srcs = glob(["*.cl", "*.h"]), deps = ["//base"])\n'
            + 'opencl_bc_lib(name = "second", srcs = ["c.cl"])',
            "middle.h": '#include "value.h"\n',
            "a.cl": '#include "value.h"\nint a(void) { return VALUE; }\n',
            "b.cl": '#include "middle.h"\nint b(void) { return VALUE + 1; }\n',
            "c.cl": "int c(void) { return 9; }\n",
        }
    )
    assert precompiled(workspace.build()) == 1
    assert workspace.write({"base/inc/unread.h": "//"}).build().made == []

    assert compiled(workspace.write({"base/inc/value.h": "#define VALUE 5\n"}).build()) == ["a.cl", "b.cl"]
    assert returned(ir("lib.amdgcn.bc")) == {"a": "5", "b": "6", "c": "9"}

    comment = workspace.write({"middle.h": '#include "value.h" // unchanged code\n'}).build()
    assert comment.made == ["_objs/lib/b.cl.bc"]

    # A new header that is found first takes the old one's place.
    workspace.write({"value.h": "#define VALUE 20\n"}).build()
    assert returned(ir("lib.amdgcn.bc")) == {"a": "20", "b": "21", "c": "9"}


def test_a_cached_precompiled_header_works_from_another_folder(make_workspace):
    source = "float f(float x) { return sin(x) + %d; }\n"
    first, second = make_workspace("first"), make_workspace("second/deeper")
    library(first, 'srcs = ["f.cl"]', {"f.cl": source % 1}).build(
        "//:lib", "-c", "dbg", "--spawn_strategy=local"
    )
    result = library(second, 'srcs = ["f.cl"]', {"f.cl": source % 2}).build(
        "//:lib", "-c", "dbg", "--spawn_strategy=local"
    )
    assert (precompiled(result), compiled(result)) == (0, ["f.cl"])

    assert compiled(first.write({"f.cl": source % 2}).build("//:lib", "-c", "dbg", "--disk_cache=")) == [
        "f.cl"
    ]
    assert first.output("lib.amdgcn.bc").read_bytes() == second.output("lib.amdgcn.bc").read_bytes()


def test_precompiling_changes_nothing(workspace):
    workspace.share_cache().write(
        {
            "BUILD": LOAD
            + 'opencl_bc_lib(name = "with", srcs = ["f.cl"])\n'
            + 'opencl_bc_lib(name = "without", srcs = ["f.cl"], precompile_header = False)',
            "f.cl": "float4 f(float4 x) { return fma(sin(x), M_PI_F, convert_float4(as_int4(x))); }\n",
        }
    ).build()
    assert (
        workspace.output("with.amdgcn.bc").read_bytes() == workspace.output("without.amdgcn.bc").read_bytes()
    )


def test_options_reach_the_right_files(workspace, ir):
    body = "int %s(void) { return SHARED + OWN + GLOBAL + ONE; }\n"
    workspace.share_cache().write(
        {
            "p/BUILD": LOAD
            + textwrap.dedent("""
                opencl_headers(name = "base", hdrs = [":own"], includes = ["inc"], defines = ["SHARED=1000"])
                genrule(name = "own", outs = ["inc/own.h"], cmd = "echo '#define OWN 200' > $@")
                opencl_bc_lib(
                    name = "lib",
                    srcs = ["a.cl", "sub/b.cl"],
                    out = "named.bc",
                    copts = ["-include", "own.h", "-DONE=1"],
                    per_file_copts = {"sub/b.cl": ["-UONE", "-DONE=2"]},
                    deps = [":base"],
                )
            """),
            "p/a.cl": body % "a",
            "p/sub/b.cl": body % "b",
        }
    ).build("//p:lib", "--copt=-DGLOBAL=30")
    assert returned(ir("p/named.bc")) == {"a": "1231", "b": "1232"}


def test_a_debug_build_keeps_its_line_tables(workspace, ir):
    library(workspace.share_cache(), 'srcs = ["f.cl"]', {"f.cl": "int f(void) { return 1; }"}).build(
        "//:lib", "-c", "dbg"
    )
    assert '!DIFile(filename: "f.cl", directory: "."' in ir("lib.amdgcn.bc")


def test_odd_names_and_line_ends(workspace, ir):
    names = ["-o.cl", "@args.cl", "a b#'$(x).cl"]
    labels = [f":{name}" for name in names]
    files = {
        name: b'\xef\xbb\xbf#include "h #.h"\r\nint f%d(void) { return N; }' % index
        for index, name in enumerate(names)
    }
    library(
        workspace.share_cache(), f'srcs = {labels}, hdrs = ["h #.h"]', files | {"h #.h": "#define N 3"}
    ).build()
    assert returned(ir("lib.amdgcn.bc")) == {"f0": "3", "f1": "3", "f2": "3"}
    assert workspace.build().made == []


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('srcs = ["includes.cl"]', r"(?s)value\.h is not declared.*'hdrs' of //:lib"),
        ('srcs = ["wrong.cl"]', r"wrong\.cl:1:\d+: error: use of undeclared identifier 'y'"),
        ('srcs = ["value.h"]', r"no \.cl, \.ll or \.bc file"),
        ('srcs = ["wrong.cl"], per_file_copts = {"wrung.cl": []}', r"'wrung\.cl' is not one of"),
        ('srcs = ["wrong.cl"], includes = ["../up"]', r"'\.\./up' is outside the repository"),
    ],
)
def test_mistakes_are_explained(workspace, attributes, message):
    files = {"includes.cl": '#include "value.h"\n', "value.h": "", "wrong.cl": "int f(void) { return y; }\n"}
    assert re.search(message, library(workspace.share_cache(), attributes, files).fails())
