"""Turns sources into LLVM modules for this machine."""

load("//rules/cc:coverage.bzl", "clang_coverage", "coverage_flags")
load("//rules/cc:features.bzl", "feature_flags")
load("//rules/cc:info.bzl", "CcInfo", "create_compilation_context", "merge_cc_infos")
load("//rules/cc:sanitizers.bzl", "refuse_sanitizers", "sanitizers_in")
load("//rules/cc:toolchain.bzl", "TOOLCHAIN_ATTRS", "compilation_context", "compile_source", "find_toolchain")
load("//rules/general:checked_outputs.bzl", "with_dependencies")
load("//rules/general:host.bzl", "PINNED")
load("//rules/general:paths.bzl", "fit_name")
load("//rules/general:words.bzl", "operand")
load("//rules/opencl:info.bzl", "OpenClInfo")
load(":counters.bzl", "add_counters")

visibility("//rules/...")

JitInfo = provider(
    doc = "Code for a `jit_test` to link into its module.",
    fields = {
        "modules": "A depset of LLVM modules, as bitcode or text.",
        "verifier_logs": "A depset of files. One that is not empty says why a source is invalid.",
        "shared_libraries": "A depset of the shared libraries that the modules call.",
        "sanitizers": "A depset of clang's names for the sanitizers that the modules are compiled for. It may be left out.",
    },
)

# opt optimizes once everything is linked. Without -O2, clang would forbid that.
_BITCODE_FLAGS = ["-emit-llvm", "-O2", "-Xclang", "-disable-llvm-passes"]

_HEADERS = [".h", ".hh", ".hpp", ".hxx", ".inc"]

# For a rule that calls `verify`.
VERIFY_ATTRS = {"_verify": attr.label(default = Label(":verify.sh"), allow_single_file = True)}

def tool(label):
    """Returns the attribute for a program of a toolchain."""
    return attr.label(default = Label(label), executable = True, cfg = "exec", allow_single_file = True)

def derived_file(ctx, source, suffix):
    """Declares a file that is made from `source`. Sources with one base name do not collide."""
    path = source.short_path
    path = "external/" + path[len("../"):] if path.startswith("../") else path
    return ctx.actions.declare_file("_jit/%s/%s%s" % (ctx.label.name, fit_name(path), suffix))

def verify(ctx, verifier, flags, source, output, inputs = [], requirements = PINNED):
    """Writes `source` to `output` if it is valid. Returns the verifier's log. `flags` may name `inputs`."""
    log = derived_file(ctx, source, ".log")
    ctx.actions.run_shell(
        command = "source " + ctx.file._verify.path,
        arguments = [output.path, log.path, verifier.path] + flags + [operand(source.path)],
        inputs = [source, ctx.file._verify] + inputs,
        tools = [verifier],
        outputs = [output, log],
        execution_requirements = requirements,
        mnemonic = "JitVerify",
        progress_message = "Verifying " + source.short_path,
    )
    return log

def cc_infos(ctx):
    """Returns the `CcInfo` of each of `deps` that has one."""
    return [dep[CcInfo] for dep in ctx.attr.deps if CcInfo in dep]

def _opencl_headers(ctx):
    """Returns a `CcInfo` for each `opencl_headers` in `deps`."""
    infos = [dep[OpenClInfo] for dep in ctx.attr.deps if OpenClInfo in dep]
    contexts = [create_compilation_context(headers = each.headers, includes = each.includes, defines = each.defines) for each in infos]
    return [CcInfo(compilation_context = context) for context in contexts]

def jit_info(ctx, modules, logs, shared_libraries, sanitizers = []):
    """Returns a `JitInfo` for `modules` and those of `deps`."""
    for dep in ctx.attr.deps:
        if JitInfo not in dep and CcInfo not in dep and dep[OpenClInfo].libraries:
            fail("`%s` in deps is a device library, which the JIT cannot run: " % dep.label.name +
                 "put its .cl files in srcs, and its headers in hdrs")
    deps = [dep[JitInfo] for dep in ctx.attr.deps if JitInfo in dep]
    return JitInfo(
        modules = depset(modules, transitive = [dep.modules for dep in deps]),
        verifier_logs = depset(logs, transitive = [dep.verifier_logs for dep in deps]),
        shared_libraries = depset(shared_libraries, transitive = [dep.shared_libraries for dep in deps]),
        sanitizers = depset(sanitizers, transitive = [dep.sanitizers for dep in deps if hasattr(dep, "sanitizers")]),
    )

def compile_modules(ctx, sources = None, copts = None):
    """Compiles the `srcs` of a rule that has `MODULE_ATTRS`, or `sources` with `copts`, and returns a `JitInfo`."""
    copts = ctx.attr.copts if copts == None else copts
    toolchain = find_toolchain(ctx)
    headers = [file for file in ctx.files.srcs if "." + file.extension in _HEADERS]
    context = compilation_context(
        ctx,
        cc_infos(ctx) + _opencl_headers(ctx) + [ctx.attr._packed[CcInfo]],
        headers = ctx.files.hdrs + headers,
        defines = ctx.attr.local_defines,
    )
    counting = coverage_flags(ctx, toolchain, ctx.attr.deps)
    modules, logs = [], []
    for source in [file for file in ctx.files.srcs if file not in headers] if sources == None else sources:
        module = derived_file(ctx, source, ".bc")
        if source.extension in ("ll", "bc"):
            refuse_sanitizers(ctx, source.short_path + ", which is LLVM IR", ["ubsan"])

            # Upgrading debug information aborts on an invalid module, before the verifier can report it.
            flags = ["-mtriple=" + toolchain.triple, "-disable-upgrade-debug-info"]
            logs.append(verify(ctx, ctx.file._opt, flags, source, module))
        else:
            compile_source(ctx, toolchain, source, module, context, defaults = _BITCODE_FLAGS + counting, flags = copts)
            if counting:
                module = add_counters(ctx, source, module)
        modules.append(module)
    cpp = ctx.fragments.cpp
    flags = feature_flags(ctx, toolchain, bitcode = True).compile + cpp.copts + cpp.conlyopts + cpp.cxxopts + copts
    return jit_info(ctx, modules, logs, ctx.files.shared_libraries, sanitizers_in(flags))

DEPS_ATTR = attr.label_list(
    doc = "`jit_library` and `mlir_library` targets join the module. C++ libraries give their headers, " +
          "and are loaded as native code that the module can call.",
    # A device library gets past this check only to be refused in better words.
    providers = [[JitInfo], [CcInfo], [OpenClInfo]],
)

MODULE_ATTRS = {
    "srcs": attr.label_list(
        doc = "C, C++, OpenCL C and LLVM IR (`.ll` or `.bc`), and headers.",
        allow_files = [".c", ".cc", ".cpp", ".cxx", ".cl", ".ll", ".bc"] + _HEADERS,
    ),
    "hdrs": attr.label_list(doc = "Files that `srcs` include. Dependents do not see them.", allow_files = True),
    "copts": attr.string_list(doc = "Flags for clang, one argument each."),
    "local_defines": attr.string_list(doc = "Macros for `srcs`, as `NAME` or `NAME=value`."),
    "deps": DEPS_ATTR,
    "shared_libraries": attr.label_list(doc = "Shared library files that the module can call.", allow_files = True),
    "_count_kernels": attr.label(default = Label(":count_kernels.sh"), allow_single_file = True),
    "_opt": tool("@llvm//:opt"),
    "_packed": attr.label(default = Label("//rules/jit:packed")),
} | TOOLCHAIN_ATTRS | VERIFY_ATTRS

def library_providers(ctx, info):
    """Returns the providers of a library with the `JitInfo` `info`."""
    needed = ctx.attr.deps + getattr(ctx.attr, "shared_libraries", [])
    runfiles = ctx.runfiles().merge_all([target[DefaultInfo].default_runfiles for target in needed])
    return [
        DefaultInfo(files = info.modules, runfiles = runfiles),
        OutputGroupInfo(**with_dependencies(ctx.attr.deps)),
        info,
        merge_cc_infos(cc_infos = cc_infos(ctx)),
    ]

def _jit_library(ctx):
    return library_providers(ctx, compile_modules(ctx)) + clang_coverage(ctx, find_toolchain(ctx), [])

jit_library = rule(
    implementation = _jit_library,
    doc = "Sources that are compiled once, with their own flags, for any number of `jit_test`s.",
    attrs = MODULE_ATTRS,
    fragments = ["cpp"],
)
