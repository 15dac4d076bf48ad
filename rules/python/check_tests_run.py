"""Warns if a py_test's main module defines test functions, and has nothing that could run them."""

import ast
import os
import sys

# What finds tests without naming them.
_FINDERS = {"dir", "eval", "exec", "getattr", "getmembers", "globals", "locals", "run", "vars"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def is_test(node):
    if isinstance(node, ast.ClassDef):
        return any(map(is_test, node.body))
    return isinstance(node, _FUNCTIONS) and node.name.startswith("test")


def idle_tests(module):
    """The names of the module's tests, unless it may run one."""
    tests = [node.name for node in module.body if is_test(node)]
    own = {node.name for node in module.body if isinstance(node, _FUNCTIONS)}
    # What a test does is of no account until something runs it.
    for node in (each for top in module.body if not is_test(top) for each in ast.walk(top)):
        name = getattr(node, "id", None) or getattr(node, "attr", "")
        is_imported = isinstance(node, ast.Attribute) or name not in own
        if name in tests or name in _FINDERS or (is_imported and name.lower().endswith(("main", "tests"))):
            return []
    # A decorator of the module's own may call or register its function.
    decorators = (each for top in module.body if is_test(top) for each in top.decorator_list)
    if any(getattr(node, "id", None) in own for decorator in decorators for node in ast.walk(decorator)):
        return []
    return tests


def main(path):
    try:
        with open(path, "rb") as source:
            tests = idle_tests(ast.parse(source.read()))
    except (SyntaxError, ValueError):
        return  # Running it will say so.
    if tests:
        named = tests[0] + (f" and {len(tests) - 1} more" if tests[1:] else "")
        warning = f"{os.path.basename(path)} defines {named}, and runs none: use pytest_test"
        print(f"WARNING: {warning}", file=sys.stderr)
        with open(os.environ.get("TEST_WARNINGS_OUTPUT_FILE", os.devnull), "a", encoding="utf-8") as file:
            print(warning, file=file)


main(sys.argv[1])
