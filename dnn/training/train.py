"""Trains both networks on Fashion-MNIST, and writes their weights and the test images under dnn/.

Needs PyTorch, NumPy and Debian's dataset-fashion-mnist. Run measure.py afterwards.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import torch
from networks import MODEL_PARAMS, NETWORKS, parameter_files
from torch import Tensor, nn

EPOCHS = 6
BATCH = 128
TEST_IMAGES = 1000


def read_split(dataset: Path, split: str) -> tuple[Tensor, Tensor]:
    """Images and labels as bytes, without the headers of their IDX files."""
    images = gzip.decompress((dataset / f"{split}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((dataset / f"{split}-labels-idx1-ubyte.gz").read_bytes())
    return (
        torch.tensor(np.frombuffer(images, np.uint8, offset=16)).reshape(-1, 1, 28, 28),
        torch.tensor(np.frombuffer(labels, np.uint8, offset=8)),
    )


def train(network: nn.Module, images: Tensor, labels: Tensor) -> None:
    optimizer = torch.optim.AdamW(network.parameters())
    steps = len(images) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=5e-3, total_steps=EPOCHS * steps)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images))[: steps * BATCH].split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images[batch] / 255), labels[batch].long()).backward()
            optimizer.step()
            schedule.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    dataset = parser.parse_args().dataset
    torch.set_num_threads(1)

    images, labels = read_split(dataset, "t10k")
    compact = MODEL_PARAMS.parent / "fashion_mnist"
    compact.mkdir(exist_ok=True)
    images[:TEST_IMAGES].numpy().tofile(compact / "test_images.u8")
    labels[:TEST_IMAGES].numpy().tofile(compact / "test_labels.u8")

    for name, make in NETWORKS.items():
        torch.manual_seed(0)
        network = make()
        train(network, *read_split(dataset, "train"))
        for path, values in parameter_files(name, network):
            path.parent.mkdir(parents=True, exist_ok=True)
            values.numpy().tofile(path)
        with torch.no_grad():
            predicted = torch.cat([network.eval()(batch / 255).argmax(1) for batch in images.split(500)])
        print(f"{name}: {(predicted == labels).float().mean():.2%} of {len(labels)} test images", flush=True)


if __name__ == "__main__":
    main()
