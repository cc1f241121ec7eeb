"""Pinned memory, and copies between host and device."""

import pytest
import torch
from torch.utils.data import DataLoader


def test_pinning():
    plain = torch.arange(10)
    pinned = plain.pin_memory()
    assert pinned.is_pinned() and pinned[5:].is_pinned() and not plain.is_pinned()
    assert torch.equal(pinned, plain)
    assert torch.empty(3, pin_memory=True).is_pinned()
    assert torch.empty(0, pin_memory=True).to("vk", non_blocking=True).numel() == 0


@pytest.mark.parametrize("size", [1, 4099, 40 * 2**20 + 3])
@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("non_blocking", [False, True])
def test_round_trip(size, pinned, non_blocking):
    data = torch.randint(256, (size + 1,), dtype=torch.uint8)
    source = (data.pin_memory() if pinned else data)[1:]
    target = torch.empty(size, dtype=torch.uint8, pin_memory=pinned)
    target.copy_(source.to("vk", non_blocking=non_blocking), non_blocking=non_blocking)
    if non_blocking:
        torch.vk.synchronize()
    assert torch.equal(target, source)


@pytest.mark.parametrize(("pinned", "non_blocking"), [(False, False), (False, True), (True, False)])
def test_source_may_change_after_an_upload(pinned, non_blocking):
    source = torch.ones(100_000, pin_memory=pinned)
    uploaded = source.to("vk", non_blocking=non_blocking)
    source.zero_()
    assert uploaded.cpu().eq(1).all()


def test_freed_pinned_memory_outlives_its_copy():
    uploads = [
        torch.full((10_000,), value).pin_memory().to("vk", non_blocking=True) for value in range(99)
    ]
    for value, uploaded in enumerate(uploads):
        assert uploaded.cpu().eq(value).all()


def keep_busy():
    x = torch.ones(384, 384, device="vk")
    for _ in range(4):
        x = x @ x / 384


USES = {
    "deferred": lambda pinned: pinned.to("vk", non_blocking=True),
    "blocking": lambda pinned: pinned.to("vk"),
    "cast": lambda pinned: pinned.to("vk", torch.int32, non_blocking=True),
    "strided": lambda pinned: pinned[::2].to("vk", non_blocking=True),
    "broadcast": lambda pinned: torch.zeros(2, 4096, device="vk").copy_(pinned, True),
    "number": lambda pinned: torch.ones(2, device="vk") * pinned[7],
    "fill": lambda pinned: torch.zeros(2, device="vk").fill_(pinned[7]),
    "index": lambda pinned: torch.arange(2, device="vk")[pinned],
}


@pytest.mark.parametrize("use", USES)
def test_use_of_pinned_memory_follows_its_download(use):
    ones = torch.ones(4096, dtype=torch.int64, device="vk")
    for _ in range(2):  # The first round spends its time compiling.
        pinned = torch.zeros(4096, dtype=torch.int64, pin_memory=True)
        keep_busy()
        pinned.copy_(ones, non_blocking=True)
        assert USES[use](pinned).cpu().eq(1).all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("non_blocking", [False, True])
def test_download_follows_the_upload_of_its_target(dtype, step, non_blocking):
    zeros = torch.zeros(4096, dtype=dtype, device="vk")
    for _ in range(2):
        pinned = torch.ones(4096, pin_memory=True)
        keep_busy()
        uploaded = pinned.to("vk", non_blocking=True)
        pinned[::step].copy_(zeros[::step], non_blocking=non_blocking)
        assert uploaded.cpu().eq(1).all()
        assert pinned[::step].eq(0).all()


def test_memory_is_pinned_before_the_device_is_used(run_python):
    run_python("assert torch.empty(3, pin_memory=True).is_pinned()")


def test_non_blocking_download_with_strides_and_a_cast():
    data = torch.randn(30, 40)
    result = data.to("vk").t()[::2].to("cpu", torch.float64, non_blocking=True)
    torch.vk.synchronize()
    assert torch.equal(result, data.t()[::2].double())


def test_too_much_pinned_memory_raises():
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(2**45, pin_memory=True)


def test_data_loader_pins():
    batches = list(DataLoader(torch.arange(8), batch_size=4, pin_memory=True))
    assert [batch.is_pinned() for batch in batches] == [True, True]
