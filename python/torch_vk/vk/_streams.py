"""Streams and events. All streams of a device share its one ordered queue."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from torch.types import Device

from torch_vk.vk._device import existing_index_of


class Stream(torch.Stream):
    """A stream on ``device``, by default the current one."""

    def __new__(cls, device: Device = None, priority: int = 0) -> "Stream":
        place = torch.device("vk", existing_index_of(device))
        return super().__new__(cls, place, priority=priority)


# Its device defaults to the accelerator. A subclass would not do: elapsed_time() refuses those.
Event = torch.Event


def current_stream(device: Device = None) -> torch.Stream:
    """The stream that this thread uses on ``device``."""
    return torch.accelerator.current_stream(existing_index_of(device))


def default_stream(device: Device = None) -> torch.Stream:
    """The stream that each thread starts with on ``device``."""
    current = current_stream(device)
    return torch.Stream(
        stream_id=0, device_index=current.device_index, device_type=current.device_type
    )


def set_stream(stream: torch.Stream) -> None:
    """Makes ``stream`` and its device current in this thread."""
    torch.accelerator.set_stream(stream)


@contextmanager
def stream(stream: torch.Stream | None) -> Iterator[None]:
    """A context in which ``stream`` is current. ``None`` does nothing."""
    with nullcontext() if stream is None else stream:
        yield
