"""A program of a CMake project, or an imported one, for `pybuild run` and for the `tools` of any rule."""

load("//rules/general:paths.bzl", "runfiles_path")
load("//rules/general:words.bzl", "quote")
load(":members.bzl", "MEMBER_ATTRS", "built", "member")
load(":steps.bzl", "ProjectInfo", "layers_of")

visibility("//rules/cmake")

_LAUNCHER = """\
#!/bin/sh
runfiles=$0.runfiles
[ -d "$runfiles" ] || runfiles=${{0%.runfiles/*}}.runfiles
[ -d "$runfiles" ] || runfiles=$RUNFILES_DIR
runfiles=$(cd "$runfiles" && pwd) || exit
{search}exec {program} "$@"
"""

def _in_runfiles(path):
    return '"$runfiles"/' + quote(path)

def _write_launcher(ctx, output, program, folders):
    search = "export LD_LIBRARY_PATH=%s${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\n" % ":".join([_in_runfiles(each) for each in folders])
    ctx.actions.write(output, _LAUNCHER.format(search = search if folders else "", program = program), is_executable = True)

def _cmake_program(ctx):
    project = ctx.attr.project[ProjectInfo]
    target, output = project.graph["targets"][ctx.label.name], ctx.actions.declare_file(ctx.label.name)
    if "place" in target:
        files = ctx.files.pinned
        _write_launcher(ctx, output, _in_runfiles(runfiles_path(ctx, files[0])) if files else quote(target["place"][1]), [])
    else:
        paths = target["files"] + target["loads"]
        files = [project.artifacts[path][0] for path in paths]

        # It finds the libraries of the build folder by relative paths, and all others by paths of the sandbox.
        folders = [file.owner.repo_name + "/lib" for file in project.setup.prefixes]
        if not all([path.startswith("build/") for path in paths]):
            folders += [runfiles_path(ctx, file).rpartition("/")[0] for file in files[1:]]
        if folders:
            _write_launcher(ctx, output, _in_runfiles(runfiles_path(ctx, files[0])), folders)
        else:
            ctx.actions.symlink(output = output, target_file = files[0], is_executable = True)
    return [
        DefaultInfo(executable = output, runfiles = ctx.runfiles(files + project.setup.prefixes)),
        OutputGroupInfo(**built(layers_of(project, target.get("after", [])))),
        member(ctx),
    ]

cmake_program = rule(
    implementation = _cmake_program,
    doc = "A program that CMake builds or has found.",
    attrs = MEMBER_ATTRS,
    fragments = ["cpp"],
    executable = True,
)
