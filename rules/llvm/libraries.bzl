"""The targets of @llvm and @mlir that compilers are built on."""

load("//rules/cc:defs.bzl", "CcInfo", "cc_import")
load(":build_flags.bzl", "BuildInfo", "llvm_flags")
load(":td_library.bzl", "td_library")

_PRIVATE = ["//visibility:private"]

def _name(version, pinned):
    return "the %s LLVM %s" % ("pinned" if pinned else "installed", version)

def _unusable_impl(ctx):
    fail(ctx.attr.reason)

_unusable = rule(
    implementation = _unusable_impl,
    doc = "Stands for a library that this installation lacks, and fails only if something needs it.",
    attrs = {"reason": attr.string(doc = "The error.")},
)

def _same_llvm_impl(ctx):
    found = ctx.attr._flags[BuildInfo].name
    if found != ctx.attr.llvm:
        fail("@mlir goes with %s, but @llvm is %s; install MLIR beside that, or leave out --llvm" % (ctx.attr.llvm, found))
    return [CcInfo()]

_same_llvm = rule(
    implementation = _same_llvm_impl,
    doc = "Fails unless `@llvm` is the LLVM that `@mlir` was built on.",
    attrs = {
        "llvm": attr.string(doc = "That LLVM."),
        "_flags": attr.label(default = "@llvm//:build_flags"),
    },
)

def _library(name, toolchain, header, library, includes, deps):
    """One header is enough: an action that has it sees the whole installation."""
    if not native.glob([header], allow_empty = True):
        reason = "%s has no %s; install its development package, or use the pinned toolchain" % (toolchain, header)
        _unusable(name = name, reason = reason, tags = ["manual"])
    elif not library:
        reason = "%s has no lib%s.so; build it with -DLLVM_BUILD_LLVM_DYLIB=ON, or use the pinned toolchain" % (toolchain, name)
        _unusable(name = name, reason = reason, tags = ["manual"])
    else:
        cc_import(name = name, hdrs = [header], includes = includes, shared_library = library, deps = deps, tags = ["manual"])

def _td_files(toolchain, file):
    if native.glob([file], allow_empty = True):
        td_library(name = "td_files", srcs = [file], includes = ["include"])
    else:
        reason = "%s has no %s; install its development package, or use the pinned toolchain" % (toolchain, file)
        _unusable(name = "td_files", reason = reason, tags = ["manual"])

def llvm_libraries(version, pinned, libraries, built_with):
    """Declares `@llvm//:LLVM` and `@llvm//:td_files`. The arguments are the values of version.bzl."""
    name = _name(version, pinned)
    llvm_flags(
        name = "build_flags",
        llvm = name,
        options = built_with.get("options"),
        defines = built_with.get("defines"),
        visibility = ["@mlir//:__pkg__"],
    )

    # Without LLVMConfig.cmake, the flags would be a guess.
    header = "include/llvm/Config/llvm-config.h" if built_with else "lib/cmake/llvm/LLVMConfig.cmake"
    _library("LLVM", name, header, libraries.get("libLLVM"), built_with.get("includes"), [":build_flags"])
    _td_files(name, "include/llvm/IR/Intrinsics.td")

def mlir_libraries(version, pinned, libraries):
    """Declares `@mlir//:MLIR` and `@mlir//:td_files`. The arguments are the values of version.bzl."""
    name = _name(version, pinned)
    _same_llvm(name = "same_llvm", llvm = name, visibility = _PRIVATE, tags = ["manual"])

    # libMLIR leaves out the JIT.
    cc_import(name = "execution_engine", shared_library = libraries.get("libMLIRExecutionEngineShared"), visibility = _PRIVATE)

    # An installed MLIR shares its include/ with LLVM.
    deps = [":same_llvm", ":execution_engine", "@llvm//:LLVM"]
    _library("MLIR", name, "include/mlir/IR/Dialect.h", libraries.get("libMLIR"), ["include"] if pinned else [], deps)
    _td_files(name, "include/mlir/IR/OpBase.td")
