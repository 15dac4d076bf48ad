"""@llvm//:LLVM and @mlir//:MLIR follow the LLVM that is in use."""

import pytest

BUILD = """
cc_library(name = "base", deps = ["@llvm//:LLVM"])

cc_binary(name = "version", srcs = ["version.cc"], deps = [":base"])

cc_library(name = "dialect", srcs = ["version.cc"], deps = ["@mlir//:MLIR"])
"""


@pytest.fixture
def user(workspace):
    source = """
        #include "llvm-c/Core.h"
        int main() {
          unsigned major;
          LLVMGetVersion(&major, nullptr, nullptr);
          return major;
        }
    """
    return workspace.write({"BUILD": BUILD, "version.cc": source})


@pytest.fixture
def own_llvm(make_workspace):
    """Enough of an installation for analysis."""
    return make_workspace("llvm").write(
        {
            "bin/clang": "#!/bin/sh\necho 'clang version 20.1.0'\n",
            "bin/llvm-ar": "#!/bin/sh\n",
            "include/llvm/Config/llvm-config.h": "",
            "lib/libLLVM.so": "",
            "lib/cmake/llvm/LLVMConfig.cmake": """
                set(LLVM_ENABLE_ASSERTIONS ON)
                set(LLVM_ENABLE_RTTI OFF)
                set(LLVM_DEFINITIONS "-D_GLIBCXX_ASSERTIONS -D_GLIBCXX_USE_CXX11_ABI=0")
            """,
        }
    )


def command(workspace, *flags):
    return workspace.pybuild("aquery", "mnemonic(CppCompile, //:version)", *flags).out


def test_the_pinned_llvm(user):
    user.pybuild("run", "//:version", code=21)
    flags = command(user)
    assert "-DNDEBUG" in flags and "-D_GNU_SOURCE" in flags and "-fno-rtti" not in flags


def test_debians_llvm(user):
    user.pybuild("run", "//:version", "--llvm=/usr/lib/llvm-16", code=16)


def test_a_library_for_each_part_of_an_unreleased_version(user, own_llvm):
    (own_llvm.root / "lib/libLLVM.so").unlink()
    own_llvm.write({
        "lib/libLLVMCore.so.22.0git": "",
        "lib/cmake/llvm/LLVMExports-release.cmake": """
            set_target_properties(LLVMCore PROPERTIES
              IMPORTED_LOCATION_RELEASE "${_IMPORT_PREFIX}/lib/libLLVMCore.so.22.0git"
            )
        """,
    })  # fmt: skip
    link = user.pybuild("aquery", "mnemonic(CppLink, //:version)", f"--llvm={own_llvm.root}").out
    assert "-l:libLLVMCore.so.22.0git" in link


def test_a_build_with_assertions_and_without_rtti(user, own_llvm):
    flags = command(user, "-c", "opt", f"--llvm={own_llvm.root}")
    assert "-fno-rtti" in flags and "-D_GLIBCXX_USE_CXX11_ABI=0" in flags
    assert flags.rindex("-DNDEBUG") < flags.index("-UNDEBUG")

    own_llvm.write({"lib/cmake/llvm/LLVMConfig.cmake": "set(LLVM_ENABLE_RTTI ON)\n"})
    assert "-fno-rtti" not in command(user, f"--llvm={own_llvm.root}")


@pytest.mark.parametrize(
    ("missing", "message"),
    [
        ("lib/libLLVM.so", "neither libLLVM.so nor static libraries"),
        ("include/llvm/Config/llvm-config.h", "install its development package"),
        ("lib/cmake/llvm/LLVMConfig.cmake", "install its development package"),
    ],
)
def test_an_installation_that_cannot_be_linked(user, own_llvm, missing, message):
    (own_llvm.root / missing).unlink()
    assert message in user.fails("//:version", f"--llvm={own_llvm.root}")


def test_the_pinned_mlir_does_not_go_with_another_llvm(user, own_llvm):
    assert "but @llvm is the installed LLVM 20.1.0" in user.fails("//:dialect", f"--llvm={own_llvm.root}")


def test_a_generator_of_ones_own(workspace):
    workspace.share_cache().write({
        "BUILD": """
            load("@pybuild//rules:defs.bzl", "gentbl_filegroup")

            cc_binary(name = "generator", srcs = ["generator.cc"], deps = ["@mlir//:MLIRTblgenLib"])

            gentbl_filegroup(
                name = "names",
                tblgen = ":generator",
                td_file = "Ops.td",
                tbl_outs = {"names.txt": ["-gen-names"]},
                deps = ["@mlir//:td_files"],
            )
        """,
        "generator.cc": """
            #include "llvm/TableGen/Record.h"
            #include "mlir/TableGen/GenInfo.h"
            #include "mlir/TableGen/Operator.h"
            #include "mlir/Tools/mlir-tblgen/MlirTblgenMain.h"
            mlir::GenRegistration names("gen-names", "", [](const auto &records, auto &out) {
              for (auto *op : records.getAllDerivedDefinitions("Op"))
                out << mlir::tblgen::Operator(op).getOperationName() << " ";
              return false;
            });
            int main(int argc, char **argv) { return mlir::MlirTblgenMain(argc, argv); }
        """,
        "Ops.td": 'include "mlir/Dialect/Func/IR/FuncOps.td"\n',
    }).build("//:names")  # fmt: skip
    assert {"func.call", "func.return"} <= set(workspace.read("names.txt").split())


def test_a_shared_library_that_exports_the_c_api(workspace):
    workspace.write({
        "BUILD": """
            cc_binary(name = "libapi.so", linkshared = True, deps = ["@mlir//:obj.MLIRCAPIFunc"])
            cc_test(name = "parses", srcs = ["parses.c", "libapi.so"], deps = ["@mlir//:headers"])
        """,
        "parses.c": """
            #include "mlir-c/Dialect/Func.h"
            int main(void) {
              MlirContext context = mlirContextCreate();
              mlirDialectHandleRegisterDialect(mlirGetDialectHandle__func__(), context);
              MlirStringRef text = mlirStringRefCreateFromCString("func.func private @f()");
              return mlirModuleIsNull(mlirModuleCreateParse(context, text));
            }
        """,
    })  # fmt: skip
    assert "1 passed" in workspace.test("//:parses").err


def test_patterns_in_pdll(workspace):
    workspace.write({
        "BUILD": """
            load("@pybuild//rules:defs.bzl", "gentbl_cc_library")

            gentbl_cc_library(
                name = "patterns",
                tbl_outs = {"Patterns.h.inc": ["-x=cpp"]},
                tblgen = "@mlir//:mlir-pdll",
                td_file = "Patterns.pdll",
                deps = ["@mlir//:td_files"],
            )
        """,
        "Patterns.pdll": """
            #include "mlir/Dialect/Arith/IR/ArithOps.td"
            Pattern SameTwice => replace op<arith.andi>(x: Value, x) with x;
        """,
    }).build("//:patterns_filegroup")  # fmt: skip
    assert "populateGeneratedPDLLPatterns" in workspace.read("Patterns.h.inc")
