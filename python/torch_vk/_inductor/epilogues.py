"""Makes a pointwise kernel the epilogue of the matrix product that comes just before it."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import sympy
from torch._inductor.codegen import wrapper
from torch._inductor.ir import NonOwningLayout
from torch._inductor.utils import IndentedBuffer, LineContext
from torch._inductor.virtualized import V

_FREES = wrapper.FreeLine, wrapper.FreeIfNotReusedLine
_NOTES = LineContext, wrapper.CommentLine, wrapper.KernelDefinitionLine
_PRODUCTS = "extern_kernels.mm", "extern_kernels.addmm"


@dataclass
class KernelCall(wrapper.WrapperLine):
    name: str
    tensors: list[str]
    extents: tuple[str, str]
    sizes_and_numbers: str
    # The inputs that it could take from a product with `numel` results.
    products: list[str]
    numel: sympy.Expr

    def codegen(self, code: IndentedBuffer) -> None:
        tensors, extents = ", ".join(self.tensors), ", ".join(self.extents)
        code.writeline(f"{self.name}([{tensors}], {extents}, {self.sizes_and_numbers})")

    def after(self, product: Any, keeps: bool) -> str:
        *addend, left, right = (x.codegen_reference() for x in product.inputs)
        return (
            f"after_product({self.name}, [{', '.join(self.tensors)}], {self.sizes_and_numbers}, "
            f"{self.tensors.index(product.get_name())}, {keeps}, {left}, {right}, "
            f"{addend[0] if addend else None})"
        )


def _runs_nothing(line: Any) -> bool:
    if isinstance(line, str):
        return line.startswith(("#", "assert_size_stride"))
    is_assertion = type(line).__name__ == "AssertSizeStrideLine"  # PyTorch 2.11 has no such class.
    return is_assertion or isinstance(line, (*_FREES, *_NOTES, wrapper.AllocateLine))


def _feeds(line: Any, call: KernelCall) -> bool:
    if not isinstance(line, wrapper.ExternKernelOutLine):
        return False
    product = line.node
    return bool(
        product.get_kernel_name() in _PRODUCTS
        and product.get_name() in call.products
        and all(product.kwargs.get(factor, 1) == 1 for factor in ("alpha", "beta"))
        and V.graph.sizevars.statically_known_equals(product.get_numel(), call.numel)
    )


def fused_with_products(lines: list[Any]) -> list[Any]:
    """Takes the wrapper's lines before their memory is planned."""
    result: list[Any] = []
    for number, line in enumerate(lines):
        between = (
            list(takewhile(_runs_nothing, reversed(result))) if isinstance(line, KernelCall) else []
        )
        start = len(result) - len(between) - 1
        if not isinstance(line, KernelCall) or start < 0 or not _feeds(result[start], line):
            result.append(line)
            continue
        product = result[start].node
        following = takewhile(_runs_nothing, (lines[i] for i in range(number + 1, len(lines))))
        is_freed = any(isinstance(x, _FREES) and x.node is product for x in following)
        keeps = not is_freed or isinstance(product.layout, NonOwningLayout)
        # The operands must now outlive the kernel's allocations.
        frees = [x for x in reversed(between) if isinstance(x, _FREES)]
        others = [x for x in reversed(between) if not isinstance(x, _FREES)]
        result[start:] = [*others, line.after(product, keeps), *frees]
    return result
