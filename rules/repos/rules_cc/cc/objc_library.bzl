"""`objc_library` can be declared. Only building one fails."""

load("@pybuild//rules/general:unavailable.bzl", _objc_library = "objc_library")

objc_library = _objc_library
