"""Tests that are files with RUN lines. See docs/compilers.md."""

load(":test.bzl", _lit_test = "lit_test")

_MLIR_LIBRARIES = {"%" + name: "%%{build}/lib/lib%s.so" % name for name in ("mlir_c_runner_utils", "mlir_runner_utils")}

_LOCAL_CONFIG = "lit.local.cfg"

def _local_configs(src):
    """Returns this package's lit.local.cfg files that lie beside or above `src`."""
    if type(src) == "select":
        return native.glob(["**/" + _LOCAL_CONFIG], allow_empty = True)
    label = native.package_relative_label(src)
    if label != native.package_relative_label(":" + label.name):
        return []

    # A folder whose name has a wildcard in it may match others too.
    folders = ["*" if "*" in name else name for name in label.name.split("/")[:-1]]
    patterns = ["/".join(folders[:depth] + [_LOCAL_CONFIG]) for depth in range(len(folders) + 1)]
    found = native.glob(patterns, allow_empty = True)
    return [path for path in found if label.name.startswith(path.removesuffix(_LOCAL_CONFIG))]

def lit_test(name, src, tools = [], data = [], substitutions = {}, config_values = {}, **kwargs):
    """Runs the RUN lines of one file with LLVM's lit.

    A `.mlir` file also gets `mlir-opt`, `mlir-translate`, `mlir-runner`, `%mlir_runner_utils` and
    `%mlir_c_runner_utils`. Other tests do not cause MLIR to be fetched.

    Args:
      name: The test's name.
      src: The file with the RUN lines.
      tools: More programs, which RUN lines call by the targets' names.
      data: Files that RUN lines read.
      substitutions: Text to replace in RUN lines.
      config_values: What the project's site file would set on `config`: strings, numbers, booleans and lists.
        In a string, `%{build}` is a folder with every program in `bin/` and every shared library in `lib/`,
        and `$(location)` gives a file of `data` or `tools`.
      **kwargs: The other attributes of the rule.
    """
    if type(config_values) != "dict":
        fail("the config_values of `%s` must be a dict, not a %s" % (name, type(config_values)))
    is_mlir = type(src) != "select" and str(src).endswith(".mlir")
    _lit_test(
        name = name,
        src = src,
        tools = tools,
        data = data,
        mlir_files = [Label("@mlir//:lit_files")] if is_mlir else [],
        substitutions = _MLIR_LIBRARIES | substitutions if is_mlir else substitutions,
        config_values = {key: json.encode(value) for key, value in config_values.items()},
        local_configs = [":" + path for path in _local_configs(src)],
        **kwargs
    )

def lit_test_suite(name, srcs, **kwargs):
    """Declares a `lit_test` named `<file>.test` for each file, and a `test_suite` of them all.

    Args:
      name: The suite's name.
      srcs: Files of this package, usually a `glob()`.
      **kwargs: Attributes for every test.
    """
    if not srcs:
        # To test_suite, an empty list would mean every test of the package.
        fail("lit_test_suite `%s` has no srcs" % name)
    tests = [native.package_relative_label(":" + src.removeprefix(":")).name + ".test" for src in srcs]
    for test, src in zip(tests, srcs):
        lit_test(name = test, src = ":" + src.removeprefix(":"), **kwargs)
    native.test_suite(
        name = name,
        tests = [":" + test for test in tests],
        tags = [tag for tag in kwargs.get("tags", []) if tag == "manual"],
        visibility = kwargs.get("visibility"),
    )
