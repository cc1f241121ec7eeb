"""Times torch.mm on square matrices, and compares the first device with the others."""

import argparse
import importlib
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import torch

TOLERANCES = {torch.float16: 2e-3, torch.bfloat16: 2e-2, torch.float32: 1e-4}
SAMPLES = 64
ROUNDS = 5
ROUND_SECONDS = 0.1


def check(a: torch.Tensor, b: torch.Tensor, product: torch.Tensor) -> None:
    """Compares sampled rows and columns with a float64 product."""
    rows, columns = torch.randint(len(a), (2, SAMPLES))
    expected = a[rows].double() @ b[:, columns].double()
    tolerance = TOLERANCES[a.dtype]
    torch.testing.assert_close(
        product[rows][:, columns].double(), expected, rtol=tolerance, atol=tolerance * len(a) ** 0.5
    )


def seconds_per_product(a: torch.Tensor, b: torch.Tensor, repeats: int) -> float:
    synchronize = torch.get_device_module(a.device).synchronize
    synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        torch.mm(a, b)
    synchronize()
    return (time.perf_counter() - start) / repeats


def measure(device: str, size: int) -> list[float]:
    """TFLOP/s for each dtype."""
    if device.startswith("vk"):
        importlib.import_module("torch_vk")
    torch.manual_seed(0)
    rates = []
    for dtype in TOLERANCES:
        host_a, host_b = torch.randn(2, size, size).to(dtype)
        a, b = host_a.to(device), host_b.to(device)
        check(host_a, host_b, torch.mm(a, b).cpu())
        repeats = max(1, round(ROUND_SECONDS / seconds_per_product(a, b, 1)))
        seconds = statistics.median(seconds_per_product(a, b, repeats) for _ in range(ROUNDS))
        rates.append(2 * size**3 / seconds / 1e12)
    return rates


def measure_apart(device: str, size: int) -> list[float]:
    """A process has one accelerator, so each device gets a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, device, size).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+", help="such as: vk cuda")
    parser.add_argument("--size", type=int, default=8192, help="of a side (default: %(default)s)")
    options = parser.parse_args()
    results = [measure_apart(device, options.size) for device in options.devices]
    for dtype, *rates in zip(TOLERANCES, *results, strict=True):
        named = list(zip(options.devices, rates, strict=True))
        cells = [f"{device} {rate:.4g} TFLOP/s" for device, rate in named]
        cells += [f"{named[0][0]}/{device} {rates[0] / rate:.2f}" for device, rate in named[1:]]
        print(f"{dtype!s:15}", *(f"{cell:20}" for cell in cells))


if __name__ == "__main__":
    main()
