"""The feature `llvm_assertions`, and who decides about NDEBUG."""

import signal
import subprocess

import pytest
from harness import CHECKOUT

BUILD = """
cc_library(name = "plain", srcs = ["a.c"], deps = ["@llvm//:LLVM"])
cc_library(name = "on", srcs = ["a.c"], features = ["llvm_assertions"], deps = ["@llvm//:LLVM"])
cc_library(name = "own", srcs = ["a.c"], copts = ["-DNDEBUG"], deps = ["@llvm//:LLVM"])
cc_library(name = "apart", srcs = ["a.c"])
"""


@pytest.mark.parametrize(
    ("flags", "asserting"),
    [
        ([], ["apart", "on"]),
        (["-c", "opt"], ["on"]),
        (["-c", "opt", "--features=llvm_assertions"], ["apart", "on", "plain"]),
        (["--copt=-UNDEBUG"], ["apart", "on", "plain"]),
        (["--copt=-DNDEBUG"], []),
        (["--per_file_copt=a.c@-UNDEBUG"], ["apart", "on", "own", "plain"]),
    ],
)
def test_a_users_flag_wins(workspace, flags, asserting):
    workspace.write({"BUILD": BUILD, "a.c": "#ifndef NDEBUG\nint is_asserting;\n#endif\n"})
    assert "WARNING" not in workspace.build("//:all", *flags).err
    archives = sorted(workspace.output("").glob("lib*.a"))
    assert len(archives) == 4
    assert [path.stem[3:] for path in archives if b"is_asserting" in path.read_bytes()] == asserting


PROGRAM = """
#include "llvm/ADT/Statistic.h"
#include "llvm/CodeGen/ScheduleDAG.h"
#include "llvm/IR/Constants.h"
#include "llvm/Support/Debug.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#define DEBUG_TYPE "mine"

// The libraries have no room for these.
static_assert(std::is_empty_v<llvm::Statistic> && !llvm::ScheduleDAG::StressSched);

// Nor have they these, which headers call.
auto *of_operations = mlir::transform::detail::checkImplementsTransformOpInterface;
auto *of_types = mlir::transform::detail::checkImplementsTransformHandleTypeInterface;
void forget(llvm::BasicBlock &block) { block.invalidateOrders(); }

llvm::cl::opt<bool> wrong("wrong");

int main(int argc, char **argv) {
  llvm::cl::ParseCommandLineOptions(argc, argv);
  llvm::LLVMContext context;
  llvm::Value *value = llvm::ConstantInt::getTrue(context);
  LLVM_DEBUG(value->dump());
  return wrong && !llvm::cast<llvm::ConstantFP>(value);
}
"""


def test_a_program_on_an_llvm_without_assertions(workspace):
    build = 'cc_binary(name = "a", srcs = ["a.cc"], features = ["llvm_assertions"], deps = ["@mlir//:MLIR"])'
    workspace.share_cache().write({"BUILD": build, "a.cc": PROGRAM}).build("//:a")

    def said(*flags, code=0):
        ran = subprocess.run([workspace.output("a"), *flags], capture_output=True, text=True)
        assert ran.returncode == code
        return ran.stderr

    assert said() == said("--debug-only=other") == ""
    assert said("--debug") == said("--debug-only=a,mine", "--debug-only=b") == "i1 true\n"
    assert "cast<Ty>() argument of incompatible type" in said("--wrong", code=-signal.SIGABRT)


@pytest.mark.parametrize("awk", [["awk"], ["busybox", "awk"]])
def test_which_headers_have_a_layout_that_depends_on_ndebug(tmp_path, awk):
    depending = [
        ("template <class T> class A : B<T> { void f() { g('}'); }", "std::function<void()> h = make();"),
        ("struct A { /* } */", "private: Bits covered{2};"),
        ("class A {", "virtual void dump() const {}"),
        ("enum class A { one,", "two,"),
    ]
    others = [
        ("class A {", "public: void dump() const; static int count; friend class B; // virtual"),
        ("class A { void f() {", "int local = 1;"),
        ("namespace a {", "class Printer { int indent; };"),
    ]
    for number, (before, guarded) in enumerate(depending + others):
        text = f"{before}\n#if !defined(NDEBUG) || DUMP\n{guarded}\n#endif\nint last;\n}};\n"
        (tmp_path / f"{number}.h").write_text(text)
    headers = sorted(path.name for path in tmp_path.iterdir())
    command = [*awk, "-f", CHECKOUT / "rules/llvm/assertions/find_layouts.awk", *headers]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split() == headers[: len(depending)]
