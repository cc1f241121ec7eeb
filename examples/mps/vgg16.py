"""Trains a new head on VGG16, whose adaptive pooling stretches a 1x1 map to 7x7 here."""

import torch
import torch.nn.functional as F
from torch import nn
from torchvision.models.vgg import cfgs, make_layers

device = "mps" if torch.backends.mps.is_available() else "cpu"
torch.manual_seed(0)
features = make_layers(cfgs["D"], batch_norm=True).requires_grad_(False).to(device)
head = nn.Sequential(
    nn.Conv2d(512, 16, 1), nn.AdaptiveAvgPool2d((7, 7)), nn.Flatten(), nn.Linear(16 * 7 * 7, 10)
).to(device)

maps = features(torch.randn(2, 3, 32, 32, device=device))
labels = torch.tensor([3, 7], device=device)
optimizer = torch.optim.SGD(head.parameters(), lr=0.001)
for step in range(5):
    optimizer.zero_grad()
    loss = F.cross_entropy(head(maps), labels)
    loss.backward()
    optimizer.step()
    print(f"step {step} on {loss.device}: loss {loss.item():.4f}")
torch.mps.empty_cache()
