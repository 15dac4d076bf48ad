"""cc_shared_library, and how `dynamic_deps` replace the libraries that they hold."""

load("//rules/shell:expand.bzl", "expand_words")
load("//rules/shell:runfiles.bzl", "gather_runfiles")
load(":info.bzl", "CcInfo", "create_library_to_link", "create_linker_input", "extend_linking_contexts")
load(":link.bzl", "library_file_name", "link_inputs")
load(":toolchain.bzl", "TOOLCHAIN_ATTRS", "find_toolchain")

CcSharedLibraryInfo = provider(
    doc = "A shared library made of `cc_library` targets.",
    fields = {
        "linker_input": "The `LinkerInput` that links against it.",
        "link_once_static_libs": "The labels of the libraries inside it.",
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

def choose_linker_inputs(ctx, infos):
    """Returns the list of `LinkerInput` for `infos`, with `dynamic_deps` in place of what they hold."""
    linker_inputs = extend_linking_contexts([info.linking_context for info in infos]).linker_inputs.to_list()
    if not ctx.attr.dynamic_deps:
        return linker_inputs
    shared_libraries = _shared_libraries(ctx).to_list()
    holders = {}
    for shared in shared_libraries:
        for label in shared.link_once_static_libs:
            holder = holders.setdefault(label, shared.linker_input.owner)
            if holder != shared.linker_input.owner:
                fail("dynamic_deps: %s is linked into both %s and %s" % (label, holder, shared.linker_input.owner))
    remaining = [each for each in linker_inputs if each.owner not in holders]
    return remaining + [shared.linker_input for shared in shared_libraries]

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
    output = ctx.actions.declare_file(ctx.attr.shared_lib_name or library_file_name(ctx.label.name, "so"))
    direct = [dep.label for dep in ctx.attr.deps]
    linker_inputs = choose_linker_inputs(ctx, [dep[CcInfo] for dep in ctx.attr.deps])
    held = [each.owner for each in linker_inputs if _has_archive(each)]
    loaded = link_inputs(
        ctx,
        find_toolchain(ctx),
        output,
        [],
        # Which of these objects a program will want is not known yet.
        [_whole(each) if each.owner in direct else each for each in linker_inputs],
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
            dynamic_deps = _shared_libraries(ctx),
        ),
        OutputGroupInfo(main_shared_library_output = depset([output])),
    ]

cc_shared_library = rule(
    implementation = _cc_shared_library,
    doc = "A shared library that holds `deps` whole, and what they need of their own dependencies.",
    attrs = TOOLCHAIN_ATTRS | {
        "deps": attr.label_list(providers = [CcInfo], allow_empty = False, mandatory = True, doc = "The libraries to put in."),
        "dynamic_deps": DYNAMIC_DEPS,
        "exports_filter": attr.string_list(doc = "As in Bazel, it hides no symbol. Dependents may use every library inside."),
        "shared_lib_name": attr.string(doc = "The name of the file, if not `lib<name>.so`."),
        "user_link_flags": attr.string_list(doc = "Flags for the link."),
        "additional_linker_inputs": attr.label_list(allow_files = True, doc = "Files that `user_link_flags` name."),
        "win_def_file": attr.label(allow_single_file = [".def"], doc = "As in Bazel, it has no effect on Linux."),
    },
    fragments = ["cpp"],
    provides = [CcSharedLibraryInfo],
)
