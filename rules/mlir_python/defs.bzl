"""The rules for a dialect's Python bindings. See docs/mlir-python.md."""

load(":dialect.bzl", _mlir_python_dialect = "mlir_python_dialect")
load(":extension.bzl", _mlir_python_extension = "mlir_python_extension")
load(":package.bzl", _mlir_python_package = "mlir_python_package")

mlir_python_dialect = _mlir_python_dialect
mlir_python_extension = _mlir_python_extension
mlir_python_package = _mlir_python_package
