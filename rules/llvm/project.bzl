"""The packages of the stand-in for @llvm-project. Each of their labels leads into `@llvm` or `@mlir`."""

load("//rules/cc:defs.bzl", "CcInfo", "cc_common", "cc_import")
load("//rules/general:host.bzl", "PINNED", "PinnedToolInfo")
load(":build_flags.bzl", "BuildInfo")
load(":project_names.bzl", "MLIR_RENAMED", "llvm_library_names", "mlir_library_names", "td_group_names")

_PRIVATE = ["//visibility:private"]

def _link_impl(ctx):
    link = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = link, target_file = ctx.file.actual, is_executable = True)
    return [DefaultInfo(executable = link), PinnedToolInfo()]

_link = rule(
    implementation = _link_impl,
    doc = "A program or shared library of the installation, at the path where lit configurations look for it.",
    attrs = {"actual": attr.label(doc = "The file.", allow_single_file = True, mandatory = True)},
    executable = True,
)

def _source_paths_impl(ctx):
    # Not at the top of the repository, which would be searched before the forwarders.
    link = ctx.actions.declare_file("source_tree/%s/include" % ctx.label.package)
    ctx.actions.symlink(output = link, target_file = ctx.file.folder)

    # Without NDEBUG, the installation's own copies of these would not suit its libraries.
    adapted = ctx.attr._flags[BuildInfo].adapted_headers
    forwarders = ctx.actions.declare_directory("forwarders")
    ctx.actions.run_shell(
        command = "source " + ctx.file._forward.path,
        arguments = [forwarders.path] + [folder.path for folder in adapted],
        inputs = adapted + [ctx.file._forward],
        outputs = [forwarders],
        execution_requirements = PINNED,
        mnemonic = "LlvmHeaders",
        progress_message = "Naming the headers of %{label}",
    )
    return [CcInfo(compilation_context = cc_common.create_compilation_context(
        headers = depset([link, forwarders]),
        quote_includes = depset([forwarders.path, link.dirname.rpartition("/")[0]]),
    ))]

_source_paths = rule(
    implementation = _source_paths_impl,
    doc = "Lets a source name a header by its path in LLVM's repository, as in `mlir/include/mlir/IR/Types.h`.",
    attrs = {
        "folder": attr.label(doc = "The installation's include/.", allow_single_file = True, mandatory = True),
        "_flags": attr.label(default = "@llvm//:build_flags"),
        "_forward": attr.label(default = ":forward_headers.sh", allow_single_file = True),
    },
)

def programs(repository, names):
    """Declares each of `names` as the program of that name in `repository`."""
    for name in names:
        _link(name = name, actual = "%s//:%s" % (repository, name), tags = ["manual"])

def _aliases(names, actual):
    """A name that is taken already keeps its meaning."""
    taken = native.existing_rules()
    for name in {name: None for name in names if name not in taken}:
        native.alias(name = name, actual = actual, tags = ["manual"])

def _library(name, actual, paths):
    cc_import(name = name, deps = [actual] + paths, tags = ["manual"])

def llvm_package(exports, found):
    """Declares @llvm-project//llvm. `found` has the programs of `@llvm`."""
    _source_paths(name = "source_paths", folder = "@@llvm//:include", visibility = ["//mlir:__pkg__"], tags = ["manual"])
    paths = [":source_paths"]
    _library("LLVM", "@@llvm//:LLVM", paths)
    for name in exports["apart"]:
        _library(name.removeprefix("LLVM"), "@@llvm//:" + name, paths)

    # An LLVM without these borrows them.
    helpers = {name: None for name in ("FileCheck", "count", "not", "split-file")}
    programs("@@llvm", [name for name in found | helpers if name != "lit"])
    _aliases(llvm_library_names(exports), ":LLVM")
    _aliases(["OptParserTdFiles", "acc_td_files", "common_target_td_sources", "omp_td_files"], "@@llvm//:td_files")

def mlir_package(exports, found, shared_libraries, interface):
    """Declares @llvm-project//mlir. `found` has the programs of `@mlir`, and `interface` paths in its include/mlir."""
    _source_paths(name = "source_paths", folder = "@@mlir//:include", visibility = _PRIVATE, tags = ["manual"])
    paths = [":source_paths", "//llvm:source_paths"]
    _library("MLIR", "@@mlir//:MLIR", paths)
    _library("headers", "@@mlir//:headers", paths)
    for name in exports["apart"]:
        short = name.removeprefix("MLIR")
        _library(short, "@@mlir//:" + name, paths)
        if short.startswith("CAPI"):
            _library(short + "Objects", "@@mlir//:obj." + name, paths)
            native.alias(name = short + "Headers", actual = ":headers", tags = ["manual"])
    for name, actual in MLIR_RENAMED.items():
        _library(name, "@@mlir//:" + actual, paths)

    programs("@@mlir", {name: None for name in found.keys() + ["mlir-runner"] if name.startswith(("mlir-", "tblgen-"))})
    _aliases(["mlir-cpu-runner"], ":mlir-runner")
    for name in [name for name in shared_libraries if name.startswith("libmlir_")]:
        _link(name = name + ".so", actual = "@@mlir//:" + name, tags = ["manual"])
        cc_import(name = name.removeprefix("lib"), shared_library = "@@mlir//:" + name, deps = [":headers"], tags = ["manual"])
    _aliases(["LLVMSupportHeaders", "mlir_c_runner_utils_hdrs", "mlir_runner_utils_hdrs"], ":headers")
    for path in ["include/mlir/" + path for path in interface if path.endswith(".td")]:
        native.alias(name = path, actual = "@@mlir//:" + path, tags = ["manual"])
    _aliases(td_group_names(interface), "@@mlir//:td_files")
    _aliases(mlir_library_names(exports, interface), ":MLIR")
