"""llvm_plugin, loaded by the real clang, opt and mlir-opt."""

import pytest

LOAD = """
load("@pybuild//rules:defs.bzl", "DEFAULT_MLIR_PASSES", "clang_opencl_test", "jit_test", "lit_test")
load("@pybuild//rules:defs.bzl", "llvm_plugin", "mlir_library", "opencl_bc_lib")
"""

PLUGINS = {
    "plugins/BUILD": LOAD
    + """
package(default_visibility = ["//visibility:public"])

llvm_plugin(name = "Add", srcs = ["Add.cpp"], copts = ["-O0"], deps = ["@llvm//:LLVM"])

llvm_plugin(name = "Notes", srcs = ["Notes.cpp"], copts = ["-O0"], deps = ["@mlir//:MLIR"])
""",
    # A constant from 1000 on counts the runs: 1 for the extension point, 100 for the pass by its name.
    "plugins/Add.cpp": """
        #include "llvm/IR/InstIterator.h"
        #include "llvm/IR/Module.h"
        #include "llvm/Passes/PassBuilder.h"
        #include "llvm/Passes/PassPlugin.h"
        using namespace llvm;

        static cl::opt<int> times("add-times", cl::init(1));

        template <int amount> struct Add : PassInfoMixin<Add<amount>> {
          PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
            for (Function &function : module)
              for (Instruction &instruction : instructions(function))
                for (Use &use : instruction.operands())
                  if (auto *number = dyn_cast<ConstantInt>(use); number && number->getSExtValue() / 1000 == 1)
                    use = ConstantInt::get(number->getType(), number->getSExtValue() + times * amount);
            return PreservedAnalyses::none();
          }
        };

        extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
          return {LLVM_PLUGIN_API_VERSION, "Add", "1", [](PassBuilder &builder) {
            builder.registerPipelineStartEPCallback([](auto &passes, auto) { passes.addPass(Add<1>()); });
            builder.registerPipelineParsingCallback([](StringRef name, ModulePassManager &passes, auto) {
              if (name == "add-100") passes.addPass(Add<100>());
              return name == "add-100";
            });
          }};
        }
    """,
    "plugins/Notes.cpp": """
        #include "mlir/IR/Dialect.h"
        #include "mlir/Pass/Pass.h"
        #include "mlir/Tools/Plugins/DialectPlugin.h"
        #include "mlir/Tools/Plugins/PassPlugin.h"
        using namespace mlir;

        struct Notes : Dialect {
          Notes(MLIRContext *context) : Dialect("notes", context, TypeID::get<Notes>()) {
            allowUnknownOperations();
          }
          static StringRef getDialectNamespace() { return "notes"; }
        };

        struct Erase : PassWrapper<Erase, OperationPass<>> {
          StringRef getArgument() const override { return "erase-notes"; }
          void runOnOperation() override {
            getOperation()->walk([](Operation *op) { if (!op->isRegistered()) op->erase(); });
          }
        };

        extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
          return {MLIR_PLUGIN_API_VERSION, "Notes", "1", [](DialectRegistry *all) { all->insert<Notes>(); }};
        }

        extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
          return {MLIR_PLUGIN_API_VERSION, "Notes", "1", [] { PassRegistration<Erase>(); }};
        }
    """,
}

PIPELINES = """
ADD, NOTES = "//plugins:Add", "//plugins:Notes"

opencl_bc_lib(name = "library", srcs = ["library.cl"], passes = ["add-100", "strip"], plugins = [ADD])

clang_opencl_test(name = "library_test", srcs = ["calls.cl"], check = "calls.cl", deps = [":library"])

clang_opencl_test(name = "own", srcs = ["own.cl"], check = "own.cl", passes = ["add-100"], plugins = [ADD])

OPTION = ["-mllvm", "-add-times=3"]

opencl_bc_lib(name = "thrice", srcs = ["library.cl", "empty.ll"], copts = OPTION, plugins = [ADD])

clang_opencl_test(
    name = "option", srcs = ["sum.cl"], check = "sum.cl", copts = OPTION, plugins = [ADD], deps = [":thrice"]
)

jit_test(
    name = "jit_test",
    srcs = ["main.mlir"],
    expected_output = ["1101"],
    mlir_passes = ["--pass-pipeline=builtin.module(erase-notes)"] + DEFAULT_MLIR_PASSES,
    passes = ["add-100"],
    plugins = [ADD, NOTES],
)

mlir_library(name = "for_llvm", srcs = ["main.mlir"], plugins = [ADD], tags = ["manual"])

opencl_bc_lib(name = "for_mlir", srcs = ["library.cl"], plugins = [NOTES], tags = ["manual"])
"""


def test_a_projects_passes_run_in_the_pipelines(workspace):
    workspace.share_cache().write(PLUGINS).write(
        {
            "BUILD": LOAD + PIPELINES,
            "library.cl": "int get(void) { return 1000; }\n",
            "calls.cl": "int get(void);\nkernel void k(global int *p) { *p = get(); } // CHECK: 0x44d\n",
            "empty.ll": "",
            "sum.cl": "int get(void);\nkernel void k(global int *p) { *p = get(); } // CHECK: 0x3ee\n",
            "own.cl": "kernel void k(global int *p) { *p = 1000; } // CHECK: 0x44d\n",
            "main.mlir": """
                func.func @main() -> i32 {
                  "notes.note"() : () -> ()
                  %number = arith.constant 1000 : i64
                  vector.print %number : i64
                  %zero = arith.constant 0 : i32
                  return %zero : i32
                }
            """,
        }
    )
    assert "4 passed" in workspace.test("//:all", "--test_output=errors").err
    workspace.build("//:thrice", "--target=nvptx -mcpu=sm_80")
    assert "//plugins:Add has nothing for mlir-opt" in workspace.fails("//:for_llvm")
    assert "//plugins:Notes has nothing for " in workspace.fails("//:for_mlir")


def test_lit_loads_them(mlir_template):
    mlir_template.write(
        {
            "p/BUILD": LOAD
            + """
llvm_plugin(name = "Calc", srcs = ["Calc.cpp"], deps = ["//calc:passes", "//calc:precompiled"])

llvm_plugin(name = "Hello", srcs = ["Hello.cpp"], deps = ["@llvm//:LLVM"])

lit_test(name = "loaded", src = "loaded.mlir", plugins = [":Calc", ":Hello"])

lit_test(name = "by_hand", src = "by_hand.mlir", data = [":Calc"])
""",
            "p/Calc.cpp": """
                #include "calc/Dialect.h"
                #include "calc/Passes.h"
                #include "mlir/Tools/Plugins/DialectPlugin.h"
                extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
                  return {MLIR_PLUGIN_API_VERSION, "Calc", "1", [](mlir::DialectRegistry *registry) {
                    registry->insert<calc::CalcDialect>();
                    calc::registerCalcPasses();
                  }};
                }
            """,
            "p/Hello.cpp": """
                #include "llvm/Passes/PassPlugin.h"
                #include <cstdio>
                extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
                  return {LLVM_PLUGIN_API_VERSION, "Hello", "1", [](auto &) { std::puts("hello"); }};
                }
            """,
            "p/loaded.mlir": """
                // RUN: mlir-opt %s --pass-pipeline='builtin.module(calc-to-arith)' | grep arith.muli
                // RUN: opt -disable-output /dev/null -passes=verify | grep hello
                // RUN: clang -Werror -x c -c /dev/null -o %t.o | grep hello
                // RUN: clang -cc1 -x c -emit-obj /dev/null -o %t.o | grep hello
                %a = arith.constant 2 : i32
                %b = calc.square %a : i32
            """,
            "p/by_hand.mlir": """
                // RUN: not mlir-opt %s
                // RUN: mlir-opt %s --load-dialect-plugin=%llvmshlibdir/Calc%shlibext
                %a = arith.constant 2 : i32
                %b = calc.square %a : i32
            """,
        }
    )
    assert "2 passed" in mlir_template.test("//p:all", "--test_output=errors").err


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int llvmGetPassPluginInfo() { return 0; }", 'exports none of these extern "C" functions'),
        ('int typo();\nextern "C" int llvmGetPassPluginInfo() { return typo(); }', "undefined symbol: typo"),
    ],
)
def test_a_plugin_that_would_not_load(workspace, source, message):
    workspace.write({"BUILD": LOAD + 'llvm_plugin(name = "p", srcs = ["p.cpp"])', "p.cpp": source})
    assert message in workspace.fails()
