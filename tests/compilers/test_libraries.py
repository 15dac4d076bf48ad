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


def test_a_build_with_assertions_and_without_rtti(user, own_llvm):
    flags = command(user, "-c", "opt", f"--llvm={own_llvm.root}")
    assert "-fno-rtti" in flags and "-D_GLIBCXX_USE_CXX11_ABI=0" in flags
    assert flags.rindex("-DNDEBUG") < flags.index("-UNDEBUG")

    own_llvm.write({"lib/cmake/llvm/LLVMConfig.cmake": "set(LLVM_ENABLE_RTTI ON)\n"})
    assert "-fno-rtti" not in command(user, f"--llvm={own_llvm.root}")


@pytest.mark.parametrize(
    ("missing", "message"),
    [
        ("lib/libLLVM.so", "neither libLLVM.so nor the static libraries"),
        ("include/llvm/Config/llvm-config.h", "install its development package"),
        ("lib/cmake/llvm/LLVMConfig.cmake", "install its development package"),
    ],
)
def test_an_installation_that_cannot_be_linked(user, own_llvm, missing, message):
    (own_llvm.root / missing).unlink()
    assert message in user.fails("//:version", f"--llvm={own_llvm.root}")


def test_the_pinned_mlir_does_not_go_with_another_llvm(user, own_llvm):
    assert "but @llvm is the installed LLVM 20.1.0" in user.fails("//:dialect", f"--llvm={own_llvm.root}")
