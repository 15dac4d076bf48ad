load("@pybuild//rules:defs.bzl", "mlir_python_dialect", "mlir_python_extension", "mlir_python_package")
load("@rules_python//python:packaging.bzl", "py_wheel")

mlir_python_dialect(
    name = "calc",
    enums_td_file = "//calc:Calc.td",
    td_file = "//calc:Calc.td",
    deps = ["//calc:td_files"],
)

mlir_python_extension(
    name = "_site_initialize_0",
    srcs = ["Register.cpp"],
    deps = [
        "//calc:dialect",
        "@deps//pybind11",
    ],
)

mlir_python_package(
    name = "calc_mlir",
    bindings = "@deps//mlir-python-bindings",
    dialects = [":calc"],
    extensions = [":_site_initialize_0"],
)

pytest_test(
    name = "calc_test",
    srcs = ["calc_test.py"],
    deps = [":calc_mlir"],
)

py_wheel(
    name = "wheel",
    distribution = "calc-mlir",
    requires = [
        "numpy",
        "pyyaml",
    ],
    strip_path_prefixes = ["python"],
    tags = ["manual"],
    version = "1.0",
    deps = [":calc_mlir"],
)
