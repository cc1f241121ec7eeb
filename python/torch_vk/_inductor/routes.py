"""Which calls of a graph stay with the eager kernels, and get no generated code."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._inductor import decomposition, lowering
from torch._inductor.virtualized import V, ops
from torch._ops import OpOverload
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._pytree import tree_leaves

from torch_vk import vk
from torch_vk._inductor.dtypes import GLSL_TYPES

# Generated code would race where indices repeat, or take a negative one from the end.
_INDEXING = """
    embedding embedding_dense_backward index_select index_add index_copy index_fill index_reduce
    index_put _unsafe_index_put _unsafe_masked_index_put_accumulate put take scatter scatter_reduce
    max_unpool2d max_unpool3d unfold_backward nll_loss2d_forward nll_loss2d_backward
"""
# Ours are faster than what Inductor would compose, and fusing saves them little.
_TUNED = """
    max_pool2d_with_indices max_pool3d_with_indices max_pool2d_with_indices_backward
    adaptive_max_pool2d adaptive_max_pool3d fractional_max_pool2d fractional_max_pool3d
    avg_pool2d avg_pool3d avg_pool2d_backward avg_pool3d_backward _adaptive_avg_pool2d
    upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_nearest2d_backward
    _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d
    upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d
    grid_sampler_2d col2im
"""
# These depend on the width of a float, which generated code does not keep.
_OF_BITS = "nextafter frexp ldexp polygamma"
# Generated code calls eager mode's functions for these, which cost less than their formulas.
_ACTIVATIONS = "gelu", "gelu_backward", "silu"
_FLOATS = torch.float32, torch.float16, torch.bfloat16
_WHOLE = {*_INDEXING.split(), *_TUNED.split(), *_OF_BITS.split()}


def _name(operator: OpOverload) -> str:
    return str(operator.overloadpacket.__name__).removesuffix("_")


def _stays_whole(operator: Any) -> bool:
    return isinstance(operator, OpOverload) and _name(operator) in _WHOLE


def _tensors(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _values_of(node: torch.fx.Node) -> list[Any]:
    """Its result, and then its inputs."""
    return [other.meta.get("val") for other in (node, *node.all_input_nodes)]


def _unless_on_vk(decompose: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(decompose)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        on_vk = any(tensor.device.type == "vk" for tensor in _tensors(arguments))
        return NotImplemented if on_vk else decompose(*arguments, **keywords)

    return wrapper


def _unless_activation_of_ours(decompose: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(decompose)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        tensors = _tensors(arguments)
        is_ours = all(
            x.device.type == "vk" and x.dtype == tensors[0].dtype in _FLOATS for x in tensors
        )
        return NotImplemented if is_ours else decompose(*arguments, **keywords)

    return wrapper


def _lower_activation(name: str, *tensors: Any, approximate: str = "none") -> Any:
    function = f"op_{name.replace('gelu', 'gelu_tanh') if approximate == 'tanh' else name}"
    call = functools.partial(ops.inline_asm_elementwise, asm=function)
    return lowering.make_pointwise(call)(*lowering.broadcast_tensors(*tensors))


def _eager_on_vk(operator: OpOverload, lower: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(lower)
    def wrapper(tensors: Any, *arguments: Any, **keywords: Any) -> Any:
        if not any(x.device.type == "vk" for x in _tensors(_values_of(V.graph.current_node))):
            return lower(tensors, *arguments, **keywords)
        call = lowering.fallback_handler(operator, add_to_fallback_set=False)
        # Inductor reads a list from an update in place too.
        return call(tensors, *arguments, **keywords) or tensors

    return wrapper


def _refusing_negatives(gather: Callable[..., Any]) -> Callable[..., Any]:
    """The gather of PyTorch 2.11 adds the size to a negative index, so this takes it off first."""

    def wrapper(source: Any, dim: int, index: Any, *rest: Any, **keywords: Any) -> Any:
        if source.get_device().type == "vk" and source.get_size():
            lower, aten = lowering.lowerings, torch.ops.aten
            moved = lower[aten.sub.Tensor](index, source.get_size()[dim])
            index = lower[aten.where.self](lower[aten.lt.Scalar](index, 0), moved, index)
        return gather(source, dim, index, *rest, **keywords)

    return wrapper


def _or_without_glsl_type(is_unsupported: Callable[..., bool]) -> Callable[..., bool]:
    def wrapper(tensor: torch.Tensor, node: torch.fx.Node | None = None) -> bool:
        if tensor.device.type == "vk":
            if tensor.dtype not in GLSL_TYPES:
                return True
            if tensor.dtype == torch.float64:
                return not vk.get_device_properties(tensor.device).has_float64
        return is_unsupported(tensor, node)

    return wrapper


def keep_operators_whole() -> None:
    """Inductor's tables serve all devices, so each entry looks at its arguments."""
    lowering.unsupported_input_tensor = _or_without_glsl_type(lowering.unsupported_input_tensor)
    for operator, lower in list(lowering.lowerings.items()):
        if isinstance(operator, OpOverload) and _name(operator).startswith("_foreach_"):
            lowering.lowerings[operator] = _eager_on_vk(operator, lower)
    if torch.__version__ < "2.13":
        gather = torch.ops.aten.gather.default
        lowering.lowerings[gather] = _refusing_negatives(lowering.lowerings[gather])
    table: dict[Any, Callable[..., Any]] = decomposition.decompositions
    for operator in filter(_stays_whole, list(table)):
        if torch._C._dispatch_has_kernel_for_dispatch_key(
            operator.name(), "CompositeImplicitAutograd"
        ):
            continue
        table[operator] = _unless_on_vk(table[operator])
        if operator not in lowering.lowerings:
            lowering.make_fallback(operator, warn=False, override_decomp=True)
    for name in _ACTIVATIONS:
        operator = getattr(torch.ops.aten, name).default
        table[operator] = _unless_activation_of_ours(table[operator])
        lowering.lowerings[operator] = functools.partial(_lower_activation, name)
    # A trace takes these apart before autograd sees them. A key stands for its own C++ kernel.
    keys: Any = torch._C.DispatchKey
    for name in (name for name in _WHOLE if "upsample" in name):
        forms = getattr(torch.ops.aten, name)
        forms.default.py_impl(keys.AutogradPrivateUse1)(keys.Autograd)
        if "vec" in forms.overloads():
            forms.vec.py_impl(keys.AutogradPrivateUse1)(keys.CompositeImplicitAutograd)
    decomposition.fast_random_decomps.cache_clear()


def _puts_at_one_place(node: torch.fx.Node, name: str) -> bool:
    """As into a cache of keys. A single index cannot repeat."""
    if name != "index_put" or any(node.args[3:]) or node.kwargs:
        return False
    indices = _tensors(torch.fx.map_arg(node.args[1], lambda index: index.meta["val"]))
    return all(x.dtype == torch.int64 and statically_known_true(x.numel() == 1) for x in indices)


def _is_eager(node: torch.fx.Node, operator: OpOverload) -> bool:
    name, values = _name(operator), _values_of(node)
    tensors = _tensors(values)
    if lowering.is_view(operator) or not _tensors(values[0]) or name == "copy":
        return False
    if name.startswith("_foreach_"):
        return False  # Its entry in the table sees to that.
    # Inductor may reorder the dimensions, and the position would count in that order.
    finds_in_all = name in ("argmax", "argmin") and (*node.args, None)[1] is None
    # Rounding to 16 bits at each atomic addition would stall a sum.
    adds_narrowly = name == "scatter_add" and tensors[0].element_size() < 4
    # Code for the CPU would need a C++ compiler.
    leaves_device = any(x.device.type != "vk" for x in tensors)
    is_whole = _stays_whole(operator) and not _puts_at_one_place(node, name)
    return is_whole or finds_in_all or adds_narrowly or leaves_device


def mark_eager_calls(module: torch.fx.GraphModule) -> None:
    for node in module.graph.nodes:
        if node.target is torch.ops.aten._unsafe_index_put.default:
            node.target = torch.ops.aten.index_put.default  # Its form in place has no kernel.
        if isinstance(node.target, OpOverload) and _is_eager(node, node.target):
            node.meta["should_fallback"] = True
