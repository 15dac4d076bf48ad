"""clang-tidy as a test. See docs/insight.md."""

load("//rules/general:host.bzl", "PINNED", "pinned_if")
load("//rules/general:paths.bzl", "fit_name", "shared_name")
load("//rules/general:words.bzl", "operand", "quote")
load("//rules/jit:launcher.bzl", "run_path", "write_launcher")
load(":compiles.bzl", "CompilesInfo", "compiles_aspect", "describe")

def _check(ctx, compile):
    """Returns the file of one source's findings. Tests that would check it alike share the action."""
    source, configs = compile.source, ctx.files.configs
    if not [config for config in configs if source.path.startswith(config.path.removesuffix(".clang-tidy"))]:
        fail("configs: none of them is in the folder of %s, or above it" % source.path)
    tool = [ctx.file._clang_tidy.path] + ctx.attr.options
    command = compile.command[:1] + ["-resource-dir=" + ctx.files._stddef[0].dirname.rpartition("/")[0]] + compile.command[1:]
    name = shared_name(ctx, [tool, command, [file.path for file in configs + compile.inputs]])
    findings, depfile = [
        ctx.actions.declare_shareable_artifact("_clang_tidy/%s/%s%s" % (name, fit_name(source.basename), suffix))
        for suffix in (".json", ".d")
    ]
    always = [source, ctx.file._check_file, ctx.file._clang_tidy] + configs
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = ["-BI", ctx.file._check_file.path, findings.path, depfile.path, operand(source.path)] + tool + ["--"] + command,
        inputs = always if compile.lists_reads else always + compile.inputs,
        outputs = [findings, depfile],
        depfile = depfile if compile.lists_reads else None,
        depfile_inputs = depset(compile.inputs) if compile.lists_reads else None,
        depfile_attribute = "hdrs",
        execution_requirements = pinned_if(compile.is_pinned),
        mnemonic = "ClangTidy",
        progress_message = "Checking " + source.path,
    )
    return findings

def _clang_tidy_test(ctx):
    if not ctx.files._stddef:
        fail("the pinned clang-tidy lacks clang's own headers; run 'pybuild toolchain pin --llvm_version=...' again")
    for config in ctx.files.configs:
        if config.basename != ".clang-tidy" or not config.is_source:
            fail("configs: %s is not a source file named .clang-tidy" % config.short_path)
    if "--" in ctx.attr.options:
        fail("options: give the compiler a flag with --extra-arg, and not after --")

    excluded, compiles = tuple([path.removesuffix("/") + "/" for path in ctx.attr.exclude]), []
    for dep in ctx.attr.deps:
        if CompilesInfo not in dep or not dep[CompilesInfo].actions:
            ctx.warn("deps: %s compiles no C or C++ source of this workspace, so nothing of it is checked" % dep.label)
    for action in depset(transitive = [dep[CompilesInfo].actions for dep in ctx.attr.deps if CompilesInfo in dep]).to_list():
        compile = describe(action)
        if compile and not (compile.source.path + "/").startswith(excluded):
            compiles.append(compile)
    if not compiles:
        fail("deps: there is no C or C++ source to check")

    results = {_check(ctx, compile): None for compile in compiles}.keys()
    plan = ctx.actions.declare_file(ctx.label.name + ".clang_tidy.json")
    ctx.actions.write(plan, json.encode({"results": [file.short_path for file in results], "excluded": excluded}))
    python, script = ctx.file._python, ctx.file._report
    launcher = write_launcher(ctx, ["exec %s -BI %s %s \"$@\"" % tuple([quote(run_path(file)) for file in (python, script, plan)])])
    return [
        DefaultInfo(executable = launcher, runfiles = ctx.runfiles([python, script, plan] + results)),
        testing.ExecutionInfo(PINNED),
    ]

clang_tidy_test = rule(
    implementation = _clang_tidy_test,
    doc = """Runs clang-tidy on the workspace's C and C++ sources in `deps`, and fails if it finds anything.

Each source is checked with the flags of its compile, and again only when something that it read has changed.""",
    attrs = {
        "deps": attr.label_list(
            doc = "C++ targets. Their own dependencies are checked too.",
            aspects = [compiles_aspect],
            mandatory = True,
        ),
        "configs": attr.label_list(
            doc = "The `.clang-tidy` files. Each holds for its folder and those below it.",
            allow_files = True,
            default = ["@@//:.clang-tidy"],
        ),
        "exclude": attr.string_list(doc = "Files and folders to leave out, by their paths in the workspace."),
        "options": attr.string_list(doc = "Flags for clang-tidy, such as `--checks=-misc-*`."),
        "_check_file": attr.label(default = ":check_file.py", allow_single_file = True),
        "_clang_tidy": attr.label(default = "@clang_tools//:clang-tidy", allow_single_file = True),
        "_python": attr.label(default = "@python//:python", allow_single_file = True),
        "_report": attr.label(default = ":report.py", allow_single_file = True),
        "_stddef": attr.label(default = "@clang_tools//:stddef"),
    },
    test = True,
)
