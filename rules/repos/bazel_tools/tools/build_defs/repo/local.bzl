"""These work in MODULE.bazel and WORKSPACE. A .bzl file can load them, but not call them."""

local_repository = repository_rule(implementation = None)
new_local_repository = repository_rule(implementation = None)
