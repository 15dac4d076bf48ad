"""A workspace with a little of all that a query can meet. Its expected answers are those of Bazel 9.0.0."""

FILES = {
    "MODULE.bazel": """
        bazel_dep(name = "ext", repo_name = "nick")
        local_path_override(module_name = "ext", path = "ext")
        register_toolchains("//kit:offer")
    """,
    ".bazelignore": "ext",
    "ext/MODULE.bazel": 'module(name = "ext")',
    "ext/BUILD": 'exports_files(["e.txt"])',
    "ext/e.txt": "",
    "BUILD": "",
    "info.bzl": "Word = provider()",
    "rules.bzl": """
        load(":info.bzl", _Word = "Word")

        Word = _Word

        def _note(target, ctx):
            note = ctx.actions.declare_file(target.label.name + ".note")
            ctx.actions.write(note, "noted")
            return [OutputGroupInfo(notes = [note])]

        note = aspect(_note, attr_aspects = ["deps"], attrs = {"_pen": attr.label(default = "//kit:pen")})

        def _thing(ctx):
            out = ctx.actions.declare_file(ctx.label.name + ".o")
            extra = ctx.actions.declare_directory(ctx.label.name + ".d")
            ctx.actions.run_shell(
                outputs = [out, extra],
                inputs = depset(transitive = [dep.files for dep in ctx.attr.deps]),
                command = "touch $1",
                arguments = [ctx.actions.args().add(out).use_param_file("@%s", use_always = True)],
                env = {"K": "v"},
                mnemonic = "Thing",
            )
            groups = OutputGroupInfo(extra = [extra])
            return [DefaultInfo(files = depset([out])), Word(text = ctx.attr.text), groups]

        def _moved(settings, attr):
            return {"//kit:flag": "moved"}

        _move = transition(implementation = _moved, inputs = [], outputs = ["//kit:flag"])

        thing = rule(_thing, toolchains = ["//kit:type"], attrs = {
            "deps": attr.label_list(allow_files = True),
            "noted": attr.label(aspects = [note]),
            "moved": attr.label(cfg = _move),
            "tool": attr.label(cfg = "exec"),
            "text": attr.string(),
            "lists": attr.string_list_dict(),
        })
        kit = rule(lambda ctx: [platform_common.ToolchainInfo()])
        flag = rule(lambda ctx: [], build_setting = config.string(flag = True))

        def _files(name):
            native.filegroup(name = name + "_files")

        macros = struct(files = _files)
    """,
    "kit/BUILD": """
        load("//:rules.bzl", "flag", "kit")
        package(default_visibility = ["//visibility:public"])
        toolchain_type(name = "type")
        kit(name = "kit")
        toolchain(name = "offer", toolchain_type = ":type", toolchain = ":kit")
        flag(name = "flag", build_setting_default = "home")
        filegroup(name = "pen")
        constraint_setting(name = "planet")
        constraint_value(name = "mars", constraint_setting = ":planet")
    """,
    "lib/BUILD": """
        load("//:rules.bzl", "thing")
        package(default_visibility = [":friends"], features = ["f"], default_deprecation = "old")
        package_group(name = "friends", packages = ["-//app/no", "//app/...", "//kit"])
        config_setting(name = "opt", values = {"compilation_mode": "opt"})
        thing(name = "base", deps = select({":opt": ["fast.txt"], "//conditions:default": ["@nick//:e.txt"]}))
        alias(name = "other", actual = ":base")
    """,
    "lib/fast.txt": "",
    "app/BUILD": r"""
        load("//:rules.bzl", "macros", "thing")
        thing(
            name = "app",
            text = "é<\"\001" + select({"//lib:opt": "fast", "//conditions:default": "slow"}),
            lists = {"k": ["z", "a"]},
            deps = ["//lib:other"],
            moved = "//lib:base",
            tool = "//lib:base",
            tags = ["z", "manual"],
        )
        thing(name = "noting", noted = ":app")
        thing(name = "alien", target_compatible_with = ["//kit:mars"])
        macros.files(name = "m")
        [macros.files(name = n) for n in ["n"]]
        filegroup(name = "lacking", srcs = ["gone.txt"], visibility = ["//lib:friends"])
    """,
}
