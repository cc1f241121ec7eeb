"""Adds a track for each device to a Chrome trace, in the form that Kineto gives CUDA's."""

import gzip
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from torch_vk.vk import get_device_name

# A device is shown as a process. No real one has a number this large.
_FIRST_PID = 5_000_000
_BASE_TIME = re.compile(rb'\s*"baseTimeNanoseconds":\s*(\d+)')
_START_OF_EVENTS = re.compile(rb'\s*"traceEvents":\s*\[\s*')


class Call(NamedTuple):
    """A launch or a transfer."""

    name: str
    size: int  # 0 for a launch
    device: int
    slices: list[tuple[int, int]]  # starts and durations, in nanoseconds of the host's clock
    event: Any  # Kineto's of the call itself, if the profiler watched its thread


def _track(device: int) -> Iterator[dict[str, Any]]:
    pid = _FIRST_PID + device
    for name, arguments in {
        "process_name": {"name": f"vk:{device}"},
        "process_labels": {"labels": get_device_name(device)},
        "process_sort_index": {"sort_index": pid},
        "thread_name": {"name": "queue"},
    }.items():
        yield {"ph": "M", "name": name, "pid": pid, "tid": 0, "ts": 0, "args": arguments}


def _events(calls: list[Call], base_time: int) -> Iterator[dict[str, Any]]:
    def place(pid: int, tid: int, nanoseconds: int) -> dict[str, Any]:
        return {"pid": pid, "tid": tid, "ts": (nanoseconds - base_time) / 1000}

    for device in sorted({call.device for call in calls}):
        yield from _track(device)
    for number, call in enumerate(calls, start=1):
        pid = _FIRST_PID + call.device
        arguments = {"device": call.device, "stream": 0, "correlation": number}
        if call.size:
            arguments["bytes"] = call.size
        if event := call.event:
            arguments["External id"] = event.correlation_id()
            arrow = {"cat": "ac2g", "name": "ac2g", "id": number}
            launch = place(event.device_index(), event.device_resource_id(), event.start_ns())
            yield {"ph": "s", **arrow, **launch}
            yield {"ph": "f", "bp": "e", **arrow, **place(pid, 0, call.slices[0][0])}
        kind = {"ph": "X", "cat": "gpu_memcpy" if call.size else "kernel", "name": call.name}
        for start, duration in call.slices:
            yield {**kind, **place(pid, 0, start), "dur": duration / 1000, "args": arguments}


def add_device_tracks(path: str, calls: list[Call]) -> None:
    """Rewrites the trace at ``path``.

    It is copied and not parsed: it can be huge, and Kineto does not escape all of users' text.
    """
    calls = [call for call in calls if call.slices]
    # Kineto only logs its failure to write a file.
    if not calls or not os.path.isfile(path):
        return
    with open(path, "rb") as file:
        opener: Any = gzip.open if file.read(2) == b"\x1f\x8b" else open
    with tempfile.TemporaryFile() as hosts:
        with opener(path, "rb") as trace:
            shutil.copyfileobj(trace, hosts)
        hosts.seek(0)
        with opener(path, "wb") as trace:
            base_time = 0
            for line in hosts:
                trace.write(line)
                if match := _BASE_TIME.match(line):
                    base_time = int(match[1])
                elif _START_OF_EVENTS.fullmatch(line):
                    trace.writelines(
                        f"{json.dumps(event)},\n".encode() for event in _events(calls, base_time)
                    )
                    break
            shutil.copyfileobj(hosts, trace)
