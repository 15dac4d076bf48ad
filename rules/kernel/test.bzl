"""The rule behind the `kernel_test` macro.

A reference for the host runs first, in the JIT, and saves its outputs. The kernel then runs in a process of
its own, since a driver brings its own LLVM.
"""

load("//rules/cc:info.bzl", "CcInfo")
load("//rules/cc:sanitizers.bzl", "refuse_sanitizers")
load("//rules/cc:toolchain.bzl", "find_toolchain")
load("//rules/general:host.bzl", "pinned_if")
load("//rules/general:words.bzl", "quote")
load("//rules/jit:arguments.bzl", "ARGUMENT_ATTRS", "argument_files")
load("//rules/jit:call.bzl", "CONVENTIONS", "plan_text")
load("//rules/jit:launcher.bzl", "run_path", "write_launcher")
load("//rules/jit:modules.bzl", "JitInfo", "MODULE_ATTRS", "compile_modules")
load("//rules/jit:test.bzl", "JIT_ATTRS", "check_call", "run_in_jit")
load("//rules/opencl:info.bzl", "OpenClInfo")
load("//rules/target:transitions.bzl", "on_cpu")

visibility("//rules/...")

_FOR_DEVICE = ["cl", "spv"]
_FOR_HOST = ["c", "cc", "cpp", "cxx", "ll", "bc"]
_HEADERS = ["h", "hh", "hpp", "hxx", "inc"]

def _check_sizes(global_size, local_size):
    if local_size and (len(local_size) != len(global_size) or any([size < 1 for size in local_size])):
        fail("`local_size` must have a positive integer for each of the %d in `global_size`" % len(global_size))
    if any([whole % part for whole, part in zip(global_size, local_size)]):
        fail("`local_size` %s does not divide `global_size` %s" % (local_size, global_size))

def _kernel_files(ctx):
    files = [file for file in ctx.files.srcs if file.extension in _FOR_DEVICE]
    if not files:
        fail("srcs: there is no .cl or .spv file")
    if len(files) > 1 and any([file.extension == "spv" for file in files]):
        fail("srcs: a .spv file is a whole program, and cannot be joined by %d more" % (len(files) - 1))
    for dep in ctx.attr.deps:
        if OpenClInfo in dep and dep[OpenClInfo].libraries:
            fail("deps: a driver cannot link the bitcode of %s. Put its .cl files in srcs, or put in srcs a " % dep.label +
                 "clang_opencl_code that links it, with targets = [\"opencl -mtriple=spirv64\"]")
    return files

def _is_typed_targets_folder(name):
    """As in `target-rocm-gfx900-1a2b3c4d`. The digest tells it from a package such as `target-utils`."""
    digest = name.rpartition("-")[2]
    return name.startswith("target-") and len(digest) == 8 and not digest.strip("0123456789abcdef")

def _among_runfiles(folder):
    """Where a folder of sources or outputs is, from the test's working directory."""
    if folder.startswith("pybuild-out/"):
        folder = folder.partition("/bin")[2].lstrip("/")
        first, _, rest = folder.partition("/")
        folder = rest if _is_typed_targets_folder(first) else folder
    return "../" + folder.removeprefix("external/") if folder.startswith("external/") else "./" + folder

def _preprocessor(ctx):
    """Returns the `headers`, the `search` options and the `macros` for the driver's compiler."""
    contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps if CcInfo in dep]
    infos = contexts + [dep[OpenClInfo] for dep in ctx.attr.deps if OpenClInfo in dep]
    folders = ["", ctx.label.workspace_root] + [folder for info in infos for folder in info.includes.to_list()]
    folders += [folder for each in contexts for folder in each.quote_includes.to_list() + each.system_includes.to_list() + each.external_includes.to_list()]
    defines = depset(transitive = [info.defines for info in infos]).to_list() + ctx.attr.local_defines
    own = ctx.files.hdrs + [file for file in ctx.files.srcs if file.extension in _HEADERS]
    return struct(
        headers = depset(own, transitive = [info.headers for info in infos]),
        search = ['-I "%s"' % folder if " " in folder else "-I " + folder for folder in {_among_runfiles(each): None for each in folders}],
        # Drivers differ in how they split options, so a value with blanks is safer in the text.
        macros = "".join(["#define %s\n" % (define.replace("=", " ", 1) if "=" in define else define + " 1") for define in defines]),
    )

def _host_reference(ctx, arguments):
    """Returns what `run_in_jit` gives for the reference, or None if there is no code for the host."""
    sources = [file for file in ctx.files.srcs if file.extension in _FOR_HOST]
    if not sources and not any([JitInfo in dep for dep in ctx.attr.deps]):
        return None
    if not ctx.attr.reference:
        fail("only a `reference` runs on the host, and the test has none, so its C, C++, LLVM IR or MLIR would go unused")
    function = ("entry", ctx.attr.reference, ctx.attr.reference_convention)
    return run_in_jit(ctx, compile_modules(ctx, sources = sources, copts = []), [function], arguments)

def _driver_variables(ctx):
    """Returns the lines of bash that choose the driver."""
    if not ctx.attr.pocl:
        return [': "${OCL_ICD_VENDORS:=/etc/OpenCL/vendors}"', "export OCL_ICD_VENDORS"]
    cores = [tag.removeprefix("cpu:") for tag in ctx.attr.tags if tag.startswith("cpu:")]
    pocl = quote(run_path(ctx.file.pocl).rpartition("/lib/")[0])
    return [
        "export OCL_ICD_VENDORS=" + quote(run_path(ctx.file.pocl)),
        "export POCL_CACHE_DIR=$outputs/pocl POCL_CPU_MAX_CU_COUNT=" + quote(cores[-1] if cores else "1"),
        # The same device on every machine, whatever its processor can do and however large its caches are.
        "export POCL_KERNELLIB_NAME=sse2 POCL_LLVM_CPU_NAME=x86-64 POCL_CPU_LOCAL_MEM_SIZE=65536",
        # PoCL cannot find its programs relative to itself.
        "export POCL_PATH_LLVM_SPIRV=$(echo %s/bin/llvm-spirv-*) POCL_PATH_CLANG=%s" % (pocl, quote(run_path(ctx.file._clang))),
        # It links with the tools beside that clang, whose configuration files are not for its own version.
        "export CLANG_NO_DEFAULT_CONFIG=1",
    ]

def _kernel_test(ctx):
    arguments = [json.decode(argument) for argument in ctx.attr.arguments]
    if not ctx.attr.entry or not ctx.attr.global_size:
        fail("a kernel_test needs an `entry` and a `global_size`")
    refuse_sanitizers(ctx, "a kernel, which the driver compiles")
    check_call(ctx, arguments)
    _check_sizes(ctx.attr.global_size, ctx.attr.local_size)
    kernels, preprocessor = _kernel_files(ctx), _preprocessor(ctx)
    toolchain = find_toolchain(ctx)
    if not toolchain.runs_here:
        reason = "SKIPPED: code for %s cannot run on this machine" % toolchain.triple
        return [DefaultInfo(executable = write_launcher(ctx, ["echo " + quote(reason), "exit 77"]))]

    on_host = _host_reference(ctx, arguments)
    functions = [("entry", ctx.attr.entry, "direct")]
    if ctx.attr.reference and not on_host:
        functions.append(("reference", ctx.attr.reference, "direct"))
    data = argument_files(ctx)
    plan = ctx.actions.declare_file("_jit/%s.device_plan" % ctx.label.name)
    ctx.actions.write(plan, plan_text(
        functions,
        arguments,
        global_size = ctx.attr.global_size,
        local_size = ctx.attr.local_size,
        repeat = ctx.attr.repeat,
        paths = {label: file.short_path for label, file in data.items()},
    ))

    lines = ['outputs=$(mktemp -d "${TEST_TMPDIR:-/tmp}/kernel.XXXXXX") || exit', "trap 'rm -rf \"$outputs\"' EXIT"]
    if on_host:
        lines += ["(", "export JIT_SAVE_OUTPUTS=$outputs PYBUILD_RUN_UNDER="] + on_host.lines + [") || exit"]
    before = [run_path(ctx.executable._runner), "cpu" if ctx.attr.pocl else "gpu", run_path(plan)]
    after = [" ".join(preprocessor.search + ctx.attr.copts), preprocessor.macros] + [run_path(file) for file in kernels]
    command = " ".join([quote(word) for word in before] + ['"$outputs"'] + [quote(word) for word in after])
    lines += _driver_variables(ctx) + ["command=(%s)" % command, "eval \"$PYBUILD_RUN_UNDER\" '\"${command[@]}\"'"]

    files = kernels + data.values() + ctx.files.data + ctx.files.pocl + [plan, ctx.executable._runner, ctx.file._clang]
    runfiles = ctx.runfiles(files, transitive_files = preprocessor.headers)
    runfiles = runfiles.merge_all([target[DefaultInfo].data_runfiles for target in ctx.attr.data + [ctx.attr._runner]])
    environment = {name: ctx.expand_location(value, ctx.attr.data) for name, value in ctx.attr.env.items()}

    # A GPU's driver is the host's.
    requirements = on_host.requirements if on_host and ctx.attr.pocl else pinned_if(ctx.attr.pocl)
    return [
        DefaultInfo(executable = write_launcher(ctx, lines), runfiles = runfiles.merge(on_host.runfiles) if on_host else runfiles),
        RunEnvironmentInfo(environment = environment),
        testing.ExecutionInfo(requirements | {"applies-run-under": ""}),
    ] + (on_host.coverage if on_host else [])

kernel_test = rule(
    implementation = _kernel_test,
    doc = "Runs an OpenCL kernel on a device, and compares its outputs with a reference or with given values.",
    attrs = MODULE_ATTRS | ARGUMENT_ATTRS | JIT_ATTRS | {
        "srcs": attr.label_list(
            doc = "OpenCL C or one SPIR-V module, for the device; C, C++ and LLVM IR, for the reference; and headers.",
            allow_files = ["." + extension for extension in _FOR_DEVICE + _FOR_HOST + _HEADERS],
        ),
        "deps": attr.label_list(
            doc = "`opencl_headers` and C++ libraries give their headers. The reference may be in a `jit_library` or `mlir_library`.",
            providers = [[JitInfo], [CcInfo], [OpenClInfo]],
        ),
        "copts": attr.string_list(doc = "Options for the driver's compiler, such as `-cl-fast-relaxed-math`."),
        "entry": attr.string(doc = "The kernel to run with `arguments`."),
        "reference": attr.string(
            doc = "What computes the expected outputs: a function for the host, if the test has code for it, and else a kernel.",
        ),
        "reference_convention": attr.string(doc = "How a function for the host takes buffers.", default = "direct", values = CONVENTIONS),
        "global_size": attr.int_list(doc = "The number of work-items in each dimension."),
        "local_size": attr.int_list(doc = "The number in a work-group. By default, the kernel or else the driver chooses."),
        "repeat": attr.int(doc = "How often to run the kernel. With more than one run, the timing is reported.", default = 1),
        "data": attr.label_list(doc = "Files that the reference or the driver opens.", allow_files = True),
        "env": attr.string_dict(doc = "Environment variables, with `$(location)` expansion."),
        "pocl": attr.label(doc = "The driver for the CPU. The macro sets this.", allow_single_file = True),
        "_clang": attr.label(default = Label("@llvm//:clang"), cfg = "exec", allow_single_file = True),
        "_runner": attr.label(default = Label("//rules/kernel:runner"), executable = True, cfg = "exec"),
    },
    cfg = on_cpu,
    fragments = ["cpp"],
    test = True,
)
