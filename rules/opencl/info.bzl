"""What a device library passes on to its users."""

load(":control.bzl", "chosen_controls")
load(":paths.bzl", "include_folders")

visibility("//rules/...")

OpenClInfo = provider(
    doc = "The headers and bitcode of a device library, with those of its dependencies.",
    fields = {
        "defines": "depset of NAME or NAME=VALUE",
        "headers": "depset of File",
        "includes": "depset of folders to search, as exec paths",
        "libraries": "depset of struct(name, bitcode), each before those that it calls; one with `finished` may be anywhere",
        "replaces_opencl_header": "whether one of the headers is named like clang's opencl-c.h",
    },
)

ChipsInfo = provider(
    doc = "What each output of a rule with `targets` was built for.",
    fields = {"chips": "dict from File to a chip such as gfx90a"},
)

INTERFACE_ATTRS = {
    "defines": attr.string_list(
        doc = "Macros, as NAME or NAME=VALUE, for this target and all that depend on it.",
    ),
    "deps": attr.label_list(
        doc = "Libraries whose headers this target includes, and finished .bc files. A kernel links them, and their `deps`.",
        allow_files = True,
    ),
    "hdrs": attr.label_list(
        doc = "Files that this target and all that depend on it may include.",
        allow_files = True,
    ),
    "includes": attr.string_list(
        doc = "Folders, relative to the package, that this target and all that depend on it search.",
    ),
}

def names_opencl_header(files):
    """Whether one of `files` could be included in place of the header that is precompiled."""
    return any([file.basename in ("opencl-c.h", "opencl-c-base.h") for file in files])

def _finished(dep):
    files = [file for file in dep[DefaultInfo].files.to_list() if file.extension == "bc"]
    if not files:
        fail("deps: %s gives no .bc file, and does not provide OpenClInfo as an opencl_bc_lib does" % dep.label)
    libraries = [struct(name = file.basename.partition(".")[0], bitcode = file, finished = True) for file in files]
    return OpenClInfo(
        defines = depset(),
        headers = depset(),
        includes = depset(),
        libraries = depset(chosen_controls(libraries), order = "topological"),
        replaces_opencl_header = False,
    )

def opencl_info(ctx, deps, bitcode = None):
    """Joins a rule's INTERFACE_ATTRS, and its library if it has one, with those of `deps`."""
    infos = [dep[OpenClInfo] if OpenClInfo in dep else _finished(dep) for dep in deps]
    own = [struct(name = ctx.label.name, bitcode = bitcode)] if bitcode else []
    return OpenClInfo(
        defines = depset(ctx.attr.defines, transitive = [info.defines for info in infos]),
        headers = depset(ctx.files.hdrs, transitive = [info.headers for info in infos]),
        includes = depset(include_folders(ctx), transitive = [info.includes for info in infos], order = "preorder"),
        libraries = depset(own, transitive = [info.libraries for info in infos], order = "topological"),
        replaces_opencl_header = names_opencl_header(ctx.files.hdrs) or
                                 any([info.replaces_opencl_header for info in infos]),
    )
