"""py_binary and py_test, and the launcher that every Python program has."""

load("//rules/general:coverage.bzl", "coverage_providers")
load("//rules/general:paths.bzl", "runfiles_path")
load("//rules/general:words.bzl", "quote")
load("//rules/shell:runfiles.bzl", "PROGRAM_ATTRS", "TEST_ATTRS", "gather_runfiles", "run_environment")
load(":environment.bzl", "environment_file", "environment_of")
load(":info.bzl", "SITE_ATTRS", "SITE_FOLDER", "site_runfiles")
load(":interpreter.bzl", "INTERPRETER_ATTRS", "InterpreterInfo")
load(":library.bzl", "LIBRARY_ATTRS", "py_info")
load(":one_mlir.bzl", "check_one_mlir")
load(":version.bzl", "asked_version", "to_python_version")

visibility("//rules/...")

LAUNCHER_ATTRS = LIBRARY_ATTRS | INTERPRETER_ATTRS | SITE_ATTRS | {
    "python_version": attr.string(
        default = "PY3",
        doc = "A version that `python.toolchain` names, such as `3.11`, for it and all that it depends on.",
    ),
    "_launcher": attr.label(default = Label(":launcher.sh"), allow_single_file = True),
    "_line_watcher": attr.label(default = Label(":pybuild_coverage.py"), allow_single_file = True),
}

_MAIN_ATTRS = LAUNCHER_ATTRS | {
    # It takes any file, since only then may the label name none.
    "main": attr.label(allow_single_file = True, doc = "The file of `srcs` to run, or the end of its path, if not `<name>.py`."),
    "legacy_create_init": attr.int(
        default = -1,
        values = [-1, 0, 1],
        doc = "Unless it is 0, each folder of modules that has no `__init__.py` gets an empty one.",
    ),
}

def _missing_inits(ctx, files, sources):
    # An installed package is linked into the runfiles as a whole, so nothing can be put inside it.
    ours = [file for file in files if not (file.is_source and file.owner.repo_name)] + sources
    missing = {}
    for path in [runfiles_path(ctx, file) for file in ours if file.extension in ("py", "so")]:
        parts = path.split("/")
        for depth in range(2, len(parts)):
            missing["/".join(parts[:depth]) + "/__init__.py"] = None
    present = {runfiles_path(ctx, file): None for file in files if file.basename == "__init__.py"}
    return [path for path in missing if path not in present]

def _search_path(ctx, imports, files):
    """pybuild_path.py moves site-packages ahead of "", which is the root of the runfiles."""
    installed = {folder.partition("/")[0]: None for folder in imports if folder.endswith("/site-packages")}
    repositories = {file.owner.repo_name or ctx.workspace_name: None for file in files if not file.in_installation}
    roots = [name for name in {ctx.workspace_name: None} | repositories if name not in installed]
    return [SITE_FOLDER] + [folder for folder in imports if folder != SITE_FOLDER] + [""] + roots

def _cxx_runtimes(info, files):
    """A shared library that pybuild has linked brings the toolchain's libstdc++ into the runfiles."""
    if not info.uses_shared_libraries:
        return {}
    return {"toolchain": file for file in files if file.basename.startswith("libstdc++.so") and file.owner.repo_name == "llvm"}

def _interpreter(ctx):
    python, asked = ctx.attr._interpreter[InterpreterInfo], asked_version(ctx.attr)
    if asked not in (None, python.version, python.full_version):
        fail("python_version is %s, and the workspace has %s: name that version in python.toolchain" % (asked, python.full_version))
    return python.program

def _is_at_least(ctx, minor):
    return int(ctx.attr._interpreter[InterpreterInfo].version.split(".")[1]) >= minor

def python_program(ctx, main, *, deps, arguments = [], helpers = [], create_inits = False, checker = None, is_native = False):
    """Returns the providers of a program, for a rule that has `LAUNCHER_ATTRS`.

    Args:
      ctx: The rule's context.
      main: The File to run. For one of a wheel's `bin/`, the environment's copy runs.
      deps: The targets that it imports.
      arguments: What to pass to it ahead of the user's arguments.
      helpers: More files for its runfiles.
      create_inits: Whether to add the missing `__init__.py` files.
      checker: A script to show a test's `main` to, if that looks as if it ran no test.
      is_native: Whether `main` is started by itself, and not by Python.
    """
    info = py_info(ctx, deps)
    check_one_mlir(info)
    program = ctx.actions.declare_file(ctx.label.name)
    runfiles = gather_runfiles(ctx, deps, [program]).merge(ctx.runfiles(transitive_files = info.transitive_sources))
    files = runfiles.files.to_list()
    environment = environment_of(ctx, _interpreter(ctx), info.imports.to_list(), files)
    python, main = environment.python, environment_file(ctx, environment, main)
    runfiles = runfiles.merge(site_runfiles(ctx, _cxx_runtimes(info, files)))
    if ctx.configuration.coverage_enabled:
        if not _is_at_least(ctx, 12):
            version = ctx.attr._interpreter[InterpreterInfo].version
            ctx.warn("code that runs on Python %s is not measured: coverage needs 3.12 or later" % version)
        watcher = ctx.runfiles(root_symlinks = {SITE_FOLDER + "/pybuild_coverage.py": ctx.file._line_watcher})
        runfiles = runfiles.merge(watcher)
    ctx.actions.expand_template(
        template = ctx.file._launcher,
        output = program,
        substitutions = {
            "%main%": quote(runfiles_path(ctx, main)),
            "%python%": quote(runfiles_path(ctx, python)),
            "%environment%": quote(python.owner.repo_name) if environment.packages else "",
            # It keeps the folder of the sources, with its undeclared modules, out of sys.path.
            "%options%": "-P" if python.in_installation and _is_at_least(ctx, 11) else "",
            "%is_native%": "yes" if is_native else "",
            "%checker%": quote(runfiles_path(ctx, checker)) if checker else "",
            "%arguments%": " ".join([quote(argument) for argument in arguments]),
            "%imports%": " ".join([quote(folder) for folder in _search_path(ctx, environment.imports, files)]),
        },
        is_executable = True,
    )

    inits = {}
    missing = _missing_inits(ctx, files, info.transitive_sources.to_list()) if create_inits else []
    if missing:
        empty = ctx.actions.declare_file(ctx.label.name + ".empty")
        ctx.actions.write(empty, "")
        inits = {path: empty for path in missing}
    helpers = helpers + [python, main] + ([checker] if checker else [])
    return [
        DefaultInfo(
            executable = program,
            files = depset([program] + ctx.files.srcs),
            runfiles = runfiles.merge(ctx.runfiles(helpers, root_symlinks = inits)),
        ),
        info,
        run_environment(ctx),
    ] + coverage_providers(ctx, ["srcs"])

def _main(ctx):
    if ctx.file.main in ctx.files.srcs:
        return ctx.file.main
    name = ctx.attr.main.label.name if ctx.attr.main else ctx.label.name + ".py"
    found = [file for file in ctx.files.srcs if ("/" + file.short_path).endswith("/" + name)]
    if ctx.attr.main and not found:
        fail("main: %s is not in srcs" % name)
    if len(found) != 1:
        listed = ", ".join([file.short_path for file in found or ctx.files.srcs])
        fail("srcs has %d files named %s: say which module to run with `main`, among: %s" % (len(found), name, listed))
    return found[0]

def _py_binary(ctx):
    return python_program(ctx, _main(ctx), deps = ctx.attr.deps, create_inits = ctx.attr.legacy_create_init)

py_binary = rule(
    implementation = _py_binary,
    doc = "A Python program.",
    attrs = _MAIN_ATTRS | PROGRAM_ATTRS,
    cfg = to_python_version,
    executable = True,
)

def _py_test(ctx):
    return python_program(
        ctx,
        _main(ctx),
        deps = ctx.attr.deps,
        create_inits = ctx.attr.legacy_create_init,
        checker = ctx.file._checker,
    )

py_test = rule(
    implementation = _py_test,
    doc = "A Python program that passes by exiting with 0. It warns if it defines test functions and runs none.",
    attrs = _MAIN_ATTRS | TEST_ATTRS | {
        "_checker": attr.label(default = Label(":check_tests_run.py"), allow_single_file = True),
    },
    cfg = to_python_version,
    test = True,
)
