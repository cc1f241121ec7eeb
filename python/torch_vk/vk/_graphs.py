"""Capture and replay, under the names of ``torch.cuda``. src/backend/recording.h has the method."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from torch_vk._library import native
from torch_vk.vk._streams import stream as on_stream

Pool = tuple[int, int]

_pool_numbers = itertools.count(1)


def graph_pool_handle() -> Pool:
    """Graphs need no pool to share memory: between replays their temporaries take none."""
    return 0, next(_pool_numbers)


def is_current_stream_capturing() -> bool:
    """Whether this thread's work goes into a graph, on whichever stream."""
    return bool(native.is_capturing())


class Graph:
    """Work that is captured once and replayed without Python, like ``torch.cuda.CUDAGraph``."""

    def __init__(self, keep_graph: bool = False) -> None:
        self._native: Any = torch.classes.torch_vk.Graph()
        self._pool = graph_pool_handle()

    def capture_begin(self, pool: Pool | None = None, capture_error_mode: str = "global") -> None:
        """From now on this thread's work on its current device is recorded, and not run."""
        self._native.begin()
        self._pool = pool or self._pool

    def capture_end(self) -> None:
        self._native.end([], [])

    def replay(self) -> None:
        """Runs the work on the same tensors, with fresh random numbers."""
        self._native.replay([])

    def reset(self) -> None:
        """Drops the capture, and lets go of the memory that it uses."""
        self._native.reset()

    def pool(self) -> Pool:
        return self._pool

    def instantiate(self) -> None:
        """A capture is ready as it is."""

    def register_generator_state(self, generator: torch.Generator) -> None:
        """A capture finds its generators by itself."""


@contextmanager
def graph(
    graph: Graph,
    pool: Pool | None = None,
    stream: torch.Stream | None = None,
    capture_error_mode: str = "global",
) -> Iterator[None]:
    """Captures the block into ``graph``. If the block raises, nothing is kept."""
    with on_stream(stream):
        graph.capture_begin(pool, capture_error_mode)
        try:
            yield
        except BaseException:
            graph.reset()
            raise
        graph.capture_end()
