"""Runs cases in a child process, which is replaced if one of them hangs or kills it."""

import importlib
import multiprocessing
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from benchmarks.sweep.cases import Case
from benchmarks.sweep.inputs import arguments_of, function_of

SLOW_SECONDS = 0.02
KEPT_SHARE = 1 / 24  # of the device's memory, for a worker's cache
START_SECONDS = 60

Outcome = dict[str, Any]
"""For each pass its "seconds" and "on_cpu", and an "error" if one ended the case."""


def passes(case: Case, device: str) -> Iterator[tuple[str, Callable[[], object]]]:
    function = function_of(case)
    arguments, keywords = arguments_of(case, device)
    yield "forward", lambda: function(*arguments, **keywords)
    if not case.differentiable:
        return

    def tracked(x: torch.Tensor) -> torch.Tensor:
        return x.detach().requires_grad_(x.is_floating_point() or x.is_complex())

    def with_gradients(tree: object) -> list[torch.Tensor]:
        return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor) and x.requires_grad]

    leaves = tree_map_only(torch.Tensor, tracked, arguments)
    inputs, outputs = with_gradients(leaves), with_gradients(function(*leaves, **keywords))
    upstream = [output.detach().contiguous() for output in outputs]
    if outputs:
        yield (
            "backward",
            lambda: torch.autograd.grad(
                outputs, inputs, upstream, retain_graph=True, allow_unused=True
            ),
        )


def seconds_of(call: Callable[[], object], module: Any, warm: bool, budget: float) -> float:
    def timed(repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        module.synchronize()
        return (time.perf_counter() - start) / repeats

    module.synchronize()
    first = timed(1)
    if warm and first > SLOW_SECONDS:
        return first
    # A wait has a cost of its own, so the calls that share one grow in number.
    repeats, seconds = 1, first if warm else timed(1)
    while repeats == 1 or repeats * seconds < budget / 2:
        repeats = max(2, min(8 * repeats, int(budget / seconds)))
        seconds = min(seconds, timed(repeats))
    return seconds


def serve(device: str, pipe: Connection) -> None:
    if device.startswith("vk"):
        importlib.import_module("torch_vk")
    warnings.simplefilter("ignore")
    torch.autograd.set_multithreading_enabled(False)
    module, threads = torch.get_device_module(device), torch.get_num_threads()
    fallbacks: Callable[[], dict[str, int]] = getattr(module, "fallbacks", dict)
    seen = set[Case]()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the run
    torch.zeros(1, device=device)
    kept = device != "cpu" and KEPT_SHARE * module.get_device_properties(0).total_memory
    pipe.send(None)
    while True:
        try:
            case, budget = pipe.recv()
        except (EOFError, ConnectionError):
            return
        if torch.get_num_threads() != (wanted := threads if budget else 1):
            torch.set_num_threads(wanted)
        outcome: Outcome = {}
        try:
            for name, call in passes(case, device):
                if budget:
                    before = fallbacks()
                    seconds = seconds_of(call, module, case in seen, budget)
                    outcome[name] = {"seconds": seconds, "on_cpu": fallbacks() != before}
                else:
                    call()
            module.synchronize()
        except Exception as error:
            outcome["error"] = f"{type(error).__name__}: {' '.join(str(error).split())[:120]}"
        seen.add(case)
        if kept and module.memory_reserved() > kept:
            module.empty_cache()
        pipe.send(outcome)


class Worker:
    def __init__(self, device: str, patience: float) -> None:
        self.device, self.patience = device, patience
        self.start()

    def start(self) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__])
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(self.device, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.ready = False

    def receive(self, seconds: float) -> Any:
        if not self.pipe.poll(seconds):
            raise TimeoutError(f"no answer in {seconds} s")
        return self.pipe.recv()

    def run(self, case: Case, budget: float) -> Outcome:
        """Times each pass for about `budget` seconds or, with 0, only calls it."""
        if not self.ready:
            self.receive(START_SECONDS)
            self.ready = True
        try:
            self.pipe.send((case, budget))
            return dict(self.receive(self.patience))
        except (EOFError, OSError) as error:
            self.process.kill()
            self.process.join()
            self.start()
            return {"error": str(error) or "the process died", "fatal": True}
