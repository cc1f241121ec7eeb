"""``python -m torch_vk tune``: runs many layers while the engines time their candidates."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from tqdm import tqdm

from torch_vk import vk
from torch_vk._library import native

# Timing takes some fifty runs. Longer problems follow the choice for a smaller one.
LONGEST_SECONDS = 0.05

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Problem:
    function: Callable[..., torch.Tensor]
    shapes: tuple[Shape, ...]
    trains: bool = True
    layout: torch.memory_format = torch.contiguous_format

    def prepare(self, dtype: torch.dtype) -> Callable[[], object]:
        tensors = [
            torch.empty(shape, dtype=dtype, device="vk", memory_format=self.layout).normal_()
            for shape in self.shapes
        ]
        if not self.trains:
            return partial(self.function, *tensors)

        def train() -> object:
            result = self.function(*tensors)
            return torch.autograd.grad(result, tensors, result.detach())

        for tensor in tensors:
            tensor.requires_grad_()
        return train


def _products() -> Iterator[Problem]:
    for width in (512, 2048):
        for inputs, outputs in [(width, width), (width, 4 * width), (4 * width, width)]:
            for rows in (2, 8, 64, 512, 8192):
                yield Problem(F.linear, ((rows, inputs), (outputs, inputs)), trains=rows > 64)


def _convolutions() -> Iterator[Problem]:
    layouts = (torch.contiguous_format, torch.channels_last)
    stages = [(32, 128), (64, 64), (128, 32), (256, 16), (512, 8)]
    for layout, (channels, side) in itertools.product(layouts, stages):
        for outputs, taps, groups in [
            (channels, 3, 1),
            (4 * channels, 1, 1),
            (channels, 5, channels),
        ]:
            shapes = (16, channels, side, side), (outputs, channels // groups, taps, taps)
            convolve = partial(F.conv2d, padding=taps // 2, groups=groups)
            yield Problem(convolve, shapes, layout=layout)


def _attentions() -> Iterator[Problem]:
    attend = partial(F.scaled_dot_product_attention, enable_gqa=True)
    for features in (64, 128):
        for samples, length in [(2, 256), (16, 256), (1, 2048)]:
            yield Problem(attend, ((samples, 8, length, features),) * 3)
        for heads, keys in itertools.product((8, 32), (1024, 8192)):
            cache = (1, 8, keys, features)
            yield Problem(attend, ((1, heads, 1, features), cache, cache), trains=False)


def problems() -> list[Problem]:
    return [*_products(), *_convolutions(), *_attentions()]


def dtypes() -> list[torch.dtype]:
    """The 16-bit floats share their choices, unless only one of them has matrix units."""
    device = vk.get_device_properties()
    alike = device.has_float16_matrices == device.has_bfloat16_matrices
    return [torch.float32, torch.bfloat16, *([] if alike else [torch.float16])]


def _seconds(run: Callable[[], object]) -> float:
    vk.synchronize()
    start = time.perf_counter()
    run()
    vk.synchronize()
    return time.perf_counter() - start


def _measure(problem: Problem, dtype: torch.dtype) -> None:
    try:
        run = problem.prepare(dtype)
        torch.backends.cudnn.benchmark = False
        run()  # compiles
        if _seconds(run) <= LONGEST_SECONDS:
            torch.backends.cudnn.benchmark = True
            _seconds(run)
    except torch.OutOfMemoryError:
        vk.empty_cache()  # Nor will a program meet this problem here.


def _store(choices: str) -> None:
    if not native.store_tuned_choices(choices):
        sys.exit("torch-vk: cannot store the table. Set TORCH_VK_CACHE_DIR to a writable folder.")


def tune() -> int:
    """Tunes the current device, and returns the exit status."""
    vk.init()
    earlier = native.tuned_choices()
    _store(earlier)  # An unwritable folder shows before the work.
    native.set_tuned_choices("")
    work = list(itertools.product(dtypes(), problems()))
    try:
        for dtype, problem in tqdm(work, desc=f"Tuning {vk.get_device_name()}", unit="problem"):
            _measure(problem, dtype)
            # Of two lines for one class, the later counts.
            _store(earlier + native.tuned_choices())
    except KeyboardInterrupt:
        print("Interrupted. What was measured so far is stored.", file=sys.stderr)
        return 130
    _store(native.tuned_choices())
    lines = native.tuned_choices().splitlines()
    changed = sum("=" in line for line in lines)
    print(f"Stored. Of {len(lines)} classes of problems, {changed} have a faster way here.")
    return 0


def forget() -> int:
    """Takes the current device back to its defaults."""
    vk.init()
    _store("")
    return 0
