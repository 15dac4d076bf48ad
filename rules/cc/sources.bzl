"""The attributes that cc_library, cc_binary and cc_test share, and their compilation."""

load("//rules/shell:expand.bzl", "expand", "expand_words")
load(":compile.bzl", "compile_sources", "language_of")
load(":coverage.bzl", "clang_coverage", "coverage_flags")
load(":current.bzl", "CURRENT_TOOLCHAIN_ATTRS")
load(":flags.bzl", "asks_for_debug")
load(":headers.bzl", "include_folders", "move_headers", "search_paths", "with_moved")
load(":info.bzl", "CcInfo", "create_library_to_link", "extend_compilation_contexts")
load(":precompiled_header.bzl", "precompiled_header_among")

visibility("//rules/...")

_HEADER_EXTENSIONS = ("h", "hh", "hpp", "hxx", "h++", "H", "inc", "inl", "ipp", "tcc", "tlh", "tli", "def")
_LINKER_SCRIPTS = [".ld", ".lds", ".ldscript"]
_RUNFILES_LIBRARIES = [Label("@bazel_tools//tools/cpp/runfiles"), Label("@rules_cc//cc/runfiles")]

# Threads must lose no count, since others are worked out from it. And llvm-cov cannot read LTO's objects.
_COUNTED_OBJECT = ["-fprofile-update=atomic", "-fno-lto"]

SOURCE_ATTRS = CURRENT_TOOLCHAIN_ATTRS | {
    "srcs": attr.label_list(
        allow_files = True,
        doc = "C, C++ and assembly sources, private headers, and objects or libraries that are already built.",
    ),
    "deps": attr.label_list(
        providers = [CcInfo],
        allow_files = _LINKER_SCRIPTS,
        allow_rules = ["genrule"],
        doc = "Libraries to compile and link against, and linker scripts.",
    ),
    "data": attr.label_list(allow_files = True, doc = "Files that are needed at run time."),
    "copts": attr.string_list(doc = "Compiler flags for this target alone."),
    "conlyopts": attr.string_list(doc = "Compiler flags for its C sources."),
    "cxxopts": attr.string_list(doc = "Compiler flags for its C++ sources."),
    "defines": attr.string_list(doc = "Macros for this target and all that depend on it."),
    "local_defines": attr.string_list(doc = "Macros for this target alone."),
    "includes": attr.string_list(doc = "Folders of the package to search for headers with `-I`, here and in all dependents."),
    "linkopts": attr.string_list(doc = "Flags for every link that has this target in it."),
    "additional_compiler_inputs": attr.label_list(allow_files = True, doc = "Files that `copts` name."),
    "additional_linker_inputs": attr.label_list(allow_files = True, doc = "Files that `linkopts` name."),
    "hdrs_check": attr.string(doc = "As in Bazel, it has no effect: every header must be declared."),
    "win_def_file": attr.label(allow_single_file = [".def"], doc = "As in Bazel, it has no effect on Linux."),
}

def is_shared_library(name):
    """Whether a file name is like `libx.so`, `libx.so.1.2` or `libx.so.22.0git`."""
    _, found, version = name.rpartition(".so.")
    return name.endswith(".so") or (bool(found) and all([part[:1].isdigit() for part in version.split(".")]))

def _kind(file):
    if language_of(file):
        return "compiled"
    extension = file.extension
    if extension in _HEADER_EXTENSIONS:
        return "headers"
    if extension in ("o", "bc"):
        return "objects"
    if extension in ("a", "lo") or is_shared_library(file.basename):
        return "libraries"
    return "others"

def _prebuilt_library(file, alwayslink):
    if file.extension in ("a", "lo"):
        return create_library_to_link(static_library = file, alwayslink = alwayslink or file.extension == "lo")
    return create_library_to_link(dynamic_library = file)

def _sort_sources(ctx):
    files = {"compiled": [], "headers": [], "objects": [], "libraries": [], "others": []}
    for file in {file: None for file in ctx.files.srcs}:
        files[_kind(file)].append(file)

    # A rule may have other outputs beside its sources. A folder might hide sources.
    for file in files["others"]:
        if file.is_directory:
            fail("srcs: %s is a folder, and its files cannot be compiled one by one" % file.short_path)
    for src in ctx.attr.srcs if files["others"] else []:
        kinds = {_kind(file): None for file in src.files.to_list()}
        if kinds.keys() == ["others"]:
            fail("srcs: %s gives no C, C++ or assembly source, header, object or library" % src.label)
    return struct(**files)

def cc_infos(targets):
    """Returns the `CcInfo` of those `targets` that have one."""
    return [target[CcInfo] for target in targets if CcInfo in target]

def expand_defines(ctx, attribute, targets = []):
    """Returns the macros of an attribute, each expanded and unquoted."""
    defines = []
    for define in getattr(ctx.attr, attribute):
        words = expand_words(ctx, attribute, [define], targets)
        if len(words) != 1:
            fail("%s: '%s' must be one word; quote its value" % (attribute, define))
        defines += words
    return defines

def expand_includes(ctx):
    """Returns the exec paths for the attribute `includes`."""
    return include_folders(ctx, [expand(ctx, "includes", include) for include in ctx.attr.includes])

def runfiles_defines(ctx, deps):
    """Returns the macro that tells the runfiles library who asks, in a list, if that library is among `deps`."""
    looks_up = any([dep.label in _RUNFILES_LIBRARIES for dep in deps])
    return ["BAZEL_CURRENT_REPOSITORY=\"%s\"" % ctx.label.repo_name] if looks_up else []

def _local_defines(ctx, deps, targets):
    return expand_defines(ctx, "local_defines", targets) + runfiles_defines(ctx, deps)

def _compiler_options(ctx, attribute, inputs):
    texts = getattr(ctx.attr, attribute)
    if texts and "no_copts_tokenization" in ctx.features:
        return [expand(ctx, attribute, text, inputs) for text in texts]
    return expand_words(ctx, attribute, texts, inputs)

def compile_target(ctx, toolchain, *, hdrs = [], textual_hdrs = [], private_deps = [], prefixes = ("", ""), alwayslink = False):
    """Compiles a target that has `SOURCE_ATTRS`.

    Returns:
      A struct: the `context` for dependents, the `objects`, the prebuilt `libraries` of `srcs`, whether
      its own flags say that it `has_debug`, and its providers for `coverage`.
    """
    attrs = ctx.attr
    name, inputs = ctx.label.name, attrs.additional_compiler_inputs
    sources = _sort_sources(ctx)
    moved, moved_folders = move_headers(ctx, name, hdrs, prefixes[0], prefixes[1], textual_hdrs)
    own = search_paths(ctx, expand_includes(ctx), moved_folders, headers = hdrs) | dict(
        public_headers = with_moved(hdrs, moved),
        private_headers = sources.headers,
        textual_headers = with_moved(textual_hdrs, moved),
        defines = expand_defines(ctx, "defines", inputs),
        local_defines = _local_defines(ctx, attrs.deps + private_deps, inputs),
    )
    direct = [info.compilation_context for info in cc_infos(attrs.deps)]
    context = extend_compilation_contexts(direct, **own)
    own_context = context
    if private_deps:
        direct = direct + [info.compilation_context for info in cc_infos(private_deps)]
        own_context = extend_compilation_contexts(direct, **own)
    copts = _compiler_options(ctx, "copts", inputs)
    conlyopts = _compiler_options(ctx, "conlyopts", inputs)
    cxxopts = _compiler_options(ctx, "cxxopts", inputs)
    instrumenting = coverage_flags(ctx, toolchain, attrs.deps + private_deps)
    objects = compile_sources(
        ctx,
        toolchain,
        name,
        sources.compiled,
        own_context,
        own = context,
        direct = direct,
        copts = instrumenting + _COUNTED_OBJECT + copts if instrumenting else copts,
        conlyopts = conlyopts,
        cxxopts = cxxopts,
        inputs = ctx.files.additional_compiler_inputs,
        precompiled = precompiled_header_among(attrs.deps + private_deps) if sources.compiled else None,
    )
    return struct(
        context = context,
        coverage = clang_coverage(ctx, toolchain, objects if instrumenting else [], [(link, header) for header, link in moved.items()]),
        has_debug = asks_for_debug(copts + conlyopts + cxxopts),
        objects = objects + sources.objects,
        libraries = [_prebuilt_library(file, alwayslink) for file in sources.libraries],
    )

def link_options(ctx):
    """Returns the expanded `linkopts`, and the files that they may name."""
    flags = expand_words(ctx, "linkopts", ctx.attr.linkopts, ctx.attr.additional_linker_inputs)
    scripts = []
    for dep in [dep for dep in ctx.attr.deps if CcInfo not in dep]:
        found = [file for file in dep.files.to_list() if "." + file.extension in _LINKER_SCRIPTS]
        if not found:
            ctx.warn("deps: %s gives no library or linker script, and has no effect there" % dep.label)
        scripts += found
    return flags, ctx.files.additional_linker_inputs + scripts
