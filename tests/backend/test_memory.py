import gc

import pytest
import torch

MIB = 2**20


def allocate(size):
    return torch.empty(size, dtype=torch.uint8, device="vk")


@pytest.fixture(autouse=True)
def empty_cache():
    torch.vk.init()
    gc.collect()
    torch.vk.empty_cache()


def test_statistics_follow_tensors():
    before = torch.vk.memory_allocated()
    torch.vk.reset_peak_memory_stats()
    torch.vk.reset_accumulated_memory_stats()
    tensor = allocate(3 * MIB)
    assert torch.vk.memory_allocated() == torch.vk.current_allocated_memory() == before + 3 * MIB
    assert torch.vk.memory_reserved() == torch.vk.driver_allocated_memory() >= before + 3 * MIB
    del tensor
    assert torch.vk.memory_allocated() == torch.accelerator.memory_allocated() == before
    assert torch.vk.max_memory_allocated() == before + 3 * MIB
    assert torch.vk.memory_stats()["allocated_bytes.all.freed"] == 3 * MIB
    torch.vk.reset_peak_memory_stats()
    assert torch.vk.max_memory_allocated() == before


def test_freed_memory_is_cached_until_emptied():
    before = torch.vk.memory_reserved()
    size = before + 64 * MIB
    allocate(size).fill_(1)
    cached = torch.vk.memory_reserved()
    assert cached >= before + size
    allocate(size).fill_(2)
    assert torch.vk.memory_reserved() == cached
    torch.vk.empty_cache()
    assert torch.vk.memory_reserved() == before


def test_reuse_does_not_disturb_queued_work():
    results = [torch.full((50_000,), value, device="vk") + 1 for value in range(50)]
    for value, result in enumerate(results):
        assert torch.equal(result.cpu(), torch.full((50_000,), value + 1))


def test_free_and_total_memory():
    free, total = torch.vk.mem_get_info()
    assert 0 < free <= total == torch.vk.recommended_max_memory()


@pytest.mark.parametrize("size", [2**45, 2**63 - 1])
def test_out_of_memory_leaves_the_device_usable(size):
    live = torch.arange(3, device="vk")
    failures = torch.vk.memory_stats()["num_ooms"]
    with pytest.raises(torch.OutOfMemoryError, match="tried to allocate"):
        allocate(size)
    assert torch.vk.memory_stats()["num_ooms"] == failures + 1
    with pytest.raises(torch.OutOfMemoryError):
        live.untyped_storage().resize_(size)
    assert (live + 1).tolist() == [1, 2, 3]


def test_memory_fraction_caps_the_allocator():
    size = torch.vk.memory_reserved() + 64 * MIB
    torch.vk.set_per_process_memory_fraction((size - MIB) / torch.vk.recommended_max_memory())
    try:
        with pytest.raises(torch.OutOfMemoryError, match="allowed"):
            allocate(size)
    finally:
        torch.vk.set_per_process_memory_fraction(0.0)
    assert allocate(size).numel() == size


@pytest.mark.parametrize("fraction", [-0.1, 2.1, float("nan")])
def test_bad_memory_fraction(fraction):
    with pytest.raises(ValueError, match="between 0 and 2"):
        torch.vk.set_per_process_memory_fraction(fraction)


def test_growing_keeps_the_contents():
    tensor = torch.arange(4, device="vk")
    tensor.resize_(MIB)
    tensor.untyped_storage().resize_(16 * MIB)
    assert tensor[:4].tolist() == [0, 1, 2, 3]


def test_tensor_whose_storage_was_freed_raises():
    tensor = torch.ones(1000, device="vk")
    tensor.untyped_storage().resize_(0)
    for use in (tensor.cpu, tensor.neg, tensor.zero_, tensor.sum):
        with pytest.raises(RuntimeError):
            use()
