"""Sparse, jagged and packed tensors, and flex attention. Some have a plain case to compare with."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from benchmarks.case import Case
from benchmarks.operators import SAMPLED, SIDE, noise

NODES, EDGES, GROUP = 200_000, 4_000_000, 64


def power_law_graph() -> Tensor:
    """Out of order, and with repeated edges."""
    indices = (torch.rand(2, EDGES) ** 3 * NODES).long()
    return torch.sparse_coo_tensor(indices, noise(EDGES), (NODES, NODES), check_invariants=True)


def csr_by_dense(device: str) -> Case:
    graph, features = power_law_graph().coalesce(), noise(NODES, 128)
    a, b = graph.to_sparse_csr().to(device), features.to(device)
    return Case(lambda: a @ b, lambda: graph.double() @ features.double())


def coalesce(device: str) -> Case:
    graph = power_law_graph()
    there = graph.to(device)
    return Case(lambda: there.coalesce().values(), lambda: graph.double().coalesce().values())


def in_four_bits(levels: Tensor, scales: Tensor) -> Callable[[Tensor], Tensor]:
    packed = torch._convert_weight_to_int4pack(levels[:, ::2] << 4 | levels[:, 1::2], 8)
    pairs = torch.stack([scales.T, torch.zeros_like(scales.T)], 2).contiguous()
    return lambda x: torch._weight_int4pack_mm(x, packed, GROUP, pairs)


def expanded(levels: Tensor, scales: Tensor) -> Tensor:
    return (levels.to(scales.dtype) - 8) * scales.repeat_interleave(GROUP, 1)


def random_weights(rows: int, depth: int, device: str) -> tuple[Tensor, Tensor]:
    levels = torch.randint(1, 16, (rows, depth), dtype=torch.uint8, device=device)
    return levels, (torch.rand(rows, depth // GROUP, device=device) * depth**-0.5 / 4).bfloat16()


def int4_product(device: str) -> Case:
    levels, scales = random_weights(4 * SIDE, SIDE, "cpu")
    row = noise(1, SIDE).bfloat16()
    layer, x = in_four_bits(levels.to(device), scales.to(device)), row.to(device)
    return Case(
        lambda: layer(x),
        lambda: row.double() @ expanded(levels[SAMPLED], scales[SAMPLED].double()).T,
        lambda result: result[:, SAMPLED],
    )


def replayed_decoding(bits: int, device: str) -> Case:
    """One token through the billion weights of 16 layers, with 512 keys in the cache."""

    def linear(rows: int, depth: int) -> Callable[[Tensor], Tensor]:
        weights = random_weights(rows, depth, device)
        return in_four_bits(*weights) if bits == 4 else partial(F.linear, weight=expanded(*weights))

    sizes = (3072, 2048), (2048, 2048), (16384, 2048), (2048, 8192)
    layers = [[linear(*size) for size in sizes] for _ in range(16)]
    caches = torch.randn(16, 2, 1, 8, 512, 64, dtype=torch.bfloat16, device=device)
    token = noise(1, 2048).bfloat16().to(device)

    def step(x: Tensor) -> Tensor:
        for (project, merge, up, down), cache in zip(layers, caches, strict=True):
            heads = project(F.rms_norm(x, [2048])).view(1, 48, 1, 64)
            cache[..., -1:, :] = heads[:, 32:].view(2, 1, 8, 1, 64)
            seen = F.scaled_dot_product_attention(
                heads[:, :32], cache[0], cache[1], enable_gqa=True
            )
            x = x + merge(seen.reshape(1, 2048))
            gate, value = up(F.rms_norm(x, [2048])).chunk(2, 1)
            x = x + down(F.silu(gate) * value)
        return x

    step(token)
    module = torch.get_device_module(device)
    graph = module.CUDAGraph() if device == "cuda" else module.Graph()
    with module.graph(graph):
        result = step(token)
    # `step` keeps the weights alive.
    return Case(lambda step=step: graph.replay() or result)


def with_gradient(attend: Callable[[Tensor], Tensor], x: Tensor) -> Callable[[], Tensor]:
    x.requires_grad_()
    return lambda: torch.autograd.grad(attend(x).sum(), x)[0]


def uneven_attention(pads: bool, device: str) -> Case:
    """Half of the padded batch is padding. PyTorch's Python would bound short jagged ones."""
    lengths = torch.linspace(16, SIDE, 16).long().to(device)
    is_token = torch.arange(SIDE, device=device) < lengths[:, None]
    tokens, offsets = (
        noise(16, SIDE, 16, 64).bfloat16().to(device),
        F.pad(lengths.cumsum(0), (1, 0)),
    )

    def attend(x: Tensor) -> Tensor:
        x = x if pads else torch.nested.nested_tensor_from_jagged(x, offsets, max_seqlen=SIDE)
        x = x.transpose(1, 2)
        result = F.scaled_dot_product_attention(x, x, x, is_token[:, None, None] if pads else None)
        return result if pads else result.values()

    return Case(with_gradient(attend, tokens if pads else tokens[is_token]))


def causal(is_flex: bool, device: str) -> Case:
    mask = create_block_mask(lambda b, h, i, j: i >= j, None, None, SIDE, SIDE, device=device)
    flex = partial(torch.compile(flex_attention), block_mask=mask)
    attend = flex if is_flex else partial(F.scaled_dot_product_attention, is_causal=True)
    return Case(
        with_gradient(lambda x: attend(x, x, x), noise(4, 16, SIDE, 64).bfloat16().to(device))
    )


LAYOUTS: dict[str, Callable[[str], Case]] = {
    "CSR by dense, power-law graph": csr_by_dense,
    "coalesce": coalesce,
    "int4 product of one row": int4_product,
    "decoding, replayed, 4 bits": partial(replayed_decoding, 4),
    "decoding, replayed, 16 bits": partial(replayed_decoding, 16),
    "uneven attention, jagged": partial(uneven_attention, False),
    "uneven attention, padded": partial(uneven_attention, True),
    "long causal attention, flex": partial(causal, True),
    "long causal attention, plain": partial(causal, False),
}
