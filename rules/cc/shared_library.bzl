"""cc_shared_library, and how `dynamic_deps` replace the libraries that they hold."""

load("//rules/shell:expand.bzl", "expand_words")
load("//rules/shell:runfiles.bzl", "gather_runfiles")
load(":current.bzl", "CURRENT_TOOLCHAIN_ATTRS")
load(":flags.bzl", "file_name")
load(":info.bzl", "CcInfo", "create_library_to_link", "create_linker_input", "extend_linking_contexts")
load(":link.bzl", "link_inputs")
load(":toolchain.bzl", "find_toolchain")

visibility("//rules/...")

CcSharedLibraryInfo = provider(
    doc = "A shared library made of `cc_library` targets.",
    fields = {
        "linker_input": "The `LinkerInput` that links against it.",
        "link_once_static_libs": "The labels of the libraries inside it.",
        "exports": "The labels of those that it holds whole.",
        "dynamic_deps": "A depset with the `CcSharedLibraryInfo` of each shared library below it.",
    },
)

DYNAMIC_DEPS = attr.label_list(
    providers = [CcSharedLibraryInfo],
    doc = "`cc_shared_library` targets. The libraries inside them are loaded from there, not linked again.",
)

def _shared_libraries(ctx):
    infos = [dep[CcSharedLibraryInfo] for dep in ctx.attr.dynamic_deps]
    return depset(infos, transitive = [info.dynamic_deps for info in infos], order = "topological")

def _archive(library):
    return library.pic_static_library or library.static_library

def _has_archive(linker_input):
    return any([_archive(library) for library in linker_input.libraries])

def _spare_members(linker_input):
    """Of a library that a shared library holds only in part, the archives that may have the rest."""
    archives = [library for library in linker_input.libraries if _archive(library) and not library.alwayslink]
    return create_linker_input(
        owner = linker_input.owner,
        libraries = [create_library_to_link(static_library = _archive(library)) for library in archives],
    )

def _split_linker_inputs(ctx, infos):
    """Returns the `LinkerInput`s that `dynamic_deps` do not hold, and those that stand for the others."""
    linker_inputs = extend_linking_contexts([info.linking_context for info in infos]).linker_inputs.to_list()
    if not ctx.attr.dynamic_deps:
        return linker_inputs, []
    shared_libraries = _shared_libraries(ctx).to_list()
    holders, whole = {}, {}
    for shared in shared_libraries:
        whole.update({label: None for label in getattr(shared, "exports", shared.link_once_static_libs)})
        for label in shared.link_once_static_libs:
            holder = holders.setdefault(label, shared.linker_input.owner)
            if holder != shared.linker_input.owner:
                fail("dynamic_deps: %s is linked into both %s and %s" % (label, holder, shared.linker_input.owner))

    # These follow the shared libraries, so the linker takes from them only what those lack.
    spare = [_spare_members(each) for each in linker_inputs if each.owner in holders and each.owner not in whole]
    remaining = [each for each in linker_inputs if each.owner not in holders]
    return remaining, [shared.linker_input for shared in shared_libraries] + spare

def choose_linker_inputs(ctx, infos):
    """Returns the list of `LinkerInput` for `infos`, with `dynamic_deps` in place of what they hold."""
    remaining, replacing = _split_linker_inputs(ctx, infos)
    return remaining + replacing

_OwnersInfo = provider(
    doc = "The targets whose code a library stands for.",
    fields = {"labels": "A depset: its own label and, if it has no code, those that its dependencies stand for."},
)

def _owners(target, ctx):
    attrs = ctx.rule.attr
    if ctx.rule.kind == "cc_library_fan_out":
        below = [attrs.actual]
    elif target[DefaultInfo].files or ctx.rule.kind == "cc_import":
        below = []
    else:
        below = getattr(attrs, "deps", []) + getattr(attrs, "implementation_deps", [])
    return [_OwnersInfo(labels = depset([target.label], transitive = [dep[_OwnersInfo].labels for dep in below if _OwnersInfo in dep]))]

_owners_aspect = aspect(implementation = _owners, attr_aspects = ["actual", "deps", "implementation_deps"])

def _matches(pattern, label):
    if pattern.name not in ("__pkg__", "__subpackages__"):
        return pattern == label
    below = pattern.name == "__subpackages__" and (not pattern.package or label.package.startswith(pattern.package + "/"))
    return pattern.repo_name == label.repo_name and (pattern.package == label.package or below)

def _exports(ctx, held):
    """Returns those of the labels `held` that are `deps`, or that `exports_filter` names."""
    direct = {label: None for dep in ctx.attr.deps for label in dep[_OwnersInfo].labels.to_list()}
    patterns = [ctx.package_relative_label(text) for text in ctx.attr.exports_filter]
    return [label for label in held if label in direct or any([_matches(pattern, label) for pattern in patterns])]

def _whole(linker_input):
    return create_linker_input(
        owner = linker_input.owner,
        libraries = [
            create_library_to_link(static_library = _archive(library), alwayslink = True) if _archive(library) else library
            for library in linker_input.libraries
        ],
        user_link_flags = linker_input.user_link_flags,
        additional_inputs = linker_input.additional_inputs,
    )

def _cc_shared_library(ctx):
    toolchain = find_toolchain(ctx)
    output = ctx.actions.declare_file(ctx.attr.shared_lib_name or file_name(toolchain, "dynamic_library", ctx.label.name))
    remaining, replacing = _split_linker_inputs(ctx, [dep[CcInfo] for dep in ctx.attr.deps])
    held = [each.owner for each in remaining if _has_archive(each)]
    exports = _exports(ctx, held)
    loaded = link_inputs(
        ctx,
        toolchain,
        output,
        [],
        # Which of these objects a program will want is not known yet.
        [_whole(each) if each.owner in exports else each for each in remaining] + replacing,
        linkopts = expand_words(ctx, "user_link_flags", ctx.attr.user_link_flags, ctx.attr.additional_linker_inputs),
        inputs = ctx.files.additional_linker_inputs,
        shared = True,
    )
    library = create_library_to_link(dynamic_library = output)
    return [
        DefaultInfo(
            files = depset([output]),
            runfiles = gather_runfiles(ctx, ctx.attr.deps + ctx.attr.dynamic_deps, [output] + loaded),
        ),
        CcSharedLibraryInfo(
            linker_input = create_linker_input(owner = ctx.label, libraries = [library]),
            link_once_static_libs = tuple(held),
            exports = tuple(exports),
            dynamic_deps = _shared_libraries(ctx),
        ),
        OutputGroupInfo(main_shared_library_output = depset([output])),
    ]

cc_shared_library = rule(
    implementation = _cc_shared_library,
    doc = "A shared library that holds `deps` whole, and what they need of their own dependencies.",
    attrs = CURRENT_TOOLCHAIN_ATTRS | {
        "deps": attr.label_list(
            providers = [CcInfo],
            aspects = [_owners_aspect],
            allow_empty = False,
            mandatory = True,
            doc = "The libraries to put in whole. One without code stands for its own `deps`.",
        ),
        "dynamic_deps": DYNAMIC_DEPS,
        "exports_filter": attr.string_list(
            doc = "More libraries to hold whole: labels, `//pkg:__pkg__` or `//pkg:__subpackages__`. It hides no symbol.",
        ),
        "shared_lib_name": attr.string(doc = "The name of the file, if not `lib<name>.so`."),
        "user_link_flags": attr.string_list(doc = "Flags for the link."),
        "additional_linker_inputs": attr.label_list(allow_files = True, doc = "Files that `user_link_flags` name."),
        "win_def_file": attr.label(allow_single_file = [".def"], doc = "As in Bazel, it has no effect on Linux."),
    },
    fragments = ["cpp"],
    provides = [CcSharedLibraryInfo],
)
