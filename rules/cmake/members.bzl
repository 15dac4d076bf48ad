"""What the rules that stand for a project's targets have in common."""

load(":setup.bzl", "PYTHON_ATTRS", "absolute", "run_python", "work_folder")
load(":steps.bzl", "ProjectInfo")

visibility("//rules/...")

MemberInfo = provider(
    doc = "Marks a target of a CMake project.",
    fields = {"project": "The `ProjectInfo`.", "is_whole": "Whether it stands for the default targets."},
)

MEMBER_ATTRS = PYTHON_ATTRS | {
    "project": attr.label(providers = [ProjectInfo], doc = "The project's actions."),
    "pinned": attr.label_list(allow_files = True, doc = "The files of pinned repositories that it names."),
    "_copy_out": attr.label(default = Label(":tool/copy_out.py"), allow_single_file = True),
}

def member(ctx, is_whole = False):
    """Returns its `MemberInfo`, and warns of flags that CMake's commands do not follow."""
    cpp = ctx.fragments.cpp
    has_flags = ctx.var["COMPILATION_MODE"] != "fastbuild" or cpp.copts or cpp.cxxopts or cpp.linkopts or ctx.features
    if (has_flags or ctx.configuration.coverage_enabled) and not (ctx.label.repo_name or ctx.configuration.is_tool_configuration()):
        ctx.warn("-c, --copt, --features and coverage do not reach what CMake builds; the `options` of cmake_project do")
    return MemberInfo(project = ctx.attr.project[ProjectInfo], is_whole = is_whole)

def copy_out(ctx, name, kind, layers, paths):
    """Returns a directory with those files at or below `paths` that are of a kind that tool/copy_out.py knows."""
    setup, folder = ctx.attr.project[ProjectInfo].setup, ctx.actions.declare_directory(name)
    run_python(
        ctx,
        setup,
        ctx.file._copy_out,
        [kind, absolute(folder)] + paths,
        inputs = [ctx.file._copy_out],
        outputs = [folder],
        work_folder = work_folder(ctx, setup, layers = layers),
        execution_requirements = {"host-independent": ""},
        mnemonic = "CMakeCopy",
        progress_message = "Copying out %{output}",
    )
    return folder

def built(layers):
    """Returns an output group that has all these layers made, and shows none."""
    return {"_hidden_top_level_INTERNAL_": layers}
