"""What a benchmark is, and how it is timed."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch

ROUNDS = 5
ROUND_SECONDS = 0.1
TOLERANCES = {torch.float16: 4e-3, torch.bfloat16: 3e-2, torch.float32: 1e-4, torch.float64: 1e-9}


@dataclass(frozen=True)
class Case:
    run: Callable[..., torch.Tensor]
    reference: Callable[[], torch.Tensor] | None = None
    """What `excerpt` of the first result must be, computed on the host."""
    excerpt: Callable[[torch.Tensor], torch.Tensor] = lambda result: result
    tolerance: float | None = None
    """In place of that of the result's dtype."""
    model: torch.nn.Module | None = None
    """Of a training step. `run` takes a function to call in its place."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    first_seconds: float
    peak_bytes: int
    first_mean: float
    """Of the first result, for comparing devices where the host would take too long."""


def check(case: Case, result: torch.Tensor) -> None:
    if case.reference is not None:
        expected = case.reference().double()
        error = (case.excerpt(result).cpu().double() - expected).norm() / expected.norm()
        if not error < (case.tolerance or TOLERANCES[result.dtype]):
            raise AssertionError(f"the result is off by {error:.2g} of its norm")


def measure(build: Callable[[str], Case], device: str) -> Measurement:
    module = torch.get_device_module(device)
    counts_memory = hasattr(module, "max_memory_allocated")
    # "vk" runs a backward pass in the calling thread by default, and any device may.
    torch.autograd.set_multithreading_enabled(False)
    torch.manual_seed(0)
    case = build(device)

    def timed(repeats: int) -> tuple[float, torch.Tensor]:
        module.synchronize()
        start = time.perf_counter()
        for _ in range(repeats - 1):
            case.run()
        result = case.run()
        module.synchronize()
        return (time.perf_counter() - start) / repeats, result.detach()

    first_seconds, result = timed(1)
    check(case, result)
    first_mean = result.float().mean().item()
    del result
    if counts_memory:
        module.reset_peak_memory_stats()
    timed(1)  # an optimizer's second step differs from its first
    repeats = max(1, round(ROUND_SECONDS / timed(2)[0]))
    seconds = statistics.median(timed(repeats)[0] for _ in range(ROUNDS))
    peak_bytes = module.max_memory_allocated() if counts_memory else 0
    return Measurement(seconds, first_seconds, peak_bytes, first_mean)
