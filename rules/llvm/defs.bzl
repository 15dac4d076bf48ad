"""TableGen and plugins, for compilers that are built on LLVM and MLIR. See docs/compilers.md."""

load(":plugin.bzl", _llvm_plugin = "llvm_plugin")
load(":tablegen.bzl", _gentbl_cc_library = "gentbl_cc_library", _gentbl_filegroup = "gentbl_filegroup")
load(":td_library.bzl", _TdInfo = "TdInfo", _td_library = "td_library")

TdInfo = _TdInfo
gentbl_cc_library = _gentbl_cc_library
gentbl_filegroup = _gentbl_filegroup
llvm_plugin = _llvm_plugin
td_library = _td_library
