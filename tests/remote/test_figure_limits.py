"""A remote executor caches whatever exits with 0, so limits are checked on its worker."""

import uuid

BUILD = """
    sh_test(name = "holds", srcs = ["t.sh"], metric_limits = {"accuracy": ">= 90"})
    sh_test(name = "broken", srcs = ["t.sh"], metric_limits = {"accuracy": ">= 99"}, flaky = True)
"""


def test_a_broken_limit_is_retried_and_never_cached(casd, make_workspace):
    script = f"#!/bin/sh\nprintf 'accuracy\\t97\\n' >$TEST_METRICS_FILE # {uuid.uuid4()}\n"
    for name, ran in [("first", ["//:broken", "//:holds"]), ("second", ["//:broken"])]:
        workspace = make_workspace(name, f"{name}-home").write({"BUILD": BUILD, "t.sh": script})
        result = workspace.test("//...", f"--remote_executor={casd.url}", code=3)
        assert result.ran == ran and {entry["runner"] for entry in result.actions} == {"remote"}
        assert "FAILED in 3 out of 3" in result.err and "1 passed, 1 failed" in result.err
        assert "(accuracy is 97, and its limit is >= 99)" in result.err
