"""Whole models: the gradients and the updated weights are the CPU's, with no fallback."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from parity import assert_matches_cpu, sample


class SpatialTransformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.locate = nn.Sequential(
            nn.Conv2d(1, 3, 3), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(27, 6)
        )
        self.classify = nn.Sequential(nn.Flatten(), nn.Linear(64, 4), nn.LogSoftmax(1))

    def forward(self, x):
        grid = F.affine_grid(self.locate(x).view(-1, 2, 3), x.shape, align_corners=False)
        return self.classify(F.grid_sample(x, grid, align_corners=False))


class EncoderDecoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = (
            nn.LSTM(2, 4, batch_first=True),
            nn.LSTM(4, 4, batch_first=True),
        )

    def forward(self, x):
        seen, state = self.encoder(x)
        steps = [seen[:, -1:]]
        for _ in range(3):
            step, state = self.decoder(steps[-1], state)
            steps.append(step)
        return torch.cat(steps, 1).sum(1)


class ChannelsLastImages(nn.Sequential):
    def __init__(self):
        super().__init__(
            nn.Conv2d(1, 4, 3, bias=False),
            nn.BatchNorm2d(4),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(4, 2, 2, stride=2),
            nn.AdaptiveAvgPool2d(7),
            nn.Flatten(),
            nn.Linear(98, 4),
        )

    def forward(self, x):
        return super().forward(x.permute(0, 3, 1, 2))


class CausalTransformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(4, 2, 8, 0.0, "gelu", batch_first=True)

    def forward(self, x):
        mask = nn.Transformer.generate_square_subsequent_mask(x.size(1), x.device, x.dtype)
        return self.layer(x, mask, is_causal=True)[:, -1]


# Emulated doubles take long to compile.
SLOW_IF_EMULATED = [pytest.mark.slow] * (not torch.vk.get_device_properties().has_float64)


@pytest.mark.parametrize(
    "dtype", [torch.float32, pytest.param(torch.float64, marks=SLOW_IF_EMULATED)]
)
@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (SpatialTransformer, (1, 8, 8)),
        (EncoderDecoder, (5, 2)),
        (ChannelsLastImages, (5, 5, 1)),
        (CausalTransformer, (6, 4)),
    ],
)
def test_two_steps(make, shape, dtype):
    original = make().to(dtype)

    def train(x, labels):
        model = copy.deepcopy(original).to(x.device)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
        for _ in range(2):
            optimizer.zero_grad()
            F.cross_entropy(model(x), labels).backward()
            optimizer.step()
        return [model.state_dict(), [weight.grad for weight in model.parameters()]]

    assert_matches_cpu(train, sample(3, *shape, dtype=dtype), torch.tensor([0, 3, 1]))


@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize("name", ["SGD", "Adam", "AdamW", "RMSprop", "Adagrad", "Adamax", "NAdam"])
def test_optimizers_update_a_transposed_parameter(name, foreach):
    def train(weight):
        weight = nn.Parameter(weight.t())
        optimizer = getattr(torch.optim, name)([weight], lr=0.05, weight_decay=0.1, foreach=foreach)
        for _ in range(3):
            optimizer.zero_grad()
            weight.tanh().square().sum().backward()
            nn.utils.clip_grad_norm_(weight, 1.0)
            optimizer.step()
        return weight

    assert_matches_cpu(train, sample(7, 4))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_attention_with_a_fully_masked_row(dtype):
    keep = torch.ones(5, 5, dtype=torch.bool).tril(-1)
    heads = [sample(2, 5, 3, 8, dtype=dtype).transpose(1, 2) for _ in range(3)]
    assert_matches_cpu(F.scaled_dot_product_attention, *heads, keep, grad=True)
