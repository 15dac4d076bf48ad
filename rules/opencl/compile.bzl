"""Compiles OpenCL C and LLVM's assembly to bitcode, one action to a file."""

load("//rules/cc:sanitizers.bzl", "refuse_sanitizers")
load("//rules/general:defaults.bzl", "yield_to")
load("//rules/general:depfile.bzl", "INCLUDING", "run_clang", "screen_flags")
load("//rules/general:host.bzl", "CLANG_ENV", "PINNED", "pinned_if")
load("//rules/general:paths.bzl", "shared_name")
load("//rules/general:words.bzl", "long_arguments", "operand")
load("//rules/llvm:loading.bzl", "NO_PLUGINS", "declare_options")
load("//rules/target:bin_dirs.bzl", "bin_dirs")
load(":fork_server.bzl", "FORK_SERVER_ATTRS", "through_fork_server")
load(":info.bzl", "names_opencl_header")
load(":paths.bzl", "join", "path_in_package")
load(":tools.bzl", "SCRIPT_ENV", "llvm_program", "run_script", "scratch_file", "script")

visibility("//rules/...")

_OPENCL_FLAGS = [
    "-x",
    "cl",
    "-cl-std=CL2.0",
    "-Werror",
    "-Wno-error=atomic-alignment",
    "-fvisibility=protected",
    "-fdebug-compilation-dir=.",
    # All of opencl-c.h. clang's quicker built-in table rejects libraries that define the functions in it.
    "-cl-no-stdinc",
    "-Xclang",
    "-finclude-default-header",
    "-emit-llvm",
    "-c",
]

# Bitcode that names no code object version links into kernels of any.
ANY_CODE_OBJECT = ["-Xclang", "-mcode-object-version=none"]

# It only permits flushing. clang does that for AMD's chips, and for the others would call it unused, which is an error.
FLUSH_SUBNORMALS = "-cl-denorms-are-zero"

MODULES = ("cl", "ll", "bc")

ASSEMBLE_ATTRS = {"_assemble": script("assemble.sh"), "_clang": llvm_program("clang")}

COMPILE_ATTRS = ASSEMBLE_ATTRS | FORK_SERVER_ATTRS | {
    "srcs": attr.label_list(
        doc = "OpenCL C (.cl), LLVM assembly (.ll) and bitcode (.bc), and private headers (.h, .inc).",
        allow_files = [".cl", ".ll", ".bc", ".h", ".inc"],
        mandatory = True,
    ),
    "copts": attr.string_list(
        doc = "Options for clang, one to a string, after the rule's own and those of `--copt`.",
    ),
    "per_file_copts": attr.string_list_dict(
        doc = "More options for single .cl files, by their path in their package.",
    ),
    "precompile_header": attr.bool(
        doc = "Whether to parse OpenCL's header once for each set of options, not once for each file.",
        default = True,
    ),
    "_optimize_nvptx": script("optimize_nvptx.sh"),
}

def compile_sources(ctx, device, info, flags = [], builtin_bitcode = [], plugins = NO_PLUGINS):
    """One bitcode file for each of the rule's `srcs`, headers aside, in their order.

    Args:
      ctx: that of a rule with COMPILE_ATTRS.
      device: what to compile for; see device.bzl.
      info: the OpenClInfo of the rule and its dependencies.
      flags: options that the user's own may override.
      builtin_bitcode: files from which clang links in what each source calls.
      plugins: what `load_plugins` gives for clang.
    """
    sources = [file for file in ctx.files.srcs if file.extension in MODULES]
    if not sources:
        fail("srcs: no .cl, .ll or .bc file is given")
    private_headers = [file for file in ctx.files.srcs if file.extension not in MODULES]
    headers = depset(private_headers, transitive = [info.headers])

    defaults = device.flags + _OPENCL_FLAGS + flags + ["-D" + define for define in info.defines.to_list()]
    if ctx.var["COMPILATION_MODE"] == "dbg":
        defaults.append("-g")
    refuse_sanitizers(ctx, "code for a device")
    for name in ctx.features:
        # -Werror is among the defaults.
        if name != "treat_warnings_as_errors":
            ctx.warn("the feature '%s' has no effect on OpenCL C" % name)
    search = _search_flags(ctx, info)
    builtins = [word for file in builtin_bitcode for word in _to_cc1("-mlink-builtin-bitcode", operand(file.path))]

    precompile = ctx.attr.precompile_header and not (info.replaces_opencl_header or names_opencl_header(private_headers))
    modules = {}
    for own_flags, group in _group_by_flags(ctx, sources).items():
        asked = user_flags(ctx) + list(own_flags)
        user = screen_flags(ctx, [flag for flag in asked if flag != FLUSH_SUBNORMALS or device.arch == "amdgcn"])
        declared = declare_options(ctx, user.kept)
        options = yield_to(defaults, user.kept) + declared.flags + user.kept
        inputs, header_flags = builtin_bitcode + plugins.inputs + declared.inputs, []

        # Precompiling costs more than it saves for options that only one file will ever have.
        if precompile and (len(group) > 1 or not own_flags) and user.can_prune and not _reads_files(options):
            header = _precompile_header(ctx, options, declared.inputs)
            header_flags, inputs = _to_cc1("-include-pch", header.path), inputs + [header]
        optimizer = ["-Xclang", "-disable-llvm-passes"] if device.arch == "nvptx" else plugins.flags
        shared = long_arguments(ctx).add_all(options + header_flags + search + builtins + optimizer)
        for source in group:
            modules[source] = _compile(ctx, device, source, shared, inputs, headers, user)
            if device.arch == "nvptx":
                modules[source] = _optimize_for_nvptx(ctx, device, source, modules[source], options, plugins, plugins.inputs + declared.inputs, headers, user)
    preprocessor = preprocessor_for(ctx, info, headers, user_flags(ctx)) if any([source.extension == "ll" for source in sources]) else None
    return [modules.get(source) or as_bitcode(ctx, device, source, preprocessor) for source in sources]

def _search_flags(ctx, info):
    search = ["-I" + folder for folder in info.includes.to_list()]
    for root in [""] + bin_dirs(ctx):
        search += ["-iquote", join(root, ctx.label.workspace_root)]
    return search

def preprocessor_for(ctx, info, headers, copts = []):
    """What `as_bitcode` gives to the preprocessor, for a .ll file that needs it."""
    user = screen_flags(ctx, copts)
    defines = ["-D" + define for define in info.defines.to_list()]
    declared = declare_options(ctx, user.kept)
    flags = defines + declared.flags + user.kept + _search_flags(ctx, info)
    return struct(flags = flags, inputs = declared.inputs, headers = headers, user = user)

def user_flags(ctx):
    """Those of `--copt` and `copts`."""
    return ctx.fragments.cpp.copts + ctx.attr.copts

def compile_generated(ctx, device, name, text, flags):
    """Compiles OpenCL C that a rule wrote. It needs no header, and none of the user's options."""
    source = scratch_file(ctx, device.folder + name + ".cl")
    ctx.actions.write(source, text)
    options = device.flags + flags + ["-cl-std=CL2.0", "-cl-no-stdinc"]
    output = scratch_file(ctx, device.folder + name)
    ctx.actions.run(
        executable = ctx.executable._clang,
        arguments = options + ["-emit-llvm", "-c", operand(source.path), "-o", output.path],
        inputs = [source],
        outputs = [output],
        env = CLANG_ENV,
        execution_requirements = PINNED,
        mnemonic = "OpenClControls",
        progress_message = "Compiling " + source.short_path,
    )
    return output

def as_bitcode(ctx, device, source, preprocessor):
    """A .bc file as it is, or a .ll file assembled with the device's triple and this LLVM's data layout."""
    if source.extension == "bc":
        return source
    output = scratch_file(ctx, device.folder + source.path + ".bc")
    files = [operand(file.path) for file in (ctx.file._assemble, ctx.executable._clang, source, output)]
    run_clang(
        ctx,
        executable = "bash",
        arguments = files + [str(len(device.flags))] + device.flags + preprocessor.flags,
        inputs = [source] + preprocessor.inputs,
        tools = [ctx.file._assemble, ctx.executable._clang],
        headers = preprocessor.headers,
        output = output,
        prune = preprocessor.user.can_prune,
        env = SCRIPT_ENV,
        execution_requirements = pinned_if(preprocessor.user.is_pinned),
        mnemonic = "LlvmAssemble",
        progress_message = "Compiling " + source.short_path,
    )
    return output

def _group_by_flags(ctx, sources):
    """The .cl files among `sources`, by their entry in per_file_copts."""
    per_file = ctx.attr.per_file_copts
    sources = [source for source in sources if source.extension == "cl"]
    if not per_file:
        return {(): sources} if sources else {}
    groups, unused = {}, dict(per_file)
    for source in sources:
        name = path_in_package(source)
        unused.pop(name, None)
        groups.setdefault(tuple(per_file.get(name, [])), []).append(source)
    for name in unused:
        fail("per_file_copts: '%s' is not one of the .cl files in srcs" % name)
    return groups

def _to_cc1(option, value):
    return ["-Xclang", option, "-Xclang", value]

def _reads_files(options):
    return any([option.startswith(INCLUDING) for option in options])

def _precompile_header(ctx, options, inputs):
    """opencl-c.h, parsed. Every target with these options registers this same action, so it runs once."""
    header = ctx.actions.declare_shareable_artifact("_opencl/%s.pch" % shared_name(ctx, options))
    output = ["-Xclang", "-emit-pch", "-Xclang", "-fno-pch-timestamp", "/dev/null", "-o", header.path]
    ctx.actions.run(
        executable = ctx.executable._clang,
        arguments = [long_arguments(ctx).add_all(options)] + output,
        inputs = inputs,
        outputs = [header],
        env = CLANG_ENV,
        execution_requirements = PINNED,
        mnemonic = "OpenClHeader",
        progress_message = "Precompiling the OpenCL header",
    )
    return header

def _compile(ctx, device, source, shared, inputs, headers, user):
    # The whole path keeps a/x.cl and b/x.cl apart.
    output = scratch_file(ctx, device.folder + source.path + ".bc")
    run_clang(
        ctx,
        executable = ctx.executable._clang,
        arguments = [shared, operand(source.path), "-o", output.path],
        inputs = [source] + inputs,
        headers = headers,
        output = output,
        prune = user.can_prune,
        mnemonic = "OpenClCompile",
        progress_message = "Compiling " + source.short_path,
        **through_fork_server(ctx, CLANG_ENV, requirements = pinned_if(user.is_pinned))
    )
    return output

def _optimize_for_nvptx(ctx, device, source, module, options, plugins, inputs, headers, user):
    output = scratch_file(ctx, device.folder + source.path + ".optimized")

    # It is the default for OpenCL C, and not for bitcode.
    level = [] if any([option.startswith(("-O", "-cl-opt-disable")) for option in options]) else ["-Xclang", "-O2"]
    run_script(
        ctx,
        ctx.file._optimize_nvptx,
        [ctx.file._clang, module, output] + options + level + plugins.flags,
        tools = [ctx.file._clang],
        # The options may then name one of the headers, as a response file.
        inputs = depset([module] + inputs, transitive = [] if user.can_prune else [headers]),
        outputs = [output],
        execution_requirements = pinned_if(user.is_pinned),
        mnemonic = "OpenClOptimize",
        progress_message = "Optimizing " + source.short_path,
    )
    return output
