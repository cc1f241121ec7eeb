import gc
import pickle
from itertools import pairwise

import pytest
import torch
from torch.cuda import _memory_viz

MIB = 2**20
memory = torch.vk.memory


def allocate(size):
    return torch.empty(size, dtype=torch.uint8, device="vk")


def history():
    return memory._snapshot()["device_traces"][0]


def block_of(tensor):
    blocks = {b["address"]: b for segment in torch.vk.memory_snapshot() for b in segment["blocks"]}
    return blocks[max(address for address in blocks if address <= tensor.data_ptr())]


@pytest.fixture(autouse=True)
def no_other_events():
    torch.vk.init()
    gc.collect()
    torch.vk.empty_cache()
    yield
    memory._record_memory_history(None)


def test_snapshot_agrees_with_the_statistics():
    tensors = [allocate(size) for size in (1, 1000, 300, 2 * MIB + 1, 3 * MIB)]
    del tensors[1], tensors[2]
    segments, stats = torch.vk.memory_snapshot(), torch.vk.memory_stats_as_nested_dict()
    for pool, kinds in {"small_pool": "small", "large_pool": "large", "all": "small large"}.items():
        own = [segment for segment in segments if segment["segment_type"] in kinds]
        used = [segment for segment in own if segment["allocated_size"]]
        gaps = [b["size"] for s in used for b in s["blocks"] if b["state"] == "inactive"]
        expected = {
            "segment": len(own),
            "reserved_bytes": sum(segment["total_size"] for segment in own),
            "allocated_bytes": sum(segment["allocated_size"] for segment in own),
            "requested_bytes": sum(segment["requested_size"] for segment in own),
            "inactive_split": len(gaps),
            "inactive_split_bytes": sum(gaps),
        }
        assert {name: stats[name][pool]["current"] for name in expected} == expected
    for segment in segments:
        assert all(a["address"] + a["size"] == b["address"] for a, b in pairwise(segment["blocks"]))
    block = block_of(tensors[1])
    assert (block["size"], block["requested_size"], block["frames"]) == (512, 300, [])
    assert history() == []


def test_history_has_each_action_with_its_stack():
    size = torch.vk.memory_reserved() + 64 * MIB
    memory._record_memory_history()
    allocate(size)
    torch.vk.empty_cache()
    with pytest.raises(torch.OutOfMemoryError):
        allocate(2**45)
    assert [(entry["action"], entry["size"]) for entry in history()] == [
        ("segment_alloc", size),
        ("alloc", size),
        ("free_requested", size),
        ("free_completed", size),
        ("segment_free", size),
        ("oom", 2**45),
    ]
    *rest, failure = history()
    assert len({entry["addr"] for entry in rest}) == 1
    assert 0 < failure["device_free"] <= torch.vk.recommended_max_memory()
    line = allocate.__code__.co_firstlineno + 1
    assert rest[1]["frames"][0] == {"filename": __file__, "line": line, "name": "allocate"}
    assert rest[2]["frames"][0]["name"] == "test_history_has_each_action_with_its_stack"


@pytest.mark.parametrize(("context", "places"), [(None, 0), ("state", 1), ("alloc", 2), ("all", 3)])
def test_context_says_where_stacks_are_kept(context, places):
    memory._record_memory_history(context=context, skip_actions=["segment_alloc", "free_requested"])
    kept = allocate(8)
    allocate(8)
    stacks = [item["frames"] for item in (block_of(kept), *history()[1:])]
    assert [bool(stack) for stack in stacks] == [place < places for place in range(3)]


def test_history_is_bounded_and_forgotten():
    memory._record_memory_history(max_entries=3)
    tensors = [allocate(size) for size in range(1, 10)]
    assert [entry["size"] for entry in history()] == [7, 8, 9]
    memory._record_memory_history(clear_history=True)
    assert history() == []
    memory._record_memory_history("state")
    assert block_of(allocate(1))["frames"]
    assert history() == []
    memory._record_memory_history(None)
    assert block_of(tensors[0])["frames"] == []


def test_older_form_of_the_arguments():
    memory._record_memory_history(True, trace_alloc_max_entries=2, trace_alloc_record_context=True)
    allocate(1)
    assert [bool(entry["frames"]) for entry in history()] == [True, True]
    memory._record_memory_history(False)
    assert history() == []


@pytest.mark.parametrize(
    "options",
    [
        {"enabled": "on"},
        {"context": 1},
        {"stacks": ""},
        {"max_entries": -1},
        {"skip_actions": ["a"]},
    ],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises(ValueError, match="must"):
        memory._record_memory_history(**options)


def test_pytorchs_tools_read_a_dump(tmp_path):
    memory._record_memory_history()
    tensors = [allocate(1), allocate(1)]
    memory._dump_snapshot(tmp_path / "snapshot.pickle", augment_with_fx_traces=True)
    snapshot = pickle.loads((tmp_path / "snapshot.pickle").read_bytes())
    assert "<script" in _memory_viz.trace_plot(snapshot, filter_freed=True)
    assert "<script" in _memory_viz.segment_plot(snapshot)
    assert "total_reserved" in _memory_viz.segsum(snapshot)
    # The viewer's numbers are doubles.
    shown = [float(e["addr"]) for e in snapshot["device_traces"][0] if e["action"] == "alloc"]
    assert shown == [tensor.data_ptr() % 2**52 for tensor in tensors]


def test_summary():
    tensor = allocate(5 * MIB)
    table = torch.vk.memory_summary()
    [row] = [line for line in table.splitlines() if "Allocated memory" in line]
    amount, unit = row.split("|")[2].split()
    assert int(amount) == torch.vk.memory_allocated() >> {"KiB": 10, "MiB": 20}[unit]
    assert "cuda" not in table.lower()
    assert len({len(line) for line in table.splitlines()}) == 1
    assert "large pool" not in torch.vk.memory_summary(tensor.device, abbreviated=True)


def test_process_ends_cleanly_while_recording(run_python):
    run_python("""
        torch.vk.memory._record_memory_history()
        torch.kept = torch.ones(3, device="vk", requires_grad=True)
        with torch.autograd.set_multithreading_enabled(True):
            torch.kept.exp().sum().backward()
    """)
