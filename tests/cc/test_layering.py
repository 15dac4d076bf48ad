"""The feature `layering_check`."""

import re

import pytest

BUILD = """
load("@pybuild//rules:defs.bzl", "cc_precompiled_header")
load(":headers.bzl", "headers")

cc_library(name = "far", hdrs = ["far.h"])
cc_library(
    name = "near", srcs = ["private.h"], hdrs = ["near.h"], textual_hdrs = ["text.inc"], deps = [":far"]
)
cc_library(name = "moved", hdrs = ["moved.h"], include_prefix = "lib")
headers(name = "custom", srcs = ["custom.h"])
cc_precompiled_header(name = "common", hdr = "common.h")
cc_library(
    name = "a",
    srcs = ["a.c", "b.cc", "inner.h"],
    hdrs = ["a.h"],
    features = ["layering_check"],
    deps = [":common", ":custom", ":near", "@gtest//:gtest_main"],
    implementation_deps = [":moved"],
)
"""

HEADERS = """
def _headers(ctx):
    headers = depset(ctx.files.srcs)
    return CcInfo(compilation_context = cc_common.create_compilation_context(headers = headers))

headers = rule(_headers, attrs = {"srcs": attr.label_list(allow_files = True)})
"""


def including(*names):
    return "".join(f'#include "{name}"\n' for name in names)


@pytest.fixture
def layered(workspace):
    empty = ["far.h", "private.h", "text.inc", "moved.h", "custom.h", "common.h", "inner.h", "a.h"]
    allowed = including("a.h", "inner.h", "near.h", "text.inc", "lib/moved.h", "custom.h", "stdio.h")
    # The guard leaves out the text of gtest.h, which takes long.
    gtest = "#define GOOGLETEST_INCLUDE_GTEST_GTEST_H_\n" + including("gtest/gtest.h")
    files = {"a.c": allowed, "b.cc": allowed + gtest, "near.h": including("far.h", "private.h")}
    return workspace.write(dict.fromkeys(empty, "") | files | {"BUILD": BUILD, "headers.bzl": HEADERS})


def test_a_target_includes_only_what_its_direct_dependencies_offer(layered):
    assert "WARNING" not in layered.build("//:a").err
    assert layered.write({"common.h": "int n;"}).build("//:a").made.count("_objs/a/a.o") == 0
    for file, header in [("a.c", "far.h"), ("a.h", "far.h")]:
        before = (layered.root / file).read_text()
        said = layered.write({file: before + including(header)}).fails("//:a")
        assert "module //:a does not" in said and f"depend on a module exporting '{header}'" in said
        layered.build("//:a", "--features=-layering_check")
        layered.write({file: before})
    assert "use of private header" in layered.write({"b.cc": including("private.h")}).fails("//:a")


def test_an_installations_headers_belong_to_the_libraries_that_search_them(workspace):
    build = """
        package(features = ["layering_check"])
        cc_library(name = "middle", hdrs = ["middle.h"], deps = ["@mlir//:MLIR"])
        cc_library(name = "mlir", srcs = ["a.cc"], deps = ["@mlir//:MLIR"])
        cc_library(name = "llvm", srcs = ["a.cc"], deps = [":middle", "@llvm//:LLVM"])
        cc_library(name = "neither", srcs = ["a.cc"], copts = ["-include", "stddef.h"], deps = [":middle"])
    """
    of_mlir, of_llvm = (
        "mlir/Config/mlir-config.h",
        ["llvm/Support/DataTypes.h", "llvm/Support/Debug.h", "llvm-c/ExternC.h"],
    )
    workspace.write({"BUILD": build, "middle.h": including(of_mlir), "a.cc": including("middle.h")})
    workspace.build("//:neither")
    workspace.write({"a.cc": including("middle.h", *of_llvm)}).build("//:llvm")
    workspace.write({"a.cc": including(of_mlir, *of_llvm)}).build("//:mlir")
    assert re.findall("exporting '(.*)'", workspace.fails("//:llvm")) == [of_mlir]
    assert re.findall("exporting '(.*)'", workspace.fails("//:neither")) == [of_mlir, *of_llvm]


def test_a_header_in_a_system_folder_may_include_a_private_one(workspace):
    build = """
        cc_library(name = "base", srcs = ["private.h"])
        cc_library(name = "a", srcs = ["a.c"], hdrs = ["inc/a.h"], includes = ["inc"], deps = [":base"])
    """
    workspace.write(
        {"BUILD": build, "private.h": "", "inc/a.h": including("private.h"), "a.c": "#include <a.h>"}
    )
    flags = ["--features=layering_check", "--features=system_include_paths"]
    assert "_objs/a/a.o" in workspace.build("//:a", *flags).made


def test_headers_in_one_search_folder_may_include_each_other(workspace):
    build = """
        cc_library(name = "base", srcs = ["inc/private.h"], includes = ["inc"])
        cc_library(name = "a", srcs = ["a.c"], hdrs = ["inc/a.h"], includes = ["inc"], deps = [":base"])
        cc_library(name = "b", srcs = ["b.c"], deps = [":base"])
    """
    files = {"inc/private.h": "", "a.c": "#include <a.h>"}
    workspace.write(files | {"BUILD": build} | dict.fromkeys(["inc/a.h", "b.c"], including("private.h")))
    assert "_objs/a/a.o" in workspace.build("//:a", "--features=layering_check").made
    assert "private header" in workspace.fails("//:b", "--features=layering_check")


def test_a_registered_clang_checks_the_layering(workspace):
    workspace.write({
        "MODULE.bazel": 'register_toolchains("//:offer")',
        "BUILD": """
            load("@rules_cc//cc/private/toolchain:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
            cc_toolchain_config(
                name = "config", compiler = "clang",
                tool_paths = {"gcc": "/usr/bin/clang-16", "ar": "/usr/bin/ar"}
            )
            cc_toolchain(
                name = "cc", toolchain_config = ":config", all_files = "system.map", module_map = "system.map"
            )
            toolchain(name = "offer", toolchain = ":cc", toolchain_type = "@rules_cc//cc:toolchain_type")
            cc_library(name = "far", hdrs = ["far.h"])
            cc_library(name = "near", hdrs = ["near.h"], deps = [":far"])
            cc_library(name = "a", srcs = ["a.c"], deps = [":near"], features = ["layering_check"])
        """,
        "system.map": 'module "crosstool" [system] { textual header "/usr/include/errno.h" }\n',
        "far.h": "",
        "near.h": including("far.h"),
        "a.c": including("near.h", "errno.h"),
    }).build("//:a")  # fmt: skip
    assert "exporting 'far.h'" in workspace.write({"a.c": including("far.h")}).fails("//:a")


def test_a_header_that_a_source_never_names_does_not_compile_it_again(workspace):
    def compiled(files):
        return [name for name in workspace.write(files).build("//:a").made if name.endswith(".o")]

    build = """
        cc_library(name = "far", hdrs = glob(["far/*"]))
        cc_library(name = "near", hdrs = glob(["near/*"]), deps = [":far"])
        cc_library(name = "a", srcs = glob(["a/*"]), deps = [":near"], features = ["layering_check"])
    """
    sources = {"a/a.c": including("my $ #1.h"), "a/b.c": "", "a/my $ #1.h": including("near/1.h")}
    assert len(compiled({"BUILD": build, "far/far.h": "", "near/1.h": ""} | sources)) == 2
    assert compiled({"far/2.h": "", "near/3.h": "", "a/4.h": including("near/3.h")}) == []
    assert compiled({"a/b.c": including("4.h")}) == ["_objs/a/b.o"]
    for text in including("far/2.h"), '#define NAME "far/2.h"\n#include NAME\n':
        assert "exporting 'far/2.h'" in workspace.write({"a/my $ #1.h": text}).fails("//:a")
