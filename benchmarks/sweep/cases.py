"""Turns PyTorch's OpInfo database into calls to time."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

TABLE = tomllib.loads(Path(__file__).with_name("calls.toml").read_text())
LEFT_OUT: dict[str, str] = TABLE.pop("left_out")
DTYPES = [torch.float32, torch.complex64, torch.int64]


@dataclass(frozen=True)
class Case:
    operator: str
    variant: str
    arguments: str
    shape_name: str
    shape: tuple[int, ...]
    dtype: torch.dtype
    differentiable: bool

    @property
    def entry(self) -> str:
        return f"{self.operator}.{self.variant}" if self.variant else self.operator

    def __str__(self) -> str:
        return f"{self.entry}({self.arguments}), {self.shape_name}"


def listed_calls(name: str) -> tuple[str, list[str]] | None:
    """A line for the full name comes first: F.unfold is not Tensor.unfold."""
    for spelling in (name, name.removeprefix("nn.functional.")):
        for family, table in TABLE.items():
            for pattern, calls in table["calls"].items():
                if re.fullmatch(pattern, spelling):
                    return family, [calls] if isinstance(calls, str) else calls
    return None


def derived_calls(op: Any) -> tuple[str, list[str]] | None:
    match type(op).__name__:
        case "UnaryUfuncInfo" if op.domain != (None, None):
            low, high = op.domain
            return "pointwise", [f"within({-8 if low is None else low}, {high or 8})"]
        case "UnaryUfuncInfo":
            return "pointwise", ["x"]
        case "BinaryUfuncInfo":
            return "pointwise", ["within(1, 8), within(1, 8)"]
        case "ReductionOpInfo" if op.name.startswith("masked."):
            order = "2, " * (op.name == "masked.norm")
            return "rows", [f"x, {order}dim=1, mask=mask"]
        case "ReductionOpInfo":
            return "rows", ["x", "x, dim=1", "x, dim=0"]
        case "SpectralFuncInfo":
            return "spectra", ["x"]
    return None


def cases_of(op: Any, family: str, calls: list[str], small: bool) -> Iterator[Case]:
    dtype = next(dtype for dtype in DTYPES if dtype in op.supported_dtypes("cpu"))
    for arguments in calls:
        for name, sizes in TABLE[family]["shapes"].items():
            shape = tuple(min(size, 8) if small else size for size in sizes)
            yield Case(
                op.name, op.variant_test_name, arguments, name, shape, dtype, op.supports_autograd
            )


def all_cases(small: bool) -> tuple[list[Case], dict[str, str]]:
    """Also returns the entries that have no case, each with the reason."""
    # This import takes seconds, which the workers are spared.
    from torch.testing._internal.common_methods_invocations import op_db

    cases, left_out = list[Case](), {}
    for op in op_db:
        reasons = (why for pattern, why in LEFT_OUT.items() if re.fullmatch(pattern, op.full_name))
        if reason := next(reasons, None):
            left_out[op.full_name] = reason
        elif found := listed_calls(op.full_name) or derived_calls(op):
            cases += cases_of(op, *found, small)
        else:
            left_out[op.full_name] = "calls.toml has no line for it"
    return cases, left_out
