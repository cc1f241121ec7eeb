"""Trains a spatial transformer: affine_grid, grid_sample and nll_loss, forward and backward."""

import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(1, 8, 7), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten())
        self.locate = nn.Linear(8 * 11 * 11, 6)
        self.classify = nn.Linear(28 * 28, 10)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        change = 0.01 * self.locate(self.features(images)).view(-1, 2, 3)
        theta = torch.eye(2, 3, device=images.device) + change
        grid = F.affine_grid(theta, list(images.shape), align_corners=False)
        straightened = F.grid_sample(images, grid, align_corners=False)
        return F.log_softmax(self.classify(straightened.flatten(1)), dim=1)


device = torch.device("mps" if torch.backends.mps.is_available() else "cpu")
torch.manual_seed(0)
images, labels = torch.randn(64, 1, 28, 28).to(device), torch.randint(10, (64,)).to(device)
model = Net().to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.03)
for step in range(5):
    optimizer.zero_grad()
    loss = F.nll_loss(model(images), labels)
    loss.backward()
    optimizer.step()
    print(f"step {step} on {loss.device}: loss {loss.item():.4f}")
