"""What a test with a GPU is shown, and how it ends if the GPU is dead. The device files are stand-ins."""

import subprocess
from pathlib import Path

import pytest

from pybuild.execution import gpus

SANDBOXES = ["namespaces", "plain"]


@pytest.fixture
def run_test(workspace, tmp_path):
    """Gives the exit code and the output of `pybuild test` on a machine that has these device files."""
    (tmp_path / "dev").mkdir()

    def run(devices, *args, **variables):
        command = [Path(__file__).with_name("with_devices.sh"), tmp_path / "dev", devices]
        command += workspace.command("test", "--test_output=all", *args)
        env = {name: value for name, value in workspace.env.items() if name not in gpus._LISTS} | variables
        ran = subprocess.run(command, cwd=workspace.root, env=env, capture_output=True, text=True)
        return ran.returncode, ran.stdout + ran.stderr

    return run


def declare(workspace, script):
    build = 'sh_test(name = "t", srcs = ["t.sh"], tags = ["resources:gpu:1"])'
    workspace.write({"BUILD": build, "t.sh": f"#!/bin/bash\nset -e\n{script}\n"})


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_what_a_driver_needs_is_there(workspace, run_test, sandbox):
    script = """
        bash -c 'printf cuda-EvtHandlr >/proc/self/task/$$/comm; cat /proc/$$/comm; true'
        for device in /dev/dxg /dev/kfd /dev/nvidia*; do : <>"$device"; printf '%s ' "$device"; done
        ls /sys/devices/system/cpu >/dev/null
    """
    declare(workspace, script)
    code, said = run_test("dxg kfd nvidia0 nvidiactl", "//:t", PYBUILD_SANDBOX=sandbox)
    assert code == 0 and "cuda-EvtHandlr\n/dev/dxg /dev/kfd /dev/nvidia0 /dev/nvidiactl" in said, said


def test_the_rest_of_proc_stays_read_only(workspace, run_test):
    # It only asks, so that nothing is harmed if the answer is wrong.
    script = """
        for entry in /proc/[a-z]*; do
          [[ -L $entry ]] || grep -q " $entry ro," /proc/self/mountinfo || echo "writable: $entry"
        done
        grep -c ' /proc/sys ro,' /proc/self/mountinfo
    """
    declare(workspace, script)
    code, said = run_test("nvidia0", "//:t")
    assert code == 0 and "writable" not in said, said


def test_a_pass_with_the_gpu_hidden_is_not_the_gpus(workspace, run_test):
    declare(workspace, "[[ -z $CUDA_VISIBLE_DEVICES ]]")
    assert run_test("nvidia0", "//:t", CUDA_VISIBLE_DEVICES="")[0] == 0
    assert run_test("nvidia0", "//:t")[0] == 3


@pytest.mark.parametrize(
    ("name", "own", "other", "words"),
    [("cuda_program", "nvidia0", "kfd", "CUDA"), ("hip_library", "kfd", "nvidia0", "hipError")],
)
def test_an_example_is_skipped_only_without_its_gpu(example, run_test, name, own, other, words):
    example(name)
    hidden = [(own, {"CUDA_VISIBLE_DEVICES": none}) for none in ("", "NoDevFiles")]
    for devices, variables in (other, {}), *hidden:
        code, said = run_test(devices, "//:gpu_test", **variables)
        assert code == 0 and "SKIPPED: no GPU" in said, said
    code, said = run_test(own, "//:gpu_test")
    assert code == 3 and words in said.partition("but it does not start: ")[2].splitlines()[0], said


def test_a_kernel_test_says_why_a_driver_does_not_start(example, run_test):
    workspace = example("kernel_reduction")
    build = (workspace.root / "BUILD").read_text()
    more = 'tags = tags, data = glob(["drivers/*"]), env = {"OCL_ICD_VENDORS": "drivers"},'
    workspace.write({"BUILD": build.replace("tags = tags,", more), "drivers/a.icd": "libabsent.so\n"})
    reason = "no OpenCL driver in drivers could be loaded; a.icd: libabsent.so: cannot open shared object"
    code, said = run_test("", "//:gpu_test")
    assert code == 0 and f"SKIPPED: no GPU: {reason}" in said, said
    for device in "nvidia0", "kfd", "dxg":
        code, said = run_test(device, "//:gpu_test")
        assert code == 3 and f"it does not start: {reason}" in said, said


def test_the_opencl_loader_looks_in_the_systems_folder(workspace):
    main = "#include <CL/cl.h>\nint main(void) { cl_uint count; clGetPlatformIDs(0, 0, &count); }"
    build = 'cc_binary(name = "main", srcs = ["main.c"], deps = ["@opencl"])'
    workspace.write({"BUILD": build, "main.c": main}).build()
    ran = subprocess.run(workspace.output("main"), env={"OCL_ICD_DEBUG": "7"}, capture_output=True, text=True)
    assert "Reading icd list from '/etc/OpenCL/vendors'" in ran.stderr
