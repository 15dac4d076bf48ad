load("//rules:license_kind.bzl", "license_kind")

package(default_visibility = ["//visibility:public"])

# The categories of the older `licenses()` function.
[license_kind(
    name = name,
    conditions = [name],
) for name in [
    "by_exception_only",
    "notice",
    "permissive",
    "reciprocal",
    "restricted",
    "unencumbered",
]]
