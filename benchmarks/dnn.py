"""The networks of dnn/ on both targets, beside PyTorch and onnxruntime: 1,000 images in batches of 100.

It needs `pip install torch onnx onnxruntime`. A target's time is that of its whole program, which also
starts, reads its files and prepares its weights. A peer's time is that of the batches alone, once it is warm.
"""

import argparse
import io
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import torch

CHECKOUT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(CHECKOUT / "dnn/training"))

from measure import load, test_set  # noqa: E402
from networks import NETWORKS  # noqa: E402

BATCH = 100

# Classifies all the images, and returns the accuracy in percent.
Contender = Callable[[], float]


def program(name: str, folder: Path, threads: int) -> Contender:
    binary = CHECKOUT / "pybuild-bin/dnn" / name
    folder.mkdir()
    (folder / "dnn").symlink_to(f"{binary}.runfiles/_main/dnn")
    environment = {"OMP_NUM_THREADS": str(threads)}

    def run() -> float:
        subprocess.run([binary], cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
        return float((folder / "final_accuracy").read_text())

    return run


def peers(name: str, threads: int) -> dict[str, Contender]:
    network = torch.nn.Sequential(load(name), torch.nn.Softmax(1)).eval()
    images, labels = test_set()
    batches = images.split(BATCH)

    exported = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(network, batches[:1], exported, input_names=["images"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Idle threads that spin would take the cores from whoever runs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(exported.getvalue(), options)

    def accuracy(scores: list[np.ndarray]) -> float:
        return float(100 * (np.concatenate(scores).argmax(1) == labels.numpy()).mean())

    return {
        "PyTorch": lambda: accuracy([network(batch).numpy() for batch in batches]),
        "onnxruntime": lambda: accuracy([session.run(None, {"images": x.numpy()})[0] for x in batches]),
    }


def processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def medians(contenders: dict[str, Contender], rounds: int, clock: Callable[[], float]) -> dict[str, float]:
    """They take turns, so that a slow spell of the machine falls on all of them."""
    accuracies = {name: round(run(), 2) for name, run in contenders.items()}
    if len(set(accuracies.values())) != 1:
        sys.exit(f"the accuracies differ: {accuracies}")
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            start = clock()
            run()
            times[name].append(clock() - start)
    return {name: statistics.median(each) for name, each in times.items()}


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    subprocess.run([CHECKOUT / "pybuildw", "build", "//dnn:dnn_benchmarks"], cwd=CHECKOUT, check=True)
    torch.set_num_threads(options.threads)
    clock = processor_time if options.cpu_time else time.perf_counter
    print(f"PyTorch {torch.__version__}, onnxruntime {onnxruntime.__version__}, threads: {options.threads}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in NETWORKS:
            targets = {
                target: program(binary, Path(scratch, binary), options.threads)
                for target, binary in (("cudnn", f"{name}_cudnn"), ("tensor", name))
            }
            others = peers(name, options.threads)
            times = medians(targets | others, options.rounds, clock)
            for contender, seconds in times.items():
                ratios = [
                    f"{seconds / times[peer]:5.2f} of {peer}" for peer in others if contender in targets
                ]
                print(f"{name:16}{contender:13}{seconds * 1000:7.1f} ms", *ratios, sep="  ")


if __name__ == "__main__":
    main()
