"""pytest_test, with the pinned pytest."""

import json

CASES = """
    import pytest
    @pytest.mark.parametrize("n", [1, 2, 3])
    def test_double(n, factor): assert n * factor == n + n
    def test_files(tmp_path): (tmp_path / "x").touch()
    @pytest.mark.skip
    def test_later(): pass
"""
CONFTEST = "import pytest\n@pytest.fixture\ndef factor(): return %d"


def cases(workspace, *flags, code=0):
    workspace.test("//...", "--report=report", *flags, code=code)
    (test,) = json.loads((workspace.root / "report/report.json").read_text())["tests"]
    return test["status"], sorted((case["name"], case["status"]) for case in test["cases"])


def test_cases_conftest_shards_and_filters(workspace):
    build = 'pytest_test(name = "t", srcs = ["sub/test_a.py"], shard_count = 2)'
    workspace.write({"p/BUILD": build, "p/sub/test_a.py": CASES, "p/conftest.py": CONFTEST % 2})
    doubles = [(f"test_double[{n}]", "PASSED") for n in (1, 2, 3)]
    assert cases(workspace) == ("PASSED", [*doubles, ("test_files", "PASSED"), ("test_later", "SKIPPED")])
    shards = (workspace.root / "pybuild-testlogs/p/t").glob("shard_*/test.xml")
    assert sorted(path.read_text().count("<testcase") for path in shards) == [2, 3]

    assert cases(workspace, "--test_filter=double and not 2") == ("PASSED", [doubles[0], doubles[2]])
    assert cases(workspace, "--test_filter=nothing")[0] == "SKIPPED"
    workspace.write({"p/conftest.py": CONFTEST % 3})
    failed = cases(workspace, "--test_filter=test_a.py::test_double[2]", code=3)
    assert failed[0] == "FAILED" and ("test_double[2]", "FAILED") in failed[1]


def test_running_no_case_is_a_failure(workspace):
    sources = {
        "none": "def check_a(): pass",
        "broken": "import nosuch",
        "exits": "import os\ndef test_a(): os._exit(0)",
    }
    workspace.write({f"{name}.py": text for name, text in sources.items()})
    workspace.write({"BUILD": "\n".join(f'pytest_test(name = "{n}", srcs = ["{n}.py"])' for n in sources)})
    said = workspace.test("//...", "--test_output=errors", code=3).err
    assert "3 failed" in said and "pytest collected no test" in said
