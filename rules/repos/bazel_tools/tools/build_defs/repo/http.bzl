"""These work in MODULE.bazel and WORKSPACE. A .bzl file can load them, but not call them."""

http_archive = repository_rule(implementation = None)
http_file = repository_rule(implementation = None)
