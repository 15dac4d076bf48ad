"""The targets of @llvm and @mlir that compilers are built on."""

load("//rules/cc:defs.bzl", "CcInfo", "cc_import", "cc_library")
load(":build_flags.bzl", "BuildInfo", "llvm_flags")
load(":td_library.bzl", "td_library")

_PRIVATE = ["//visibility:private"]

_MANUAL = ["manual"]

_MLIR_GENERATORS = ("MLIRTableGen", "MLIRTblgenLib")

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

def _lacks(name, toolchain, file):
    reason = "%s has no %s; install its development package, or use the pinned toolchain" % (toolchain, file)
    _unusable(name = name, reason = reason, tags = _MANUAL)

def _as_needed(linkopts):
    return ["-Wl,--push-state,--as-needed"] + linkopts + ["-Wl,--pop-state"] if linkopts else []

def _label(library):
    return ("@llvm//:" if library.startswith("LLVM") else ":") + library

def _libraries(name, toolchain, exports, header, includes, header_deps, deps):
    """Declares `name`, `headers`, and a label for each library that CMake's package has."""
    apart = exports["apart"]
    for part in exports["parts"]:
        native.alias(name = part, actual = name, tags = _MANUAL)
    if not native.glob([header], allow_empty = True):
        for each in [name, "headers"] + apart.keys():
            _lacks(each, toolchain, header)
        return

    # One header is enough: an action that has it sees the whole installation.
    common = {"hdrs": [header], "includes": includes, "tags": _MANUAL}
    cc_import(name = "headers", deps = header_deps, **common)
    if exports["files"]:
        cc_library(name = name, srcs = exports["files"], linkopts = _as_needed(exports["linkopts"]), deps = header_deps + deps, **common)
    else:
        reason = "%s has neither lib%s.so nor static libraries that its lib/cmake names" % (toolchain, name)
        reason += "; use the folder that `ninja install` writes, and not the build folder"
        _unusable(name = name, reason = reason, tags = _MANUAL)

    for each, library in apart.items():
        needs = [_label(other) for other in library["needs"] if other in apart or not other.startswith(name)]

        # A generator has no use for the rest of MLIR, and starts sooner without it.
        needs += header_deps + ["@llvm//:LLVM", "@llvm//:LLVMTableGen"] if each in _MLIR_GENERATORS else [":" + name]
        needs = {label: None for label in needs}.keys()
        cc_library(name = each, srcs = library["files"], linkopts = _as_needed(library["linkopts"]), deps = needs, **common)
        if each.startswith("MLIRCAPI"):
            # For a shared library that is to export all of it.
            whole = [":obj." + label[1:] if label.startswith(":MLIRCAPI") else label for label in needs]
            cc_library(name = "obj." + each, srcs = library["files"], alwayslink = True, deps = whole, **common)

def _td_files(toolchain, file):
    if native.glob([file], allow_empty = True):
        td_library(name = "td_files", srcs = [file], includes = ["include"])
    else:
        _lacks("td_files", toolchain, file)

def llvm_libraries(version, pinned, built_with, exports):
    """Declares the libraries and `td_files` of `@llvm`. The arguments are the values of its .bzl files."""
    name = _name(version, pinned)
    llvm_flags(
        name = "build_flags",
        llvm = name,
        options = built_with.get("options"),
        defines = built_with.get("defines"),
    )

    # Without LLVMConfig.cmake, the flags would be a guess.
    header = "include/llvm/Config/llvm-config.h" if built_with else "lib/cmake/llvm/LLVMConfig.cmake"
    _libraries("LLVM", name, exports, header, built_with.get("includes"), [":build_flags"], [])
    _td_files(name, "include/llvm/IR/Intrinsics.td")

def mlir_libraries(version, pinned, exports):
    """Declares the libraries and `td_files` of `@mlir`. The arguments are the values of its .bzl files."""
    name = _name(version, pinned)
    _same_llvm(name = "same_llvm", llvm = name, visibility = _PRIVATE, tags = _MANUAL)

    # An installed MLIR shares its include/ with LLVM.
    includes = ["include"] if pinned else []
    _libraries("MLIR", name, exports, "include/mlir/IR/Dialect.h", includes, [":same_llvm", "@llvm//:headers"], ["@llvm//:LLVM"])
    _td_files(name, "include/mlir/IR/OpBase.td")
