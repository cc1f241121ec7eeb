"""Trains a small UNet in mixed precision, on one-channel images that are stored channels-last."""

import torch
import torch.nn.functional as F
from torch import nn


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU())
        self.middle = nn.Sequential(nn.MaxPool2d(2), nn.Conv2d(8, 16, 3, padding=1), nn.ReLU())
        self.up = nn.ConvTranspose2d(16, 8, 2, stride=2)
        self.head = nn.Conv2d(16, 1, 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        skip = self.down(images)
        logits: torch.Tensor = self.head(torch.cat([skip, self.up(self.middle(skip))], dim=1))
        return logits


device = torch.device("mps:0")
torch.manual_seed(0)
images = torch.rand(4, 32, 32, 1).to(device).permute(0, 3, 1, 2)
masks = (images > 0.5).float()
model = UNet().to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
scaler = torch.amp.GradScaler("mps", init_scale=1024)
for step in range(5):
    optimizer.zero_grad()
    with torch.autocast(device_type="mps", dtype=torch.float16):
        logits = model(images)
        loss = F.binary_cross_entropy_with_logits(logits, masks)
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    print(f"step {step} on {loss.device} in {logits.dtype}: loss {loss.item():.4f}")
