"""Joins our operator lists with the installed PyTorch's native_functions.yaml."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torchgen
import yaml
from torchgen.gen import get_grouped_native_functions, parse_native_yaml
from torchgen.model import BackendMetadata, DispatchKey, NativeFunction, NativeFunctionsGroup

DENSE = ["PrivateUse1"]
GATES = {"floating", "integral", "complex", "atomic", "heavy", "any_dtype", "view", "unstructured"}
WRAPPED = ["shared", "own"]
# The kinds of entry that get no wrapper, and their dispatch keys unless the list names others.
UNWRAPPED = {
    "direct": DENSE,
    # Inference mode skips the first key, and the second alone leaves autograd without a kernel.
    "composite": ["AutogradPrivateUse1", "PrivateUse1"],
    "autograd": ["AutogradPrivateUse1"],
    "boxed": DENSE,
    "foreach": DENSE,
}


@dataclass(frozen=True)
class Operator:
    function: NativeFunction
    group: NativeFunctionsGroup | None
    """The functional, in-place and out forms, if the operator is structured."""
    shared_kernel: BackendMetadata | None
    """PyTorch's implementation, or None if we write our own."""
    gates: frozenset[str]
    optional: bool
    """Whether some versions of PyTorch lack it."""
    keys: list[str]

    @property
    def forms(self) -> list[NativeFunction]:
        return list(self.group.functions()) if self.group else [self.function]


@dataclass(frozen=True)
class Unwrapped:
    """A kernel that does its own checking, or only calls other operators."""

    function: NativeFunction
    kind: str
    keys: list[str]
    maker: str | None
    """The function that makes a boxed kernel."""


def _sections(path: Path) -> Iterator[dict[str, Any]]:
    for section in yaml.safe_load(path.read_text()):
        unknown = section.keys() - {*WRAPPED, *UNWRAPPED, "gate", "keys", "kernel"}
        if unknown := unknown | set(section.get("gate", [])) - GATES:
            raise ValueError(f"{path}: unknown words {sorted(unknown)}")
        yield section


def _forms(entry: str, kind: str) -> list[str]:
    if kind == "foreach":
        name, dot, overload = entry.partition(".")
        return [f"_foreach_{name}{form}{dot}{overload}" for form in ("", "_")]
    if entry.endswith("*"):
        return [entry[:-1] + form for form in ("", "_", ".out")]
    return [entry]


class Catalog:
    def __init__(self) -> None:
        folder = Path(torchgen.__file__).parent / "packaged" / "ATen" / "native"
        parsed = parse_native_yaml(str(folder / "native_functions.yaml"), str(folder / "tags.yaml"))
        self._cpu = parsed.backend_indices[DispatchKey.CPU]
        self._cuda = parsed.backend_indices[DispatchKey.CUDA]
        self._composite = parsed.backend_indices[DispatchKey.CompositeExplicitAutograd]
        self._layouts = {
            f"{name}PrivateUse1": parsed.backend_indices[DispatchKey.parse(f"{name}CPU")]
            for name in ("Sparse", "SparseCsr", "Quantized")
        }
        self._functions: dict[str, NativeFunction] = {
            str(f.func.name): f for f in parsed.native_functions
        }
        self._structured = {
            str(group.out.func.name): group
            for group in get_grouped_native_functions(parsed.native_functions)
            if isinstance(group, NativeFunctionsGroup) and group.structured
        }

    def read(self, path: Path) -> Iterator[Operator]:
        for section in _sections(path):
            gates, keys = frozenset(section.get("gate", [])), section.get("keys", DENSE)
            if keys != DENSE:
                gates |= {"unstructured"}  # PyTorch's meta functions are for dense tensors.
            for kind in WRAPPED:
                for name in section.get(kind, []):
                    if not name.endswith("?") or name[:-1] in self._functions:
                        yield self._find(name, kind == "shared", gates, keys)

    def read_unwrapped(self, path: Path) -> Iterator[Unwrapped]:
        for section in _sections(path):
            for kind, usual_keys in UNWRAPPED.items():
                keys = section.get("keys", usual_keys)
                maker = section["kernel"] if kind in {"boxed", "foreach"} & section.keys() else None
                for entry in section.get(kind, []):
                    for name in _forms(entry, kind):
                        yield Unwrapped(self._function(name), kind, keys, maker)

    def cpu_only(self, ours: list[Operator]) -> list[NativeFunction]:
        """The operators that have a kernel for the CPU, but neither ours nor a composite one."""
        names = {form.func.name for op in ours if op.keys == DENSE for form in op.forms}
        return [
            function
            for function in self._functions.values()
            if self._cpu.has_kernel(function)
            and not (function.has_composite_kernel or function.func.name in names)
        ]

    def hidden_by_composites(self, ours: list[Operator | Unwrapped]) -> Iterator[Unwrapped]:
        """Where a layout needs the CPU's own kernel, the composite for dense tensors would run."""
        listed = {(operator.function.func.name, key) for operator in ours for key in operator.keys}
        for key, kernels in self._layouts.items():
            for function in filter(kernels.has_kernel, self._functions.values()):
                is_composite = function.has_composite_kernel or function.structured_delegate
                is_for_host = function.root_name in ("is_pinned", "_pin_memory")
                if is_composite and not is_for_host and (function.func.name, key) not in listed:
                    yield Unwrapped(function, "boxed", [key], "cpu_route")

    def cuda_only(self) -> list[NativeFunction]:
        """The operators that have a kernel for CUDA, but none that the CPU can run."""
        return [
            function
            for function in self._functions.values()
            if self._cuda.has_kernel(function)
            and not (self._cpu.has_kernel(function) or function.has_composite_kernel)
        ]

    def _function(self, name: str) -> NativeFunction:
        if name not in self._functions:
            raise ValueError(f"PyTorch has no operator {name}")
        return self._functions[name]

    def _find(self, entry: str, shared: bool, gates: frozenset[str], keys: list[str]) -> Operator:
        name = entry.removesuffix("?")
        function = self._function(name)
        if function.structured_delegate and "unstructured" not in gates:
            raise ValueError(f"{name} is structured: list {function.structured_delegate} instead")
        kernel = None
        if shared:
            kernel = self._cpu.get_kernel(function) or self._composite.get_kernel(function)
        if shared and kernel is None:
            raise ValueError(f"{name} has no CPU implementation to share")
        group = None if "unstructured" in gates else self._structured.get(name)
        return Operator(function, group, kernel, gates, entry != name, keys)
