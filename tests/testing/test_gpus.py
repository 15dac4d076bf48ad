"""Which GPU a test is given. These need no GPU: they read the variables that a runtime would."""

import re
from unittest import mock

import pytest

from pybuild.execution import gpus, policy
from pybuild.execution.slots import Slots

SHOW = 'echo "given $CUDA_VISIBLE_DEVICES/$ROCR_VISIBLE_DEVICES/$HIP_VISIBLE_DEVICES"'


@pytest.fixture(autouse=True)
def cards():
    """The machine's GPUs, by vendor: none until a test adds some."""
    present = {}
    with mock.patch.object(gpus, "cards", lambda: dict(present)):
        yield present


@pytest.fixture
def a_device():
    """A device that every machine has stands for the GPU."""
    with (
        mock.patch.multiple(gpus, DEVICES=("/dev/zero",), DEVICE_FILES=("/dev/zero",)),
        mock.patch.object(policy, "_parse", policy._parse.__wrapped__),
    ):
        yield


def given(result):
    return sorted(re.findall(r"^given (.*)", result.err + result.out, re.MULTILINE))


def meeting(folder, count, amount=1):
    """Tests that end only once `count` of them are running."""
    folder.mkdir()
    script = (
        f"{SHOW}; touch '{folder}'/$$; until (($(ls '{folder}' | wc -l) >= {count})); do sleep 0.02; done"
    )
    tags = f'timeout = "short", tags = ["no-sandbox", "resources:gpu:{amount}"]'
    return {f"t{number}": (script, tags) for number in range(count)}


def test_four_tests_run_at_once_each_on_its_own(workspace, scripts, tmp_path):
    scripts(**meeting(tmp_path / "met", 4))
    ran = workspace.test("//...", "-j4", "--local_resources=gpu=4", "--test_output=all")
    assert given(ran) == ["0/0/0", "1/1/0", "2/2/0", "3/3/0"]


@pytest.mark.parametrize(
    ("amount", "count", "expected"),
    [(2, 2, ["0,1/0,1/0,1", "2,3/2,3/0,1"]), (0.5, 5, ["0/0/0", "0/0/0", "1/1/0", "2/2/0", "3/3/0"])],
)
def test_several_and_shares(workspace, scripts, tmp_path, amount, count, expected):
    scripts(**meeting(tmp_path / "met", count, amount))
    assert given(workspace.test("//...", "-j5", "--local_resources=gpu=4", "--test_output=all")) == expected


def test_the_users_list_is_shared_out(workspace, scripts, tmp_path):
    scripts(**meeting(tmp_path / "met", 2))
    flags = ("-j4", "--local_resources=gpu=4", "--test_output=all")
    ran = workspace.test("//...", *flags, env={"CUDA_VISIBLE_DEVICES": "5,7"})
    assert given(ran) == ["5/5/0", "7/7/0"]
    assert "CUDA_VISIBLE_DEVICES names only 2 of the 4 GPUs" in ran.err


def test_in_the_sandbox_and_what_is_left_alone(workspace, scripts):
    scripts(
        one=(SHOW, 'tags = ["resources:gpu:1"]'),
        more_than_there_are=(SHOW, 'tags = ["resources:gpu:2"]'),
        chooses=(SHOW, 'tags = ["resources:gpu:1"], env = {"CUDA_VISIBLE_DEVICES": "3,4"}'),
        none=SHOW,
    )
    ran = workspace.test("//...", "--test_output=all", env={"ROCR_VISIBLE_DEVICES": "6,2"})
    assert given(ran) == sorted(["0/6/0", "/6,2/", "3,4//", "//"])


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        # HIP counts within ROCr's list, which must then stay whole.
        ({"ROCR": "4,5,6", "HIP": "0,2"}, {"ROCR": "4,5,6", "HIP": "2", "CUDA": "1"}),
        ({"CUDA": "GPU-a, GPU-b"}, {"ROCR": "GPU-b", "HIP": "0", "CUDA": "GPU-b"}),
        ({"CUDA": ""}, {"ROCR": "", "HIP": "0", "CUDA": ""}),
    ],
)
def test_the_second_slot_within_the_users_lists(user, expected):
    found = gpus.variables([1], {}, {f"{name}_VISIBLE_DEVICES": value for name, value in user.items()})
    assert {name: found[f"{name}_VISIBLE_DEVICES"] for name in expected} == expected


def test_amds_opencl_list_is_shared_out():
    found = gpus.variables([1], {}, {"GPU_DEVICE_ORDINAL": "2,3"})
    assert (found["GPU_DEVICE_ORDINAL"], found["HIP_VISIBLE_DEVICES"]) == ("3", "3")
    assert "ROCR_VISIBLE_DEVICES" not in found


def test_a_pass_stands_only_for_the_same_kind_of_gpu(workspace, scripts, cards, a_device):
    def runs(visible, *flags):
        return bool(workspace.test("//...", *flags, env={"CUDA_VISIBLE_DEVICES": visible}).ran)

    scripts(t=("true", 'tags = ["resources:gpu:1"]'))
    cards["nvidia"] = [b"A100", b"A100"]
    # Each of these gives no GPU, or may not.
    assert all([runs(""), runs("-1"), runs("2"), runs("NoDevFiles"), runs("MIG-1234")])
    assert runs("0")
    assert not any([runs("1"), runs("1,0", "--local_resources=gpu=2"), workspace.test().ran])

    cards["nvidia"] = [b"A100", b"T4"]
    assert all([runs("0"), runs("1"), workspace.test().ran])
    assert not runs("0")


@pytest.mark.parametrize(("model", "is_shared"), [(b"A100", True), (b"", False)])
def test_a_pass_is_shared_only_if_the_model_is_known(
    workspace, scripts, cards, a_device, tmp_path, model, is_shared
):
    scripts(t=("true", 'tags = ["resources:gpu:1"]'))
    cards["nvidia"] = [model]
    with mock.patch.object(gpus, "_BOOT_ID", f"{tmp_path}/boot_id"):
        (tmp_path / "boot_id").write_text("one machine")
        workspace.test()
        (tmp_path / "boot_id").write_text("another")
        assert workspace.test().ran == ([] if is_shared else ["//:t"])


def test_a_pass_on_one_gpu_is_not_a_pass_on_two(workspace, scripts, cards, a_device):
    scripts(t=("true", 'tags = ["resources:gpu:2"]'))
    cards["nvidia"] = [b"A100"] * 4
    assert workspace.test(env={"CUDA_VISIBLE_DEVICES": "0"}).ran
    assert workspace.test("//...", "--local_resources=gpu=4").ran
    assert not workspace.test(env={"CUDA_VISIBLE_DEVICES": "3,1"}).ran
    assert workspace.test().ran


@pytest.mark.parametrize(
    ("user", "warning"),
    [({}, "this machine has only 1 of the 4"), ({"CUDA_VISIBLE_DEVICES": "0,5"}, "names only 1 of the 4")],
)
def test_no_test_is_given_a_gpu_that_is_not_there(workspace, scripts, cards, user, warning):
    scripts(**{name: (SHOW, 'tags = ["resources:gpu:1"]') for name in "abc"})
    cards["nvidia"] = [b"A100"]
    ran = workspace.test("//...", "-j3", "--local_resources=gpu=4", "--test_output=all", env=user)
    assert given(ran) == ["0/0/0"] * 3 and warning in ran.err


def test_nvidias_device_files_are_asked_for_when_they_are_missing(tmp_path):
    (tmp_path / "information").write_text("Model: \t\t Tesla T4\nDevice Minor: \t 3\n")
    with (
        mock.patch.object(gpus, "_NVIDIA_CARDS", f"{tmp_path}/information"),
        mock.patch.object(gpus, "_output_of") as run,
        mock.patch("os.path.exists", lambda path: False),
    ):
        gpus.make_device_files()
    assert [call.args[1:] for call in run.call_args_list] == [("-c=3", "-c=255"), ("-u", "-c=0")]


def test_room_on_two_gpus_does_not_add_up_to_room_on_one():
    slots = Slots(2)
    assert [slots.take(0.75), slots.take(0.75)] == [[0], [1]]
    assert slots.has_room(0.25) and not slots.has_room(0.5)
    slots.release([1], 0.75)
    assert slots.take(1) == [1]


def test_a_new_opencl_driver_runs_the_test_again(workspace, scripts, tmp_path, a_device):
    scripts(on_gpu=("true", 'tags = ["resources:gpu:1"]'), plain="true")
    driver = tmp_path / "libvendor.so"
    driver.write_text("version 1")
    (tmp_path / "vendor.icd").write_text(f"{driver}\n")
    with mock.patch.object(gpus, "_OPENCL_DRIVERS", f"{tmp_path}/*.icd"):
        workspace.test()
        assert workspace.test().ran == []
        driver.write_text("version 2")
        assert workspace.test().ran == ["//:on_gpu"]


def test_a_driver_is_found_by_its_bare_name(tmp_path):
    (tmp_path / "vendor.icd").write_text("libm.so.6\r\n")
    with mock.patch.object(gpus, "_OPENCL_DRIVERS", f"{tmp_path}/*.icd"):
        assert gpus.identity()[-1].startswith(b"\x7fELF")


def test_a_skipped_test_says_why(workspace, scripts):
    scripts(t="echo 'SKIPPED: no GPU: \x1b[2Jnone here'; exit 77")
    said = workspace.test("//...", "--report=report").err
    assert re.search(r"//:t +SKIPPED in \S+: no GPU: .*none here", said) and "\x1b" not in said
    assert (
        "none here"
        in (workspace.root / "report/report.xml").read_text().partition("<skipped")[2].split(">")[0]
    )
