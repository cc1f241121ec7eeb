"""Makes torch.profiler read the device's clock.

PyTorch has a mode for that, but torch.profiler never picks it: it expects a Kineto plug-in, which
2.11 cannot register and some builds ship no headers for.
"""

import functools
from typing import Any

from torch._C._profiler import ProfilerActivity, ProfilerState
from torch.autograd.profiler import profile


def use_device_clock() -> None:
    initialize = profile.__init__

    @functools.wraps(initialize)
    def with_clock(self: profile, *arguments: Any, **keywords: Any) -> None:
        initialize(self, *arguments, **keywords)
        if getattr(self, "use_device", None) == "vk":
            self.profiler_kind = ProfilerState.KINETO_PRIVATEUSE1_FALLBACK
            self.kineto_activities = {ProfilerActivity.CPU}

    profile.__init__ = with_clock  # type: ignore[method-assign]
