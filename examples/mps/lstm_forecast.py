"""Trains a batch_first LSTM encoder with a decoder that goes one step at a time."""

import torch
import torch.nn.functional as F
from torch import nn


class Forecaster(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.LSTM(1, 16, batch_first=True)
        self.decoder = nn.LSTM(1, 16, batch_first=True)
        self.head = nn.Linear(16, 1)

    def forward(self, past: torch.Tensor, horizon: int) -> torch.Tensor:
        _, state = self.encoder(past)
        steps = [past[:, -1:]]
        for _ in range(horizon):
            output, state = self.decoder(steps[-1], state)
            steps.append(self.head(output))
        return torch.cat(steps[1:], dim=1)


torch.manual_seed(0)
phases = 6.28 * torch.rand(32, 1, 1, device="mps")
waves = torch.sin(phases + 0.3 * torch.arange(16, device="mps").view(1, -1, 1))
model = Forecaster().to("mps")
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
for step in range(5):
    optimizer.zero_grad()
    loss = F.mse_loss(model(waves[:, :12], horizon=4), waves[:, 12:])
    loss.backward()
    optimizer.step()
    print(f"step {step} on {loss.device}: loss {loss.item():.4f}")
