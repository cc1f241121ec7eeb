"""Vulkan calls are made to fail, in a process of their own."""

import pytest

PRELUDE = """
import pytest, torch, torch_vk
from failure_layer import load_failure_layer
inject = load_failure_layer()
OUT_OF_HOST_MEMORY, OUT_OF_DEVICE_MEMORY, DEVICE_LOST, FOR_EVER = -1, -2, -4, 2**62

def train(rows):
    model = torch.nn.Linear(64, 64).vk()
    model(torch.ones(rows, 64, device="vk")).sum().backward()
    assert model.bias.grad.eq(rows).all()
    torch.vk.synchronize()  # The gradients do not depend on every kernel.
"""


@pytest.mark.parametrize(
    "function", ["vkQueueSubmit", "vkGetSemaphoreCounterValue", "vkEndCommandBuffer"]
)
def test_lost_device_raises_and_leaves_the_cpu(run_python, tmp_path, function):
    code = f"""
        x, pinned = torch.ones(9, device="vk", requires_grad=True), torch.ones(9).pin_memory()
        loss, event = (x * x).sum(), torch.vk.current_stream().record_event()
        torch.vk.synchronize()
        inject("{function}", DEVICE_LOST, FOR_EVER)
        for use in (lambda: (x + 1).cpu(), loss.item, loss.backward, torch.vk.synchronize):
            with pytest.raises(RuntimeError, match="is lost"):
                use()
        torch.save(pinned * 2, "{tmp_path}/saved.pt")
        del x, loss, event, pinned
        assert torch.load("{tmp_path}/saved.pt").sum() == 18
    """
    run_python(code, prelude=PRELUDE)


def test_loss_during_a_wait_does_not_hang(run_python):
    code = """
        x = torch.ones(1024, 1024, device="vk")
        (x @ x).cpu()
        inject("vkWaitSemaphores", DEVICE_LOST, FOR_EVER)
        with pytest.raises(RuntimeError, match="is lost"):
            while True:
                x = torch.ones(2 * len(x), 1024, device="vk") @ x[:1024]
                torch.vk.synchronize()
    """
    run_python(code, prelude=PRELUDE)


def test_other_failures_raise_and_pass(run_python):
    code = """
        for function in ("vkCreateDevice", "vkCreateBuffer", "vkMapMemory", "vkCreateSemaphore",
                         "vkCreateCommandPool", "vkAllocateCommandBuffers", "vkBindBufferMemory",
                         "vkCreatePipelineLayout", "vkCreateShaderModule",
                         "vkCreateComputePipelines"):
            inject(function, OUT_OF_HOST_MEMORY, 1)
            with pytest.raises(RuntimeError, match="(?i)vulkan|vk"):
                train(2)
        train(2)

        inject("vkCreateQueryPool", OUT_OF_HOST_MEMORY, 1)
        with pytest.raises(RuntimeError, match="QueryPool"):
            torch.vk.Event(enable_timing=True).record()
        train(3)
    """
    run_python(code, prelude=PRELUDE)


def test_refused_memory_is_retried_and_then_reported(run_python):
    code = """
        kept = torch.arange(1000, device="vk")
        torch.empty(2**26, device="vk")  # leaves a cached block
        reserved = torch.vk.memory_reserved()
        inject("vkAllocateMemory", OUT_OF_DEVICE_MEMORY, 1)
        torch.empty(2**26 + 2**24, device="vk")
        assert torch.vk.memory_stats()["num_alloc_retries"] == 1
        assert torch.vk.memory_reserved() < reserved + 2**28

        inject("vkAllocateMemory", OUT_OF_DEVICE_MEMORY, FOR_EVER)
        with pytest.raises(torch.OutOfMemoryError, match="MiB"):
            train(2**21)
        inject("vkAllocateMemory", OUT_OF_DEVICE_MEMORY, 0)
        assert kept.tolist() == list(range(1000))
        train(16)
    """
    run_python(code, prelude=PRELUDE)


def test_ctrl_c_interrupts_a_wait(run_python):
    code = """
        import signal
        x = torch.ones(9, device="vk")
        x.neg().cpu()
        inject("vkQueueSubmit", 0, 1)  # This work is dropped, so it never ends.
        y = x.neg()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            y.cpu()
        assert x.neg().sum() == -9
    """
    run_python(code, prelude=PRELUDE, TORCH_VK_VALIDATE=0)
