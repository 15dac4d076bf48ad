"""Tells the rules that write scripts which shell to name in them."""

sh_toolchain = rule(
    implementation = lambda ctx: [platform_common.ToolchainInfo(path = ctx.attr.path)],
    doc = "A shell, for a `toolchain` of the type `@rules_shell//shell:toolchain_type`.",
    attrs = {"path": attr.string(mandatory = True, doc = "Its absolute path on the target platform.")},
)
