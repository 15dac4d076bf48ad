"""The rule behind the `jit_test` macro: compile, link, optimize, and run in LLVM's ORC JIT."""

load("//rules/cc:coverage.bzl", "clang_coverage")
load("//rules/cc:features.bzl", "feature_flags")
load("//rules/cc:info.bzl", "CcInfo", "create_library_to_link", "create_linker_input", "create_linking_context", "merge_cc_infos")
load("//rules/cc:toolchain.bzl", "find_toolchain", "link")
load("//rules/general:host.bzl", "BY_PROCESSOR", "PINNED")
load("//rules/general:words.bzl", "long_arguments", "operand", "quote")
load("//rules/llvm:loading.bzl", "NO_PLUGINS", "load_plugins", "plugins_attribute")
load("//rules/target:info.bzl", "TargetInfo")
load("//rules/target:transitions.bzl", "on_cpu")
load(":arguments.bzl", "ARGUMENT_ATTRS", "argument_files")
load(":call.bzl", "CONVENTIONS", "driver_ir", "plan_text", "program_driver_ir")
load(":launcher.bzl", "run_path", "write_launcher")
load(":modules.bzl", "MODULE_ATTRS", "cc_infos", "compile_modules", "tool")
load(":native.bzl", "native_program", "sanitizer_attributes")

visibility("//rules/...")

JIT_ATTRS = {
    "opt_level": attr.int(doc = "The level of `opt` and of the JIT's code generator. With `-c dbg` it is 0.", default = 2, values = [0, 1, 2, 3]),
    "_cxxfilt": tool("@llvm//:llvm-cxxfilt"),
    "_filecheck": tool("@llvm//:FileCheck"),
    "_harness": attr.label(default = Label("//rules/jit:libjit_harness.so"), cfg = "exec", allow_single_file = True),
    "_lli": tool("@llvm//:lli"),
    "_llvm_link": tool("@llvm//:llvm-link"),
    "_run": attr.label(default = Label("//rules/jit:run.sh"), allow_single_file = True),
    "_target": attr.label(default = Label("//rules/target:current")),
}

def _functions(ctx):
    """Returns (role, name, convention) for each function that the harness calls with the arguments."""
    functions = [
        ("entry", ctx.attr.entry, ctx.attr.convention),
        ("reference", ctx.attr.reference, ctx.attr.reference_convention or ctx.attr.convention),
    ]
    return [function for function in functions if function[1]]

def check_call(ctx, arguments):
    """Fails unless `entry`, `reference`, `global_size`, `repeat` and the decoded `arguments` make a test."""
    if not ctx.attr.entry:
        for name in ("arguments", "reference", "global_size"):
            if getattr(ctx.attr, name):
                fail("`%s` needs an `entry`: without one, the test runs main" % name)
        if ctx.attr.repeat != 1:
            fail("`repeat` needs an `entry`: without one, the test runs main")
    for role, name in ("entry", ctx.attr.entry), ("reference", ctx.attr.reference):
        if name and not name.replace("_", "a").replace(".", "a").replace("$", "a").isalnum():
            fail("the %s %r is not the name of a symbol" % (role, name))
    if ctx.attr.reference and ctx.attr.reference == ctx.attr.entry:
        fail("`%s` is its own reference, so the test could not fail" % ctx.attr.entry)
    if ctx.attr.repeat < 1:
        fail("`repeat` must be at least 1")
    if len(ctx.attr.global_size) > 3 or any([size < 1 for size in ctx.attr.global_size]):
        fail("`global_size` must be up to three positive integers")
    names = [argument["name"] for argument in arguments]
    for index, name in enumerate(names):
        if name in names[:index]:
            fail("two arguments are named `%s`" % name)
    unknown = [argument["name"] for argument in arguments if argument["role"] == "output" and not argument["expected"]]
    if unknown and not ctx.attr.reference:
        fail("nothing says what the output `%s` should hold: give it `expected`, or the test a `reference`" % unknown[0])
    if ctx.attr.reference and not unknown:
        fail("nothing is compared with the reference `%s`: it needs a jit_output without `expected`" % ctx.attr.reference)

def _declare(ctx, name):
    return ctx.actions.declare_file("_jit/%s.%s" % (ctx.label.name, name))

def _write(ctx, name, text):
    file = _declare(ctx, name)
    ctx.actions.write(file, text)
    return file

def _link_modules(ctx, modules):
    linked = _declare(ctx, "linked.bc")
    sources = long_arguments(ctx).add_all([operand(module.path) for module in modules.to_list()])
    ctx.actions.run(
        executable = ctx.file._llvm_link,
        # The warnings are about modules that name no triple, as MLIR's do not.
        arguments = ["--suppress-warnings", "-o", linked.path, sources],
        inputs = modules,
        outputs = [linked],
        execution_requirements = PINNED,
        mnemonic = "JitLink",
        progress_message = "Linking the module of %{label}",
    )
    return linked

# Only `optnone` keeps the code generator from moving code past the lines that a debugger steps through.
_DEBUGGABLE = [
    "-avail-extern-to-local",
    "-force-attribute=noinline",
    "-force-attribute=optnone",
    "-force-remove-attribute=alwaysinline",
    "-force-remove-attribute=minsize",
    "-force-remove-attribute=optsize",
]

def _optimize(ctx, toolchain, linked, exported, *, sanitizers, debug, own_passes, plugins):
    optimized = _declare(ctx, "bc")

    # opt writes these into the functions that came from LLVM IR and MLIR, as clang did for the others.
    target = ctx.attr._target[TargetInfo]
    processor = (["-mcpu=" + target.cpu] if target.cpu else []) + ["-mattr=" + feature for feature in target.features]
    passes, marks = "default<O%d>" % ctx.attr.opt_level, sanitizer_attributes(sanitizers)
    if debug:
        # Nothing is inlined, so C's `inline` functions need bodies.
        passes, marks = "elim-avail-extern,default<O0>,forceattrs", marks + _DEBUGGABLE
    elif marks:
        passes = "forceattrs," + passes
    ctx.actions.run(
        executable = ctx.file._opt,
        arguments = processor + marks + plugins.flags + [
            # Given no triple, lli would use the features of whichever processor it runs on.
            "-mtriple=" + toolchain.triple,
            # What the test cannot reach is dropped, so that it is neither compiled nor resolved.
            "-passes=" + ",".join(own_passes + ["internalize", "globaldce", passes]),
            "-internalize-public-api-list=" + ",".join(exported),
            linked.path,
            "-o",
            optimized.path,
        ],
        inputs = [linked] + plugins.inputs,
        outputs = [optimized],
        execution_requirements = PINNED,
        mnemonic = "JitOptimize",
        progress_message = "Optimizing the module of %{label}",
    )
    return optimized

def _whole(library):
    return create_library_to_link(
        static_library = library.static_library,
        pic_static_library = library.pic_static_library,
        dynamic_library = library.dynamic_library,
        interface_library = library.interface_library,
        alwayslink = True,
    )

def _link_native_deps(ctx, toolchain):
    """Makes one shared library of the C++ `deps`, if they have code. Returns it in a list, and what it loads."""
    parts = merge_cc_infos(cc_infos = cc_infos(ctx)).linking_context.linker_inputs.to_list()
    if not any([part.libraries or part.user_link_flags for part in parts]):
        return [], []

    # Only the JIT will refer to the archives, so the linker must be told to keep them whole.
    everything = create_linker_input(
        owner = ctx.label,
        libraries = [_whole(library) for part in parts for library in part.libraries],
        user_link_flags = [flag for part in parts for flag in part.user_link_flags],
        additional_inputs = [file for part in parts for file in part.additional_inputs],
    )
    info = CcInfo(linking_context = create_linking_context(linker_inputs = depset([everything])))
    library = _declare(ctx, "deps.so")
    return [library], link(ctx, toolchain, library, [], [info], shared = True)

def _processor_requirements(ctx, code):
    """The JIT is told its processor. But a library that came ready-made, such as oneDNN, may ask for the real one."""
    parts = merge_cc_infos(cc_infos = cc_infos(ctx)).linking_context.linker_inputs.to_list()
    files = [each.static_library or each.pic_static_library or each.dynamic_library for part in parts for each in part.libraries]
    files += [file for file in code.shared_libraries.to_list() if file.owner.repo_name != "mlir"]
    is_ready_made = any([not file or file.is_source for file in files])

    # Code for a certain processor passes only on one that has its instructions.
    target = ctx.attr._target[TargetInfo]
    return BY_PROCESSOR if is_ready_made or target.features or target.cpu not in ("", "generic") else {}

def _golden(ctx):
    if ctx.attr.expected_output and ctx.file.golden:
        fail("give `expected_output` or `golden`, not both")
    if ctx.attr.expected_output:
        return [_write(ctx, "expected", "".join([line + "\n" for line in ctx.attr.expected_output]))]
    return ctx.files.golden

def run_in_jit(ctx, code, functions, arguments, *, global_size = [], repeat = 1, golden = [], check = [], passes = [], plugins = NO_PLUGINS):
    """Builds a module and what it takes to run it, for a rule that has `MODULE_ATTRS`, `ARGUMENT_ATTRS` and `JIT_ATTRS`.

    Returns:
      A struct: the `module`, the `lines` of bash that run and judge it, the `runfiles` that they need, the
      `requirements` of a test that runs them, and the providers for `coverage`.
    """
    toolchain = find_toolchain(ctx)
    sanitizers, debug = code.sanitizers.to_list(), "dbg" in feature_flags(ctx, toolchain, bitcode = True).modes
    opt_level = 0 if debug else ctx.attr.opt_level
    exported = [name for _, name, _ in functions] or ["main"]
    linked = _link_modules(ctx, code.modules)
    module = _optimize(ctx, toolchain, linked, exported, sanitizers = sanitizers, debug = debug, own_passes = passes, plugins = plugins)
    libraries = code.shared_libraries.to_list() + [ctx.file._harness]
    programs = []
    if sanitizers or toolchain.coverage_tools:
        driver, program = _write(ctx, "driver.ll", program_driver_ir(functions, arguments)), _declare(ctx, "program")
        loaded = native_program(ctx, toolchain, program, module = module, driver = driver, libraries = libraries, sanitizers = sanitizers, opt_level = opt_level)
        programs = [program]
    else:
        driver = _write(ctx, "driver.ll", driver_ir(functions, arguments))
        native_deps, loaded = _link_native_deps(ctx, toolchain)
        libraries = native_deps + libraries

    data = argument_files(ctx)
    paths = {label: file.short_path for label, file in data.items()}
    plan = plan_text(functions, arguments, global_size = global_size, repeat = repeat, paths = paths)

    # The variables of run.sh.
    files = {
        "lli": [ctx.file._lli],
        "demangler": [ctx.file._cxxfilt],
        "filecheck": [ctx.file._filecheck],
        "module": [module],
        "driver": [driver],
        "program": programs,
        "plan": [_write(ctx, "plan", plan)],
        "verifier_logs": code.verifier_logs.to_list(),
        "libraries": libraries,
        "golden": golden,
        "check": check,
    }
    lines = ["%s=(%s)" % (name, " ".join([quote(run_path(file)) for file in files[name]])) for name in files]
    needed = [file for group in files.values() for file in group] + loaded + data.values() + [ctx.file._run]
    targets = ctx.attr.deps + ctx.attr.shared_libraries + [ctx.attr._harness]
    return struct(
        module = module,
        coverage = clang_coverage(ctx, toolchain, programs),
        requirements = PINNED | _processor_requirements(ctx, code),
        lines = lines + ["opt_level=%d" % opt_level, "source " + quote(run_path(ctx.file._run))],
        runfiles = ctx.runfiles(needed).merge_all([target[DefaultInfo].default_runfiles for target in targets]),
    )

def _jit_test(ctx):
    toolchain = find_toolchain(ctx)
    arguments = [json.decode(argument) for argument in ctx.attr.arguments]
    check_call(ctx, arguments)
    if not toolchain.runs_here:
        reason = "SKIPPED: code for %s cannot run on this machine" % toolchain.triple
        return [DefaultInfo(executable = write_launcher(ctx, ["echo " + quote(reason), "exit 77"]))]

    code = compile_modules(ctx)
    if not code.modules:
        fail("there is nothing to run: the test needs `srcs`, or a jit_library or mlir_library in `deps`")
    run = run_in_jit(
        ctx,
        code,
        _functions(ctx),
        arguments,
        global_size = ctx.attr.global_size,
        repeat = ctx.attr.repeat,
        golden = _golden(ctx),
        check = ctx.files.check,
        passes = ctx.attr.passes,
        plugins = load_plugins(ctx, "opt", all_must_fit = not ctx.attr.shares_plugins),
    )
    launcher = write_launcher(ctx, run.lines)
    runfiles = ctx.runfiles(ctx.files.data).merge_all([run.runfiles] + [target[DefaultInfo].data_runfiles for target in ctx.attr.data])
    environment = {name: ctx.expand_location(value, ctx.attr.data) for name, value in ctx.attr.env.items()}
    return [
        DefaultInfo(executable = launcher, files = depset([launcher, run.module]), runfiles = runfiles),
        RunEnvironmentInfo(environment = environment),
        testing.ExecutionInfo(run.requirements | {"applies-run-under": ""}),
    ] + run.coverage

jit_test = rule(
    implementation = _jit_test,
    doc = "Compiles sources to one LLVM module and runs it in LLVM's JIT: either its `main`, or an `entry` " +
          "whose outputs are compared with a reference function or with given values.",
    attrs = MODULE_ATTRS | ARGUMENT_ATTRS | JIT_ATTRS | {
        "entry": attr.string(doc = "The function to call with `arguments`. Without one, the test runs `main`."),
        "convention": attr.string(
            doc = "How buffers are passed: as pointers, as MLIR's memrefs, or as CINN's packed `(args, count)`.",
            default = "direct",
            values = CONVENTIONS,
        ),
        "reference": attr.string(doc = "A function of the module that computes what the outputs should hold."),
        "reference_convention": attr.string(
            doc = "The reference's convention, if it is not the entry's.",
            values = [""] + CONVENTIONS,
        ),
        "global_size": attr.int_list(doc = "For an OpenCL kernel, the number of work-items in each dimension."),
        "repeat": attr.int(doc = "How often to call the entry. With more than one call, the timing is reported.", default = 1),
        "expected_output": attr.string_list(doc = "The lines that standard output must consist of."),
        "golden": attr.label(doc = "A file with those lines.", allow_single_file = True),
        "check": attr.label(doc = "A file with FileCheck patterns for standard output.", allow_single_file = True),
        "passes": attr.string_list(doc = "What `opt` runs on the linked module, before it optimizes."),
        "plugins": plugins_attribute("`llvm_plugin` targets for `opt`."),
        "shares_plugins": attr.bool(doc = "Whether some of `plugins` may be for MLIR alone. The macro sets this."),
        "data": attr.label_list(doc = "Files that the code opens when it runs.", allow_files = True),
        "env": attr.string_dict(doc = "Environment variables, with `$(location)` expansion."),
    },
    cfg = on_cpu,
    fragments = ["cpp"],
    test = True,
)
