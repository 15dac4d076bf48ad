"""mlir_python_dialect: the Python classes of a dialect's operations and enums."""

load("//rules/general:host.bzl", "PINNED")
load("//rules/llvm:tablegen.bzl", "gentbl_filegroup")

visibility("//rules/...")

DialectInfo = provider(
    doc = "An `mlir_python_dialect`.",
    fields = {"name": "The dialect's.", "modules": "A list of the generated modules."},
)

def _dialect(ctx):
    # For a name that no dialect has, mlir-tblgen writes a module with no operations, and says nothing.
    check = ctx.actions.declare_file(ctx.label.name + ".checked")
    complaint = "td_file has no operation of a dialect named '%s': set `dialect` to its name in TableGen" % ctx.attr.dialect
    ctx.actions.run_shell(
        command = 'grep -q register_operation "$1" || { echo "$3" >&2; exit 1; }; : >"$2"',
        arguments = [ctx.file.operations.path, check.path, complaint],
        inputs = [ctx.file.operations],
        outputs = [check],
        execution_requirements = PINNED,
        mnemonic = "MlirPythonDialect",
        progress_message = "Checking the dialect %{label}",
    )
    modules = [ctx.file.operations] + ctx.files.enums
    return [
        DefaultInfo(files = depset(modules)),
        DialectInfo(name = ctx.attr.dialect, modules = modules),
        OutputGroupInfo(_validation = depset([check])),
    ]

mlir_python_dialect_modules = rule(
    implementation = _dialect,
    doc = "Gathers the generated modules of a dialect.",
    attrs = {
        "dialect": attr.string(doc = "Its name.", mandatory = True),
        "operations": attr.label(doc = "The module of its operations.", allow_single_file = True, mandatory = True),
        "enums": attr.label(doc = "The module of its enums.", allow_single_file = True),
    },
    provides = [DialectInfo],
)

def mlir_python_dialect(*, name, td_file, dialect = None, enums_td_file = None, includes = [], deps = [], **attributes):
    """The Python classes of a dialect, for the `dialects` of an `mlir_python_package`.

    Args:
      name: the name in its label.
      td_file: the file that defines or includes its operations. It gives `_<dialect>_ops_gen.py`.
      dialect: its name in TableGen, if not `name`.
      enums_td_file: the file that defines or includes its enums, and no other dialect's. It gives `_<dialect>_enum_gen.py`.
      includes: folders in which TableGen's `include` looks, as in `gentbl_filegroup`.
      deps: `td_library` targets.
      **attributes: those that every rule has, such as `visibility`.
    """
    dialect = dialect or name
    hidden = attributes | {"tags": list(attributes.get("tags") or []) + ["manual"], "visibility": ["//visibility:private"]}

    def generate(kind, source, options):
        gentbl_filegroup(
            name = "%s.%s" % (name, kind),
            tblgen = "@mlir//:mlir-tblgen",
            td_file = source,
            tbl_outs = {"%s.generated/_%s_%s_gen.py" % (name, dialect, kind): options},
            includes = includes,
            deps = deps,
            **hidden
        )
        return ":%s.%s" % (name, kind)

    mlir_python_dialect_modules(
        name = name,
        dialect = dialect,
        operations = generate("ops", td_file, ["-gen-python-op-bindings", "-bind-dialect=" + dialect]),
        enums = generate("enum", enums_td_file, ["-gen-python-enum-bindings"]) if enums_td_file else None,
        **attributes
    )
