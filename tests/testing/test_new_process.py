"""The flags of `test` do the same in a later process, which may start from a stored analysis."""

import pytest

SCRIPT = r"""
    echo "on GPU $CUDA_VISIBLE_DEVICES $UNDER"
    printf 'median_us\t%s\naccuracy\t%s\n' "${TIME:-3}" "${ACCURACY:-91}" >"$TEST_METRICS_FILE"
"""
ATTRIBUTES = 'metric_limits = {"accuracy": ">= 90"}, tags = ["resources:gpu:1"]'


@pytest.mark.parametrize(
    ("flags", "code", "text"),
    [
        (["--test_env=ACCURACY=80"], 3, "accuracy is 80, and its limit is >= 90"),
        (["--test_env=TIME=9", "--baseline=main"], 3, "regressed (best of 5 against 2)"),
        (["--test_output=streamed", "--nocache_test_results"], 0, "on GPU 0"),
        (["--test_output=all", "--run_under=env UNDER=wrapped"], 0, "on GPU 0 wrapped"),
        (["--collect_code_coverage"], 0, "Coverage report: "),
    ],
)
def test_a_flag_has_the_same_effect_again(workspace, scripts, flags, code, text):
    scripts(t=(SCRIPT, ATTRIBUTES))
    workspace.test(":t", "--report=main", "--timing_runs=2")
    for _ in range(2):
        workspace.restart()
        result = workspace.test(":t", *flags, code=code)
        assert text in result.out + result.err
