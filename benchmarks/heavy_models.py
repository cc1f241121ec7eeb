"""Models that keep a large GPU busy, as nearly every model does a small one."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision import models

from benchmarks.case import Case
from benchmarks.models import image_classifier, language_model, training


def text_encoder(device: str) -> Case:
    """The size of BERT-base, with a label for each token."""
    layers = [
        nn.TransformerEncoderLayer(768, 12, 3072, dropout=0, activation="gelu", batch_first=True)
        for _ in range(12)
    ]
    model = nn.Sequential(nn.Embedding(30000, 768), *layers, nn.Linear(768, 9))
    words, labels = torch.randint(30000, (48, 384)), torch.randint(9, (48, 384))
    return training(model, words, labels, device, torch.bfloat16)


class Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        def half() -> list[nn.Module]:
            return [nn.GroupNorm(32, width), nn.SiLU(), nn.Conv2d(width, width, 3, padding=1)]

        super().__init__(*half(), *half())

    def forward(self, input: Tensor) -> Tensor:
        change: Tensor = super().forward(input)
        return input + change


class Level(nn.Module):
    """A level of a U-Net, around all those below it."""

    def __init__(self, width: int, *wider: int) -> None:
        super().__init__()
        self.before, self.after = Residual(width), Residual(width)
        self.below = nn.Sequential(
            nn.Conv2d(width, wider[0], 3, stride=2, padding=1),
            Level(*wider) if len(wider) > 1 else Residual(wider[0]),
        )
        self.merge = nn.Conv2d(width + wider[0], width, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(x)
        joined = torch.cat([x, F.interpolate(self.below(x), scale_factor=2)], 1)
        result: Tensor = self.after(self.merge(joined))
        return result


class Segmenter(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(
            nn.Conv2d(3, 128, 3, padding=1), Level(128, 256, 512, 512), nn.Conv2d(128, 8, 1)
        )

    def forward(self, input: Tensor) -> Tensor:
        scores: Tensor = super().forward(input)
        return scores.movedim(1, -1)


def unet(device: str) -> Case:
    images, labels = torch.randn(24, 3, 96, 96), torch.randint(8, (24, 96, 96))
    return training(Segmenter(), images, labels, device, torch.bfloat16)


large_images = partial(image_classifier, batch=96, side=224)

HEAVY_MODELS: dict[str, Callable[[str], Case]] = {
    "ResNet-101": partial(large_images, models.resnet101, None),
    "VGG-13": partial(large_images, partial(models.vgg13, dropout=0), None),
    "ConvNeXt-S, bfloat16": partial(
        large_images, partial(models.convnext_small, stochastic_depth_prob=0), torch.bfloat16
    ),
    "ViT-B/16, bfloat16": partial(large_images, models.vit_b_16, torch.bfloat16),
    "text encoder, bfloat16": text_encoder,
    "U-Net, bfloat16": unet,
    "large language model, bfloat16": partial(language_model, words=32000, width=1536, depth=12),
}
