"""Rules for Python, run by the interpreter of `@python`. BUILD files have them without a `load`."""

load("//rules/general:paths.bzl", "normalize", "runfiles_path")
load("//rules/general:words.bzl", "quote")
load("//rules/shell:runfiles.bzl", "PROGRAM_ATTRS", "TEST_ATTRS", "gather_runfiles", "run_environment")

def _py_info_fields(*, transitive_sources, imports = None, uses_shared_libraries = False):
    return {
        "transitive_sources": transitive_sources,
        "imports": imports or depset(),
        "uses_shared_libraries": uses_shared_libraries,
    }

PyInfo, _new_py_info = provider(
    doc = "A Python library: anything that gives this may be in the `deps` of a `py_` rule.",
    fields = {
        "transitive_sources": "A depset of its modules and those of its dependencies.",
        "imports": "A depset of folders for `sys.path`, relative to the root of the runfiles.",
        "uses_shared_libraries": "Bazel's field; nothing reads it.",
    },
    init = _py_info_fields,
)

_LIBRARY_ATTRS = {
    "srcs": attr.label_list(allow_files = [".py"], doc = "The modules."),
    "deps": attr.label_list(providers = [PyInfo], doc = "The libraries that they import."),
    "data": attr.label_list(allow_files = True, doc = "Files and programs that are needed at run time."),
    "imports": attr.string_list(doc = "Folders of the package to add to `sys.path`, here and in all dependents."),
    "srcs_version": attr.string(default = "PY3", values = ["PY3", "PY3ONLY", "PY2AND3"], doc = "Python 2 is refused."),
}

_PROGRAM_ATTRS = _LIBRARY_ATTRS | {
    "main": attr.label(allow_single_file = [".py"], doc = "The module to run, if not `<name>.py`."),
    "legacy_create_init": attr.int(
        default = -1,
        values = [-1, 0, 1],
        doc = "Unless it is 0, each folder of modules that has no `__init__.py` gets an empty one.",
    ),
    "python_version": attr.string(default = "PY3", values = ["PY3"], doc = "There is one interpreter, that of `@python`."),
    "_launcher": attr.label(default = ":launcher.sh", allow_single_file = True),
    "_python": attr.label(default = "@python//:python", allow_single_file = True),
}

def _import_folder(ctx, folder):
    path = normalize("/".join([ctx.label.repo_name or ctx.workspace_name, ctx.label.package, folder]))
    if path == None or folder.startswith("/"):
        fail("imports: '%s' is outside the runfiles" % folder)
    return path

def _py_info(ctx):
    deps = [dep[PyInfo] for dep in ctx.attr.deps]
    return PyInfo(
        transitive_sources = depset(ctx.files.srcs, transitive = [dep.transitive_sources for dep in deps]),
        imports = depset([_import_folder(ctx, folder) for folder in ctx.attr.imports], transitive = [dep.imports for dep in deps]),
    )

def _py_library(ctx):
    runfiles = gather_runfiles(ctx, ctx.attr.deps, ctx.files.srcs)
    return [DefaultInfo(files = depset(ctx.files.srcs), runfiles = runfiles), _py_info(ctx)]

py_library = rule(
    implementation = _py_library,
    doc = "Python modules for others to import.",
    attrs = _LIBRARY_ATTRS,
    provides = [PyInfo],
)

def _main(ctx):
    if ctx.file.main:
        if ctx.file.main not in ctx.files.srcs:
            fail("main: %s is not in srcs" % ctx.file.main.short_path)
        return ctx.file.main
    name = ctx.label.name + ".py"
    found = [file for file in ctx.files.srcs if ("/" + file.short_path).endswith("/" + name)]
    if len(found) != 1:
        fail("srcs has %d files named %s: say which module to run with `main`" % (len(found), name))
    return found[0]

def _missing_inits(paths):
    missing = {}
    for path in paths:
        parts = path.split("/")
        for depth in range(2, len(parts)) if path.endswith((".py", ".so")) else []:
            missing["/".join(parts[:depth]) + "/__init__.py"] = None
    return [path for path in missing if path not in paths]

def _py_program(ctx):
    info, python = _py_info(ctx), ctx.file._python
    program = ctx.actions.declare_file(ctx.label.name)
    runfiles = gather_runfiles(ctx, ctx.attr.deps, [program]).merge(ctx.runfiles(transitive_files = info.transitive_sources))
    paths = {runfiles_path(ctx, file): None for file in runfiles.files.to_list()}
    repositories = {path.partition("/")[0]: None for path in [ctx.workspace_name] + paths.keys()}
    ctx.actions.expand_template(
        template = ctx.file._launcher,
        output = program,
        substitutions = {
            "%main%": quote(runfiles_path(ctx, _main(ctx))),
            "%python%": quote(runfiles_path(ctx, python)),
            "%imports%": " ".join([quote(folder) for folder in info.imports.to_list() + repositories.keys()]),
        },
        is_executable = True,
    )

    inits = {}
    missing = _missing_inits(paths) if ctx.attr.legacy_create_init else []
    if missing:
        empty = ctx.actions.declare_file(ctx.label.name + ".empty")
        ctx.actions.write(empty, "")
        inits = {path: empty for path in missing}
    return [
        DefaultInfo(
            executable = program,
            files = depset([program] + ctx.files.srcs),
            runfiles = runfiles.merge(ctx.runfiles([python], root_symlinks = inits)),
        ),
        info,
        run_environment(ctx),
    ]

py_binary = rule(
    implementation = _py_program,
    doc = "A Python program.",
    attrs = _PROGRAM_ATTRS | PROGRAM_ATTRS,
    executable = True,
)

py_test = rule(
    implementation = _py_program,
    doc = "A Python program that passes by exiting with 0.",
    attrs = _PROGRAM_ATTRS | TEST_ATTRS,
    test = True,
)
