import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from harness import Workspace

# The vector code that this processor can run, with the name of each level for `tensor` and for oneDNN.
FLAGS = set(Path("/proc/cpuinfo").read_text().split())
LEVELS = {
    level: for_onednn
    for level, for_onednn, needs in [
        ("baseline", "SSE41", set()),
        ("avx2", "AVX2", {"avx2", "fma"}),
        ("avx512", "ALL", {"avx512f"}),
    ]
    if needs <= FLAGS
}


@dataclass(frozen=True)
class Probe:
    """Runs probe.cpp, as built for each target, in a folder with its own conf.txt."""

    programs: dict
    folder: Path
    env: dict

    @staticmethod
    def conf(*nodes):
        return "\n".join(["0", "+++++", "only 1 1 0 0", *nodes, "-----", ""]).encode()

    def run(self, operation, tensors, numbers=(), *, target="tensor", knob="fp32 11", conf=None, stdin=""):
        conf = self.conf(f"1 cpu {operation} {knob}") if conf is None else conf
        (self.folder / "conf.txt").write_bytes(conf)
        command = [self.programs[target], operation]
        for i, tensor in enumerate(tensors):
            tensor.astype(np.float32).tofile(self.folder / f"tensor{i}")
            command += [f"tensor{i}", *tensor.shape]
        return subprocess.run(
            [str(word) for word in [*command, "--", *numbers]],
            cwd=self.folder,
            env=self.env,
            input=stdin,
            capture_output=True,
            errors="replace",
            timeout=60,
        )

    def result(self, *args, **kwargs):
        done = self.run(*args, **kwargs)
        assert done.returncode == 0, done.stderr
        return self.saved("out")

    def saved(self, name):
        out = (self.folder / name).read_bytes()
        shape = np.frombuffer(out, np.uint64, count=4)
        return np.frombuffer(out, np.float32, offset=shape.nbytes).reshape(shape).astype(np.float64)

    def error(self, *args, **kwargs):
        done = self.run(*args, **kwargs)
        assert done.returncode == 1, done.stderr
        return done.stderr


@pytest.fixture
def probe(probe_programs, tmp_path):
    return Probe(probe_programs, tmp_path, {"OMP_NUM_THREADS": "1"})


@pytest.fixture(params=LEVELS)
def level(request, probe):
    probe.env.update(HPVM_MAX_CPU_ISA=request.param, ONEDNN_MAX_CPU_ISA=LEVELS[request.param])
    return request.param


@pytest.fixture(params=["tensor", "cudnn"])
def target(request):
    return request.param


UNTIDINESS = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "trailing blanks": lambda text: text.replace(b"\n", b" \t\n") + b"\n \n",
    "no last newline": lambda text: text.rstrip(),
}


@pytest.fixture(params=UNTIDINESS)
def untidy(request):
    return UNTIDINESS[request.param]


@pytest.fixture(scope="session")
def probe_programs(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("probe"), tmp_path_factory.mktemp("home"))
    workspace.share_cache().write(
        {
            "probe.cpp": Path(__file__).with_name("probe.cpp").read_bytes(),
            "BUILD": """
                load("@pybuild//rules:defs.bzl", "hpvm_binary")
                hpvm_binary(name = "tensor", src = "probe.cpp", conf_file = "conf.txt")
                hpvm_binary(name = "cudnn", src = "probe.cpp", codegen_target = "cudnn")
            """,
            "conf.txt": "",
        }
    ).build()
    workspace.close()
    return {target: workspace.output(target) for target in ("tensor", "cudnn")}
