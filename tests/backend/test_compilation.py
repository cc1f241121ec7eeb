"""Kernels compile beside the program. A Vulkan layer holds the driver's compiler, or fails it."""

import os
import pty
import subprocess
import sys
from pathlib import Path

PRELUDE = """
import faulthandler, os, threading, time, pytest, torch, torch_vk
from failure_layer import hold_calls, load_failure_layer
inject = load_failure_layer()
faulthandler.dump_traceback_later(120, exit=True)  # A launch that waited would never return.
COMPILE = "vkCreateComputePipelines"

def await_compilers(count):
    while hold_calls(COMPILE, True) < count:
        time.sleep(0.01)

x = torch.arange(4.0).vk()
assert (x + x).tolist() == [0, 2, 4, 6]
"""


def test_a_thread_launches_while_the_kernel_of_another_compiles(run_python):
    code = """
        hold_calls(COMPILE, True)
        read = []
        reader = threading.Thread(target=lambda: read.append(x.neg().tolist()))
        reader.start()
        await_compilers(1)
        time.sleep(0.2)  # so that the reader is in its wait
        total = x
        for _ in range(1000):
            total = total + x
        event = torch.vk.current_stream().record_event()
        assert not event.query() and reader.is_alive()
        hold_calls(COMPILE, False)
        reader.join()
        assert read == [[0, -1, -2, -3]] and total.tolist() == [0, 1001, 2002, 3003]
    """
    run_python(code, prelude=PRELUDE)


def test_the_kernels_of_one_thread_compile_side_by_side(run_python):
    code = """
        hold_calls(COMPILE, True)
        result = x.neg().abs().floor()
        await_compilers(min(3, len(os.sched_getaffinity(0))) if os.uname()[0] == "Linux" else 2)
        hold_calls(COMPILE, False)
        assert result.tolist() == [0, 1, 2, 3]
    """
    run_python(code, prelude=PRELUDE)


def test_exit_waits_for_the_thread_that_submits_a_compiled_kernel(run_python):
    """The device can finish a batch while that thread is still inside the driver."""
    code = """
        hold_calls(COMPILE, True)
        x.neg()
        hold_calls("vkQueueSubmit", True, on_return=True)
        hold_calls(COMPILE, False)
        leaver = threading.Thread(target=torch.ops.torch_vk.drain)
        leaver.start()
        while not hold_calls("vkQueueSubmit", True, on_return=True):
            time.sleep(0.01)
        leaver.join(0.5)
        has_waited = leaver.is_alive()
        hold_calls("vkQueueSubmit", False, on_return=True)
        leaver.join()
        assert has_waited
    """
    run_python(code, prelude=PRELUDE)


def test_a_kernel_that_fails_spoils_only_its_results_and_is_tried_again(run_python):
    code = """
        inject(COMPILE, -1, 1)
        failed = x.neg()
        derived, sound = failed + x, x + x
        for tensor in (failed, derived, failed):
            with pytest.raises(RuntimeError, match="neg: the Vulkan driver failed to build"):
                tensor.cpu()
        assert sound.tolist() == [0, 2, 4, 6] and x.neg().tolist() == [0, -1, -2, -3]
    """
    run_python(code, prelude=PRELUDE)


def test_no_weight_moves_after_a_kernel_of_the_step_has_failed(run_python):
    code = """
        weight = x.clone().requires_grad_()
        optimizer = torch.optim.SGD([weight], lr=1)
        weight.sum().item()
        inject(COMPILE, -1, 1)
        loss = weight.exp().sum()
        with pytest.raises(RuntimeError, match="failed to build"):
            loss.backward()
            optimizer.step()
        assert weight.tolist() == [0, 1, 2, 3] and weight.grad is None
    """
    run_python(code, prelude=PRELUDE)


def test_a_long_wait_is_explained_once_on_a_terminal_only(run_python):
    code = """
for function in (torch.neg, torch.abs):
    hold_calls(COMPILE, True)
    threading.Timer(4 if function is torch.neg else 0.3, hold_calls, (COMPILE, False)).start()
    function(x).cpu()
"""
    screen, terminal = pty.openpty()
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    }
    with subprocess.Popen([sys.executable, "-c", PRELUDE + code], stderr=terminal, env=environment):
        assert "compiling" not in run_python(code, prelude=PRELUDE).stderr
    assert os.read(screen, 1 << 16).count(b"compiling kernels") == 1
    os.close(screen)
    os.close(terminal)
