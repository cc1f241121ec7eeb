"""Snapshots of the allocator and its history, in the form that pytorch.org/memory_viz opens."""

import atexit
import functools
import operator
import os
import pickle
import sys
from collections.abc import Collection
from typing import Any

from torch._utils import _augment_memory_snapshot_stack_traces
from torch.types import Device

from torch_vk._library import native
from torch_vk.vk._device import device_count, existing_index_of

# In the order of StacksOf in src/backend/memory_history.cpp.
_CONTEXTS = (None, "state", "alloc", "all")
_ACTIONS = (
    "alloc",
    "free_requested",
    "free_completed",
    "segment_alloc",
    "segment_free",
    "oom",
    "snapshot",
)
# The viewer holds numbers as doubles, which would round a whole address.
_BITS_FOR_VIEWER = 52


def _check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {choices}, but is {value!r}")


@functools.cache
def _stop_taking_stacks_at_exit() -> None:
    """Tensors can be freed after the interpreter has gone."""
    atexit.register(native.keep_memory_stacks, _CONTEXTS.index(None))


def _record(
    enabled: str | None = "all",
    context: str | None = "all",
    stacks: str = "all",
    max_entries: int = sys.maxsize,
    device: Device = None,
    clear_history: bool = False,
    compile_context: bool = False,
    global_record_annotations: bool = False,
    skip_actions: list[str] | None = None,
) -> None:
    _check_choice("enabled", enabled, (None, "state", "all"))
    _check_choice("context", context, _CONTEXTS)
    _check_choice("stacks", stacks, ("python", "all"))
    for action in skip_actions or []:
        _check_choice("An action", action, _ACTIONS)
    if operator.index(max_entries) < 0:
        raise ValueError(f"max_entries must not be negative, but is {max_entries}")
    existing_index_of(device)
    if enabled is None:
        native.stop_memory_history()
        return
    if clear_history:
        native.clear_memory_history()
    _stop_taking_stacks_at_exit()
    native.keep_memory_stacks(_CONTEXTS.index(context))
    limit = min(max_entries, sys.maxsize) if enabled == "all" else 0
    native.start_memory_history(limit, list(skip_actions or []))


def _record_by_flags(
    enabled: bool,
    record_context: bool = True,
    trace_alloc_max_entries: int = 1,
    trace_alloc_record_context: bool = False,
    device: Device = None,
    record_context_cpp: bool = False,
    **options: Any,
) -> None:
    context = ("all" if trace_alloc_record_context else "state") if record_context else None
    _record("all" if enabled else None, context, "all", trace_alloc_max_entries, device, **options)


def _record_memory_history(
    enabled: str | bool | None = "all", *arguments: Any, **keywords: Any
) -> None:
    """Records allocations on all devices, or with ``None`` stops and forgets them.

    It takes both forms of ``torch.cuda.memory._record_memory_history``'s arguments. Stacks hold no
    C++ frames, and ``compile_context`` and ``global_record_annotations`` add nothing.
    """
    if isinstance(enabled, bool):
        _record_by_flags(enabled, *arguments, **keywords)
    else:
        _record(enabled, *arguments, **keywords)


def _take_snapshot(with_traces: bool, address_bits: int) -> dict[str, Any]:
    ranges, entries, frame_rows, stack_rows = native.memory_snapshot(with_traces)
    frames = [{"filename": file, "line": line, "name": name} for file, line, name in frame_rows]
    stacks = [[frames[number] for number in row] for row in stack_rows]
    stacks.append([])  # for the number -1
    mask = (1 << address_bits) - 1

    segments: dict[int, dict[str, Any]] = {}
    for device, start, is_small, address, size, requested_size, in_use, stack in ranges:
        if start not in segments:
            segments[start] = {
                "device": device,
                "address": start & mask,
                "stream": 0,
                "segment_type": "small" if is_small else "large",
                "segment_pool_id": (0, 0),
                "is_expandable": False,
                "frames": [],
                "blocks": [],
            }
        segments[start]["blocks"].append(
            {
                "address": address & mask,
                "size": size,
                "requested_size": requested_size,
                "state": "active_allocated" if in_use else "inactive",
                "frames": stacks[stack],
            }
        )
    for segment in segments.values():
        blocks = segment["blocks"]
        active = sum(block["size"] for block in blocks if block["state"] != "inactive")
        segment["allocated_size"] = segment["active_size"] = active
        segment["total_size"] = sum(block["size"] for block in blocks)
        segment["requested_size"] = sum(block["requested_size"] for block in blocks)

    traces: list[list[dict[str, Any]]] = [[] for _ in range(device_count())]
    for device, action, address, size, time, stack in entries:
        entry = {"action": action, "size": size, "stream": 0, "time_us": time}
        entry |= {"device_free": address} if action == "oom" else {"addr": address & mask}
        traces[device].append(entry | {"frames": stacks[stack]})
    return {
        "segments": list(segments.values()),
        "device_traces": traces,
        "allocator_settings": {},
        "external_annotations": [],
    }


def memory_snapshot() -> list[dict[str, Any]]:
    """The segments of all devices, each with its blocks. Addresses are those of ``data_ptr()``."""
    return list(_take_snapshot(with_traces=False, address_bits=64)["segments"])


def _snapshot(device: Device = None, augment_with_fx_traces: bool = False) -> dict[str, Any]:
    """The segments and the history of all devices. Addresses keep their low 52 bits."""
    existing_index_of(device)
    snapshot = _take_snapshot(with_traces=True, address_bits=_BITS_FOR_VIEWER)
    if augment_with_fx_traces:
        return dict(_augment_memory_snapshot_stack_traces(snapshot))  # type: ignore[arg-type]
    return snapshot


def _dump_snapshot(
    filename: str | os.PathLike[str] = "dump_snapshot.pickle", augment_with_fx_traces: bool = False
) -> None:
    """Writes ``_snapshot()`` to a file for the viewer."""
    snapshot = _snapshot(augment_with_fx_traces=augment_with_fx_traces)
    with open(filename, "wb") as file:
        pickle.dump(snapshot, file, protocol=4)  # The viewer reads no other.
