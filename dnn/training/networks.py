"""The two networks in PyTorch, layer for layer as in dnn/benchmarks, and their files in HPVM's layout."""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

MODEL_PARAMS = Path(__file__).parent.parent / "model_params"


class LeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv2d_1 = nn.Conv2d(1, 16, 5, padding=2)
        self.conv2d_2 = nn.Conv2d(16, 32, 5)
        self.dense_1 = nn.Linear(32 * 5 * 5, 96)
        self.dense_2 = nn.Linear(96, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = F.max_pool2d(self.conv2d_1(x).tanh(), 2)
        x = F.max_pool2d(self.conv2d_2(x).tanh(), 2)
        logits: Tensor = self.dense_2(self.dense_1(x.flatten(1)).tanh())
        return logits


class ResNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv2d_1 = nn.Conv2d(1, 16, 3, padding=1, bias=False)
        self.norm_1 = nn.BatchNorm2d(16, eps=1e-3)
        self.conv2d_2 = nn.Conv2d(16, 16, 3, padding=1, bias=False)
        self.norm_2 = nn.BatchNorm2d(16, eps=1e-3)
        self.conv2d_3 = nn.Conv2d(16, 48, 3, stride=2, padding=1, bias=False)
        self.norm_3 = nn.BatchNorm2d(48, eps=1e-3)
        self.depthwise_1 = nn.Conv2d(48, 48, 3, padding=1, groups=48, bias=False)
        self.norm_4 = nn.BatchNorm2d(48, eps=1e-3)
        self.conv2d_4 = nn.Conv2d(48, 48, 1)
        self.dense_1 = nn.Linear(48 * 3 * 3, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = F.max_pool2d(self.norm_1(self.conv2d_1(x)).relu(), 2)
        x = (x + self.norm_2(self.conv2d_2(x))).relu()
        x = self.norm_3(self.conv2d_3(x)).relu()
        x = (x + self.conv2d_4(self.norm_4(self.depthwise_1(x)).relu())).relu()
        logits: Tensor = self.dense_1(F.avg_pool2d(x, 3, stride=2).flatten(1))
        return logits


NETWORKS: dict[str, type[nn.Module]] = {"lenet_fashion": LeNet, "resnet_fashion": ResNet}


def parameter_files(name: str, network: nn.Module) -> Iterator[tuple[Path, Tensor]]:
    """Each parameter's file, with a view of the parameter in that file's order."""
    for layer_name, layer in network.named_children():
        if isinstance(layer, nn.BatchNorm2d):
            views = {
                "gamma": layer.weight,
                "beta": layer.bias,
                "mean": layer.running_mean,
                "variance": layer.running_var,
            }
        elif isinstance(layer, nn.Linear):
            views = {"w": layer.weight.T, "b": layer.bias}
        else:
            views = {"w": layer.weight, "b": layer.bias}
        for suffix, view in views.items():
            if isinstance(view, torch.Tensor):
                yield MODEL_PARAMS / name / f"{layer_name}_{suffix}.bin", view.detach()
