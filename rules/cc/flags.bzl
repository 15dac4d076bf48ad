"""How clang is called in a configuration. One target works it out, and every C++ rule reads it."""

load("@platforms//host:constraints.bzl", "HOST_CPU")
load("//rules/target:info.bzl", "TargetInfo")
load("//rules/target:transitions.bzl", "on_cpu")

CcToolchainInfo = provider(
    doc = "Clang and its flags, for the current typed target, `-c` mode and `--copt` family.",
    fields = {
        "clang": "The compiler, a File. An action that has it sees all of LLVM.",
        "ar": "`llvm-ar`, a File.",
        "c_flags": "Flags for compiling C.",
        "cxx_flags": "Flags for compiling C++.",
        "assembler_flags": "Flags for assembling.",
        "link_flags": "Flags for linking.",
        "triple": "The triple that code is compiled for.",
        "runs_here": "Whether that is the architecture and system of this machine.",
        "own_runtime": "Whether libstdc++ comes with the compiler, rather than with the system.",
        "all_files": "A depset of what an action needs to run the tools.",
        "compiler": "`clang`.",
        "compiler_executable": "The path of `clang`.",
        "ar_executable": "The path of `ar`.",
    },
)

_DRIVER_FLAGS = [
    # conda's configuration files add the whole prefix to the search paths, and an absolute rpath.
    "--no-default-config",
    "-no-canonical-prefixes",
]

_COMPILE_FLAGS = [
    "-fPIC",
    "-fno-omit-frame-pointer",
    "-Wall",
    # An object must not depend on where or when it was built.
    "-ffile-compilation-dir=.",
    "-Wno-builtin-macro-redefined",
    "-D__DATE__=\"redacted\"",
    "-D__TIME__=\"redacted\"",
    "-D__TIMESTAMP__=\"redacted\"",
]

_MODE_FLAGS = {
    "fastbuild": [],
    "dbg": ["-g"],
    "opt": ["-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"],
}

def _architecture(triple):
    name = triple.partition("-")[0]
    return {"amd64": "x86_64", "arm64": "aarch64"}.get(name, name)

def _runs_here(triple):
    return _architecture(triple) == HOST_CPU and triple.endswith(("-linux", "-linux-gnu"))

def _machine_flags(triple, processor):
    flags = ["-%s=%s" % (name, processor.options[name]) for name in ("mabi", "mfloat-abi") if name in processor.options]
    if processor.cpu not in ("", "generic"):
        is_x86 = _architecture(triple) in ("x86_64", "i386", "i686")
        flags.append(("-march=" if is_x86 else "-mcpu=") + processor.cpu)
    return flags

def _code_flags(processor):
    flags = ["-ffast-math"] if processor.fast_math else []
    if "opt-level" in processor.options:
        flags.append("-O%d" % processor.options["opt-level"])
    for feature in processor.features:
        flags += ["-Xclang", "-target-feature", "-Xclang", feature]
    return flags

def names_sysroot(flags):
    """Whether the user's `flags` supply a C library."""
    return any([flag.startswith("--sysroot") for flag in flags])

def _link_mode_flags(mode, copts):
    if mode == "opt":
        return ["-Wl,--gc-sections"]
    asked_for_debug = any([flag.startswith("-g") for flag in copts])
    return [] if mode == "dbg" or asked_for_debug else ["-Wl,--strip-debug"]

def _clang_toolchain(ctx):
    clang, ar = ctx.file._clang, ctx.file._ar
    options, mode = ctx.fragments.cpp, ctx.var["COMPILATION_MODE"]
    processor = ctx.attr._target[0][TargetInfo]
    triple = processor.triple or HOST_CPU + "-unknown-linux-gnu"
    runs_here = _runs_here(triple)
    if runs_here and ctx.attr.foreign_platform:
        fail("the platform is not this machine's, and clang needs a triple: add --target='llvm -mtriple=...'")

    if runs_here:
        # Clang finds its libstdc++ only under its own spelling of the triple, so none is passed.
        system = ["--sysroot=%s/%s-conda-linux-gnu/sysroot" % (clang.owner.workspace_root, HOST_CPU)] if ctx.attr.pinned else []
    else:
        system = ["--target=" + triple]
    driver = _DRIVER_FLAGS + system + _machine_flags(triple, processor)
    common = driver + _COMPILE_FLAGS + _MODE_FLAGS[mode]
    if not runs_here and not names_sysroot(options.copts):
        # The only C library at hand is this machine's, and its headers would be wrong.
        common += ["-ffreestanding", "-nostdlibinc"]
    code = common + _code_flags(processor)

    info = CcToolchainInfo(
        clang = clang,
        ar = ar,
        c_flags = code + options.copts + options.conlyopts,
        cxx_flags = code + ["-std=c++17"] + options.copts + options.cxxopts,
        assembler_flags = common + options.copts + ["-Wno-unused-command-line-argument"],
        link_flags = (
            ["--driver-mode=g++", "-fuse-ld=lld", "-Wl,-z,relro,-z,now"] + driver +
            _link_mode_flags(mode, options.copts + options.cxxopts + options.conlyopts)
        ),
        triple = triple,
        runs_here = runs_here,
        own_runtime = runs_here and ctx.attr.pinned,
        all_files = depset([clang, ar]),
        compiler = "clang",
        compiler_executable = clang.path,
        ar_executable = ar.path,
    )
    return [
        info,
        DefaultInfo(files = info.all_files),
        platform_common.TemplateVariableInfo({"AR": ar.path, "CC": clang.path, "CC_FLAGS": " ".join(driver), "C_COMPILER": "clang"}),
        platform_common.ToolchainInfo(cc = info, cc_provider_in_toolchain = True),
    ]

clang_toolchain = rule(
    implementation = _clang_toolchain,
    doc = "Gives the `CcToolchainInfo` of `@llvm`.",
    attrs = {
        "pinned": attr.bool(doc = "Whether `@llvm` comes from conda-forge, with a C library of its own."),
        "foreign_platform": attr.bool(doc = "Whether `--platforms` names another CPU or system than this machine's."),
        "_target": attr.label(default = "//rules/target:current", cfg = on_cpu),
        "_clang": attr.label(default = "@llvm//:clang", executable = True, cfg = "exec", allow_single_file = True),
        "_ar": attr.label(default = "@llvm//:llvm-ar", executable = True, cfg = "exec", allow_single_file = True),
    },
    fragments = ["cpp"],
)
