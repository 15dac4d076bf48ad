"""How clang is called in a configuration. One target works it out, and every C++ rule reads it."""

load("@platforms//host:constraints.bzl", "HOST_CPU")
load("//rules/general:depfile.bzl", "screen_flags")
load("//rules/general:host.bzl", "COMPILE_ALIKE", "LINK_ALIKE")
load("//rules/target:info.bzl", "TargetInfo")
load("//rules/target:transitions.bzl", "on_cpu")
load(":features.bzl", "MODE_FLAGS")

_OF_CLANG = {
    "clang": "The compiler, a File. An action that has it sees all of LLVM.",
    "ar": "`llvm-ar`, a File.",
    "c_flags": "Flags for compiling C.",
    "cxx_flags": "Flags for compiling C++.",
    "assembler_flags": "Flags for assembling.",
    "link_flags": "Flags for linking.",
    "stages": "The flags above, apart, so that a target's own go between them. It is private to the built-in rules.",
    "shortcut": "The scripts of `--fast_recompile`. It is private to the built-in rules.",
    "sanitizer_setup": "The script that a sanitized program has among its runfiles, a File.",
    "triple": "The triple that code is compiled for.",
    "runs_here": "Whether that is the architecture and system of this machine.",
    "libraries": "The names of LLVM's shared libraries, and the C++ runtime's folder. It is private to the built-in rules.",
    "own_runtime": "Whether libstdc++ comes with the compiler, rather than with the system.",
    "runtime": "If so, a list of one File that stands for the runtime libraries among runfiles.",
}

_PROGRAMS = {"ar": "llvm-ar", "compiler": "clang", "gcov": "", "ld": "ld.lld", "preprocessor": "clang-cpp"} | {
    name: "llvm-" + name
    for name in ("nm", "objcopy", "objdump", "strip")
}

CcToolchainInfo = provider(
    doc = "A compiler, for the current typed target and `-c` mode. Only pybuild's own clang has the fields up to `runtime`.",
    fields = _OF_CLANG | {
        "registered": "The features and files of a `cc_toolchain`, or None. It is private to the built-in rules.",
        "trim_map": "A script for `layering_check`, a File. It is private to the built-in rules.",
        "mode": "The value of `-c`.",
        "coverage_tools": "`llvm-cov` and `llvm-profdata` if coverage is collected, and otherwise nothing.",
        "file_names": "The prefix and the extension of each kind of output.",
        "make_variables": "Its Make variables, such as `CC`.",
        "all_files": "A depset of what an action needs to run the tools.",
        "compiler": "The compiler's name, such as `clang` or `gcc`.",
        "cpu": "The processor that code is compiled for.",
        "libc": "The name of the C library.",
        "target_gnu_system_name": "The system that code is compiled for.",
        "toolchain_id": "Its name.",
        "sysroot": "The path of the sysroot, or None.",
        "built_in_include_directories": "The folders that the compiler searches by itself, as far as they are declared.",
        "needs_pic_for_dynamic_libraries": "A function of `feature_configuration`.",
        "static_runtime_lib": "A function of `feature_configuration`: a depset of the archives that every link needs.",
        "dynamic_runtime_lib": "The same, of shared libraries.",
    } | {name + "_executable": "The path of that program, or empty." for name in _PROGRAMS},
)

# By Bazel's names for the kinds of output.
FILE_NAMES = {
    "alwayslink_static_library": ("lib", ".lo"),
    "dynamic_library": ("lib", ".so"),
    "executable": ("", ""),
    "object_file": ("", ".o"),
    "static_library": ("lib", ".a"),
}

def file_name(toolchain, kind, name):
    """Returns `a/libb.so` for a `dynamic_library` with the name `a/b`."""
    prefix, extension = toolchain.file_names[kind]
    folder, slash, base = name.rpartition("/")
    return "%s%s%s%s%s" % (folder, slash, prefix, base, extension)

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

_SHORTCUT = ["shortcut.sh", "leading_includes.awk", "lasting_pragmas.awk"]

def architecture(triple):
    """Returns the first part of a triple, in its usual spelling."""
    name = triple.partition("-")[0]
    return {"amd64": "x86_64", "arm64": "aarch64", "k8": "x86_64"}.get(name, name)

def is_this_machine(triple):
    """Whether code for `triple` runs here."""
    return architecture(triple) == HOST_CPU and triple.endswith(("-linux", "-linux-gnu"))

def machine_flags(triple, processor):
    """Returns the flags for a typed target's CPU and ABI. An empty `triple` is this machine's."""
    flags = ["-%s=%s" % (name, processor.options[name]) for name in ("mabi", "mfloat-abi") if name in processor.options]
    if processor.cpu not in ("", "generic"):
        is_x86 = architecture(triple or HOST_CPU) in ("x86_64", "i386", "i686")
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

def asks_for_debug(flags):
    """Whether the user's `flags` ask for debug information."""
    return any([flag.startswith("-g") for flag in flags])

def strips_debug(options, modes, keep_debug):
    """Whether a link leaves debug information out. `options` is `ctx.fragments.cpp`, and `modes` are values of `-c`."""
    return options.strip == "always" or (options.strip == "sometimes" and modes == ["fastbuild"] and not keep_debug)

def links_statically(ctx):
    """Whether a program takes the archives of its libraries, by `--dynamic_mode` and `linkstatic`."""
    return {"FULLY": False, "OFF": True}.get(ctx.fragments.cpp.dynamic_mode(), getattr(ctx.attr, "linkstatic", True))

def link_mode_flags(modes, strips):
    """Returns the linker's flags for a list of values of `-c`."""
    return (["-Wl,--gc-sections"] if "opt" in modes else []) + (["-Wl,--strip-debug"] if strips else [])

def _from_variables(ctx, names):
    """Returns the screened flags of these variables of `--repo_env`, which separate them by colons."""
    texts = [ctx.fragments.cpp.compiler_variables.get(name, "") for name in names]
    flags = [flag for text in texts for flag in text.replace("%%", "\1").replace("%:", "\2").split(":") if flag]
    return screen_flags(ctx, [flag.replace("\2", ":").replace("\1", "%") for flag in flags])

def _name_unused_variables(ctx):
    variables = ctx.fragments.cpp.compiler_variables
    if "CC" in variables:
        ctx.warn("--repo_env=CC has no effect on the C++ rules: to use another compiler, register a cc_toolchain")
    for name in ("BAZEL_LINKLIBS", "BAZEL_LINKOPTS"):
        if name in variables:
            ctx.warn("--repo_env=%s has no effect on the C++ rules, which choose the runtime; for other flags use --linkopt" % name)
    if "shell" in variables:
        ctx.warn("the shell's %s has no effect: a build sees only what --repo_env names" % variables["shell"])

def _stage(ctx, base, code, variables, flags):
    """`given` has all that comes from the user: the flags of `user`, and those of variables, which are in `base`."""
    early, user = _from_variables(ctx, ["BAZEL_COPTS"] + variables), screen_flags(ctx, flags)
    return struct(
        base = base + early.kept,
        code = code,
        given = early.kept + user.kept,
        user = struct(kept = user.kept, can_prune = user.can_prune and early.can_prune, is_pinned = user.is_pinned and early.is_pinned),
    )

def _stages(ctx, base, code, options):
    """Returns, for each language, the flags before the mode's, those after it, and the user's."""
    assembler = _stage(ctx, base + ["-Wno-unused-command-line-argument"], [], [], options.copts)
    return {
        "c": _stage(ctx, base, code, ["BAZEL_CONLYOPTS"], options.copts + options.conlyopts),
        "c++": _stage(ctx, base + ["-std=c++17"], code, ["BAZEL_CXXOPTS"], options.copts + options.cxxopts),
        "cl": _stage(ctx, base + ["-cl-std=CL2.0"], code, [], options.copts),
        "assembler": assembler,
        "assembler-with-cpp": assembler,
    }

def _always(*, feature_configuration):
    return True

def _no_files(*, feature_configuration):
    return depset()

def _clang_toolchain(ctx):
    clang, ar = ctx.file._clang, ctx.file._ar
    options, mode = ctx.fragments.cpp, ctx.var["COMPILATION_MODE"]
    processor = ctx.attr._target[0][TargetInfo]
    triple = processor.triple or HOST_CPU + "-unknown-linux-gnu"
    runs_here = is_this_machine(triple)
    _name_unused_variables(ctx)
    if runs_here and ctx.attr.foreign_platform:
        fail("the platform is not this machine's, and clang needs a triple: add --target='llvm -mtriple=...'")

    sysroot = "%s/%s-conda-linux-gnu/sysroot" % (clang.owner.workspace_root, HOST_CPU) if runs_here and ctx.attr.pinned else None
    if runs_here and ctx.attr.borrowed:
        # Left to itself, the pinned clang takes its own C library and libstdc++, and not those of this LLVM.
        system = ["--target=%s-unknown-linux-gnu" % HOST_CPU, "--sysroot=/", "--gcc-toolchain=/usr"]
    elif runs_here:
        # Clang finds its libstdc++ only under its own spelling of the triple, so none is passed.
        system = ["--sysroot=" + sysroot] if sysroot else []
    else:
        system = ["--target=" + triple]
    driver = _DRIVER_FLAGS + system + machine_flags(triple, processor)
    common = driver + _COMPILE_FLAGS
    if not runs_here and not names_sysroot(options.copts):
        # The only C library at hand is this machine's, and its headers would be wrong.
        common += ["-ffreestanding", "-nostdlibinc"]
    languages = _stages(ctx, common, (COMPILE_ALIKE if "-linux" in triple else []) + _code_flags(processor), options)
    whole = {name: each.base + MODE_FLAGS[mode] + each.code + each.user.kept for name, each in languages.items()}
    link = ["--driver-mode=g++", "-fuse-ld=lld"] + (LINK_ALIKE if runs_here else ["-Wl,-z,relro,-z,now"]) + driver
    keep_debug = asks_for_debug(options.copts + options.cxxopts + options.conlyopts)
    programs = {name: program and clang.dirname + "/" + program for name, program in _PROGRAMS.items()}
    programs |= {"ar": ar.path, "compiler": clang.path}
    variables = {name.upper(): programs[name] for name in ("ar", "ld", "nm", "objcopy", "strip")}
    variables |= {"CC": clang.path, "CC_FLAGS": " ".join(driver), "C_COMPILER": "clang"}

    info = CcToolchainInfo(
        clang = clang,
        ar = ar,
        c_flags = whole["c"],
        cxx_flags = whole["c++"],
        assembler_flags = whole["assembler"],
        link_flags = link + link_mode_flags([mode], strips_debug(options, [mode], keep_debug)),
        mode = mode,
        stages = struct(languages = languages, link = link, keep_debug = keep_debug),
        coverage_tools = ctx.files.coverage_tools if runs_here else [],
        sanitizer_setup = ctx.file._sanitizer_setup,
        shortcut = ctx.files._shortcut,
        trim_map = ctx.file._trim_map,
        triple = triple,
        runs_here = runs_here,
        libraries = struct(
            names = {name: None for name in ctx.attr.library_names if name not in ("libgcc_s", "libstdc++")},
            runtime_folder = ctx.attr.runtime_folder,
        ),
        own_runtime = runs_here and ctx.attr.pinned,
        runtime = ctx.files.runtime,
        all_files = depset([clang, ar]),
        compiler = "clang",
        registered = None,
        file_names = FILE_NAMES,
        make_variables = variables,
        cpu = {"x86_64": "k8"}.get(architecture(triple), architecture(triple)),
        libc = "glibc" if runs_here else "unknown",
        target_gnu_system_name = triple,
        toolchain_id = "clang",
        sysroot = sysroot,
        built_in_include_directories = [clang.owner.workspace_root + "/" + each for each in ctx.attr.include_folders if sysroot],
        needs_pic_for_dynamic_libraries = _always,
        static_runtime_lib = _no_files,
        dynamic_runtime_lib = _no_files,
        **{name + "_executable": path for name, path in programs.items()}
    )
    return [
        info,
        DefaultInfo(files = info.all_files),
        platform_common.TemplateVariableInfo(variables),
        platform_common.ToolchainInfo(cc = info, cc_provider_in_toolchain = True),
    ]

clang_toolchain = rule(
    implementation = _clang_toolchain,
    doc = "Gives the `CcToolchainInfo` of `@llvm`.",
    attrs = {
        "pinned": attr.bool(doc = "Whether `@llvm` comes from conda-forge, with a C library of its own."),
        "borrowed": attr.bool(doc = "Whether `@llvm` has no clang of its own, and uses the pinned one."),
        "runtime": attr.label(allow_single_file = True, doc = "Its libstdc++, if it is pinned."),
        "runtime_folder": attr.string(doc = "A folder of `@llvm` that has no shared library but that and libgcc_s, if there is one."),
        "include_folders": attr.string_list(doc = "The folders of `@llvm` that clang searches by itself, if it is pinned."),
        "library_names": attr.string_list(doc = "The shared libraries in its lib/, such as `libz`."),
        "foreign_platform": attr.bool(doc = "Whether `--platforms` names another CPU or system than this machine's."),
        "coverage_tools": attr.label_list(allow_files = True, doc = "The programs that read what coverage counts."),
        "_sanitizer_setup": attr.label(default = "//rules/cc:setup/sanitizers.sh", allow_single_file = True),
        "_shortcut": attr.label_list(default = ["//rules/cc:" + name for name in _SHORTCUT], allow_files = True),
        "_trim_map": attr.label(default = "//rules/cc:trim_map.awk", allow_single_file = True),
        "_target": attr.label(default = "//rules/target:current", cfg = on_cpu),
        "_clang": attr.label(default = "@llvm//:clang", executable = True, cfg = "exec", allow_single_file = True),
        "_ar": attr.label(default = "@llvm//:llvm-ar", executable = True, cfg = "exec", allow_single_file = True),
    },
    fragments = ["cpp"],
)
