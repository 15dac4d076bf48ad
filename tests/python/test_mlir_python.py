"""A dialect's Python bindings, in the workspace of examples/mlir_python. tests/manual runs its own test."""

import shutil

import pytest
from harness import CHECKOUT, OUTPUTS

LOAD = """
load("@pybuild//rules:defs.bzl", "mlir_python_dialect", "mlir_python_extension", "mlir_python_package")
load("@rules_python//python:packaging.bzl", "py_wheel")
BINDINGS = "@deps//mlir-python-bindings"
"""
# It counts its calls in a library, and uses MLIR's C API.
MODULE = """
#include <Python.h>
#include "mlir-c/IR.h"
int count(void);
static PyObject *call(PyObject *self, PyObject *none) {
  mlirContextDestroy(mlirContextCreate());
  return PyLong_FromLong(count());
}
static PyMethodDef methods[] = {{"call", call, METH_NOARGS, 0}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "NAME", 0, -1, methods};
PyMODINIT_FUNC PyInit_NAME(void) { return PyModule_Create(&module); }
"""
COUNT = "int count(void) { static int calls; return ++calls; }"


@pytest.fixture
def example(workspace):
    shutil.copytree(CHECKOUT / "examples/mlir_python", workspace.root, ignore=OUTPUTS, dirs_exist_ok=True)
    return workspace.share_cache()


def test_extensions_share_their_libraries_and_mlir_is_a_second_name(example):
    example.write({
        "p/BUILD": LOAD + """
cc_library(name = "count", srcs = ["count.c"], deps = ["@mlir//:MLIRCAPIIR"])
[mlir_python_extension(name = name, srcs = [name + ".c"], deps = [":count"]) for name in ("one", "two")]
mlir_python_dialect(name = "ops", dialect = "calc", td_file = "//calc:Calc.td", deps = ["//calc:td_files"])
mlir_python_package(name = "nested", package = "my.ir", bindings = BINDINGS, extensions = ["one", "two"],
                    dialects = [":ops"], srcs = ["my/ir/dialects/calc.py"])
mlir_python_package(name = "mlir", bindings = BINDINGS, dialects = [":ops"])
py_binary(name = "plain", srcs = ["plain.py"], deps = ["@deps//numpy", ":mlir"], legacy_create_init = 0)
""",
        "p/count.c": COUNT,
        "p/one.c": MODULE.replace("NAME", "one"),
        "p/two.c": MODULE.replace("NAME", "two"),
        "p/my/ir/dialects/calc.py": "from ._calc_ops_gen import RoundOp as Rounding",
        "p/plain.py": "import mlir.runtime, mlir.dialects.calc as calc; print(calc.DoneOp.OPERATION_NAME)",
    })  # fmt: skip

    def run(script, **options):
        return example.pybuild("run", "//p:nested.python", "--", "-c", script, **options)

    assert run("from my.ir._mlir_libs import one, two; print(one.call(), two.call())").out == "1 2\n"
    second_name = (
        "import my.ir.dialects.calc as a, mlir.dialects.calc as b; print(a is b, a.Rounding.__name__)"
    )
    assert run(second_name).out == "True RoundOp\n"
    assert example.pybuild("run", "//p:plain").out == "calc.done\n"
    other = example.output("p/plain.runfiles/_main/p")
    both = run(f"import sys; sys.path.append('{other}'); import mlir.ir, my.ir.ir", code=1)
    assert "my.ir and mlir are each MLIR's Python bindings" in both.err


MISTAKES = {
    'py_test(name = "t", srcs = ["t.py"], deps = [":linked", BINDINGS])': (
        "//p:linked links MLIR and @deps//mlir-python-bindings has its own"
    ),
    'py_test(name = "t", srcs = ["t.py"], deps = [":empty"], data = [":linked.so"])': (
        "//p:linked.so links MLIR and //p:empty has its own"
    ),
    'py_wheel(name = "t", distribution = "t", version = "1", deps = [":linked", ":empty"])': (
        "//p:linked links MLIR and //p:empty has its own"
    ),
    'py_test(name = "t", srcs = ["t.py"], deps = [":empty", BINDINGS])': "a process can have only one",
    'package(extension(deps = ["@deps//mlir"]))': "links a second MLIR",
    'package(extension(srcs = ["count.c"], deps = [":shared"]))': "libloads.so loads libMLIR",
    'package(extension(srcs = ["tool.cc"]))': "undefined symbol: mlir::MlirOptMain(",
    'package(extension(srcs = ["count.c"]))': "nothing defines PyInit_e",
    'package(dialects = [":clac"])': "no operation of a dialect named 'clac'",
    'package(srcs = ["t.py"])': "p/t.py is not in the package's folder, t/",
    'package(srcs = ["t/ir.py"])': "t/ir.py comes from both srcs and @deps//mlir-python-bindings",
    'package(package = "my-ir")': "Python cannot import 'my-ir'",
    'mlir_python_package(name = "t", bindings = "@deps//numpy")': "does not have MLIR's Python bindings",
}  # fmt: skip


def test_what_would_crash_or_not_import_fails_the_build(example):
    example.write({
        "p/defs.bzl": LOAD + """
def extension(**attributes):
    mlir_python_extension(name = "e", **attributes)
    return ["e"]
def package(extensions = [], **attributes):
    mlir_python_package(name = "t", bindings = BINDINGS, extensions = extensions, **attributes)
""",
        "p/t.py": "",
        "p/t/ir.py": "",
        "p/count.c": COUNT,
        "p/tool.cc": """
            namespace llvm { class StringRef {}; }
            namespace mlir {
            class DialectRegistry;
            bool MlirOptMain(int, char **, llvm::StringRef, DialectRegistry &);
            bool run(DialectRegistry &registry) { return MlirOptMain(0, nullptr, {}, registry); }
            }
        """,
    })  # fmt: skip
    common = LOAD + """
load(":defs.bzl", "extension", "package")
py_extension(name = "linked", srcs = ["count.c"], deps = ["@mlir//:MLIR"])
cc_binary(name = "libloads.so", srcs = ["tool.cc"], deps = ["@mlir//:MLIR"], linkshared = True)
cc_import(name = "shared", shared_library = "libloads.so")
mlir_python_dialect(name = "clac", td_file = "//calc:Calc.td", deps = ["//calc:td_files"])
mlir_python_package(name = "empty", bindings = BINDINGS)
"""  # fmt: skip
    for target, message in MISTAKES.items():
        assert message in example.write({"p/BUILD": common + target}).fails("//p:t"), target

    # A program has a process of its own.
    apart = """
cc_binary(name = "tool", srcs = ["count.c"], deps = ["@mlir//:MLIR"])
py_test(name = "t", srcs = ["t.py"], deps = [":empty"], data = [":tool"])"""
    example.write({"p/BUILD": common + apart}).build("//p:t", "--nobuild")

    (example.root / "pybuild-toolchain.json").unlink()
    said = example.fails("//python:calc_mlir")
    assert "is MLIR 19.1.7, and the toolchain is MLIR 2" in said and "pin --llvm_version=19.1.7" in said
