"""Single operators, each checked against float64 on the host at the size that is timed."""

from collections.abc import Callable
from functools import cache, partial

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.case import Case

SIDE = 4096
SAMPLED = slice(5, None, 97)


@cache
def noise(*shape: int) -> Tensor:
    return torch.randn(shape)


def tiny_chain(device: str) -> Case:
    def chain(x: Tensor) -> Tensor:
        for _ in range(25):
            x = (x * x + x).tanh().neg()
        return x

    values = noise(256).to(device)
    return Case(lambda: chain(values), lambda: chain(noise(256).double()))


def by_rows(function: Callable[[Tensor], Tensor], device: str) -> Case:
    """For a function whose rows are independent."""
    host = noise(4 * SIDE, SIDE)
    values = host.to(device)
    return Case(
        lambda: function(values), lambda: function(host[SAMPLED].double()), lambda r: r[SAMPLED]
    )


def by_columns(function: Callable[[Tensor], Tensor], device: str) -> Case:
    """For a function that makes a row of its result from each column."""
    host = noise(4 * SIDE, SIDE)
    values = host.to(device)
    return Case(
        lambda: function(values), lambda: function(host[:, SAMPLED].double()), lambda r: r[SAMPLED]
    )


def add(device: str) -> Case:
    host = noise(4 * SIDE, SIDE)
    a, b = host.to(device), host.to(device).neg_().mul_(3)
    return Case(lambda: a + b, lambda: -2 * host[SAMPLED].double(), lambda r: r[SAMPLED])


def product(dtype: torch.dtype, layout: str, device: str, rows: int = SIDE) -> Case:
    """`layout` says of each factor whether it is transposed: NN, NT, TN or TT."""
    left, right = noise(2, SIDE, SIDE).to(dtype)
    left = (left.t() if layout[0] == "T" else left)[:rows]
    right = right.t() if layout[1] == "T" else right
    a, b = left.to(device), right.to(device)
    return Case(
        lambda: a @ b, lambda: left.double() @ right[:, SAMPLED].double(), lambda r: r[:, SAMPLED]
    )


def causal_attention(device: str) -> Case:
    def gradients(inputs: Tensor, upstream: Tensor) -> Tensor:
        parts = [part.requires_grad_() for part in inputs.detach()]
        output = F.scaled_dot_product_attention(parts[0], parts[1], parts[2], is_causal=True)
        return torch.cat(torch.autograd.grad(output, parts, upstream), -1)

    host = noise(4, 4, 16, 2048, 64).bfloat16()
    values, one_head = host.to(device), host[:, -1:, -1:].double()
    return Case(
        lambda: gradients(values[:3], values[3]),
        lambda: gradients(one_head[:3], one_head[3]),
        lambda result: result[-1:, -1:],
    )


def convolution(channels: int, groups: int, device: str) -> Case:
    images, weight = noise(32, channels, 56, 56), noise(channels, channels // groups, 3, 3)
    convolve = partial(F.conv2d, padding=1, groups=groups)
    x, w = images.to(device), weight.to(device)
    # CUDA's float32 convolution is no more exact than this by default.
    return Case(
        lambda: convolve(x, w),
        lambda: convolve(images[-1].double(), weight.double()),
        lambda r: r[-1],
        tolerance=1e-3,
    )


OPERATORS: dict[str, Callable[[str], Case]] = {
    "100 tiny elementwise operators": tiny_chain,
    "add": add,
    "cast to float16": partial(by_rows, Tensor.half),
    "transposing copy": partial(by_columns, lambda x: x.t().contiguous()),
    "sum of each row": partial(by_rows, lambda x: x.sum(1)),
    "sum of each column": partial(by_columns, lambda x: x.sum(0)),
    "softmax": partial(by_rows, lambda x: x.softmax(1)),
    "layer norm": partial(by_rows, lambda x: F.layer_norm(x, [SIDE])),
    **{
        f"mm, {str(dtype).removeprefix('torch.')}, {layout}": partial(product, dtype, layout)
        for dtype in (torch.float16, torch.bfloat16)
        for layout in ("NN", "NT", "TN", "TT")
    },
    "mm, float32, NN": partial(product, torch.float32, "NN"),
    "mm of one row, float16, NT": partial(product, torch.float16, "NT", rows=1),
    "causal attention, forward and backward": causal_attention,
    "convolution, 3x3, float32": partial(convolution, 128, 1),
    "convolution, depthwise, float32": partial(convolution, 144, 144),
}
