"""Makes a case's function and arguments on a device."""

import operator
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from benchmarks.sweep.cases import Case


class Inputs:
    """The names that calls.toml uses. Only the tensors that a case names are made."""

    torch, F = torch, torch.nn.functional

    def __init__(self, case: Case, device: str) -> None:
        self.device, self.dtype, self.variant = device, case.dtype, case.variant
        self.equal = case.shape_name == "equal keys"
        self.s = case.shape
        self.b, self.m, self.n = self.s[0], *self.s[-2:]
        axes = re.search(r"(\d)d$", case.operator)
        self.d = int(axes[1]) if axes and len(self.s) == 4 else 2
        if self.d == 1:
            self.s = (*self.s[:2], self.m * self.n)
        elif self.d == 3:
            self.s = (self.b, self.s[1] // 4, 4, self.m, self.n)
        self.c = self.s[1]

    def __getitem__(self, name: str) -> Any:
        if name not in dir(self):
            raise KeyError(name)
        return getattr(self, name)

    def r(self, *shape: int) -> Tensor:
        """Normal values, or integers."""
        if self.dtype == torch.int64:
            return self.i(1000, *shape)
        values = torch.empty(shape, dtype=self.dtype, device=self.device)
        return values.fill_(0.5) if self.equal else values.normal_()

    def i(self, bound: int, *shape: int) -> Tensor:
        return torch.randint(1 if self.equal else bound, shape, device=self.device)

    def within(self, low: float, high: float) -> Tensor:
        values = torch.empty(self.s, device=self.device)
        values = values.fill_((low + high) / 2) if self.equal else values.uniform_(low, high)
        return values.to(self.dtype)

    @cached_property
    def x(self) -> Tensor:
        return self.r(*self.s)

    @cached_property
    def y(self) -> Tensor:
        return self.r(*self.s)

    @cached_property
    def u(self) -> Tensor:
        return self.within(0, 1)

    @cached_property
    def mask(self) -> Tensor:
        return self.r(*self.s) > 0

    @cached_property
    def regular(self) -> Tensor:
        """Matrices near the identity."""
        return torch.eye(self.n, device=self.device).add(self.x, alpha=0.25 / self.n**0.5)

    @cached_property
    def definite(self) -> Tensor:
        return self.regular @ self.regular.mT


def function_of(case: Case) -> Callable[..., Any]:
    name = case.operator.removeprefix("torch.") + "_" * (case.variant == "in_place")
    for path in (name, f"Tensor.{name}", f"Tensor.{name}_", f"ops.aten.{name}"):
        try:
            found = operator.attrgetter(path)(torch)
        except AttributeError:
            continue
        if callable(found):
            return found  # type: ignore[no-any-return]
        if path.startswith("Tensor."):
            return operator.attrgetter(name)
    raise LookupError(f"PyTorch has no {name}")


def arguments_of(case: Case, device: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
    scope = {"pack": lambda *arguments, **keywords: (arguments, keywords)}
    return eval(f"pack({case.arguments})", scope, Inputs(case, device))  # type: ignore
