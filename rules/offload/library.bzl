"""The attributes, headers and archives of a CUDA or HIP library."""

load("//rules/cc:headers.bzl", "search_paths")
load("//rules/cc:info.bzl", "CcInfo", "create_linker_input", "extend_compilation_contexts", "extend_linking_contexts")
load("//rules/cc:library.bzl", "package_objects")
load("//rules/cc:sources.bzl", "SOURCE_ATTRS", "expand_defines", "expand_includes")
load("//rules/cc:toolchain.bzl", "TOOLCHAIN_ATTRS", "find_toolchain")
load("//rules/general:checked_outputs.bzl", "with_dependencies")
load("//rules/general:coverage.bzl", "coverage_providers")
load("//rules/opencl:device.bzl", "kernel_device")
load("//rules/opencl:info.bzl", "OpenClInfo")
load("//rules/opencl:tools.bzl", "llvm_program")
load("//rules/shell:expand.bzl", "expand_words")
load("//rules/shell:runfiles.bzl", "gather_runfiles")
load("//rules/target:fan_out.bzl", "FAN_OUT_ATTRS", "per_target", "target_variants")

visibility("//rules/...")

RelocatableInfo = provider(
    doc = "What a library with `rdc` gives to a dependent that links its device code anew.",
    fields = {
        "objects": "A depset of the host's objects, with those of its dependencies.",
        "modules": "For each chip, a depset of what the device's linker takes.",
        "linking_context": "That of its `CcInfo`, less the linked device code.",
    },
)

_SOURCES = ["cu", "hip", "cc", "cpp", "cxx"]
_HEADERS = ["cuh", "h", "hh", "hpp", "hxx", "inc", "inl"]

OFFLOAD_ATTRS = TOOLCHAIN_ATTRS | FAN_OUT_ATTRS | {
    name: SOURCE_ATTRS[name]
    for name in ("additional_compiler_inputs", "data", "defines", "includes", "local_defines")
} | {
    "srcs": attr.label_list(
        doc = "Sources, each of which may have device code, and private headers.",
        allow_files = ["." + extension for extension in _SOURCES + _HEADERS],
    ),
    "hdrs": attr.label_list(doc = "Headers that dependents may include.", allow_files = True),
    # A device library gets past this check only to be refused in better words.
    "deps": attr.label_list(doc = "C++ libraries, and others of this kind.", providers = [[CcInfo], [OpenClInfo]]),
    "device_deps": attr.label_list(
        doc = "`opencl_bc_lib` targets. What the device's code calls of them is linked into it, and their headers can be included.",
        providers = [OpenClInfo],
        cfg = per_target,
    ),
    "rdc": attr.bool(
        doc = "Whether device code is relocatable, and so can use that of other sources, and of `deps` that have `rdc`.",
    ),
    "copts": attr.string_list(doc = "Flags for clang, for the device and for the host."),
    "host_copts": attr.string_list(doc = "More flags, for the host alone."),
    "host_defines": attr.string_list(doc = "As `defines`. The two sides of a source must agree on its types, so both see them."),
    "host_local_defines": attr.string_list(doc = "As `local_defines`."),
    "linkopts": attr.string_list(doc = "Flags for the device's linker, with `rdc`."),
    "host_linkopts": attr.string_list(doc = "Flags for every link of a program that has this target in it."),
    "alwayslink": attr.bool(doc = "Whether programs get every object, also those that nothing refers to."),
    "_clang": llvm_program("clang"),
}

def _local_defines(ctx):
    inputs = ctx.attr.additional_compiler_inputs
    return expand_defines(ctx, "local_defines", inputs) + expand_defines(ctx, "host_local_defines", inputs)

def _public_context(ctx, deps):
    inputs = ctx.attr.additional_compiler_inputs
    return extend_compilation_contexts(
        [dep[CcInfo].compilation_context for dep in deps],
        public_headers = ctx.files.hdrs,
        private_headers = [file for file in ctx.files.srcs if file.extension in _HEADERS],
        defines = expand_defines(ctx, "defines", inputs) + expand_defines(ctx, "host_defines", inputs),
        **search_paths(ctx, expand_includes(ctx))
    )

def _chip(ctx, variant, arch, context):
    infos = [dep[OpenClInfo] for dep in variant.attr.device_deps]

    def gathered(field, order = "default"):
        return depset(transitive = [getattr(info, field) for info in infos], order = order).to_list()

    return struct(
        arch = arch,
        target = variant.target,
        device = kernel_device(variant.target, arch.replace(":", "_"), [flag for flag in ctx.attr.copts if "wavefrontsize" in flag]),
        libraries = gathered("libraries", "topological"),
        context = extend_compilation_contexts(
            [context],
            private_headers = gathered("headers"),
            includes = gathered("includes", "preorder"),
            local_defines = gathered("defines") + _local_defines(ctx),
        ),
    )

def _chips(ctx, context, arch_of):
    chips = {}
    for variant in target_variants(ctx, ["device_deps"]):
        arch = arch_of(variant.target)
        if arch in chips:
            fail("targets: two of them are for %s, and a library holds one build for each chip" % arch)
        chips[arch] = _chip(ctx, variant, arch, context)
    return chips.values()

def offload_unit(ctx, *, language, mnemonic, flags, runtime, arch_of):
    """Reads a rule's `OFFLOAD_ATTRS`.

    Args:
      ctx: The rule's context.
      language: clang's name for it.
      mnemonic: What the mnemonics of its actions start with.
      flags: For both sides.
      runtime: The C++ library that launches kernels.
      arch_of: Gives clang's name for the chip of a `TargetInfo`, or fails.

    Returns:
      A struct with the first three, and the `toolchain`, `sources`, `chips`, `deps` and public `context`.
    """
    toolchain = find_toolchain(ctx)
    if not toolchain.runs_here:
        fail("the host's side can be built only for this machine, not for %s" % toolchain.triple)
    for dep in ctx.attr.deps:
        if CcInfo not in dep:
            fail("deps: %s is a device library, which belongs in device_deps" % dep.label)
    if ctx.attr.linkopts and not ctx.attr.rdc:
        fail("linkopts are for the device's linker, which runs only with rdc; those of the program are host_linkopts")
    deps = ctx.attr.deps + [runtime]
    context = _public_context(ctx, deps)
    sources = {file: None for file in ctx.files.srcs if file.extension in _SOURCES}.keys()
    return struct(
        language = language,
        mnemonic = mnemonic,
        flags = flags,
        toolchain = toolchain,
        sources = sources,
        # Headers alone serve any chip.
        chips = _chips(ctx, context, arch_of) if sources or ctx.attr.rdc else [],
        deps = deps,
        context = context,
    )

def relocatable_code(ctx, unit, objects, modules):
    """Joins a library's own `objects`, and its `modules` by chip, with those of its relocatable `deps`."""
    deps = [dep for dep in ctx.attr.deps if RelocatableInfo in dep]
    for dep in deps:
        for chip in unit.chips:
            if chip.arch not in dep[RelocatableInfo].modules:
                fail("deps: %s has no relocatable code for %s; add it to its targets" % (dep.label, chip.arch))
    infos = [dep[RelocatableInfo] for dep in deps]
    return struct(
        objects = depset(objects, transitive = [info.objects for info in infos]),
        modules = {arch: depset(own, transitive = [info.modules[arch] for info in infos]) for arch, own in modules.items()},
    )

def static_library(ctx, toolchain, name, objects, alwayslink = False):
    """Returns a `LibraryToLink` that has no shared form."""
    return package_objects(ctx, toolchain, name, objects, alwayslink = alwayslink, static_only = True, linkopts = [], inputs = [], contexts = [])

def _linking_context(ctx, unit, name, objects):
    """Returns the context, and the archive of `objects` in a list."""
    libraries = [static_library(ctx, unit.toolchain, name, objects, ctx.attr.alwayslink)] if objects else []
    own = create_linker_input(
        owner = ctx.label,
        libraries = libraries,
        user_link_flags = expand_words(ctx, "host_linkopts", ctx.attr.host_linkopts),
    )

    # This library's linked device code has that of its dependencies in it, and replaces theirs.
    infos = [dep[RelocatableInfo] if ctx.attr.rdc and RelocatableInfo in dep else dep[CcInfo] for dep in unit.deps]
    return extend_linking_contexts([info.linking_context for info in infos], [own]), [each.static_library for each in libraries]

def offload_providers(ctx, unit, objects, *, relocatable, linked, groups):
    """Returns the providers of the library.

    Args:
      ctx: The rule's context.
      unit: What `offload_unit` gave.
      objects: The host's side of each source.
      relocatable: With `rdc`, what `relocatable_code` gave.
      linked: In a list, the object that holds the linked device code, if there is one.
      groups: Lists of files, by the name of their output group.
    """
    linking_context, archives = _linking_context(ctx, unit, ctx.label.name, objects + linked)
    providers = [
        DefaultInfo(files = depset(archives), runfiles = gather_runfiles(ctx, unit.deps)),
        CcInfo(compilation_context = unit.context, linking_context = linking_context),
        OutputGroupInfo(**(with_dependencies(ctx.attr.deps, objects) | {name: depset(files) for name, files in groups.items()})),
    ] + coverage_providers(ctx, ["srcs", "hdrs"])
    if relocatable:
        unlinked, _ = _linking_context(ctx, unit, ctx.label.name + ".relocatable", objects)
        providers.append(RelocatableInfo(objects = relocatable.objects, modules = relocatable.modules, linking_context = unlinked))
    return providers
