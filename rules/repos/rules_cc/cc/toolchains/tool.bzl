"""cc_tool."""

load("//cc/toolchains/impl:flags.bzl", "FORMAT_ATTRS", "INCLUDE_ATTRS", "include_folders", "needed_files", "read_environment")
load("//cc/toolchains/impl:info.bzl", "ExecutionRequirementsInfo", "FeaturesInfo", "ToolInfo", "features_of")
load("//cc/toolchains/impl:program.bzl", "plain_tool")

def _tool(ctx):
    program = plain_tool(ctx.attr.src)
    files = depset(transitive = [program.files, needed_files(ctx)])
    link = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = link, target_file = program.file, is_executable = True)
    return [
        DefaultInfo(executable = link, runfiles = ctx.runfiles(transitive_files = files)),
        ToolInfo(
            file = program.file,
            files = files,
            requirements = ctx.attr.tags + [name for target in ctx.attr.execution_requirements for name in target[ExecutionRequirementsInfo].requirements],
            env = read_environment(ctx),
            include_folders = include_folders(ctx),
            capabilities = features_of(ctx.attr.capabilities),
        ),
    ]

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
