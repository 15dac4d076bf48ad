"""Tests that are files with RUN lines. See docs/jit.md."""

load(":test.bzl", _lit_test = "lit_test")

_MLIR_TOOLS = [Label("@mlir//:mlir-opt"), Label("@mlir//:mlir-runner"), Label("@mlir//:mlir-translate")]

_MLIR_LIBRARIES = {
    "%mlir_c_runner_utils": Label("@mlir//:libmlir_c_runner_utils"),
    "%mlir_runner_utils": Label("@mlir//:libmlir_runner_utils"),
}

def _add_missing(labels, more):
    present = [native.package_relative_label(label) for label in labels] if type(labels) == "list" else []
    return labels + [label for label in more if label not in present]

def lit_test(name, src, tools = [], data = [], substitutions = {}, **kwargs):
    """Runs the RUN lines of one file with LLVM's lit.

    A `.mlir` file also gets `mlir-opt`, `mlir-translate`, `mlir-runner`, `%mlir_runner_utils` and
    `%mlir_c_runner_utils`. Other tests do not cause MLIR to be fetched.

    Args:
      name: The test's name.
      src: The file with the RUN lines.
      tools: More programs, which RUN lines call by the targets' names.
      data: Files that RUN lines read.
      substitutions: Text to replace in RUN lines.
      **kwargs: The other attributes of the rule.
    """
    if type(src) != "select" and str(src).endswith(".mlir"):
        # A project's own mlir-opt takes the place of the toolchain's.
        own = [native.package_relative_label(tool).name for tool in tools] if type(tools) == "list" else []
        tools = tools + [tool for tool in _MLIR_TOOLS if tool.name not in own]
        data = _add_missing(data, _MLIR_LIBRARIES.values())
        substitutions = {key: "$(location %s)" % label for key, label in _MLIR_LIBRARIES.items()} | substitutions
    _lit_test(name = name, src = src, tools = tools, data = data, substitutions = substitutions, **kwargs)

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
