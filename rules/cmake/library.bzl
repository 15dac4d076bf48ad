"""A library of a CMake project, or an imported one, as a C++ library for any rule's `deps`."""

load("//rules/cc:info.bzl", "CcInfo", "create_compilation_context", "create_library_to_link", "create_linker_input", "create_linking_context")
load("//rules/cc:sources.bzl", "is_shared_library")
load(":members.bzl", "MEMBER_ATTRS", "built", "copy_out", "member")
load(":steps.bzl", "ProjectInfo", "layers_of")

visibility("//rules/cmake")

def _compilation_context(ctx, project, usage):
    own = [path for kind, path in usage["includes"] if kind == "work"]
    headers = [copy_out(ctx, "_headers/" + ctx.label.name, "headers", layers_of(project, usage["after"]), own + usage["named"])] if own or usage["named"] else []
    return create_compilation_context(
        headers = depset(headers + project.setup.prefixes),
        defines = depset(usage["defines"]),
        required_flags = depset([flag.replace("%{headers}", headers[0].path) if headers else flag for flag in usage["flags"]]),
        includes = depset([headers[0].path + "/" + path for path in own]),
        system_includes = depset([
            path if kind == "host" else "external/%s/%s" % (kind, path)
            for kind, path in usage["includes"]
            if kind != "work"
        ]),
    )

def _linking_context(ctx, project, usage):
    pinned = {file.path: file for file in ctx.files.pinned}
    libraries, flags, objects = {}, [], []
    for kind, path in usage["link"]:
        if kind in ("flag", "host"):
            flags.append(path)
            continue
        file = project.artifacts[path][0] if kind == "work" else pinned["external/%s/%s" % (kind, path)]
        if is_shared_library(file.basename):
            libraries[file] = create_library_to_link(dynamic_library = file)
        elif file.extension == "a":
            libraries[file] = create_library_to_link(static_library = file, pic_static_library = file, alwayslink = path in usage["whole"])
        else:
            objects.append(file)
    return create_linking_context(linker_inputs = depset([create_linker_input(
        owner = ctx.label,
        libraries = libraries.values(),
        user_link_flags = [file.path for file in objects] + flags,
        additional_inputs = objects,
    )]))

def _cmake_library(ctx):
    project = ctx.attr.project[ProjectInfo]
    target = project.graph["targets"][ctx.label.name]
    return [
        DefaultInfo(files = depset([file for path in target["files"] for file in project.artifacts[path]])),
        CcInfo(
            compilation_context = _compilation_context(ctx, project, target["usage"]),
            linking_context = _linking_context(ctx, project, target["usage"]),
        ),
        OutputGroupInfo(**built(layers_of(project, target["after"]))),
        member(ctx),
    ]

cmake_library = rule(
    implementation = _cmake_library,
    doc = "A library that CMake builds or has found.",
    attrs = MEMBER_ATTRS,
    fragments = ["cpp"],
    provides = [CcInfo],
)
