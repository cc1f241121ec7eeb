"""An error that a kernel finds belongs to its result. Each test must leave no fault untold."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from parity import sample


def bad(index=9, *shape):
    return torch.ones(4, *shape, device="vk")[torch.tensor([index], device="vk")]


def divided_by_zero():
    return torch.ones(1, dtype=torch.int64, device="vk") // torch.zeros(1, device="vk").long()


def fails(read, index=9):
    with pytest.raises(IndexError, match=f"index: index {index} is out of bounds"):
        read()


READS = {
    "cpu": torch.Tensor.cpu,
    "item": torch.Tensor.item,
    "tolist": torch.Tensor.tolist,
    "repr": repr,
    "bool": bool,
    "nonzero": torch.nonzero,
    "cast": lambda x: x.to("cpu", torch.float64),
    "deferred": lambda x: x.to("cpu", non_blocking=True),
    "storage": lambda x: x.untyped_storage().cpu(),
    "CPU route": lambda x: torch.linalg.eigvals(x[None]),
    "product": lambda x: (x.expand(3, 3) @ torch.ones(3, 3, device="vk"))[2].sum().item(),
    "joined": lambda x: torch.cat([torch.ones(3, device="vk"), x]).softmax(0).cpu(),
    "as index": lambda x: torch.ones(4, device="vk")[x.long() + 50].cpu(),
}


@pytest.mark.parametrize("read", READS)
def test_every_read_of_a_failed_result_raises(read):
    sound, result = torch.arange(3, device="vk"), bad() + 1
    assert (sound + 1).tolist() == [1, 2, 3]
    for _ in range(2):
        fails(lambda: READS[read](result))
    assert sound.tolist() == [0, 1, 2]


def test_failed_read_leaves_the_hosts_tensor_alone():
    for host in (torch.full([1], 5.0), torch.full([1], 5.0).pin_memory()):
        fails(lambda host=host: host.copy_(bad(), non_blocking=True))
        assert host.item() == 5


OVERWRITES = {
    "fill": lambda x, y: x.fill_(3),
    "copy": lambda x, y: x.copy_(y),
    "transposing copy": lambda x, y: x.copy_(y.t()),
    "upload": lambda x, y: x.copy_(y.cpu()),
    "add": lambda x, y: torch.add(y, y, out=x),
    "sum": lambda x, y: torch.sum(y[None], 0, out=x),
    "foreach": lambda x, y: torch._foreach_zero_([x]),
    "mm": lambda x, y: torch.mm(y, y, out=x),
    "cat": lambda x, y: torch.cat([y[:3], y[3:]], out=x),
    "cumsum": lambda x, y: torch.cumsum(y, 0, out=x),
    "index_select": lambda x, y: torch.index_select(y, 0, y[0].gt(0).long(), out=x),
}


@pytest.mark.parametrize("write", OVERWRITES)
def test_overwritten_result_is_sound(write):
    result, values, expected = bad(9, 16, 16)[0], sample(16, 16), torch.empty(16, 16)
    OVERWRITES[write](result, values.vk())
    OVERWRITES[write](expected, values)
    torch.testing.assert_close(result.cpu(), expected)
    fails(torch.vk.synchronize)


def test_result_that_is_overwritten_in_part_or_from_itself_still_fails():
    for write in (
        lambda x: x[1:].zero_(),
        lambda x: x[::3].zero_(),
        lambda x: x.mul_(0),
        lambda x: torch.add(x, 1, out=x),
    ):
        result = bad(9, 4)[0]
        write(result)
        fails(result.cpu)


def test_other_rows_and_other_tensors_of_a_list_stay_sound():
    rows = torch.zeros(3, 4, device="vk")
    rows[1] = bad()
    results = torch._foreach_add(list(rows), 1)
    assert rows[0].tolist() == rows[2].tolist() == [0] * 4
    assert results[0].tolist() == results[2].tolist() == [1] * 4
    fails(rows[1].cpu)
    fails(results[1].cpu)


def test_memory_of_a_failed_result_is_sound_for_its_next_owner():
    result = bad(9, 1000)
    address = result.data_ptr()
    del result
    fresh = [torch.empty(1000, device="vk") for _ in range(8)]
    assert any(abs(tensor.data_ptr() - address) < 4000 for tensor in fresh)
    for tensor in fresh:
        assert tensor[::2].fill_(1).sum() == 500
    fails(torch.vk.synchronize)
    assert not torch.ops.torch_vk.any_result_failed()


def test_each_fault_keeps_its_own_error():
    first, second, third = bad(7), divided_by_zero(), bad(8)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        second.cpu()
    fails(torch.vk.synchronize, 7)
    fails(torch.vk.synchronize, 8)
    torch.vk.synchronize()
    fails(third.cpu, 8)
    fails(first.cpu, 7)


def test_result_of_several_faults_tells_them_all():
    total = torch.zeros(1, device="vk")
    for index in range(10, 20):
        total += bad(index)
    with pytest.raises(IndexError, match=r"index 10 .*and 9 more"):
        total.item()
    torch.vk.synchronize()
    fails((total + bad(30)).item, 30)


def test_fault_is_found_among_more_checks_than_there_are_reports():
    values, index = torch.ones(4, device="vk"), torch.tensor([1], device="vk")
    early = bad(7)
    for _ in range(17_000):
        sound = values.index_select(0, index)
    late = bad(8)
    assert sound.item() == 1
    fails(late.cpu, 8)
    fails(early.cpu, 7)


def test_fault_stays_with_its_thread_and_its_result():
    result = bad()
    with ThreadPoolExecutor(1) as other:
        other.submit(torch.vk.synchronize).result()
        assert other.submit(lambda: torch.ones(1, device="vk").item()).result() == 1
        fails(other.submit(result.cpu).result)
    fails(torch.vk.synchronize)


def test_fault_of_a_thread_that_has_ended_goes_to_any():
    thread = threading.Thread(target=bad)
    thread.start()
    thread.join()
    with pytest.raises(IndexError):
        for _ in range(10**6):  # join() returns a moment before the system's thread ends.
            torch.vk.synchronize()


def test_polls_and_events_tell():
    def poll(marker):
        while not marker.query():
            pass

    for wait in (poll, lambda marker: marker.synchronize()):
        for mark in (torch.vk.current_stream, torch.vk.current_stream().record_event):
            bad()
            fails(lambda wait=wait, mark=mark: wait(mark()))
            wait(mark())


def test_fault_ends_no_loop_over_sound_data():
    data = torch.arange(5, device="vk")

    class Samples:
        def __getitem__(self, index):
            return data[index].item()

    assert [(sample, bad())[0] for sample in Samples()] == [0, 1, 2, 3, 4]
    for _ in range(5):
        fails(torch.vk.synchronize)


def test_fault_damages_no_checkpoint(tmp_path):
    bad()
    torch.save(torch.arange(3, device="vk"), tmp_path / "last.pt")
    assert torch.load(tmp_path / "last.pt").tolist() == [0, 1, 2]
    fails(torch.vk.synchronize)


BAD = 'torch.ones(4, device="vk")[torch.tensor([9], device="vk")]'


def test_untold_fault_fails_the_process(run_script):
    result = run_script("-c", f"import torch, torch_vk; {BAD}; print('output is kept')")
    assert (result.returncode, result.stdout) == (1, "output is kept\n")
    assert "IndexError: index: index 9 is out of bounds" in result.stderr


def test_only_an_untold_fault_fails_a_forked_child(run_python):
    run_python(f"""
        import multiprocessing

        def fail(catch):
            result = {BAD}
            if catch:
                with pytest.raises(IndexError):
                    result.cpu()

        for catch in (False, True):
            child = multiprocessing.get_context("fork").Process(target=fail, args=[catch])
            child.start()
            child.join()
            assert child.exitcode == (0 if catch else 1)
        fail(catch=True)
    """)
