"""Threads, forks and the end of the process."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch


def test_threads_share_the_device():
    def work(value):
        x = torch.full((1000,), float(value)).to("vk").requires_grad_()
        for _ in range(20):
            (x * x).sum().backward()
            torch.vk.empty_cache()
        return x.grad.cpu()

    with ThreadPoolExecutor(4) as pool:
        for value, gradient in enumerate(pool.map(work, range(8))):
            assert gradient.eq(40 * value).all()


def test_backward_stays_in_the_importing_thread_unless_asked(run_python):
    run_python("""
        import threading
        threads = []
        x = torch.ones(2, device="vk", requires_grad=True)
        x.register_hook(lambda _: threads.append(threading.get_ident()))
        (2 * x).sum().backward()
        torch.autograd.set_multithreading_enabled(True)
        (3 * x).sum().backward()
        assert threads[0] == threading.get_ident() != threads[1]
        assert x.grad.tolist() == [5, 5]
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="delays a thread by Linux's means")
def test_exit_waits_for_autograds_thread(run_python):
    """On one core and at the lowest priority, it frees the pass while Python shuts down."""
    one_core = "import os; os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])"
    code = """
        x = torch.ones(2, device="vk", requires_grad=True)
        (2 * x).sum().backward()
        x.register_hook(lambda _: os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0)))
        torch.autograd.set_multithreading_enabled(True)
        (3 * x).sum().backward()
    """
    run_python(code, prelude=f"{one_core}; import torch, torch_vk")


def test_current_stream_belongs_to_the_thread():
    with torch.vk.stream(torch.vk.Stream()), ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.vk.current_stream).result() == torch.vk.default_stream()


def test_fork_after_use_raises_in_the_child_only(run_python):
    run_python("""
        import multiprocessing
        tensor, pinned = torch.ones(3, device="vk"), torch.ones(3).pin_memory()
        event = torch.vk.Event(enable_timing=True)
        event.record()

        def in_child():
            global tensor, pinned, event
            torch.manual_seed(1)
            for use in (tensor.cpu, tensor.neg, torch.vk.synchronize, torch.ones(1).vk):
                with pytest.raises(RuntimeError, match="spawn"):
                    use()
            del tensor, pinned, event

        child = multiprocessing.get_context("fork").Process(target=in_child)
        child.start()
        child.join()
        assert child.exitcode == 0
        assert (tensor + 1).tolist() == [2, 2, 2]
    """)


def test_fork_before_use_leaves_the_device_to_both(run_python, monkeypatch):
    # At exit, the child waits for autograd's threads, which only the parent has.
    monkeypatch.setenv("TORCH_AUTOGRAD_SHUTDOWN_WAIT_LIMIT", "1")
    run_python("""
        import os
        torch.manual_seed(1)
        weight = torch.ones(2, requires_grad=True)
        weight.sum().backward()
        torch.optim.Adam([weight]).step()
        assert torch.vk.is_available() and torch.vk.get_device_name()
        child = os.fork()
        assert torch.ones(2, device="vk").tolist() == [1, 1]
        assert child == 0 or os.wait()[1] == 0
    """)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_data_loader_workers(run_python, start):
    run_python(f"""
        total = torch.zeros(2, device="vk")
        for batch in torch.utils.data.DataLoader(
            torch.arange(8.0), 2, num_workers=2, pin_memory=True, multiprocessing_context="{start}"
        ):
            total += batch.to("vk", non_blocking=True)
        assert total.tolist() == [12, 16]
    """)


def test_exit_with_work_queued_while_python_ends(run_python):
    run_python("""
        class Late:
            tensor = torch.ones(3, device="vk")

            def __del__(self):
                for _ in range(100):
                    self.tensor.add_(1)

        late = Late()
    """)


def test_exit_with_work_queued(run_python):
    result = run_python("""
        x = torch.ones(2**20, device="vk", requires_grad=True)
        for _ in range(20):
            (x * x).sum().backward()
        pending = x.grad.to("cpu", non_blocking=True)
        event = torch.vk.current_stream().record_event()
    """)
    assert "did not finish" not in result.stderr
