"""`./pybuildw selftest -m gpu`: the examples, on this machine's GPU. Nothing here passes without one."""

import json
import os
import re
from pathlib import Path

import pytest

from pybuild.execution import gpus

pytestmark = pytest.mark.gpu

VENDORS = set(gpus.cards()) | ({"nvidia"} if os.path.exists("/usr/lib/wsl/lib/libcuda.so.1") else set())
in_both_sandboxes = pytest.mark.parametrize("sandbox", ["namespaces", "plain"])


def results(workspace, *args, code=0, **variables):
    """The entry of each test in the report. None is served from a cache."""
    flags = ("--nocache_test_results", "--test_output=all", "--report=report")
    print(workspace.test(*args, *flags, code=code, env=variables).err)
    return json.loads((workspace.root / "report/report.json").read_text())["tests"]


def passes(workspace, *args, **variables):
    assert {test["status"] for test in results(workspace, *args, **variables)} == {"PASSED"}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def amd_chip():
    for node in sorted(Path("/sys/class/kfd/kfd/topology/nodes").glob("*/properties")):
        if version := int(re.search(r"gfx_target_version (\d+)", node.read_text())[1]):
            return f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"
    pytest.fail("ROCm's driver knows no GPU")


def test_there_is_a_gpu():
    assert VENDORS, "this machine has no GPU of NVIDIA's, AMD's or Intel's"


@in_both_sandboxes
def test_opencl(example, sandbox):
    passes(example("kernel_reduction"), "//:gpu_test", PYBUILD_SANDBOX=sandbox)


class TestOnNvidia:
    __test__ = "nvidia" in VENDORS

    @pytest.fixture
    def cuda(self, example):
        workspace = example("cuda_program")
        # The driver compiles this PTX for any chip that is older than the example's.
        edit(workspace.root / "BUILD", "sm_80", "sm_50")
        return workspace

    @in_both_sandboxes
    def test_cuda(self, cuda, sandbox):
        passes(cuda, "//:gpu_test", PYBUILD_SANDBOX=sandbox)

    def test_a_program_with_the_static_runtime(self, cuda):
        assert cuda.pybuild("run", "//:program").out == "-0.75 0 0.5\n"

    def test_the_driver_compiles_the_ptx(self, cuda):
        passes(cuda, "//:gpu_test", "--test_env=CUDA_FORCE_PTX_JIT=1")

    def test_relocatable_device_code(self, cuda):
        edit(cuda.root / "BUILD", 'srcs = ["activate.cu"],', 'srcs = ["activate.cu", "own.cu"], rdc = True,')
        edit(cuda.root / "BUILD", 'device_deps = [":activation"],', "")
        own = 'extern "C" __device__ float softsign(float x) { return x / (1 + fabsf(x)); }'
        passes(cuda.write({"own.cu": own}), "//:gpu_test")

    def test_a_wrong_kernel_fails(self, cuda):
        edit(cuda.root / "activation.cl", "(1 +", "(2 +")
        assert results(cuda, "//:gpu_test", code=3)[0]["status"] == "FAILED"
        assert "-0.6 0 0.333333" in (cuda.root / "pybuild-testlogs/gpu_test/test.log").read_text()

    def test_a_hidden_gpu_is_a_skip_and_one_that_does_not_start_a_failure(self, cuda):
        assert results(cuda, "//:gpu_test", CUDA_VISIBLE_DEVICES="")[0]["status"] == "SKIPPED"
        results(cuda, "//:gpu_test", code=3, CUDA_VISIBLE_DEVICES="99")
        log = (cuda.root / "pybuild-testlogs/gpu_test/test.log").read_text()
        assert "it does not start: no CUDA-capable device is detected" in log


class TestOnAmd:
    __test__ = "amd" in VENDORS

    @in_both_sandboxes
    def test_hip(self, example, sandbox):
        workspace = example("hip_library")
        edit(workspace.root / "BUILD", '"rocm -mcpu=gfx90a",', "")
        edit(workspace.root / "BUILD", "gfx1030", amd_chip())
        if os.path.exists("/opt/rocm/lib/libamdhip64.so"):
            edit(workspace.root / "MODULE.bazel", '"/usr"', '"/opt/rocm"')
            library = '"lib/libamdhip64.so", linkopts = ["-Wl,-rpath,/opt/rocm/lib"]'
            edit(workspace.root / "hip.BUILD", '"lib/x86_64-linux-gnu/libamdhip64.so"', library)
        passes(workspace, "//:gpu_test", PYBUILD_SANDBOX=sandbox)
