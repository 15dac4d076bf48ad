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


def test_main_may_be_the_end_of_a_path_in_any_package(workspace):
    workspace.write(
        {
            "vendor/BUILD": """
                package(default_visibility = ["//visibility:public"])
                filegroup(name = "all", srcs = glob(["*/*.py"]))
                genrule(name = "made", outs = ["out/made.py"], cmd = "echo 'print(3)' >$@")
                """,
            "vendor/a/tool.py": "print(1)",
            "vendor/a/same.py": "",
            "vendor/b/same.py": "print(2)",
            "vendor/b/my_tool.py": "",
            "BUILD": """
                SRCS = ["//vendor:all", "//vendor:made"]
                [py_binary(name = name, srcs = SRCS, main = main) for name, main in {
                    "file": "tool.py", "folder": "b/same.py", "generated": "made.py", "rule": "//vendor:made",
                    "twice": "same.py", "part": "ool.py",
                }.items()]
                """,
        }
    )
    said = [workspace.pybuild("run", name).out for name in (":file", ":folder", ":generated", ":rule")]
    assert said == ["1\n", "2\n", "3\n", "3\n"]
    assert "among: vendor/a/same.py, vendor/b/same.py" in workspace.fails(":twice")
    assert "main: ool.py is not in srcs" in workspace.fails(":part")
