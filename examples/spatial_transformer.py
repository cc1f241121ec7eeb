"""Trains a spatial transformer to straighten and read rotated, shifted handwritten digits."""

import argparse
import math
from pathlib import Path

import torch
import torch.nn.functional as F
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from torch import Tensor, nn
from tqdm import trange

import torch_vk

SIZE = 24
MAX_ANGLE = math.radians(60)
MAX_SHIFT = 0.2  # of half the image
HELD_OUT = 360
BATCH = 48
STEPS = 500


def warp(images: Tensor, poses: Tensor) -> Tensor:
    """Resamples each image at its pose: an angle and two shifts."""
    angle, x, y = poses.unbind(1)
    cos, sin = angle.cos(), angle.sin()
    matrices = torch.stack([cos, -sin, x, sin, cos, y], 1).view(-1, 2, 3)
    grid = F.affine_grid(matrices, list(images.shape), align_corners=False)
    return F.grid_sample(images, grid, align_corners=False)


def distort(images: Tensor) -> Tensor:
    limits = torch.tensor([MAX_ANGLE, MAX_SHIFT, MAX_SHIFT])
    return warp(images, (2 * torch.rand(len(images), 3) - 1) * limits)


def shuffled_digits() -> tuple[Tensor, Tensor]:
    """scikit-learn's 8x8 digits, enlarged and given room to turn, and their labels."""
    digits = load_digits()
    images = torch.tensor(digits.images, dtype=torch.float32).unsqueeze(1) / 16
    images = F.pad(F.interpolate(images, size=SIZE - 8, mode="bilinear"), [4] * 4)
    order = torch.randperm(len(images))
    return images[order], torch.tensor(digits.target)[order]


class SpatialTransformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        pose = nn.Linear(64, 3)
        nn.init.zeros_(pose.weight)  # At first, images stay as they are.
        nn.init.zeros_(pose.bias)
        self.locate = nn.Sequential(
            nn.Conv2d(1, 16, 5, stride=2, padding=2),
            nn.MaxPool2d(2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(16 * (SIZE // 4) ** 2, 64),
            nn.ReLU(),
            pose,
        )
        self.read = nn.Sequential(
            nn.AvgPool2d(2),
            nn.Flatten(),
            nn.Linear((SIZE // 2) ** 2, 128),
            nn.ReLU(),
            nn.Linear(128, 10),
            nn.LogSoftmax(1),
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The straightened images, and the log-probability of each digit."""
        straightened = warp(images, self.locate(images))
        return straightened, self.read(straightened)


def train(model: nn.Module, images: Tensor, labels: Tensor, device: str) -> None:
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=STEPS)
    progress = trange(STEPS, desc="Training", unit="step")
    for step in progress:
        batch = torch.randint(len(images), (BATCH,))
        upright = images[batch]
        straightened, scores = model(distort(upright).to(device))
        # The labels alone would be content with any steady tilt; the second term asks for none.
        loss = F.nll_loss(scores, labels[batch].to(device))
        loss = loss + 30 * F.mse_loss(straightened, upright.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 10 == 0:
            progress.set_postfix(loss=f"{loss.item():.2f}")


def save_picture(inputs: Tensor, straightened: Tensor, guesses: Tensor, path: Path) -> None:
    figure = Figure(figsize=(12, 6), layout="constrained")
    figure.suptitle("Held-out digits: each input beside its straightened version")
    for index, axes in enumerate(figure.subplots(4, 5).flat):
        gap = torch.full((SIZE, 1), 0.2)
        axes.imshow(torch.hstack([inputs[index, 0], gap, straightened[index, 0]]), cmap="gray_r")
        axes.set(title=f"read as {int(guesses[index])}", xticks=[], yticks=[])
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, default=Path("straightened_digits.png"))
    picture = parser.parse_args().picture

    device = "vk"
    print(f"Device: {torch_vk.vk.get_device_name()}", flush=True)
    torch.manual_seed(0)
    images, labels = shuffled_digits()
    model = SpatialTransformer().to(device)
    train(model, images[HELD_OUT:], labels[HELD_OUT:], device)

    inputs = distort(images[:HELD_OUT])
    with torch.no_grad():
        straightened, scores = model(inputs.to(device))
    guesses = scores.argmax(1).cpu()
    accuracy = (guesses == labels[:HELD_OUT]).float().mean()
    print(f"Accuracy on {HELD_OUT} held-out digits: {accuracy:.1%}")
    save_picture(inputs, straightened.cpu(), guesses, picture)
    print(f"Picture: {picture}")


if __name__ == "__main__":
    main()
