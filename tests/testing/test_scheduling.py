"""Which tests run together. They meet through files, so no outcome depends on speed."""

import pytest


def waiting_for(path):
    return f"until [[ -e '{path}' ]]; do sleep 0.02; done"


def tagged(*tags):
    return f'timeout = "short", tags = {["no-sandbox", *tags]}'


@pytest.mark.parametrize(("mine", "theirs"), [("resources:gpu:1", "resources:gpu:1"), ("exclusive", "any")])
def test_tests_that_cannot_share_never_overlap(workspace, scripts, tmp_path, mine, theirs):
    script = f"mkdir '{tmp_path}/busy' && sleep 0.15 && rmdir '{tmp_path}/busy'"
    scripts(a=(script, tagged(mine)), b=(script, tagged(mine)), c=(script, tagged(theirs)))
    assert len(workspace.test("//...", "-j4").ran) == 3


def test_two_gpus_take_two_tests(workspace, scripts, tmp_path):
    a, b, gpu = tmp_path / "a", tmp_path / "b", tagged("resources:gpu:1")
    scripts(a=(f"touch '{a}'; {waiting_for(b)}", gpu), b=(f"touch '{b}'; {waiting_for(a)}", gpu))
    assert len(workspace.test("//...", "-j2", "--local_resources=gpu=2").ran) == 2


def test_a_test_that_waits_for_a_resource_holds_no_job_slot(workspace, scripts, tmp_path):
    on_gpu = (waiting_for(tmp_path / "done"), tagged("resources:gpu:1"))
    scripts(
        'genrule(name = "first", outs = ["input"], cmd = "touch $@")',
        **dict.fromkeys("abc", on_gpu),
        plain=(f"touch '{tmp_path}/done'", f'data = ["input"], {tagged()}'),
    )
    assert len(workspace.test("//...", "-j2").ran) == 5


def test_a_test_starts_before_the_rest_is_built(workspace, scripts, tmp_path):
    command = f'timeout 60 bash -c \\"{waiting_for(tmp_path / "done")}\\" && touch $@'
    scripts(
        f'genrule(name = "slow", outs = ["o"], cmd = "{command}", tags = ["no-sandbox"])',
        t=(f"touch '{tmp_path}/done'", tagged()),
    )
    assert workspace.test("//...", "-j2").ran == ["//:slow", "//:t"]
