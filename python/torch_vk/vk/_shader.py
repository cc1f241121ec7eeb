"""Users' own kernels. src/ops/shader/ has the GLSL that they see, and their launch."""

import operator
import re
import struct
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from torch_vk._library import native

DEFAULT_GROUP_SIZE = 256
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
KERNEL = re.compile(r"\bkernel\s+void\s+(\w+)\s*\(([^)]*)\)")
DTYPES = {
    "Float": torch.float32,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Double": torch.float64,
    "Byte": torch.uint8,
    "Int": torch.int32,
    "Long": torch.int64,
}
TENSORS = {f"{name}{use}": dtype for name, dtype in DTYPES.items() for use in ("Input", "Output")}
# Each number travels in a 64-bit word: how Python packs it, and how GLSL unpacks it.
NUMBERS = {
    "bool": ("<?7x", "{} != 0"),
    "int": ("<i4x", "int({})"),
    "uint": ("<I4x", "uint({})"),
    "int64_t": ("<q", "{}"),
    "float": ("<f4x", "uintBitsToFloat(uint({}))"),
    "double": ("<d", "int64BitsToDouble({})"),
}


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str

    @property
    def group(self) -> int:
        """The launch takes the numbers, then the inputs, then the outputs."""
        return 0 if self.type in NUMBERS else 1 if self.type.endswith("Input") else 2


def _parse(kernel: str, declaration: str) -> Parameter:
    words = [word for word in declaration.split() if word != "const"]
    if len(words) != 2 or words[0] not in TENSORS | NUMBERS:
        types = ", ".join([*TENSORS, *NUMBERS])
        raise SyntaxError(f"{kernel}: cannot pass '{declaration.strip()}'. The types are {types}.")
    return Parameter(*words)


def _main(kernel: str, parameters: list[Parameter]) -> str:
    words = (f"args.word[{number}]" for number in range(2 * len(parameters)))
    values = {}
    for parameter in sorted(parameters, key=operator.attrgetter("group")):
        if parameter.type in NUMBERS:
            values[parameter] = NUMBERS[parameter.type][1].format(next(words))
        else:
            values[parameter] = f"{parameter.type}(uint64_t({next(words)}), {next(words)})"
    call = f"{kernel}({', '.join(values[parameter] for parameter in parameters)})"
    return f"void main() {{ if (thread_index() < args.threads) {call}; }}\n"


class Kernel:
    def __init__(self, source: str, name: str, declarations: str) -> None:
        self._origin, self._name = (source, name, declarations), name
        self._parameters = [_parse(name, part) for part in declarations.split(",") if part.strip()]
        if not any(parameter.group == 2 for parameter in self._parameters):
            raise SyntaxError(f"{name} has no output, such as a FloatOutput")
        main = _main(name, self._parameters)
        code = f'#line 1 "source"\n{source}\n#line 1 "launch"\n{main}'
        uses_doubles = bool(re.search(r"\b(Double|double|dvec)", COMMENT.sub("", source)))
        words = sum(2 if parameter.group else 1 for parameter in self._parameters)
        torch.get_device_module("vk").init()
        self._handle, file, number, message = native.compile_shader(name, code, uses_doubles, words)
        if self._handle >= 0:
            return
        if file != "source":
            raise SyntaxError(f"{name}: {message.strip()}")
        lines = source.split("\n")
        line = lines[min(number, len(lines)) - 1]
        raise SyntaxError(message.strip(), ("<shader>", number, 0, line))

    def __reduce__(self) -> tuple[type["Kernel"], tuple[str, str, str]]:
        """A handle means nothing to another process."""
        return Kernel, self._origin

    def __call__(
        self, *arguments: Any, threads: int | None = None, group_size: int = DEFAULT_GROUP_SIZE
    ) -> None:
        """Runs ``threads`` threads; by default one for each element of the first tensor."""
        if len(arguments) != len(self._parameters):
            names = ", ".join(parameter.name for parameter in self._parameters)
            raise TypeError(f"{self._name} takes ({names}), but got {len(arguments)} arguments")
        groups: tuple[list[Any], list[Any], list[Any]] = [], [], []
        for parameter, value in zip(self._parameters, arguments, strict=True):
            groups[parameter.group].append(self._checked(parameter, value))
        if threads is None:
            threads = next(
                a for a, p in zip(arguments, self._parameters, strict=True) if p.group
            ).numel()
        if threads < 0:
            raise ValueError(f"{self._name}: threads must not be negative, but is {threads}")

        numbers, inputs, outputs = groups
        dense = [_dense(tensor) for tensor in outputs]
        native.run_shader(
            self._handle, numbers, [_dense(t) for t in inputs], dense, threads, group_size
        )
        for output, result in zip(outputs, dense, strict=True):
            if not result.is_set_to(output):
                output.detach().copy_(result)
        torch.autograd.graph.increment_version(outputs)

    def _checked(self, parameter: Parameter, value: Any) -> Any:
        wrong = f"{self._name}: {parameter.name} is a {parameter.type}, and cannot take"
        if parameter.type in NUMBERS:
            try:
                return struct.unpack("<q", struct.pack(NUMBERS[parameter.type][0], value))[0]
            except (struct.error, OverflowError):
                raise TypeError(f"{wrong} {value!r}") from None
        if not isinstance(value, Tensor):
            raise TypeError(f"{wrong} {value!r}")
        if value.dtype != TENSORS[parameter.type] or value.device.type != "vk":
            raise TypeError(f"{wrong} a tensor of {value.dtype} on {value.device}")
        return value


def _dense(tensor: Tensor) -> Tensor:
    return tensor.detach().resolve_neg().contiguous()


def compile_shader(source: str) -> Any:
    """Compiles GLSL, and returns an object with a method for each ``kernel void`` function.

    >>> library = torch.vk.compile_shader('''
    ...     kernel void scale(FloatOutput y, FloatInput x, float factor) {
    ...       store(y, thread_index(), factor * load(x, thread_index()));
    ...     }''')
    >>> library.scale(y, x, 2.5)
    """
    found = KERNEL.findall(COMMENT.sub(" ", source))
    if not found:
        raise SyntaxError("the source has no function that is declared 'kernel void'")
    return SimpleNamespace(**{name: Kernel(source, name, parameters) for name, parameters in found})
