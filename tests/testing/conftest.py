import re
import textwrap

import pytest


@pytest.fixture
def scripts(workspace):
    """Declares an sh_test for each keyword: a script, or a script and more attributes."""

    def declare(more="", package="", **tests):
        build = ['load("@pybuild//rules/testing:defs.bzl", "test_report")']
        for name, test in tests.items():
            script, attributes = (test, "") if isinstance(test, str) else test
            workspace.write({f"./{package}/{name}.sh": f"#!/bin/bash\n{textwrap.dedent(script)}\n"})
            build.append(f'sh_test(name = "{name}", srcs = ["{name}.sh"], {attributes})')
        workspace.write({f"./{package}/BUILD": "\n".join([*build, textwrap.dedent(more)])})

    return declare


@pytest.fixture
def statuses():
    """Reads the summary into a dict from each test's name to its status, "(cached)" included."""
    line = r"^(//\S+(?: \[\S+\])?) +((?:\(cached\) )?[A-Z]+(?: [A-Z]+)*)"
    return lambda result: dict(re.findall(line, result.err, re.MULTILINE))


@pytest.fixture
def testlogs(workspace):
    return workspace.root / "pybuild-testlogs"


@pytest.fixture
def fails_at_first(tmp_path):
    """A script that fails this many times and then passes. It needs the tag no-sandbox."""
    return lambda times: (
        f"echo >> '{tmp_path}/count'; n=$(wc -l < '{tmp_path}/count'); echo attempt $n; ((n > {times}))"
    )
