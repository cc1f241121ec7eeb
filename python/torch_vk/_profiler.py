"""Adds the device's kernels and transfers to torch.profiler's tables and traces.

PyTorch expects a Kineto plug-in for that, which 2.11 cannot register and some builds ship no
headers for. So Kineto records the host alone, and the library's own trace is joined to that later.
"""

import functools
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any

import torch
from torch._C._profiler import ProfilerActivity, ProfilerState
from torch.autograd.profiler import profile
from torch.autograd.profiler_util import FunctionEvent

from torch_vk._chrome_trace import Call, add_device_tracks
from torch_vk._library import native
from torch_vk.vk import synchronize


class _DeviceProfile(profile):
    _call_rows: Sequence[tuple[Any, ...]] = ()

    def _start_trace(self) -> None:
        super()._start_trace()
        native.start_trace(self.profile_memory)

    def __exit__(self, *exception: object) -> Any:
        try:
            if self.enabled:
                self._call_rows = native.finish_trace()
                # Raised by PyTorch's own wait, a late error would leave the profiler running.
                synchronize()
        finally:
            result = super().__exit__(*exception)
        return result

    def _calls(self) -> list[Call]:
        """Pairs the calls of each name and thread with the host's events, in order."""
        events = defaultdict[tuple[str, int], deque[Any]](deque)
        if self.kineto_results is not None:
            for event in sorted(self.kineto_results.events(), key=lambda e: e.start_ns()):
                events[event.name(), event.start_thread_id()].append(event)
        calls = []
        for name, size, thread, device, slices in self._call_rows:
            own = events[name, thread]
            calls.append(Call(name, size, device, slices, own.popleft() if own else None))
        return calls

    def _parse_kineto_results(self, *arguments: Any, **keywords: Any) -> list[FunctionEvent]:
        events: list[FunctionEvent] = super()._parse_kineto_results(*arguments, **keywords)
        calls = {(c.name, c.event.correlation_id()): c for c in self._calls() if c.event}
        for event in events:
            if call := calls.get((event.name, event.id)):
                nanoseconds = sum(duration for _, duration in call.slices)
                event.append_kernel(call.name, call.device, nanoseconds / 1000)
                event.is_legacy = True  # The table's total counts the device time of only these.
        return events

    def export_chrome_trace(self, path: str, *arguments: Any, **keywords: Any) -> None:
        super().export_chrome_trace(path, *arguments, **keywords)
        add_device_tracks(path, self._calls())


@functools.cache
def _with_device(kind: type[profile]) -> type[profile]:
    return type(kind.__name__, (_DeviceProfile, kind), {})


def use_device_clock() -> None:
    """Makes "vk" one of the profiler's default activities, and traces it when it is asked for."""
    initialize = profile.__init__

    @functools.wraps(initialize)
    def with_clock(self: profile, *arguments: Any, **keywords: Any) -> None:
        if keywords.get("use_device") != "vk":
            initialize(self, *arguments, **keywords)
            return
        keywords["use_cpu"] = True
        initialize(self, *arguments, **keywords)
        self.profiler_kind = ProfilerState.KINETO
        self.kineto_activities = {ProfilerActivity.CPU}
        self.__class__ = _with_device(type(self))  # type: ignore[arg-type]

    profile.__init__ = with_clock  # type: ignore[method-assign]
    # With CUDA's among them, PyTorch would trace that device alone.
    torch.autograd._supported_activities = lambda: {
        ProfilerActivity.CPU,
        ProfilerActivity.PrivateUse1,
    }
