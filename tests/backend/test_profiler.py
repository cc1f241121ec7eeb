import gzip
import json
import threading
from itertools import pairwise

import pytest
import torch
from torch.profiler import ProfilerActivity, profile, record_function

BOTH = [ProfilerActivity.CPU, ProfilerActivity.PrivateUse1]
NEGATION = "vk::elementwise/elementwise.comp<Float>"


@pytest.fixture
def events_of(tmp_path):
    def export(recording):
        recording.export_chrome_trace(str(tmp_path / "trace.json"))
        return json.loads((tmp_path / "trace.json").read_text())["traceEvents"]

    return export


def on_device(events):
    slices = [event for event in events if event.get("cat") in ("kernel", "gpu_memcpy")]
    return sorted(slices, key=lambda event: event["ts"])


def end(event):
    return event["ts"] + event["dur"]


def test_each_kernel_has_its_gpu_time(events_of):
    values = torch.ones(256, 256, device="vk")
    with profile(activities=BOTH) as recording:
        for _ in range(40):
            values.mm(values).neg()
    averages = recording.key_averages()
    rows = {row.key: row for row in averages}
    kernels = {name: row for name, row in rows.items() if name.startswith("vk::")}
    assert kernels[NEGATION].count == 40
    assert any("matrix/" in name for name in kernels)
    assert all(row.device_time_total > 0 for row in kernels.values())
    assert "Self VK time total" in averages.table(sort_by="self_device_time_total")

    # An operator's time is that of its kernels, and the trace agrees.
    traced = sum(s["dur"] for s in on_device(events_of(recording)) if s["name"] == NEGATION)
    assert rows["aten::neg"].device_time_total == pytest.approx(traced)
    assert kernels[NEGATION].self_device_time_total == pytest.approx(traced)


def test_trace_has_a_track_with_arrows_from_the_operators(events_of):
    with profile(activities=BOTH) as recording:
        torch.ones(1000).to("vk").neg().resize_(2000).cpu()
    events = events_of(recording)
    slices = on_device(events)
    assert [s["name"] for s in slices] == ["Memcpy HtoD", NEGATION, "Memcpy DtoD", "Memcpy DtoH"]
    assert [s["args"].get("bytes") for s in slices] == [4000, None, 4000, 8000]
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    assert {names[s["pid"]] for s in slices} == {"vk:0"}
    assert all(end(first) <= second["ts"] + 0.01 for first, second in pairwise(slices))

    [window] = [event for event in events if event.get("cat") == "Trace"]
    arrows = {(e["ph"], e["id"]): e for e in events if e.get("cat") == "ac2g"}
    operators = [event for event in events if event.get("cat") == "cpu_op"]
    for work, name in zip(slices, ["to", "neg", "resize_", "to"], strict=True):
        tail, head = (arrows[phase, work["args"]["correlation"]] for phase in "sf")
        assert all(head[key] == work[key] for key in ("pid", "tid", "ts"))
        around = [
            o for o in operators if o["tid"] == tail["tid"] and o["ts"] <= tail["ts"] <= end(o)
        ]
        launcher = min(around, key=lambda operator: operator["ts"])
        assert launcher["name"] == f"aten::{name}"
        assert launcher["ts"] < work["ts"] < end(window)


def test_default_profile_shows_the_work_of_every_thread(events_of):
    values = torch.ones(8, device="vk")
    with profile() as recording:
        thread = threading.Thread(target=values.neg)
        thread.start()
        thread.join()
        values.neg()
    assert [s["name"] for s in on_device(events_of(recording))] == [NEGATION] * 2


def test_profile_of_the_host_alone_has_no_track(events_of):
    with profile(activities=[ProfilerActivity.CPU]) as recording:
        torch.ones(8, device="vk").cpu()
    assert not on_device(events_of(recording))


def test_each_cycle_of_a_schedule_has_its_own_work(tmp_path):
    values = torch.ones(8, device="vk")
    with profile(
        activities=[ProfilerActivity.PrivateUse1],
        schedule=torch.profiler.schedule(wait=1, warmup=1, active=1, repeat=2),
        on_trace_ready=torch.profiler.tensorboard_trace_handler(str(tmp_path), use_gzip=True),
        acc_events=True,
    ) as recording:
        for step in range(6):
            for _ in range(step):
                values.neg()
            recording.step()
    traces = [json.loads(gzip.decompress(path.read_bytes())) for path in sorted(tmp_path.iterdir())]
    assert [len(on_device(trace["traceEvents"])) for trace in traces] == [2, 5]
    assert sum(len(event.kernels) for event in recording.events()) == 7


def test_text_of_users_is_kept(tmp_path):
    with profile(activities=BOTH) as recording:
        recording.add_metadata_json("mine", '{"traceEvents": []}')
        with record_function("{0} <b> 'traceEvents': ["):
            torch.ones(8, device="vk")
    recording.export_chrome_trace(str(tmp_path / "trace.json"))
    trace = json.loads((tmp_path / "trace.json").read_bytes())
    assert trace["mine"] == {"traceEvents": []}
    assert "{0} <b> 'traceEvents': [" in [event["name"] for event in trace["traceEvents"]]
    assert len(on_device(trace["traceEvents"])) == 1


def test_late_error_ends_the_profile(events_of):
    values, index = torch.ones(4, device="vk"), torch.tensor([9], device="vk")
    with pytest.raises(IndexError), profile(activities=BOTH) as recording:
        values[index]
    assert not torch.autograd._profiler_enabled()
    assert on_device(events_of(recording))


def test_device_memory(events_of):
    with profile(activities=BOTH, profile_memory=True) as recording:
        torch.empty(1024, device="vk")
        with pytest.raises(torch.OutOfMemoryError):
            torch.empty(2**45, device="vk")
    rows = {row.key: row for row in recording.key_averages()}
    assert rows["aten::empty"].self_device_memory_usage == 4096
    assert rows["[OutOfMemory]"].count == 1
    changes = [e["args"]["Bytes"] for e in events_of(recording) if e["name"] == "[memory]"]
    assert changes == [4096, -4096]
