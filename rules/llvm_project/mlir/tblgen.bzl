"""pybuild's TableGen rules have the same attributes."""

load(
    "@@pybuild//rules/llvm:defs.bzl",
    _TdInfo = "TdInfo",
    _gentbl_cc_library = "gentbl_cc_library",
    _gentbl_filegroup = "gentbl_filegroup",
    _td_library = "td_library",
)

TdInfo = _TdInfo
gentbl_cc_library = _gentbl_cc_library
gentbl_filegroup = _gentbl_filegroup
td_library = _td_library
