"""What generated Python calls. It imports nothing of Inductor."""

import functools
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any

import torch
from torch import Tensor
from torch._C._dynamo import guards

from torch_vk import vk
from torch_vk._library import native

vk_devices = [torch.device("vk", index) for index in range(vk.device_count())]

# With ever new shapes, the oldest make room.
_MOST_SHAPES = 64
# The inputs of one shape may differ in their alignment, and in which of them share memory.
_MOST_LAYOUTS = 8


class Mapping(IntEnum):
    """How a kernel's threads are laid out, as in src/ops/compiled/compiled.cpp."""

    POINTWISE = 0
    ROWS = 1
    STRIDED_ROWS = 2
    COLUMNS = 3


def define_kernel(name: str, source: str, **options: Any) -> Callable[..., None]:
    return functools.partial(
        native.run_kernel.default._op, native.define_kernel(name, source, *options.values())
    )


def after_product(kernel: Any, *arguments: Any) -> None:
    native.run_after_product.default._op(*kernel.args, *arguments)


def assert_size_stride(tensor: Tensor, sizes: Any, strides: Any, *operator: str) -> None:
    """An eager operator may lay out its result otherwise than PyTorch predicts, and it is moved."""
    try:
        guards.assert_size_stride(tensor, sizes, strides, *operator)
    except AssertionError:
        if not operator or tensor.device.type != "vk" or tensor.shape != sizes:
            raise
        tensor.set_(tensor.new_empty_strided(sizes, strides).copy_(tensor))  # type: ignore[call-overload]


class _Capture:
    def __init__(
        self, call: Callable[[list[Any]], Sequence[Any]], arguments: list[Any], inputs: list[Tensor]
    ) -> None:
        self._graph = torch.classes.torch_vk.Graph()
        with vk.device(inputs[0].device if inputs else None):
            self._graph.begin()
        try:
            results = call(arguments.copy())
            self._graph.end(inputs, [result for result in results if isinstance(result, Tensor)])
        except BaseException:
            self._graph.reset()
            raise
        # The rest are None, or follow from the shapes.
        self._others = [(i, x) for i, x in enumerate(results) if not isinstance(x, Tensor)]

    def replay(self, inputs: list[Tensor]) -> list[Any] | None:
        """None if the inputs are laid out otherwise."""
        results: list[Any] | None = self._graph.replay(inputs)
        for position, value in self._others if results is not None else ():
            results.insert(position, value)  # type: ignore[union-attr]
        return results


class Replayed:
    """A compiled graph under ``mode="reduce-overhead"``.

    A replay reads its inputs where they are and allocates its outputs anew, so it copies nothing,
    and overwrites nothing that an earlier one has returned.
    """

    def __init__(self, call: Callable[[list[Any]], Sequence[Any]]) -> None:
        self._call = call
        # By the arguments that are no tensors. The first call of each is a warm-up.
        self._captures: dict[tuple[Any, ...], list[_Capture]] = {}
        self._can_capture = True

    def __call__(self, arguments: list[Any]) -> Sequence[Any]:
        results = self._replay(arguments)
        if results is None:
            return self._call(arguments)
        arguments.clear()
        return results

    def _replay(self, arguments: list[Any]) -> list[Any] | None:
        inputs = [x for x in arguments if isinstance(x, Tensor)]
        has_sizes = len(inputs) < len(arguments)
        key = tuple(x for x in arguments if not isinstance(x, Tensor)) if has_sizes else ()
        captures = self._captures.get(key)
        if captures is None:
            if len(self._captures) == _MOST_SHAPES:
                del self._captures[next(iter(self._captures))]
            self._captures[key] = []
            return None
        for capture in captures:
            if (results := capture.replay(inputs)) is not None:
                return results
        if not self._can_capture or len(captures) == _MOST_LAYOUTS:
            return None
        if vk.is_current_stream_capturing() or any(x.device.type != "vk" for x in inputs):
            return None
        try:
            captures.append(_Capture(self._call, arguments, inputs))
        except RuntimeError:
            # It waits or uses the CPU. Any error of its own comes again when it is called.
            self._can_capture = False
            return None
        return captures[-1].replay(inputs)
