"""What the stand-in for rules_cc's `cc_helper` takes from the built-in rules, so that the two agree."""

load(":headers.bzl", _include_folders = "include_folders")
load(":sources.bzl", _is_shared_library = "is_shared_library", _runfiles_defines = "runfiles_defines")

include_folders = _include_folders
is_shared_library = _is_shared_library
runfiles_defines = _runfiles_defines
