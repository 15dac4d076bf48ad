"""release: what a project ships, and where each part goes."""

load("//rules/general:paths.bzl", "normalize")
load("//rules/opencl:info.bzl", "OpenClInfo")
load(":origins.bzl", "describe_origins", "origins_aspect")
load(":parts.bzl", "PartInfo", "describe_headers", "describe_linking", "describe_program", "loadable", "parts_aspect", "paths")
load(":tool.bzl", "TOOL_ATTRS", "run_tool", "write_description")

ReleaseInfo = provider(
    doc = "A release, as `pybuild install` takes it.",
    fields = {"description": "The File that describes it.", "inputs": "A depset of the files that the description names."},
)

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-"

def _place(attribute, text):
    place = normalize(text)
    if place == None or text.startswith("/"):
        fail("%s: '%s' is outside the release" % (attribute, text))
    return place or "."

def _word(attribute, text):
    if not text or text.strip(_NAME_CHARACTERS) or text.startswith((".", "-")):
        fail("%s: '%s' must be made of letters, digits and _.+-, and start with none of .-" % (attribute, text))
    return text

def _plain(name):
    return "".join([character if character in _NAME_CHARACTERS else "_" for character in name.elems()])

def _export_name(ctx, target):
    given = [name for other, name in ctx.attr.export_names.items() if other.label == target.label]
    return _word("export_names", given[0]) if given else _plain(target.label.name)

def _bitcode_files(target):
    if OpenClInfo in target:
        return [library.bitcode for library in target[OpenClInfo].libraries.to_list()]
    return [file for file in target[DefaultInfo].files.to_list() if file.extension == "bc"]

def _bitcode(ctx):
    folder, files = _place("bitcode_dir", ctx.attr.bitcode_dir), {}
    for target in ctx.attr.bitcode + ctx.attr.libraries:
        found = _bitcode_files(target)
        if not found and target in ctx.attr.bitcode:
            fail("bitcode: %s has no .bc file" % target.label)
        files.update({file: None for file in found})
    described = []
    for file in files:
        name = file.basename.removesuffix(".bc")
        stem, _, architecture = name.rpartition(".")
        name = stem if stem and architecture in folder.split("/") else name
        described.append({"name": _plain(name), "source": file.path, "place": "%s/%s.bc" % (folder, name)})
    return described, files.keys()

def _files(ctx):
    described, inputs = [], []
    for target, destination in ctx.attr.files.items():
        place, files = _place("files", destination), target[DefaultInfo].files.to_list()
        is_folder = destination.endswith("/") or place == "."
        if not files:
            fail("files: %s has no file" % target.label)
        if len(files) > 1 and not is_folder:
            fail("files: %s has %d files, so its place must be a folder: write '%s/'" % (target.label, len(files), destination))

        # Files keep their folders below the one that they all share.
        shared = files[0].short_path.split("/")[:-1]
        for file in files:
            parts = file.short_path.split("/")[:-1]
            differing = [index for index, pair in enumerate(zip(shared, parts)) if pair[0] != pair[1]]
            shared = shared[:min(differing + [len(parts)])]
        for file in files:
            below = "/".join(file.short_path.split("/")[len(shared):])
            described.append({"source": file.path, "place": place + "/" + below if is_folder else place})
        inputs += files
    return described, inputs

def _programs(ctx):
    described, inputs = [], []
    for target in ctx.attr.programs:
        if not target[DefaultInfo].files_to_run.executable or (PartInfo in target and not target[PartInfo].is_program):
            fail("programs: %s is not a program" % target.label)
        program, files = describe_program(ctx, target, _place("program_dir", ctx.attr.program_dir))
        described.append(program | {"name": _export_name(ctx, target)})
        inputs += files
    return described, inputs

def _libraries(ctx):
    described, inputs = [], []
    for target in ctx.attr.libraries:
        headers, header_files = describe_headers(target)
        linking, link_files = describe_linking(ctx, target)
        if not (headers["public"] or link_files or _bitcode_files(target)):
            fail("libraries: %s has neither code nor headers" % target.label)

        # A device library's bitcode has a target of its own.
        name = _export_name(ctx, target) + ("_headers" if OpenClInfo in target else "")
        described.append({"name": name, "headers": headers, "linking": linking})
        inputs += header_files + link_files
    return described, inputs

def _release(ctx):
    package = _word("package", ctx.attr.package or ctx.label.name)
    version = ctx.expand_make_variables("version", ctx.attr.version, {})
    top = package + "-" + _word("version", version) if version else package
    library_dir = _place("library_dir", ctx.attr.library_dir)
    parts = {"bitcode": _bitcode(ctx), "files": _files(ctx), "libraries": _libraries(ctx), "programs": _programs(ctx)}
    if not any([described for described, _ in parts.values()]):
        fail("the release is empty: give it programs, libraries, bitcode or files")
    names = [each["name"] for kind in ("bitcode", "libraries", "programs") for each in parts[kind][0]]
    for index, name in enumerate(names):
        if name in names[:index]:
            fail("two parts are named '%s': tell them apart in export_names" % name)

    targets = ctx.attr.programs + ctx.attr.libraries + ctx.attr.files.keys()
    loaded = [file for target in targets for file in loadable(target)]
    shipped = loaded + [file for _, files in parts.values() for file in files]
    origins = describe_origins(ctx, targets, shipped)
    runtime = ctx.files._cxx_runtime
    namespace = ctx.attr.cmake_namespace.replace("{package}", package)
    if namespace:
        _word("cmake_namespace", namespace.replace(":", "_"))
    description = write_description(ctx, "release", {kind: described for kind, (described, _) in parts.items()} | origins.fields | {
        "package": {
            "name": package,
            "version": version,
            "summary": ctx.attr.summary,
            "cmake_namespace": namespace,
            "cmake_extra": ctx.attr.cmake_extra,
            "bitcode_dir": _place("bitcode_dir", ctx.attr.bitcode_dir),
        },
        "include_dir": _place("include_dir", ctx.attr.include_dir),
        "library_dir": library_dir,
        "runtime_dir": library_dir + "/" + package + "-runtime",
        "license_dir": "share/licenses/" + package + "-runtime",
        "loadable": paths(loaded + runtime),
        "cxx_runtime": runtime[0].path if runtime else None,
    })
    inputs = depset([description, ctx.file._patchelf] + shipped + runtime, transitive = [origins.inputs])

    archive = ctx.actions.declare_file("%s.%s" % (top, ctx.attr.extension))
    debug = [ctx.actions.declare_file("%s.debug.%s" % (top, ctx.attr.extension))] if origins.can_strip else []
    tree = ctx.actions.declare_directory(ctx.label.name + ".tree")
    packing = ["--archive", archive.path, "--top", top] + ["--debug_archive=" + file.path for file in debug]
    run_tool(ctx, "assemble.py", packing + [description.path], inputs, [archive] + debug, "Packing", origins.are_pinned)
    run_tool(ctx, "assemble.py", ["--tree", tree.path, description.path], inputs, [tree], "Laying out", origins.are_pinned)
    return [
        DefaultInfo(files = depset([archive])),
        OutputGroupInfo(debug = depset(debug), tree = depset([tree])),
        ReleaseInfo(description = description, inputs = inputs),
    ]

def _cxx_runtime(libraries):
    return Label("//rules/python/cxx_runtime") if libraries else None

release = rule(
    implementation = _release,
    doc = """What a project ships: the archive `<package>-<version>.tar.gz`, and the tree that `pybuild install` writes.

It holds the shared libraries that its parts load, their licences, a CMake package and pkg-config files. The output
group `tree` has it as a folder, and `debug` has the symbols that `-c opt` strips from it.""",
    attrs = TOOL_ATTRS | {
        "package": attr.string(doc = "Its name for `find_package` and pkg-config. By default, the target's."),
        "version": attr.string(doc = "Such as `1.2.0`. It may use Make variables, as in `$(VERSION)`."),
        "summary": attr.string(doc = "One line about it, for pkg-config."),
        "programs": attr.label_list(aspects = [parts_aspect], allow_files = True, doc = "Programs, with their runfiles."),
        "libraries": attr.label_list(
            aspects = [parts_aspect],
            allow_files = True,
            doc = "Static, shared and device libraries, with their headers and what they must be linked with.",
        ),
        "bitcode": attr.label_list(allow_files = True, doc = "Bitcode files, and device libraries with their `deps`."),
        "files": attr.label_keyed_string_dict(
            aspects = [origins_aspect],
            allow_files = True,
            doc = "Other files, each with its path in the release. A path that ends in `/` is a folder.",
        ),
        "program_dir": attr.string(default = "bin", doc = "The folder for `programs`."),
        "library_dir": attr.string(default = "lib", doc = "The folder for `libraries`, `cmake/` and `pkgconfig/`."),
        "include_dir": attr.string(default = "include", doc = "The folder for headers."),
        "bitcode_dir": attr.string(
            default = "lib",
            doc = "The folder for `bitcode`. In one that names the architecture, `ocml.amdgcn.bc` becomes `ocml.bc`.",
        ),
        "export_names": attr.label_keyed_string_dict(
            allow_files = True,
            doc = "Names of programs and libraries for CMake and pkg-config, where they are not those of their targets.",
        ),
        "cmake_namespace": attr.string(default = "{package}::", doc = "What comes before the name of each imported target."),
        "cmake_extra": attr.string_list(doc = "Lines to add to the end of the CMake package."),
        "extension": attr.string(default = "tar.gz", values = ["tar", "tar.gz", "tar.xz"], doc = "The kind of archive."),
        "_cxx_runtime": attr.label(default = _cxx_runtime),
    },
    provides = [ReleaseInfo],
)
