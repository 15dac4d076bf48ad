"""Runs the committed weights on the committed images in PyTorch, and writes dnn/accuracies.txt."""

import numpy as np
import torch
from networks import MODEL_PARAMS, NETWORKS, LeNet, parameter_files
from torch import Tensor, nn
from torch.nn import functional as F

DNN = MODEL_PARAMS.parent


def load(name: str) -> nn.Module:
    network = NETWORKS[name]().eval()
    for path, values in parameter_files(name, network):
        values.copy_(torch.from_numpy(np.fromfile(path, np.float32)).reshape(values.shape))
    return network


def approximate_lenet(lenet: LeNet, images: Tensor) -> Tensor:
    """The LeNet under benchmarks/lenet_fashion/data/approximate_confs.txt."""
    # Knob 136 perforates every fourth row from row 1.
    x = lenet.conv2d_1(images)
    x[:, :, 1::4] = (x[:, :, 0::4] + x[:, :, 2::4]) / 2
    x = F.max_pool2d(x.tanh(), 2)

    # Knob 236 drops every fourth tap of a filter from tap 0, and scales the others up.
    filters = lenet.conv2d_2.weight.flatten(1) * (4 / 3)
    filters[:, 0::4] = 0
    x = F.conv2d(x, filters.view_as(lenet.conv2d_2.weight), lenet.conv2d_2.bias)
    x = F.max_pool2d(x.tanh(), 2)

    # Knob 12 rounds the operands and the result to half precision.
    x = (x.flatten(1).half().float() @ lenet.dense_1.weight.T.half().float()).half().float()
    logits: Tensor = lenet.dense_2((x + lenet.dense_1.bias).tanh())
    return logits


def test_set() -> tuple[Tensor, Tensor]:
    images, labels = (
        torch.from_numpy(np.fromfile(DNN / "fashion_mnist" / name, np.uint8))
        for name in ("test_images.u8", "test_labels.u8")
    )
    return images.reshape(-1, 1, 28, 28) / 255, labels


@torch.no_grad()
def main() -> None:
    images, labels = test_set()
    results = {name: load(name)(images) for name in NETWORKS}
    lenet = load("lenet_fashion")
    assert isinstance(lenet, LeNet)
    results["lenet_fashion_approximate"] = approximate_lenet(lenet, images)

    lines = [f"# Written by training/measure.py: PyTorch's accuracy in percent on {len(labels)} test images."]
    for name, logits in results.items():
        lines.append(f"{name} {100 * (logits.argmax(1) == labels).double().mean():.2f}")
        # One image is worth more than the tests' tolerance, so rounding must not be able to flip any.
        first, second = logits.topk(2).values.T
        print(f"{lines[-1]}; the closest call is by {(first - second).min():.5f}")
    (DNN / "accuracies.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
