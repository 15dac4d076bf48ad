"""cc_args."""

load("//cc/toolchains/impl:args_rule.bzl", "args_rule")

cc_args = args_rule("Flags, environment variables and files for some kinds of action.")
