"""What the kernels of src/ops/flash/ take and return, for tensors that have no data."""

import torch
from torch import Tensor

_DTYPES = (torch.float32, torch.float16, torch.bfloat16)
_LARGEST_HEAD = 512


def has_kernel(*tensors: Tensor) -> bool:
    return all(
        x.dtype == tensors[0].dtype in _DTYPES and x.numel() > 0 and x.shape[-1] <= _LARGEST_HEAD
        for x in tensors
    )


def _laid_out_like(like: Tensor, features: int) -> Tensor:
    strides = like.stride()
    order = sorted(range(3), key=lambda dim: (strides[dim] != 0, -strides[dim]))
    shape = *like.shape[:3], features
    return torch.empty_permuted(shape, (*order, 3), dtype=like.dtype, device=like.device)


def results_of(query: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
    logsumexp = query.new_empty(query.shape[:3], dtype=torch.float32)
    return _laid_out_like(query, value.shape[3]), logsumexp


def gradients_of(*tensors: Tensor) -> tuple[Tensor, ...]:
    return tuple(_laid_out_like(x, x.shape[3]) for x in tensors)
