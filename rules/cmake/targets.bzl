"""Declares a target for each of a CMake project's targets and tests."""

load(":library.bzl", "cmake_library")
load(":members.bzl", "MEMBER_ATTRS", "built", "copy_out", "member")
load(":program.bzl", "cmake_program")
load(":steps.bzl", "ProjectInfo", "layers_of")
load(":test.bzl", "cmake_test")

def _cmake_files(ctx):
    project = ctx.attr.project[ProjectInfo]
    target = project.graph["targets"][ctx.label.name]
    layers = layers_of(project, target["after"])
    files = [file for path in target["files"] for file in project.artifacts[path]]
    if target.get("outputs"):
        files.append(copy_out(ctx, ctx.label.name, "all", layers, target["outputs"]))
    return [DefaultInfo(files = depset(files)), OutputGroupInfo(**built(layers)), member(ctx)]

cmake_files = rule(
    implementation = _cmake_files,
    doc = "A module library, or a custom target, whose outputs it gives as one directory.",
    attrs = MEMBER_ATTRS,
    fragments = ["cpp"],
)

def _cmake_default(ctx):
    project = ctx.attr.project[ProjectInfo]
    for_editors = copy_out(ctx, "_compile_commands", "sources", project.before_compiles, ["build"])
    return [OutputGroupInfo(compile_commands = [for_editors], **built(project.default)), member(ctx, is_whole = True)]

cmake_default = rule(
    implementation = _cmake_default,
    doc = "All that a plain `ninja` would build.",
    attrs = MEMBER_ATTRS,
    fragments = ["cpp"],
)

def _cmake_build_folder(ctx):
    layers = ctx.attr.project[ProjectInfo].default
    return [DefaultInfo(files = depset([copy_out(ctx, ctx.label.name, "all", layers, ["build"])])), member(ctx)]

cmake_build_folder = rule(
    implementation = _cmake_build_folder,
    doc = "A copy of the build folder, with the default targets built.",
    attrs = MEMBER_ATTRS,
    fragments = ["cpp"],
)

_RULES = {
    "custom": cmake_files,
    "files": cmake_files,
    "imported program": cmake_program,
    "library": cmake_library,
    "program": cmake_program,
}

def _pinned_label(repository, path):
    """The programs of a `conda_repository` are a package of their own."""
    is_conda_program = path.startswith("bin/") and repository != "llvm_sdk"
    return "@@%s//%s" % (repository, "bin:" + path[len("bin/"):] if is_conda_program else ":" + path)

def declare_targets(project, test_tags):
    """Has the project configured, since only that tells their names.

    Args:
      project: the label of its `cmake_steps`.
      test_tags: as `cmake_project` has it.
    """
    names = json.decode(native.read_output(project.same_package_label("names.json")))
    common = {"project": project, "visibility": ["//visibility:public"]}
    cmake_default(name = "default", **common)
    cmake_build_folder(name = "build_folder", tags = ["manual"], **common)
    for name, target in names["targets"].items():
        pinned = {_pinned_label(*place): None for place in target["pinned"]}.keys()
        _RULES[target["kind"]](name = name, pinned = pinned, tags = [] if target["default"] else ["manual"], **common)
    unused = dict(test_tags)
    for name, test in names["tests"].items():
        tags = list(test["tags"])
        for key in ["*", test["name"]] + test["tags"]:
            tags += test_tags.get(key, [])
            unused.pop(key, None)

        # CTest sees to the test's own TIMEOUT.
        cmake_test(name = name, tags = {tag: None for tag in tags}.keys(), timeout = "eternal", **common)
    if unused:
        fail("`test_tags` has %s, which is neither a test's name nor one of its LABELS" % repr(unused.keys()[0]))
