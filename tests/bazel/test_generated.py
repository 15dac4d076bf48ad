"""Generated workspaces give what Bazel 9 gave.

generated/record.py asks it. The variable BAZEL_ANSWERS names a file with more answers than are kept here.
"""

import json
import os
from pathlib import Path

import pytest
from bazel.generated.case import ENVIRONMENT
from bazel.generated.record import FAMILIES, generate

ANSWERS = Path(os.environ.get("BAZEL_ANSWERS", Path(__file__).with_name("generated") / "answers.json"))

# These match the name of an ignored folder, which docs/bazel.md lists among the differences.
DIFFERENT = ("globs-4", "globs-7")


@pytest.mark.parametrize("family", FAMILIES)
def test_as_in_bazel(workspace, family):
    recorded = json.loads(ANSWERS.read_text())
    answers = {
        name: recorded[name] for name in recorded if name.startswith(f"{family}-") and name not in DIFFERENT
    }
    assert answers
    found = {}
    for name in answers:
        case = generate(name)
        case.write(workspace.root)
        result = workspace.pybuild(*case.arguments(), code=None, env=ENVIRONMENT)
        found[name] = case.seen(result.code, result.out, result.err)
    assert found == answers
