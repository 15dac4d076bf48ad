"""The rule behind the `jit_test` macro: compile, link, optimize, and run in LLVM's ORC JIT."""

load("//rules/cc:info.bzl", "CcInfo", "create_library_to_link", "create_linker_input", "create_linking_context", "merge_cc_infos")
load("//rules/cc:toolchain.bzl", "find_toolchain", "link")
load("//rules/general:words.bzl", "operand", "quote")
load("//rules/target:info.bzl", "TargetInfo")
load("//rules/target:transitions.bzl", "on_cpu")
load(":call.bzl", "CONVENTIONS", "driver_ir", "plan_text")
load(":launcher.bzl", "run_path", "write_launcher")
load(":modules.bzl", "MODULE_ATTRS", "cc_infos", "compile_modules", "tool")

def _functions(ctx):
    """Returns (role, name, convention) for each function that the harness calls with the arguments."""
    functions = [
        ("entry", ctx.attr.entry, ctx.attr.convention),
        ("reference", ctx.attr.reference, ctx.attr.reference_convention or ctx.attr.convention),
    ]
    return [function for function in functions if function[1]]

def _check_call(ctx, arguments):
    if not ctx.attr.entry:
        for name in ("arguments", "reference", "global_size"):
            if getattr(ctx.attr, name):
                fail("`%s` needs an `entry`: without one, the test runs main" % name)
        if ctx.attr.repeat != 1:
            fail("`repeat` needs an `entry`: without one, the test runs main")
    for role, name, _ in _functions(ctx):
        if not name.replace("_", "a").replace(".", "a").replace("$", "a").isalnum():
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
    sources = ctx.actions.args()
    sources.add_all([operand(module.path) for module in modules.to_list()])
    sources.use_param_file("@%s")
    ctx.actions.run(
        executable = ctx.file._llvm_link,
        # The warnings are about modules that name no triple, as MLIR's do not.
        arguments = ["--suppress-warnings", "-o", linked.path, sources],
        inputs = modules,
        outputs = [linked],
        mnemonic = "JitLink",
        progress_message = "Linking the module of %{label}",
    )
    return linked

def _optimize(ctx, toolchain, linked, exported):
    optimized = _declare(ctx, "bc")

    # opt writes these into the functions that came from LLVM IR and MLIR, as clang did for the others.
    target = ctx.attr._target[TargetInfo]
    processor = (["-mcpu=" + target.cpu] if target.cpu else []) + ["-mattr=" + feature for feature in target.features]
    ctx.actions.run(
        executable = ctx.file._opt,
        arguments = processor + [
            # Given no triple, lli would use the features of whichever processor it runs on.
            "-mtriple=" + toolchain.triple,
            # What the test cannot reach is dropped, so that it is neither compiled nor resolved.
            "-passes=internalize,globaldce,default<O%d>" % ctx.attr.opt_level,
            "-internalize-public-api-list=" + ",".join(exported),
            linked.path,
            "-o",
            optimized.path,
        ],
        inputs = [linked],
        outputs = [optimized],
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

def _data_files(ctx):
    """Returns the files that `arguments` name, by the label that they are named with."""
    files = {}
    for target, label in ctx.attr.argument_files.items():
        found = target[DefaultInfo].files.to_list()
        if len(found) != 1:
            fail("%s is the contents of a buffer, so it must be one file, but it is %d" % (target.label, len(found)))
        files[label] = found[0]
    return files

def _golden(ctx):
    if ctx.attr.expected_output and ctx.file.golden:
        fail("give `expected_output` or `golden`, not both")
    if ctx.attr.expected_output:
        return [_write(ctx, "expected", "".join([line + "\n" for line in ctx.attr.expected_output]))]
    return ctx.files.golden

def _jit_test(ctx):
    toolchain = find_toolchain(ctx)
    arguments = [json.decode(argument) for argument in ctx.attr.arguments]
    _check_call(ctx, arguments)
    if not toolchain.runs_here:
        reason = "SKIPPED: code for %s cannot run on this machine" % toolchain.triple
        return [DefaultInfo(executable = write_launcher(ctx, ["echo " + quote(reason), "exit 77"]))]

    code = compile_modules(ctx)
    if not code.modules:
        fail("there is nothing to run: the test needs `srcs`, or a jit_library or mlir_library in `deps`")
    functions = _functions(ctx)
    module = _optimize(ctx, toolchain, _link_modules(ctx, code.modules), [name for _, name, _ in functions] or ["main"])
    native_deps, loaded = _link_native_deps(ctx, toolchain)

    data = _data_files(ctx)
    paths = {label: file.short_path for label, file in data.items()}
    plan = plan_text(functions, arguments, global_size = ctx.attr.global_size, repeat = ctx.attr.repeat, paths = paths)

    # The variables of run.sh.
    files = {
        "lli": [ctx.file._lli],
        "demangler": [ctx.file._cxxfilt],
        "filecheck": [ctx.file._filecheck],
        "module": [module],
        "driver": [_write(ctx, "driver.ll", driver_ir(functions, arguments))],
        "plan": [_write(ctx, "plan", plan)],
        "verifier_logs": code.verifier_logs.to_list(),
        "libraries": native_deps + code.shared_libraries.to_list() + [ctx.file._harness],
        "golden": _golden(ctx),
        "check": ctx.files.check,
    }
    lines = ["%s=(%s)" % (name, " ".join([quote(run_path(file)) for file in files[name]])) for name in files]
    launcher = write_launcher(ctx, lines + ["opt_level=%d" % ctx.attr.opt_level, "source " + quote(run_path(ctx.file._run))])

    needed = [file for group in files.values() for file in group] + loaded + data.values() + ctx.files.data
    targets = ctx.attr.deps + ctx.attr.shared_libraries + ctx.attr.data + [ctx.attr._harness]
    runfiles = ctx.runfiles(needed + [ctx.file._run]).merge_all([target[DefaultInfo].default_runfiles for target in targets])
    environment = {name: ctx.expand_location(value, ctx.attr.data) for name, value in ctx.attr.env.items()}
    return [
        DefaultInfo(executable = launcher, files = depset([launcher, module]), runfiles = runfiles),
        RunEnvironmentInfo(environment = environment),
    ]

jit_test = rule(
    implementation = _jit_test,
    doc = "Compiles sources to one LLVM module and runs it in LLVM's JIT: either its `main`, or an `entry` " +
          "whose outputs are compared with a reference function or with given values.",
    attrs = MODULE_ATTRS | {
        "entry": attr.string(doc = "The function to call with `arguments`. Without one, the test runs `main`."),
        "arguments": attr.string_list(doc = "A list of `jit_input`, `jit_output`, `jit_scratch` and `jit_scalar`."),
        "argument_files": attr.label_keyed_string_dict(
            doc = "The files that `arguments` name. The macro sets this.",
            allow_files = True,
        ),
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
        "opt_level": attr.int(doc = "The level of `opt` and of the JIT's code generator.", default = 2, values = [0, 1, 2, 3]),
        "data": attr.label_list(doc = "Files that the code opens when it runs.", allow_files = True),
        "env": attr.string_dict(doc = "Environment variables, with `$(location)` expansion."),
        "_cxxfilt": tool("@llvm//:llvm-cxxfilt"),
        "_filecheck": tool("@llvm//:FileCheck"),
        "_harness": attr.label(default = Label("//rules/jit:libjit_harness.so"), cfg = "exec", allow_single_file = True),
        "_lli": tool("@llvm//:lli"),
        "_llvm_link": tool("@llvm//:llvm-link"),
        "_run": attr.label(default = Label("//rules/jit:run.sh"), allow_single_file = True),
        "_target": attr.label(default = Label("//rules/target:current")),
    },
    cfg = on_cpu,
    fragments = ["cpp"],
    test = True,
)
