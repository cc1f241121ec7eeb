"""The fuzzer's calls on extreme values and mixed dtypes."""

import functools
import itertools
import math

import torch

from parity import ALL_DTYPES, FLOATS

# Whole vectors, since the CPU treats the elements after them with other code.
LENGTH = 64
NUMBERS = [0, 1, -1, 3, 255, 256, -129, 2049, 2**24 + 1, 2**31, 2**40, -(2**63), True]
NUMBERS += [0.0, -0.0, 0.1, -2.5, 1e-40, 65520.0, -1e9, 1e39, math.inf, -math.inf, math.nan]


def named(names):
    return {name: getattr(torch, name) for name in names.split()}


# Each of these has one right answer.
EXACT_UNARY = named("neg abs sign floor ceil trunc round isnan isinf logical_not argmax amin") | {
    "sort": lambda x: x.sort(stable=True).values,
    "cummax": lambda x: x.cummax(0).values,
    "to bool": torch.Tensor.bool,
}
EXACT_BINARY = named("add sub mul eq lt ge logical_xor bitwise_and clamp_min") | {
    "where": lambda x, y: torch.where(torch.arange(LENGTH, device=x.device) % 3 == 0, x, y),
    "maximum": lambda x, y: torch.maximum(x, as_tensor(y, x)),
    "masked_fill": lambda x, y: x.masked_fill(x > 0, one_of(y)),
    "assign": lambda x, y: (x := x.clone(), x.__setitem__(x > 0, one_of(y)))[0],
    "cat": lambda x, y: torch.cat([x, as_tensor(y, x).expand(LENGTH)]),
    "alpha": lambda x, y: torch.add(torch.zeros_like(x), x.bool().to(x.dtype), alpha=number(y)),
}
ROUNDED_UNARY = named("log log2 log10 log1p exp expm1 sqrt rsqrt reciprocal tanh atan asinh erf")
ROUNDED_BINARY = named("div xlogy")
TOLERANCE = {torch.float16: 2e-3, torch.bfloat16: 2e-2, torch.float32: 1e-5, torch.float64: 1e-12}


def as_tensor(y, like):
    return y if torch.is_tensor(y) else torch.tensor(y).to(like.device)


def one_of(y):
    return y if not torch.is_tensor(y) else y.flatten()[0].to(y.device)


def number(y):
    return y.flatten()[0].item() if torch.is_tensor(y) else y


@functools.cache
def extremes(dtype):
    if dtype is torch.bool:
        return torch.tensor([False, True])
    if not dtype.is_floating_point:
        info = torch.iinfo(dtype)
        values = [info.min, info.min + 1, info.max, info.max - 1, 0, 1, 2, -1, -7, 257, 2049]
        values += [2**24 + 1, 2**53 + 1]
        return torch.tensor([x for x in values if info.min <= x <= info.max], dtype=dtype)
    info = torch.finfo(dtype)
    sizes = [0, info.tiny * info.eps, info.tiny / 3, info.tiny, info.tiny**0.5, info.eps, 0.1, 0.5]
    sizes += [1, 1 + info.eps, 2.5, 256, 2048, 2**24, info.max**0.5, info.max, math.inf]
    sizes = torch.tensor(sizes, dtype=torch.float64).to(dtype)
    return torch.cat([sizes, -sizes, sizes.new_tensor([math.nan])])


def flushed(x):
    if not (torch.is_tensor(x) and x.is_floating_point()) or x.dtype is torch.float16:
        return x
    return torch.where(x.abs() < torch.finfo(x.dtype).tiny, x * 0, x)


def flushing_subnormals(function, arguments):
    """The CPU's answers if subnormals count as zero. Its math libraries ignore the switch."""
    for choice in itertools.product(*[(x, flushed(x)) for x in arguments]):
        yield function(*choice)
    torch.set_flush_denormal(True)
    try:
        answer = function(*arguments)
    finally:
        torch.set_flush_denormal(False)
    yield answer


def in_float64(function, arguments, dtype):
    """For 16-bit floats the CPU has rougher forms of some functions, such as erf."""
    wide = [x.to(dtype).double() if torch.is_tensor(x) else x for x in arguments]
    return function(*wide).to(dtype)


def is_close(got, want, rounded):
    if want.dtype not in FLOATS:
        return got == want
    info = torch.finfo(want.dtype)
    if want.dtype is torch.float16:
        underflow = info.tiny * info.eps * rounded
    else:
        underflow = info.tiny * (rounded | (got == 0) & (want.abs() < info.tiny)).double()
    limit = want.double().abs() * TOLERANCE[want.dtype] * rounded + underflow
    close = want.isfinite() & ((got.double() - want.double()).abs() <= limit)
    return close | (got == want) | (got.isnan() & want.isnan())


class ValueCalls:
    """Each program keeps to a few dtypes and operators, since every combination is a kernel."""

    def __init__(self, random, source):
        self.random, self.source = random, source
        self.dtypes = [random.choice(FLOATS), *random.sample(ALL_DTYPES, 2)]
        kinds = [EXACT_UNARY, EXACT_BINARY, ROUNDED_UNARY, ROUNDED_BINARY]
        self.functions = random.sample([entry for kind in kinds for entry in kind.items()], 10)

    def draw_tensor(self, *shape):
        values = extremes(self.random.choice(self.dtypes))
        return values[torch.randint(len(values), shape, generator=self.source)]

    def draw(self):
        """Gives a name, a function and its arguments on the CPU."""
        name, function = self.random.choice(self.functions)
        arguments = [self.draw_tensor(LENGTH)]
        if name in EXACT_BINARY or name in ROUNDED_BINARY:
            others = [self.draw_tensor(LENGTH), self.draw_tensor(), self.random.choice(NUMBERS)]
            arguments.append(self.random.choice(others))
        return name, function, arguments

    @staticmethod
    def check(name, function, arguments, want, got):
        """A driver may take a subnormal for zero, but may give no third answer."""
        assert (got.dtype, got.shape) == (want.dtype, want.shape), (name, arguments)
        rounded = name in ROUNDED_UNARY or name in ROUNDED_BINARY
        right = is_close(got, want, rounded)
        if not right.all() and name in ROUNDED_UNARY:
            right |= is_close(got, in_float64(function, arguments, want.dtype), rounded)
        if not right.all():
            for answer in flushing_subnormals(function, arguments):
                right |= is_close(got, answer, rounded)
        if not right.all():
            wrong = ~right
            inputs = [x[wrong] if getattr(x, "shape", 0) == got.shape else x for x in arguments]
            raise AssertionError(f"{name} of {inputs} is {got[wrong]}, not {want[wrong]}")
