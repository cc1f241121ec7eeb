"""How each kind of reduction starts, takes a value and ends; see ops/compiled/reductions.glsl."""

import math
from dataclasses import dataclass

import torch

from torch_vk._inductor.dtypes import literal, narrowed, type_of


@dataclass(frozen=True)
class Reducer:
    type: str
    nothing: str
    combine: str
    # Makes a total of the values, of which `r0_index` is the position.
    term: str
    # Each takes the total.
    results: tuple[str, ...]


def _extreme(dtype: torch.dtype, highest: bool) -> str:
    if dtype.is_floating_point:
        return f"Real({literal(math.inf if highest else -math.inf, torch.float32)})"
    limits = torch.iinfo(dtype)
    return literal(limits.max if highest else limits.min, dtype)


def reducer_for(kind: str, source: torch.dtype, result: torch.dtype) -> Reducer:
    is_float = source.is_floating_point
    if kind in ("welford_reduce", "welford_combine"):
        term = "moments_of(Real({}))" if kind == "welford_reduce" else "Moments({}, {}, {})"
        parts = tuple(
            f"{type_of(result)}({part})" for part in ("{}.mean", "m2_of({})", "{}.weight")
        )
        return Reducer("Moments", "NO_MOMENTS", "merge", term, parts)
    if kind == "online_softmax_reduce":
        # An infinite value leaves its own difference undefined.
        parts = "{}.x", "isinf({0}.x) ? float(T_NAN) : {0}.y"
        nothing = f"Peak({_extreme(source, highest=False)}, 0)"
        return Reducer("Peak", nothing, "merge_peaks", "Peak({}, 1)", parts)
    if kind in ("argmax", "argmin"):
        name, value = ("RealCandidate", "Real") if is_float else ("WholeCandidate", "int64_t")
        worst = _extreme(source if is_float else torch.int64, highest=kind == "argmin")
        return Reducer(
            name,
            f"{name}({worst}, args.row_length)",
            "higher" if kind == "argmax" else "lower",
            f"{name}({value}({{}}), r0_index)",
            (narrowed("{}.position", result),),
        )
    dtype = torch.int32 if source == torch.bool or kind == "any" else source
    name = type_of(dtype)
    if kind in ("max", "min"):
        name = "Real" if is_float else name
        nothing, combine = _extreme(dtype, kind == "min"), f"math_{kind}" if is_float else kind
    else:
        start, combine = {
            "sum": (0, "PLUS"),
            "prod": (1, "TIMES"),
            "xor_sum": (0, "XOR"),
            "any": (0, "max"),
        }[kind]
        nothing = literal(start, dtype)
    # A float is rounded when it is stored.
    finish = f"{type_of(result)}({{}})" if result.is_floating_point else narrowed("{}", result)
    return Reducer(
        name, nothing, combine, f"{name}({'bool({})' if kind == 'any' else '{}'})", (finish,)
    )
