"""A few timings for the doctor's report, beside the CPU and any MPS device."""

import statistics
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

_LONGEST_SECONDS = 0.5


def _small_steps(x: Tensor) -> Tensor:
    for _ in range(50):
        x = (x * 0.5).tanh()
    return x


# Each with its input's shape and dtype. None has a backward pass, which only "vk" can run here.
CASES: dict[str, tuple[Callable[[Tensor], Tensor], tuple[int, ...], torch.dtype]] = {
    "100 tiny operators": (_small_steps, (256,), torch.float32),
    "add": (lambda x: x + x, (1 << 24,), torch.float32),
    "softmax": (lambda x: x.softmax(1), (4096, 2048), torch.float32),
    "product, float32": (lambda x: x @ x, (1024, 1024), torch.float32),
    "product, float16": (lambda x: x @ x.T, (1024, 1024), torch.float16),
    "product of one row": (lambda x: x[:1] @ x.T, (4096, 4096), torch.float16),
    "convolution": (
        lambda x: F.conv2d(x, x[0, :, :3, :3].expand(64, -1, -1, -1)),
        (8, 64, 56, 56),
        torch.float32,
    ),
    "attention": (
        lambda x: F.scaled_dot_product_attention(x, x, x),
        (1, 8, 1024, 64),
        torch.float32,
    ),
}


def _milliseconds(function: Callable[[Tensor], Tensor], x: Tensor) -> float:
    def once() -> float:
        start = time.perf_counter()
        function(x).flatten()[0].item()
        return time.perf_counter() - start

    once()  # It compiles.
    times = [once()]
    while sum(times) < _LONGEST_SECONDS and len(times) < 20:
        times.append(once())
    return 1e3 * statistics.median(times)


def print_table(device: str) -> None:
    devices = [device, "cpu", *["mps"] * torch.backends.mps.is_available()]
    print("".join(f"{name:>10}" for name in devices))
    for name, (function, shape, dtype) in CASES.items():
        times = [_milliseconds(function, torch.randn(shape).to(where, dtype)) for where in devices]
        print(f"  {name:25} {''.join(f'{each:10.3g}' for each in times)}")
    print(f"  {'':25} ", end="")
