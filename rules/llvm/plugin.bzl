"""Passes and dialects that LLVM's and MLIR's own programs load."""

load("//rules/cc:defs.bzl", "CcInfo", "cc_common", "cc_library")
load("//rules/cc:toolchain.bzl", "TOOLCHAIN_ATTRS", "find_toolchain", "link")
load("//rules/general:host.bzl", "PINNED")
load("//rules/opencl:tools.bzl", "llvm_program")
load(":loading.bzl", "ENTRY_POINTS", "PluginInfo")

visibility("//rules/...")

_COMMON = ("tags", "testonly", "visibility", "deprecation", "target_compatible_with", "features")

def _is_in_the_program(library):
    return library.repo_name in ("llvm", "mlir") and "MLIRCAPI" not in library.name

def _without_llvm(info):
    """The program that loads a plugin has LLVM and MLIR already, perhaps statically. A second copy would clash."""
    parts = [part for part in info.linking_context.linker_inputs.to_list() if not _is_in_the_program(part.owner)]
    return CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset(parts)))

def _llvm_plugin(ctx):
    toolchain, code = find_toolchain(ctx), ctx.attr.code[CcInfo]
    library = ctx.actions.declare_file(ctx.label.name + ".so")
    loaded = link(ctx, toolchain, library, [], [_without_llvm(code)], shared = True)

    # Of a missing symbol, mlir-opt says only that it failed to load the plugin. This link names the symbol.
    # A sanitizer's symbols come from the program, so they are missing here in any case.
    whole = ctx.actions.declare_file("_objs/%s/whole.so" % ctx.label.name)
    is_sanitized = any([name.endswith("san") for name in ctx.features])
    link(ctx, toolchain, whole, [], [code], linkopts = [] if is_sanitized else ["-Wl,--no-undefined"], shared = True)

    entry_points = ctx.actions.declare_file(ctx.label.name + ".entry_points")
    ctx.actions.run_shell(
        command = "source " + ctx.file._lister.path,
        arguments = [ctx.file._nm.path, whole.path, entry_points.path] + ENTRY_POINTS,
        inputs = [whole, ctx.file._lister],
        tools = [ctx.file._nm],
        outputs = [entry_points],
        execution_requirements = PINNED,
        mnemonic = "PluginEntryPoints",
        progress_message = "Checking the plugin %{label}",
    )
    runfiles = ctx.runfiles([library] + loaded).merge(ctx.attr.code[DefaultInfo].default_runfiles)
    return [
        DefaultInfo(files = depset([library]), runfiles = runfiles),
        PluginInfo(
            library = library,
            entry_points = entry_points,
            files = [library, entry_points] + loaded,
            chooser = ctx.file._chooser,
            suits_clang = toolchain.clang.owner.repo_name == "llvm",
        ),
        OutputGroupInfo(_validation = depset([entry_points])),
    ]

llvm_plugin_library = rule(
    implementation = _llvm_plugin,
    doc = "Links a C++ library into a plugin.",
    attrs = TOOLCHAIN_ATTRS | {
        "code": attr.label(doc = "The library.", providers = [CcInfo], mandatory = True),
        "_chooser": attr.label(default = ":choose_plugins.sh", allow_single_file = True),
        "_lister": attr.label(default = ":list_entry_points.sh", allow_single_file = True),
        "_nm": llvm_program("llvm-nm"),
    },
    fragments = ["cpp"],
    provides = [PluginInfo],
)

def llvm_plugin(*, name, srcs = [], deps = [], **attributes):
    """A pass or dialect plugin, `<name>.so`, for the `plugins` of other rules.

    It defines one or more of `llvmGetPassPluginInfo`, `mlirGetPassPluginInfo` and `mlirGetDialectPluginInfo`.

    Args:
      name: the name in its label.
      srcs: C++ sources and headers.
      deps: `@llvm//:LLVM` or `@mlir//:MLIR`, and other C++ libraries.
      **attributes: those of `cc_library`, such as `copts`.
    """
    common = {key: attributes[key] for key in _COMMON if key in attributes}
    hidden = {"tags": list(attributes.get("tags") or []) + ["manual"], "visibility": ["//visibility:private"]}
    cc_library(name = name + ".code", srcs = srcs, deps = deps, alwayslink = True, linkstatic = True, **(attributes | hidden))
    llvm_plugin_library(name = name, code = ":%s.code" % name, **common)
