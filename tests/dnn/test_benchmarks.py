"""The networks in dnn/, built and tested as a user does."""

import re

from harness import CHECKOUT

LENET = ["//dnn:lenet_fashion_approximate_test", "//dnn:lenet_fashion_cudnn_test", "//dnn:lenet_fashion_test"]
RESNET = ["//dnn:resnet_fashion_cudnn_test", "//dnn:resnet_fashion_test"]


def test_networks_pass_and_an_edit_reruns_only_its_readers(workspace):
    workspace.copy("dnn").share_cache()
    workspace.build("//dnn/...")
    # From here on, results must be this run's own.
    workspace.write({".pybuildrc": ""})
    first = workspace.test("//dnn/...", "--nocache_test_results")
    assert first.ran == LENET + RESNET
    assert re.search(r"resnet_fashion_test +PASSED.*\s+accuracy +92\s+expected +92\n", first.err)
    assert workspace.test("//dnn/...").ran == []

    conf = workspace.root / "dnn/benchmarks/resnet_fashion/data/tuner_confs.txt"
    original = conf.read_text()
    conf.write_text(original.replace("4 cpu pool_max fp32 11", "4 cpu pool_max fp32 99"))
    broken = workspace.test("//dnn/...", "--test_output=errors", code=3)
    assert broken.ran == ["//dnn:resnet_fashion_test"]
    assert "dnn/benchmarks/resnet_fashion/data/tuner_confs.txt:7: unknown knob 99" in broken.out + broken.err
    conf.write_text(original)

    weights = workspace.root / "dnn/model_params/resnet_fashion/dense_1_w.bin"
    weights.write_bytes(bytes(weights.stat().st_size))
    zeroed = workspace.test("//dnn/...", code=3)
    assert zeroed.ran == RESNET
    assert sorted(set(re.findall(r"(//dnn:\w+) +FAILED", zeroed.err))) == RESNET

    weights.write_bytes(bytes(100))
    truncated = workspace.test("//dnn:dnn_benchmarks_test", "--test_output=errors", code=3)
    assert truncated.ran == RESNET
    assert "resnet_fashion/dense_1_w.bin has 100 bytes, but 17280 are needed" in truncated.out + truncated.err


def test_networks_are_well_trained_and_small():
    lines = (CHECKOUT / "dnn/accuracies.txt").read_text().splitlines()[1:]
    assert min(float(line.split()[1]) for line in lines) >= 88
    assert sum(path.stat().st_size for path in (CHECKOUT / "dnn").rglob("*")) < 4_000_000
