"""--prebuilt_llvm_project serves BUILD files that are written against @llvm-project."""

import pytest

FLAG = "--prebuilt_llvm_project"
# A fetch of it would fail.
SOURCES = 'http_archive(name = "llvm-raw", urls = ["file:///nowhere/{}.tar.gz"])'
CONFIGURE = '"@llvm-raw//utils/bazel:configure.bzl", "llvm_configure"'
HTTP_ARCHIVE = '"@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive"'
WORKSPACE = f'load({HTTP_ARCHIVE})\n{SOURCES}\nload({CONFIGURE})\nllvm_configure(name = "llvm-project")\n'
MODULE = f"""
    http_archive = use_repo_rule({HTTP_ARCHIVE})
    {SOURCES}
    llvm_configure = use_repo_rule({CONFIGURE})
    llvm_configure(name = "llvm-project", targets = ["X86"])
"""
RECORDS = {
    "BUILD": """
        load("@llvm-project//mlir:tblgen.bzl", "gentbl_filegroup")

        gentbl_filegroup(
            name = "ops",
            tblgen = "@llvm-project//mlir:mlir-tblgen",
            td_file = "Ops.td",
            tbl_outs = [(["-gen-op-doc"], "Ops.md")],
            deps = ["@llvm-project//mlir:ArithOpsTdFiles"],
        )
    """,
    "Ops.td": 'include "mlir/Dialect/Arith/IR/ArithOps.td"\n',
}
COMMIT = "0123456789abcdef" * 2 + "01234567"


@pytest.mark.parametrize(
    "files",
    [
        {"MODULE.bazel": MODULE.format(COMMIT)},
        {"WORKSPACE": WORKSPACE.format(COMMIT), ".pybuildrc": "common --noenable_bzlmod"},
        {"WORKSPACE": WORKSPACE.format(COMMIT), "MODULE.bazel": 'module(name = "both")'},
    ],
    ids=["module", "workspace", "both"],
)
def test_it_replaces_the_sources_however_they_are_declared(workspace, files):
    result = workspace.write(RECORDS | files).build("//:ops", FLAG)
    assert "arith.addi" in workspace.read("Ops.md")
    assert "pins LLVM's commit 0123456789ab, and --prebuilt_llvm_project gives it LLVM 21.1.8" in result.err
    assert FLAG in workspace.fails("//:ops")


@pytest.mark.parametrize(("tag", "is_other"), [("llvmorg-21.1.8", False), ("llvmorg-20.1.0", True)])
def test_only_another_version_is_warned_of(workspace, tag, is_other):
    result = workspace.write(RECORDS | {"MODULE.bazel": MODULE.format(tag)}).build(
        "--nobuild", "//:ops", FLAG
    )
    assert ("pins LLVM 20.1.0" in result.err, "WARNING" in result.err) == (is_other, is_other)


def test_a_module_of_that_name_is_replaced(workspace):
    workspace.write(RECORDS | {"MODULE.bazel": 'bazel_dep(name = "llvm-project", version = "17.0.3.bcr.4")'})
    assert "pins LLVM 17.0.3," in workspace.build("//:ops", FLAG).err


def test_a_program_with_headers_by_their_paths_in_llvms_repository(workspace):
    workspace.write({
        "BUILD": """
            cc_binary(
                name = "width",
                srcs = ["width.cc"],
                deps = ["@llvm-project//llvm:Support", "@llvm-project//mlir:CAPIIR"],
                features = ["layering_check"],
            )
        """,
        "width.cc": """
            #include "llvm/include/llvm/Config/llvm-config.h"
            #include "mlir-c/BuiltinTypes.h"
            #include "mlir/include/mlir-c/IR.h"
            int main() {
              return mlirIntegerTypeGetWidth(mlirIntegerTypeGet(mlirContextCreate(), LLVM_VERSION_MAJOR));
            }
        """,
    })  # fmt: skip
    workspace.pybuild("run", "//:width", FLAG, code=21)


def test_lit_finds_the_programs_under_bazels_name_for_the_repository(workspace):
    workspace.write({
        "MODULE.bazel": MODULE.format(COMMIT),
        "BUILD": """
            load("@llvm-project//llvm:lit_test.bzl", "lit_test")

            DATA = ["lit.cfg.py", "@llvm-project//llvm:FileCheck", "@llvm-project//mlir:mlir-opt"]

            lit_test(name = "good", srcs = ["good.mlir"], data = DATA)

            py_test(
                name = "bad",
                srcs = ["@llvm-project//llvm:lit"],
                main = "lit.py",
                args = ["-v", "bad.mlir"],
                data = DATA + ["bad.mlir"],
            )
        """,
        "lit.cfg.py": """
            import os, lit.formats
            config.suffixes, config.test_format = [".mlir"], lit.formats.ShTest()
            folders = ["+_repo_rules2+llvm-project/llvm", "+llvm_configure+llvm-project/mlir"]
            config.environment["PATH"] = ":".join(f"{os.environ['RUNFILES_DIR']}/{each}" for each in folders)
        """,
        "good.mlir": "// RUN: mlir-opt %s | FileCheck %s\n// CHECK: module\n",
        "bad.mlir": "// RUN: mlir-opt %s | FileCheck %s\n// CHECK: absent\n",
    })  # fmt: skip
    workspace.test("//:good", FLAG)
    failed = workspace.test("//:bad", FLAG, "--test_output=errors", code=3)
    assert "expected string not found" in failed.out + failed.err


def test_every_label_analyzes_and_another_is_explained(workspace):
    labels = workspace.pybuild("query", "@llvm-project//...", FLAG).out.split()
    assert {"@llvm-project//mlir:AllPassesAndDialects", "@llvm-project//clang:clang"} <= set(labels)
    workspace.build("--nobuild", FLAG, *labels)
    assert "only what an installed LLVM has" in workspace.fails("@llvm-project//mlir/test:TestDialect", FLAG)


def test_assertions_change_no_class_however_its_header_is_named(workspace):
    workspace.write({
        "BUILD": 'cc_library(name = "a", srcs = ["a.cc"], deps = ["@llvm-project//mlir:IR"])',
        "a.cc": """
            #include "llvm/include/llvm/ADT/Statistic.h"
            #include "llvm/include/llvm/Support/Debug.h"
            static_assert(sizeof(llvm::Statistic) == 1);
        """,
    })  # fmt: skip
    assert "a.o" in " ".join(workspace.build("//:a", FLAG, "--features=llvm_assertions").made)


def test_a_repository_that_only_a_flag_gives_is_among_runfiles(workspace, make_workspace):
    given = make_workspace("given").write({"BUILD": 'exports_files(["f"])', "f": "text"})
    workspace.write({
        "MODULE.bazel": 'module(name = "m")\nbazel_dep(name = "rules_cc")',
        "BUILD": 'sh_binary(name = "s", srcs = ["s.sh"], data = ["@@+given//:f"])',
        "s.sh": "#!/bin/sh\ncat ../+given/f\n",
    })  # fmt: skip
    assert workspace.pybuild("run", "//:s", f"--override_repository=+given={given.root}").out == "text"
