"""These work in MODULE.bazel and WORKSPACE. A .bzl file can load them, but not call them."""

git_repository = repository_rule(implementation = None)
new_git_repository = repository_rule(implementation = None)
