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

# With ever new shapes, the oldest captures make room.
_MOST_CAPTURES = 64


class Mapping(IntEnum):
    """How a kernel's threads are laid out, as in src/ops/compiled/compiled.cpp."""

    POINTWISE = 0
    ROWS = 1
    STRIDED_ROWS = 2


def define_kernel(name: str, source: str, **options: Any) -> Callable[..., None]:
    return functools.partial(native.run_kernel.default._op, native.define_kernel(name, source, *options.values()))


def assert_size_stride(tensor: Tensor, sizes: Any, strides: Any, *operator: str) -> None:
    """An eager operator may lay out its result otherwise than PyTorch predicts, and it is moved."""
    try:
        guards.assert_size_stride(tensor, sizes, strides, *operator)
    except AssertionError:
        if not operator or tensor.device.type != "vk" or tensor.shape != sizes:
            raise
        tensor.set_(tensor.new_empty_strided(sizes, strides).copy_(tensor))  # type: ignore[call-overload]


class _Capture:
    def __init__(self, call: Callable[[list[Any]], Sequence[Any]], arguments: list[Any], inputs: list[Tensor]) -> None:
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
        # By the arguments that are no tensors. None stands for a first call, which is a warm-up.
        self._captures: dict[tuple[Any, ...], _Capture | None] = {}
        self._can_capture = True

    def __call__(self, arguments: list[Any]) -> Sequence[Any]:
        inputs = [argument for argument in arguments if isinstance(argument, Tensor)]
        key = () if len(inputs) == len(arguments) else tuple(x for x in arguments if not isinstance(x, Tensor))
        capture = self._captures.get(key)
        results = capture and capture.replay(inputs)
        if results is None:
            capture = self._capture(key, arguments, inputs)
            results = capture and capture.replay(inputs)
        if results is None:
            del inputs  # The call frees each as soon as it can.
            return self._call(arguments)
        arguments.clear()
        return results

    def _capture(self, key: tuple[Any, ...], arguments: list[Any], inputs: list[Tensor]) -> _Capture | None:
        is_warm, capture = self._captures.pop(key, False) is not False, None
        on_device = all(tensor.device.type == "vk" for tensor in inputs)
        if is_warm and self._can_capture and on_device and not vk.is_current_stream_capturing():
            try:
                capture = _Capture(self._call, arguments, inputs)
            except RuntimeError:
                # It waits or uses the CPU. Any error of its own comes again when it is called.
                self._can_capture = False
        self._captures[key] = capture
        if len(self._captures) > _MOST_CAPTURES:
            del self._captures[next(iter(self._captures))]
        return capture
