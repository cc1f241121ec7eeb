"""Fine-tunes a pretrained ResNet-18 from timm on handwritten digits."""

import argparse

import timm
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import Tensor
from tqdm import trange

import torch_vk  # noqa: F401

BATCH = 32
HELD_OUT = 200


def as_pictures(digits: Tensor) -> Tensor:
    return F.interpolate(digits[:, None] / 8 - 1, size=32, mode="bilinear").expand(-1, 3, -1, -1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=150)
    steps = parser.parse_args().steps
    torch.manual_seed(0)

    digits = load_digits()
    images = as_pictures(torch.tensor(digits.images, dtype=torch.float32, device="vk"))
    labels = torch.tensor(digits.target, device="vk")
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=10).to("vk")
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)

    for _ in trange(steps):
        batch = torch.randint(HELD_OUT, len(images), (BATCH,), device="vk")
        optimizer.zero_grad()
        F.cross_entropy(model(images[batch]), labels[batch]).backward()
        optimizer.step()

    with torch.inference_mode():
        right = model.eval()(images[:HELD_OUT]).argmax(1) == labels[:HELD_OUT]
    print(f"accuracy on digits kept out of training: {right.float().mean():.3f}")


if __name__ == "__main__":
    main()
