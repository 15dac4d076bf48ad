"""pytest_test."""

load("//rules/shell:runfiles.bzl", "TEST_ATTRS")
load(":info.bzl", "PyInfo")
load(":program.bzl", "LAUNCHER_ATTRS", "python_program")
load(":version.bzl", "to_python_version")

visibility("//rules/...")

def _pytest_test_impl(ctx):
    tests = [file.short_path for file in ctx.files.srcs if file.basename not in ("conftest.py", "__init__.py")]
    if not tests:
        fail("srcs has no file of tests")
    deps = ctx.attr.deps + ([ctx.attr.pytest] if ctx.attr.pytest else [])
    return python_program(ctx, ctx.file._main, deps = deps, arguments = [str(len(tests))] + tests, helpers = ctx.files._plugins)

_pytest_test = rule(
    implementation = _pytest_test_impl,
    doc = "Runs pytest on `srcs`.",
    attrs = LAUNCHER_ATTRS | TEST_ATTRS | {
        "pytest": attr.label(providers = [PyInfo], doc = "pytest, unless it is among `deps`."),
        "_plugins": attr.label_list(default = [Label(":pybuild_imports.py"), Label(":pybuild_selection.py")], allow_files = True),
        "_main": attr.label(default = Label(":pytest_main.py"), allow_single_file = True),
    },
    cfg = to_python_version,
    test = True,
)

def _conftests(srcs):
    """Returns the `conftest.py` files of this package that pytest would read for `srcs`, and that it lacks."""
    named = [src.removeprefix(":") for src in srcs if type(src) == "string"] if type(srcs) == "list" else []
    found = native.glob(["**/conftest.py"] if any(["/" in src for src in named]) else ["conftest.py"], allow_empty = True)
    return [
        path
        for path in found
        if path not in named and (path == "conftest.py" or any([src.startswith(path.removesuffix("conftest.py")) for src in named]))
    ]

def _names_pytest(deps):
    return type(deps) == "list" and any([str(dep).partition(":")[0].endswith("//pytest") for dep in deps])

def pytest_test(*, name, srcs, deps = [], **attributes):
    """Runs pytest. Each case is in the report, and collecting none is a failure.

    Args:
      name: the name in its label.
      srcs: the files of tests. The package's `conftest.py` files that apply to them are added.
      deps: the libraries that they import, and pytest's plugins. If pytest is not among them, a pinned one is used.
      **attributes: those of `py_test`, but `main` and `legacy_create_init`. `args` are options for pytest.
    """
    _pytest_test(
        name = name,
        srcs = srcs + _conftests(srcs),
        deps = deps,
        pytest = None if _names_pytest(deps) else Label("@@pybuild+pytest//pytest"),
        **attributes
    )
