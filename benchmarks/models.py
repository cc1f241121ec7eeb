"""Small models. Weights and data come from the host, so every device has the same first result."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision import models
from transformers import GPT2Config, GPT2LMHeadModel

from benchmarks.case import Case

NEW_TOKENS = 20


def training(
    model: nn.Module,
    inputs: Tensor,
    labels: Tensor,
    device: str,
    precision: torch.dtype | None = None,
) -> Case:
    """AdamW with clipping, and autocast to `precision`."""
    model, inputs, labels = model.to(device), inputs.to(device), labels.to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)

    def step(forward: Callable[[Tensor], Tensor] = model) -> Tensor:
        optimizer.zero_grad()
        with torch.autocast(inputs.device.type, precision, enabled=precision is not None):
            loss = F.cross_entropy(forward(inputs).flatten(0, -2), labels.flatten())
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        return loss

    return Case(step, model=model)


def perceptron(device: str) -> Case:
    hidden = [layer for _ in range(4) for layer in (nn.Linear(200, 200), nn.ReLU())]
    model = nn.Sequential(*hidden, nn.Linear(200, 10))
    return training(model, torch.randn(100, 200), torch.randint(10, (100,)), device)


def image_classifier(
    build: Callable[..., nn.Module],
    precision: torch.dtype | None,
    device: str,
    batch: int = 48,
    side: int = 160,
) -> Case:
    images, labels = torch.randn(batch, 3, side, side), torch.randint(100, (batch,))
    return training(build(num_classes=100), images, labels, device, precision)


class Tagger(nn.Module):
    def __init__(self, layer: Callable[..., nn.Module]) -> None:
        super().__init__()
        self.embed = nn.Embedding(5000, 100)
        self.read = layer(100, 200, num_layers=2, bidirectional=True, batch_first=True)
        self.classify = nn.Linear(400, 17)

    def forward(self, words: Tensor) -> Tensor:
        scores: Tensor = self.classify(self.read(self.embed(words))[0])
        return scores


def tagger(layer: Callable[..., nn.Module], device: str) -> Case:
    return training(
        Tagger(layer), torch.randint(5000, (32, 50)), torch.randint(17, (32, 50)), device
    )


class DecoderBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).unflatten(2, (3, -1, 64)).transpose(1, 3).unbind(2)
        heads = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.merge(heads.transpose(1, 2).flatten(2))
        fed: Tensor = self.feed(x)
        return x + fed


def language_model(device: str, words: int = 10000, width: int = 384, depth: int = 6) -> Case:
    blocks = [DecoderBlock(width) for _ in range(depth)]
    model = nn.Sequential(nn.Embedding(words, width), *blocks, nn.Linear(width, words))
    text = torch.randint(words, (4, 1025))
    return training(model, text[:, :-1], text[:, 1:], device, torch.bfloat16)


def generation(device: str) -> Case:
    """GPT-2's greedy decoding. Random weights take as long as trained ones."""
    model: Any = GPT2LMHeadModel(GPT2Config())
    model = model.eval().to(device)
    prompt = torch.randint(50000, (1, 16)).to(device)
    options = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS, "pad_token_id": 0}
    return Case(lambda: model.generate(prompt, attention_mask=torch.ones_like(prompt), **options))


# On a large GPU the host bounds most of these steps.
LIGHT_MODELS: dict[str, Callable[[str], Case]] = {
    "perceptron": perceptron,
    "LSTM tagger": partial(tagger, nn.LSTM),
    "GRU tagger": partial(tagger, nn.GRU),
    "ResNet-34": partial(image_classifier, models.resnet34, None),
    "ResNet-50, bfloat16": partial(image_classifier, models.resnet50, torch.bfloat16),
    "MobileNetV2": partial(image_classifier, partial(models.mobilenet_v2, dropout=0), None),
    "language model, bfloat16": language_model,
    f"GPT-2, generating {NEW_TOKENS} tokens": generation,
}
