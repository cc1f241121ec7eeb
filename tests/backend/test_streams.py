import time

import pytest
import torch


def test_stream_context():
    default, side = torch.vk.current_stream(), torch.vk.Stream()
    assert default == torch.vk.default_stream() != side
    with torch.vk.stream(side):
        assert torch.vk.current_stream().stream_id == side.stream_id
        with torch.vk.stream(None):
            assert torch.vk.current_stream().stream_id == side.stream_id
    assert torch.vk.current_stream() == default


def test_work_crosses_streams_forward_and_backward():
    side = torch.vk.Stream()
    x = torch.arange(4.0, device="vk", requires_grad=True)
    side.wait_stream(torch.vk.current_stream())
    with torch.vk.stream(side):
        y = x * x
        x.record_stream(side)
    torch.vk.current_stream().wait_event(side.record_event())
    torch.vk.current_stream().wait_stream(side)
    torch.Event().record(side)
    y.sum().backward()
    assert x.grad.tolist() == [0, 2, 4, 6]
    side.synchronize()
    assert side.query()


def test_polling_an_event_ends_with_the_data_there():
    target = torch.zeros(1000, pin_memory=True)
    event = torch.vk.Event()
    assert event.query()
    event.synchronize()
    target.copy_(torch.ones(1000, device="vk"), non_blocking=True)
    event.record()
    event.wait()
    while not event.query():
        time.sleep(0.001)
    assert target.eq(1).all()


def test_events_can_be_timed_again_and_again():
    start, end = torch.vk.Event(enable_timing=True), torch.vk.Event(enable_timing=True)
    tensor = torch.ones(2**20, device="vk")
    for _ in range(3):
        start.record()
        tensor.add_(1)
        end.record()
        end.synchronize()
        assert start.elapsed_time(end) > 0
        assert end.elapsed_time(start) == -start.elapsed_time(end)


def test_timing_needs_timed_recorded_events():
    untimed, timed = torch.vk.Event(), torch.vk.Event(enable_timing=True)
    untimed.record()
    with pytest.raises((RuntimeError, ValueError), match="enable_timing"):
        untimed.elapsed_time(untimed)
    with pytest.raises((RuntimeError, ValueError), match="recorded"):
        timed.elapsed_time(timed)
