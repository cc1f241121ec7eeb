"""Intercepts calls, and decides which of their results the CPU can vouch for."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from torch_vk._compare.copies import copied, names_vk, on_cpu, placed_like, tensors_in
from torch_vk._compare.report import mismatch
from torch_vk._compare.tolerance import find_difference

COMPUTES_NOTHING = re.compile(
    r"empty|^(resize|resize_as|set)_$|_pin_memory|is_pinned|record_stream"
)
# Their other results are workspaces, or not unique: indices of ties, signs of vectors.
FIRST_RESULT_ONLY = re.compile(
    r"topk|^sort|kthvalue|median|^mode|_ctc_loss$|_embedding_bag(_forward_only)?$"
    r"|log_sigmoid_forward|multilabel_margin_loss_forward|batch_norm(_legit.*)?$|_unique|linalg_eig"
)
# The CPU's workspaces have another layout.
READS_WORKSPACE = re.compile(r"(_ctc_loss|_embedding_bag|log_sigmoid)_(\w+_)?backward")
# Their kernels have no counterpart among the CPU's operators, so they are compared as a whole.
LAYERS: dict[Callable[..., Any], str] = {
    torch.nn.functional.scaled_dot_product_attention: (
        "torch.nn.functional.scaled_dot_product_attention"
    ),
    **{
        getattr(torch, name): f"torch.{name}"
        for name in ("lstm", "gru", "rnn_tanh", "rnn_relu", "lstm_cell", "gru_cell")
    },
}
PART_OF_LAYER = re.compile(r"^_thnn_fused|^_scaled_dot_product_fused")


@dataclass
class Comparison:
    compared: int = 0
    """How many calls have matched."""
    skipped: set[str] = field(default_factory=set)
    """Operators that are random, or that the CPU could not repeat."""

    def check(
        self,
        name: str,
        call: Any,
        before: Any,
        actual: list[Tensor],
        compute: Callable[[Any], list[Tensor]],
    ) -> None:
        """``before`` is ``on_cpu(call)``, from before the device computed ``actual``."""
        try:
            expected = compute(on_cpu(before))
        except (RuntimeError, IndexError, ValueError):
            torch.accelerator.synchronize()  # a bad index raises here too
            self.skipped.add(name)
            return
        if difference := find_difference(actual, expected, before, compute):
            raise mismatch(name, placed_like(before, call), difference)
        self.compared += 1


def _are_plain(tree: Any) -> bool:
    return all(
        type(t) in (Tensor, torch.nn.Parameter)
        and t.layout == torch.strided
        and not (t.is_nested or t.is_quantized)
        for t in tensors_in(tree)
    )


def _is_plain_vk_call(call: Any) -> bool:
    return any(map(names_vk, tree_leaves(call))) and _are_plain(call)


def _effects(operator: OpOverload, call: Any, result: Any) -> list[Tensor]:
    """The results, and the arguments that the operator writes to."""
    arguments, keywords = call
    parameters = operator._schema.arguments
    values = dict(zip((p.name for p in parameters), arguments, strict=False)) | keywords
    written = [p.name for p in parameters if p.is_write or p.name.startswith("running_")]
    if operator._opname == "_linalg_svd":
        result, written = result[1], []
    if FIRST_RESULT_ONLY.search(operator._opname) and isinstance(result, tuple):
        result, written = result[0], [name for name in written if name not in keywords]
    if operator._opname.endswith("_backward") and "output_mask" in values:
        result = [
            part for part, wanted in zip(result, values["output_mask"], strict=True) if wanted
        ]
    if isinstance(result, bool | int | float | complex):
        result = torch.tensor(result)
    return tensors_in([result, [values.get(name) for name in written]])


class OperatorMode(TorchDispatchMode):
    def __init__(self, comparison: Comparison) -> None:
        super().__init__()
        self.comparison = comparison

    def __torch_dispatch__(
        self, func: OpOverload, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        call, name = (args, kwargs or {}), f"torch.ops.{func}"
        ignored = COMPUTES_NOTHING.search(func._opname) or PART_OF_LAYER.search(func._opname)
        if ignored or func.is_view or not any(map(names_vk, tree_leaves(call))):
            return func(*args, **call[1])
        is_random = torch.Tag.nondeterministic_seeded in func.tags
        if is_random or READS_WORKSPACE.search(func._opname) or not _are_plain(call):
            self.comparison.skipped.add(name)
            return func(*args, **call[1])

        def compute(call: Any) -> list[Tensor]:
            return _effects(func, call, func(*call[0], **call[1]))

        before = on_cpu(call)
        result = func(*args, **call[1])
        torch.accelerator.synchronize()  # for copies that do not block
        if _are_plain(result):
            self.comparison.check(name, call, before, _effects(func, call, result), compute)
        else:
            self.comparison.skipped.add(name)
        return result


def _widened(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor


def _with_gradients(layer: Callable[..., Any], call: Any) -> list[Tensor]:
    arguments, keywords = call
    if torch.is_autocast_enabled("vk") and not any(map(names_vk, tensors_in(call))):
        arguments, keywords = tree_map_only(Tensor, _widened, call)  # the CPU refuses a mixture
    results = tensors_in(layer(*arguments, **keywords))
    outputs, inputs = ([t for t in tensors_in(tree) if t.requires_grad] for tree in (results, call))
    if not outputs:
        return results
    source = torch.Generator().manual_seed(0)
    upstream = [torch.randn(t.shape, generator=source).to(t) for t in outputs]
    return [*results, *torch.autograd.grad(outputs, inputs, upstream, materialize_grads=True)]


def _drops_out(call: Any) -> bool:
    """The rate is the only float that the layers take by position."""
    arguments, keywords = call
    return bool(keywords.get("dropout_p")) or any(type(a) is float and a > 0 for a in arguments)


class LayerMode(TorchFunctionMode):
    def __init__(self, comparison: Comparison) -> None:
        super().__init__()
        self.comparison = comparison

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        call = (args, kwargs or {})
        if (name := LAYERS.get(func)) and _is_plain_vk_call(call):
            if _drops_out(call):
                self.comparison.skipped.add(name)
            else:
                compute = functools.partial(_with_gradients, func)
                with _disable_current_modes():
                    actual = compute(copied(call, lambda tensor: tensor.device))
                    self.comparison.check(name, call, on_cpu(call), actual, compute)
        return func(*args, **call[1])
