"""cc_sysroot."""

load("//cc/toolchains/impl:args_rule.bzl", "args_rule")

cc_sysroot = args_rule(
    "A `cc_args` whose flags follow a `--sysroot`. By default it is for every compile and link.",
    usual_actions = ["//cc/toolchains/actions:compile_actions", "//cc/toolchains/actions:link_actions"],
    sysroot = attr.label(mandatory = True, allow_files = True, doc = "A `directory`. `{sysroot}` stands for its path."),
)
