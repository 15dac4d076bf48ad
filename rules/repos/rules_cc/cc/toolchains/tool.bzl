"""cc_tool."""

load("//cc/toolchains/impl:flags.bzl", "FORMAT_ATTRS", "INCLUDE_ATTRS", "include_folders", "needed_files", "read_environment")
load("//cc/toolchains/impl:info.bzl", "ExecutionRequirementsInfo", "FeaturesInfo", "ToolInfo", "features_of")
load("//cc/toolchains/impl:program.bzl", "plain_tool")

def _description(ctx):
    bare = plain_tool(ctx.attr.src)
    further_tags = [tag for target in ctx.attr.execution_requirements for tag in target[ExecutionRequirementsInfo].requirements]
    return ToolInfo(
        file = bare.file,
        files = depset(transitive = [bare.files, needed_files(ctx)]),
        requirements = ctx.attr.tags + further_tags,
        env = read_environment(ctx),
        include_folders = include_folders(ctx),
        capabilities = features_of(ctx.attr.capabilities),
    )

def _tool(ctx):
    tool = _description(ctx)

    # A toolchain runs the program where it is. The target's own output serves `run` and other rules.
    ctx.actions.symlink(output = ctx.outputs.executable, target_file = tool.file, is_executable = True)
    return [tool, DefaultInfo(runfiles = ctx.runfiles(transitive_files = tool.files))]

cc_tool = rule(
    implementation = _tool,
    doc = "A program of a toolchain. The actions that run it get its `tags`.",
    attrs = FORMAT_ATTRS | INCLUDE_ATTRS | {
        "src": attr.label(allow_files = True, cfg = "exec", mandatory = True, doc = "The program."),
        "env": attr.string_dict(doc = "Its environment. `format` applies to the values."),
        "capabilities": attr.label_list(providers = [FeaturesInfo], doc = "What it can do, such as `supports_pic`."),
        "execution_requirements": attr.label_list(providers = [ExecutionRequirementsInfo], doc = "More tags."),
    },
    executable = True,
)
