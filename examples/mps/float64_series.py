"""Moves NumPy's float64 to the GPU, normalises it there and fits a float32 model to it."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

# float32 would round away all the variation in these readings.
readings = 1e9 + np.random.default_rng(0).normal(size=(40, 1, 360, 4))
series = torch.from_numpy(readings).to("mps")
scaled = (series - series.mean(dim=2, keepdim=True)) / series.std(dim=2, keepdim=True)
inputs = scaled.float()
targets = inputs.sum(dim=3, keepdim=True)

torch.manual_seed(0)
model = nn.Conv2d(1, 1, (1, 4)).to("mps")
optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
for step in range(5):
    optimizer.zero_grad()
    loss = F.mse_loss(model(inputs), targets)
    loss.backward()
    optimizer.step()
    print(f"step {step} on {loss.device} from {scaled.dtype}: loss {loss.item():.4f}")
