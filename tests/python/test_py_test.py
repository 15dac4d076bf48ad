"""The warning about a py_test that runs none of its tests."""

import re

IDLE = {
    "functions": "import sys\nsys.path.append('x')\ndef test_a(): assert False\ndef test_b(): test_a()",
    "case_class": "import unittest\nclass Sums(unittest.TestCase):\n  def test_a(self): self.fail()",
    "own_main": "def test_a(): assert False\ndef main(): pass\nif __name__ == '__main__': main()",
}
BUSY = {
    "called": "def test_a(): pass\ntest_a()",
    "listed": "def test_a(): pass\nfor test in [test_a]: test()",
    "found": "def test_a(): pass\n[f() for name, f in list(globals().items()) if name.startswith('test')]",
    "runner": "from unittest import *\nclass Sums(TestCase):\n  def test_a(self): pass\nmain()",
    "decorated": "def run_now(f): f()\n@run_now\ndef test_a(): pass",
    "script": "assert 1 + 1 == 2",
}


def test_a_file_that_runs_none_of_its_tests_is_named_each_time(workspace):
    sources = {f"{name}_test": text for name, text in (IDLE | BUSY).items()}
    workspace.write({f"{name}.py": text for name, text in sources.items()})
    workspace.write({"BUILD": "\n".join(f'py_test(name = "{n}", srcs = ["{n}.py"])' for n in sources)})
    for _ in ("run", "cached"):
        said = workspace.test().err
        assert set(re.findall(r"WARNING: //:(\w+)_test: ", said)) == set(IDLE)
        assert "functions_test.py defines test_a and 1 more, and runs none: use pytest_test" in said
