"""cc_library and cc_import."""

load("//rules/cc/registered:actions.bzl", "makes_shared_libraries")
load("//rules/general:checked_outputs.bzl", "with_dependencies")
load("//rules/general:paths.bzl", "fit_name")
load("//rules/shell:expand.bzl", "expand_words")
load("//rules/shell:runfiles.bzl", "gather_runfiles")
load(":flags.bzl", "file_name")
load(":headers.bzl", "move_headers", "search_paths", "with_moved")
load(":info.bzl", "CcInfo", "create_library_to_link", "create_linker_input", "extend_compilation_contexts", "extend_linking_contexts")
load(":link.bzl", "archive", "link_alone")
load(":sources.bzl", "SOURCE_ATTRS", "cc_infos", "compile_target", "expand_defines", "expand_includes", "is_shared_library", "link_options")
load(":toolchain.bzl", "find_toolchain")

visibility("//rules/...")

_HEADER_ATTRS = {
    "hdrs": attr.label_list(allow_files = True, doc = "Headers that dependents may include."),
    "textual_hdrs": attr.label_list(allow_files = True, doc = "Files that are included, and are not valid alone."),
    "strip_include_prefix": attr.string(
        doc = "What to take off the paths of `hdrs` and `textual_hdrs`: relative to the package, or to the repository with a leading `/`.",
    ),
    "include_prefix": attr.string(doc = "What to put before their paths, after that."),
    "alwayslink": attr.bool(doc = "Whether programs get every object, also those that nothing refers to."),
}

def _unique_name(ctx, name):
    # A program finds a shared library by its file name alone.
    path = "/".join([part for part in (ctx.label.repo_name, ctx.label.package) if part])
    escaped = [part.replace("_", "_U").replace("/", "_S").replace(" ", "_W") for part in (path, name)]
    return "lib%s.so" % fit_name("_C".join(escaped))

def _shared_form_options(linkopts, inputs, contexts):
    """Returns a library's `linkopts` and their files, with the folders in which dependencies let `-l` look."""
    if not any([flag.startswith("-l") for flag in linkopts]):
        return linkopts, inputs
    folders, files = [], []
    for linker_input in extend_linking_contexts(contexts).linker_inputs.to_list():
        flags = list(linker_input.user_link_flags)
        found = [flag for before, flag in zip([""] + flags, flags) if before == "-L" or flag.startswith(("-L", "-Wl,-L"))]
        folders += found
        files += linker_input.additional_inputs if found else []
    return linkopts + folders, inputs + files

def package_objects(ctx, toolchain, name, objects, *, alwayslink, static_only, linkopts, inputs, contexts, keep_debug = False):
    """Returns a `LibraryToLink` for `objects`. Each form is built only if something asks for it.

    The shared form is linked with `linkopts`, which may name `inputs`. `contexts` are those of the dependencies.
    """
    static = ctx.actions.declare_file(file_name(toolchain, "alwayslink_static_library" if alwayslink else "static_library", name))
    archive(ctx, toolchain, static, objects)
    dynamic = None
    if not static_only and (makes_shared_libraries(ctx, toolchain) if toolchain.registered else toolchain.runs_here):
        dynamic = ctx.actions.declare_file(_unique_name(ctx, name))
        linkopts, inputs = _shared_form_options(linkopts, inputs, contexts)
        link_alone(ctx, toolchain, dynamic, objects, linkopts = linkopts, inputs = inputs, keep_debug = keep_debug)
    return create_library_to_link(
        static_library = static,
        pic_static_library = static,
        dynamic_library = dynamic,
        objects = objects,
        pic_objects = objects,
        alwayslink = alwayslink,
    )

def _linking_contexts(deps):
    return [info.linking_context for info in cc_infos(deps)]

def _linking_context(ctx, contexts, libraries, flags, inputs = []):
    own = []
    if libraries or flags or inputs:
        own = [create_linker_input(owner = ctx.label, libraries = libraries, user_link_flags = flags, additional_inputs = inputs)]
    return extend_linking_contexts(contexts, own)

def _to_load(ctx, toolchain, runfiles, built, prebuilt):
    """Returns `runfiles` with the shared libraries, for a program that has this target in `data` and calls dlopen."""
    files = [library.dynamic_library for library in prebuilt if library.dynamic_library]
    links = {}
    if built and built[0].dynamic_library:
        # An output of this name could clash with that of a `cc_binary` with `linkshared`.
        folder = built[0].dynamic_library.short_path.rpartition("/")
        name = file_name(toolchain, "dynamic_library", ctx.label.name.removeprefix("per_target/"))
        links[folder[0] + folder[1] + name] = built[0].dynamic_library
        files += toolchain.runtime if not toolchain.registered and toolchain.own_runtime else []
    return runfiles.merge(ctx.runfiles(files, symlinks = links)) if files or links else runfiles

def _cc_library(ctx):
    toolchain = find_toolchain(ctx)
    compiled = compile_target(
        ctx,
        toolchain,
        hdrs = ctx.files.hdrs,
        textual_hdrs = ctx.files.textual_hdrs,
        private_deps = ctx.attr.implementation_deps,
        prefixes = (ctx.attr.strip_include_prefix, ctx.attr.include_prefix),
        alwayslink = ctx.attr.alwayslink,
    )
    deps = ctx.attr.deps + ctx.attr.implementation_deps
    contexts = _linking_contexts(deps)
    linkopts, inputs = link_options(ctx)
    built = []
    if compiled.objects:
        built.append(package_objects(
            ctx,
            toolchain,
            ctx.label.name,
            compiled.objects,
            alwayslink = ctx.attr.alwayslink,
            static_only = ctx.attr.linkstatic,
            linkopts = linkopts,
            inputs = inputs,
            contexts = contexts,
            keep_debug = compiled.has_debug,
        ))
    archives = depset([library.static_library for library in built])
    runfiles = gather_runfiles(ctx, deps + ctx.attr.srcs)
    return [
        DefaultInfo(files = archives, default_runfiles = runfiles, data_runfiles = _to_load(ctx, toolchain, runfiles, built, compiled.libraries)),
        CcInfo(
            compilation_context = compiled.context,
            linking_context = _linking_context(ctx, contexts, built + compiled.libraries, linkopts, inputs),
        ),
        OutputGroupInfo(
            archive = archives,
            compilation_outputs = depset(compiled.objects),
            dynamic_library = depset([library.dynamic_library for library in built if library.dynamic_library]),
            **with_dependencies(deps, compiled.objects)
        ),
    ] + compiled.coverage

cc_library = rule(
    implementation = _cc_library,
    doc = "A C or C++ library. Its output is the archive `lib<name>.a`.",
    attrs = SOURCE_ATTRS | _HEADER_ATTRS | {
        "implementation_deps": attr.label_list(
            providers = [CcInfo],
            doc = "Libraries that are linked, but whose headers and macros do not reach dependents.",
        ),
        "linkstatic": attr.bool(doc = "Whether every program takes the archive, whatever its own `linkstatic`."),
    },
    fragments = ["cpp"],
    provides = [CcInfo],
)

def _imported_libraries(ctx):
    shared, interface = ctx.file.shared_library, ctx.file.interface_library
    if shared and not is_shared_library(shared.basename):
        fail("shared_library: %s is not named like a shared library" % shared.short_path)
    if ctx.attr.system_provided and shared:
        fail("system_provided: name the library in interface_library, not in shared_library")
    if interface and not (shared or ctx.attr.system_provided):
        fail("interface_library needs either shared_library or system_provided")
    if not (shared or interface or ctx.file.static_library or ctx.file.pic_static_library):
        return []
    return [create_library_to_link(
        static_library = ctx.file.static_library,
        pic_static_library = ctx.file.pic_static_library,
        dynamic_library = shared,
        interface_library = interface,
        alwayslink = ctx.attr.alwayslink,
    )]

def _cc_import(ctx):
    moved, moved_folders = move_headers(ctx, ctx.label.name, ctx.files.hdrs, ctx.attr.strip_include_prefix, ctx.attr.include_prefix, ctx.files.textual_hdrs)
    direct = [info.compilation_context for info in cc_infos(ctx.attr.deps)]
    context = extend_compilation_contexts(
        direct,
        # Prebuilt libraries often have one set of headers between them.
        exported = [] if ctx.files.hdrs else direct,
        public_headers = with_moved(ctx.files.hdrs, moved),
        textual_headers = with_moved(ctx.files.textual_hdrs, moved),
        defines = expand_defines(ctx, "defines"),
        **search_paths(ctx, expand_includes(ctx), moved_folders, headers = ctx.files.hdrs)
    )
    flags = expand_words(ctx, "linkopts", ctx.attr.linkopts)
    shared = [ctx.attr.shared_library] if ctx.attr.shared_library else []
    return [
        DefaultInfo(runfiles = gather_runfiles(ctx, ctx.attr.deps + shared)),
        CcInfo(
            compilation_context = context,
            linking_context = _linking_context(ctx, _linking_contexts(ctx.attr.deps), _imported_libraries(ctx), flags),
        ),
        OutputGroupInfo(**with_dependencies(ctx.attr.deps)),
    ]

cc_import = rule(
    implementation = _cc_import,
    doc = "A C or C++ library that is already built.",
    attrs = {name: SOURCE_ATTRS[name] for name in ("data", "defines", "includes", "linkopts")} | _HEADER_ATTRS | {
        "deps": attr.label_list(providers = [CcInfo], doc = "The libraries that it needs."),
        "static_library": attr.label(allow_single_file = [".a", ".lo"], doc = "An archive."),
        "pic_static_library": attr.label(allow_single_file = [".a", ".lo"], doc = "An archive of position-independent code."),
        "shared_library": attr.label(allow_single_file = True, doc = "A shared library. It joins the runfiles of programs."),
        "interface_library": attr.label(allow_single_file = True, doc = "A library to link against, which is not loaded."),
        "system_provided": attr.bool(doc = "Whether the system has the library for `interface_library` at run time."),
    },
    provides = [CcInfo],
)
