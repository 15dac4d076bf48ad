"""Every built-in rule. These names are the public surface; the files that they come from are not."""

load(
    "//rules/cc:defs.bzl",
    _CcInfo = "CcInfo",
    _CcSharedLibraryInfo = "CcSharedLibraryInfo",
    _cc_binary = "cc_binary",
    _cc_common = "cc_common",
    _cc_import = "cc_import",
    _cc_library = "cc_library",
    _cc_precompiled_header = "cc_precompiled_header",
    _cc_shared_library = "cc_shared_library",
    _cc_test = "cc_test",
)
load("//rules/clang_tidy:defs.bzl", _clang_tidy_test = "clang_tidy_test")
load("//rules/cuda:defs.bzl", _cuda_library = "cuda_library")
load("//rules/embed:defs.bzl", _cc_embed = "cc_embed")
load("//rules/general:filegroup.bzl", _filegroup = "filegroup")
load("//rules/general:genrule.bzl", _genrule = "genrule")
load("//rules/hip:defs.bzl", _hip_library = "hip_library")
load(
    "//rules/hpvm:defs.bzl",
    _hpvm_binary = "hpvm_binary",
    _hpvm_clang_toolchain = "hpvm_clang_toolchain",
    _hpvm_dnn_benchmarks = "hpvm_dnn_benchmarks",
    _hpvm_dnn_test = "hpvm_dnn_test",
)
load(
    "//rules/jit:defs.bzl",
    _DEFAULT_MLIR_PASSES = "DEFAULT_MLIR_PASSES",
    _JitInfo = "JitInfo",
    _jit_input = "jit_input",
    _jit_iota = "jit_iota",
    _jit_library = "jit_library",
    _jit_output = "jit_output",
    _jit_random = "jit_random",
    _jit_scalar = "jit_scalar",
    _jit_scratch = "jit_scratch",
    _jit_test = "jit_test",
    _mlir_library = "mlir_library",
)
load("//rules/kernel:defs.bzl", _kernel_test = "kernel_test")
load(
    "//rules/lit:defs.bzl",
    _lit_test = "lit_test",
    _lit_test_suite = "lit_test_suite",
)
load(
    "//rules/llvm:defs.bzl",
    _TdInfo = "TdInfo",
    _gentbl_cc_library = "gentbl_cc_library",
    _gentbl_filegroup = "gentbl_filegroup",
    _llvm_plugin = "llvm_plugin",
    _td_library = "td_library",
)
load(
    "//rules/mlir_python:defs.bzl",
    _mlir_python_dialect = "mlir_python_dialect",
    _mlir_python_extension = "mlir_python_extension",
    _mlir_python_package = "mlir_python_package",
)
load(
    "//rules/opencl:defs.bzl",
    _OpenClInfo = "OpenClInfo",
    _clang_opencl_code = "clang_opencl_code",
    _clang_opencl_test = "clang_opencl_test",
    _llvm_link = "llvm_link",
    _opencl_bc_lib = "opencl_bc_lib",
    _opencl_headers = "opencl_headers",
)
load(
    "//rules/python:defs.bzl",
    _PyInfo = "PyInfo",
    _py_binary = "py_binary",
    _py_library = "py_library",
    _py_test = "py_test",
    _pytest_test = "pytest_test",
)
load("//rules/python:extension.bzl", _py_extension = "py_extension")
load("//rules/release:defs.bzl", _release = "release")
load("//rules/release:wheel.bzl", _py_package = "py_package", _py_wheel = "py_wheel", _py_wheel_rule = "py_wheel_rule")
load(
    "//rules/shell:defs.bzl",
    _sh_binary = "sh_binary",
    _sh_library = "sh_library",
    _sh_test = "sh_test",
)
load(
    "//rules/target:defs.bzl",
    _FAN_OUT_ATTRS = "FAN_OUT_ATTRS",
    _TargetInfo = "TargetInfo",
    _TargetKindInfo = "TargetKindInfo",
    _bin_dirs = "bin_dirs",
    _fan_out = "fan_out",
    _on_cpu = "on_cpu",
    _per_target = "per_target",
    _target = "target",
    _target_info = "target_info",
    _target_kind = "target_kind",
    _target_option = "target_option",
    _target_variants = "target_variants",
)
load("//rules/testing:defs.bzl", _test_report = "test_report")

CcInfo = _CcInfo
CcSharedLibraryInfo = _CcSharedLibraryInfo
clang_tidy_test = _clang_tidy_test

cc_binary = _cc_binary
cc_common = _cc_common
cc_import = _cc_import
cc_library = _cc_library
cc_precompiled_header = _cc_precompiled_header
cc_shared_library = _cc_shared_library
cc_test = _cc_test

cc_embed = _cc_embed
cuda_library = _cuda_library
hip_library = _hip_library

filegroup = _filegroup

genrule = _genrule

hpvm_binary = _hpvm_binary
hpvm_clang_toolchain = _hpvm_clang_toolchain
hpvm_dnn_benchmarks = _hpvm_dnn_benchmarks
hpvm_dnn_test = _hpvm_dnn_test

DEFAULT_MLIR_PASSES = _DEFAULT_MLIR_PASSES
JitInfo = _JitInfo
jit_input = _jit_input
jit_iota = _jit_iota
jit_library = _jit_library
jit_output = _jit_output
jit_random = _jit_random
jit_scalar = _jit_scalar
jit_scratch = _jit_scratch
jit_test = _jit_test
mlir_library = _mlir_library

kernel_test = _kernel_test

lit_test = _lit_test
lit_test_suite = _lit_test_suite

TdInfo = _TdInfo
gentbl_cc_library = _gentbl_cc_library
gentbl_filegroup = _gentbl_filegroup
llvm_plugin = _llvm_plugin
td_library = _td_library

mlir_python_dialect = _mlir_python_dialect
mlir_python_extension = _mlir_python_extension
mlir_python_package = _mlir_python_package

OpenClInfo = _OpenClInfo
clang_opencl_code = _clang_opencl_code
clang_opencl_test = _clang_opencl_test
llvm_link = _llvm_link
opencl_bc_lib = _opencl_bc_lib
opencl_headers = _opencl_headers

PyInfo = _PyInfo
py_binary = _py_binary
py_extension = _py_extension
py_library = _py_library
py_test = _py_test
pytest_test = _pytest_test

py_package = _py_package
py_wheel = _py_wheel
py_wheel_rule = _py_wheel_rule
release = _release

sh_binary = _sh_binary
sh_library = _sh_library
sh_test = _sh_test

FAN_OUT_ATTRS = _FAN_OUT_ATTRS
TargetInfo = _TargetInfo
TargetKindInfo = _TargetKindInfo
bin_dirs = _bin_dirs
fan_out = _fan_out
on_cpu = _on_cpu
per_target = _per_target
target = _target
target_info = _target_info
target_kind = _target_kind
target_option = _target_option
target_variants = _target_variants

test_report = _test_report
