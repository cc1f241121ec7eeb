"""A small computation for each family of kernels, to hold a driver against the CPU."""

import itertools
import math
import random
from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_vk import vk

SHAPE = (4, 8, 40, 32)


def _special_values(x: Tensor) -> Tensor:
    odd = x.new_tensor([0.0, -0.0, torch.inf, -torch.inf, torch.nan, 1e10, -2.0, 100.0])
    return torch.stack([odd * 0, odd.tanh(), odd.sin(), odd.pow(3), odd.clamp(min=1), 1 / odd])


def _integers(x: Tensor) -> Tensor:
    wide = (x * 64).long() * (2**40 + 1)
    return wide // 7 + wide % -5 + wide.sum(0) + wide.to(torch.int8)


def _half_precision(x: Tensor) -> Tensor:
    return torch.stack([x.half().float(), x.bfloat16().float()]).detach()


def _recurrence(x: Tensor) -> Tensor:
    weights = [x[0, 0, :32] / 4, x[0, 1, :32, :8] / 4]
    state = [x.new_zeros(1, 8, 8)] * 2
    return torch.lstm(x[1], state, weights, False, 1, 0.0, True, False, True)[0]


def _optimizer(x: Tensor) -> Tensor:
    weights = [part.detach().clone() for part in x]
    for weight in weights:
        weight.grad = weight.cos()
    torch._foreach_addcmul_(weights, weights, torch._foreach_exp(weights), 0.1)
    torch.optim.AdamW(weights, fused=True).step()
    return torch.stack(weights)


def _random_numbers(x: Tensor) -> Tensor:
    """The devices draw different numbers, so this gives moments, rounded far above their noise."""
    draws = x.new_empty(2**18).normal_(3, 2, generator=torch.Generator(x.device).manual_seed(0))
    return torch.stack([draws.mean(), draws.std()]).round(decimals=1)


def _linear_algebra(x: Tensor) -> Tensor:
    matrices = x[0, :, :32] + 16 * torch.eye(32, device=x.device)
    solution: Tensor = torch.linalg.solve(matrices, x[1, :, :32])
    return solution


FAMILIES: dict[str, Callable[[Tensor], Tensor]] = {
    "copies": lambda x: torch.cat([x.transpose(1, 3).flatten(), x[:, ::3].flatten()]),
    "elementwise": lambda x: F.gelu(x).exp() * x[0].sigmoid() + x.abs().log1p(),
    "special values": _special_values,
    "special functions": lambda x: (x * x + 1).lgamma() + x.erfc(),
    "integers": _integers,
    "float16 and bfloat16": _half_precision,
    "complex numbers": lambda x: torch.view_as_real(torch.complex(x, x.flip(0)).exp()),
    "reductions": lambda x: x.sum(0) + x.var((0, 2))[:, None] + x.amax() + x.mean(),
    "scans": lambda x: x.flatten(1).cumsum(1) / 64,
    "sorting": lambda x: x.flatten(1).sort(stable=True).values,
    "indexing": lambda x: x[0, 0].index_add(0, (x[1, 0, :, 0] > 0).long(), x[2, 0])[[1, 0, 1]],
    "embeddings": lambda x: F.embedding((x[0].abs() * 4).long(), x[1, 0]),
    "histograms": lambda x: x.detach().histc(16, -4, 4),
    "matrix products": lambda x: x.flatten(0, 1).flatten(1) @ x.view(1280, 32) + x[0, 0, 0],
    "convolutions": lambda x: F.conv2d(x, x[:, :, :3, :3], x[:, 0, 0, 0], padding=1),
    "pooling": lambda x: F.adaptive_avg_pool2d(F.max_pool2d(x, 2), 7),
    "padding and resizing": lambda x: F.interpolate(
        F.pad(x, (1, 2, 3, 4), "reflect"), scale_factor=1.5, mode="bilinear"
    ),
    "grid sampling": lambda x: F.grid_sample(x, x[:, :, :, :2].detach() / 3, align_corners=False),
    "norms": lambda x: F.layer_norm(F.batch_norm(x, None, None, training=True), [32]),
    "softmax and losses": lambda x: F.cross_entropy(x, x.flip(0).argmax(1), reduction="none"),
    "distances": lambda x: torch.cdist(x[0], x[1], p=3),
    "attention": lambda x: F.scaled_dot_product_attention(x, x.flip(0), x, is_causal=True),
    "recurrent layers": _recurrence,
    "optimizers": _optimizer,
    "random numbers": _random_numbers,
    "linear algebra": _linear_algebra,
    "Fourier transforms": lambda x: torch.view_as_real(torch.fft.rfft2(x, norm="ortho")),
}


# These choose their own dtypes.
_SINGLE_ONLY = {"special values", "integers", "float16 and bfloat16", "random numbers"}
_ALSO_NARROW = (
    "copies",
    "elementwise",
    "reductions",
    "matrix products",
    "convolutions",
    "norms",
    "attention",
)
_TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-4, torch.float16: 2e-2, torch.bfloat16: 1e-1}


def _results(compute: Callable[[Tensor], Tensor], x: Tensor, grid: torch.dtype) -> list[Tensor]:
    results = [compute(x.requires_grad_())]
    if results[0].requires_grad:
        upstream = torch.randn(results[0].shape, generator=torch.Generator().manual_seed(1))
        results += torch.autograd.grad(results[0], x, upstream.to(grid).to(results[0]))
    return [result.detach().cpu() for result in results]


def check(family: str, device: str, dtype: torch.dtype = torch.float32, offset: int = 0) -> None:
    """Raises unless the device computes the CPU's results and gradients, in float32 by itself."""
    noise = torch.randn(offset + math.prod(SHAPE), generator=torch.Generator().manual_seed(0))
    fallbacks = vk.fallbacks()
    # The CPU's own 16-bit kernels round too often to be the judge.
    places = (device, dtype), ("cpu", torch.promote_types(dtype, torch.float32))
    actual, expected = (
        _results(FAMILIES[family], noise.to(dtype).to(*place)[offset:].view(SHAPE), dtype)
        for place in places
    )
    if dtype != torch.float64 and vk.fallbacks() != fallbacks:
        raise AssertionError(f"the CPU did part of the work: {vk.fallbacks()}")
    for got, want in zip(actual, expected, strict=True):
        tolerance = _TOLERANCES[dtype] if want.is_floating_point() else 0
        scale = max(1.0, want[want.isfinite()].abs().float().median().item())
        got = got.to(want.dtype) if dtype.itemsize == 2 else got
        torch.testing.assert_close(
            got, want, rtol=tolerance, atol=tolerance * scale, equal_nan=True
        )


def variations(device: str) -> Iterator[tuple[str, Callable[[], None]]]:
    """More checks, in an order in which any start is a fair sample."""
    cases = [(family, torch.float32, 1) for family in FAMILIES]
    cases += [(family, torch.float64, 0) for family in FAMILIES if family not in _SINGLE_ONLY]
    cases += itertools.product(_ALSO_NARROW, (torch.float16, torch.bfloat16), (0, 1))
    random.Random(0).shuffle(cases)
    for family, dtype, offset in cases:
        name = f"{family}, {str(dtype).removeprefix('torch.')}{', unaligned' * offset}"
        yield name, partial(check, family, device, dtype, offset)
