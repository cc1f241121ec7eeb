import runpy
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch

EXAMPLE = Path(__file__).parents[2] / "examples" / "data_parallel.py"
START = """
import os, sys, pytest, torch, torch_vk
import torch.distributed as dist
rank = int(sys.argv[1])
dist.init_process_group({backend!r}, "file://{store}", rank=rank, world_size=2)
"""
COLLECTIVES = """
    def mine(*shape):
        return (torch.arange(4.0, device="vk") + 10 * rank).view(shape or 4)

    def blanks(size=4):
        return [torch.zeros(size, device="vk") for _ in range(2)]

    def values(tensors):
        assert all(tensor.device.type == "vk" for tensor in tensors)
        return [tensor.tolist() for tensor in tensors]

    both, total = [[0, 1, 2, 3], [10, 11, 12, 13]], [10, 12, 14, 16]
    dist.all_reduce(x := mine()); assert values([x]) == [total]
    dist.all_reduce((x := mine())[::2], dist.ReduceOp.MAX)
    assert x.tolist() == [10, 1 + 10 * rank, 12, 3 + 10 * rank]
    dist.broadcast(x := mine().requires_grad_(), 1); assert x.tolist() == both[1]
    dist.reduce(x := mine(), 0); assert rank == 1 or x.tolist() == total
    dist.all_gather(out := blanks(), mine()); assert values(out) == both
    dist.all_gather_into_tensor(x := blanks(8)[0], mine()); assert x.view(2, 4).tolist() == both
    dist.gather(mine(), out := blanks() if rank == 0 else None); assert rank or values(out) == both
    dist.scatter(x := blanks(2)[0], None if rank else list(mine(2, 2)))
    assert x.tolist() == [2 * rank, 2 * rank + 1]
    dist.reduce_scatter_tensor(x, mine()); assert x.tolist() == total[2 * rank:][:2]
    dist.reduce_scatter(x.zero_(), list(mine(2, 2))); assert x.tolist() == total[2 * rank:][:2]
    dist.all_to_all_single(x := blanks()[0], mine())
    assert x.tolist() == [[0, 1, 10, 11], [2, 3, 12, 13]][rank]
    dist.all_gather_object(out := [None, None], {"rank": rank}); assert out[1] == {"rank": 1}
    dist.barrier()

    if rank == 0:
        dist.send(mine(), 1)
        assert dist.recv(x) == 1 and x.tolist() == both[1]
    else:
        dist.irecv(x, 0).wait(); assert x.tolist() == both[0]
        dist.isend(mine(), 0).wait()

    # Rank 1 joins only once rank 0's call has returned.
    signals = dist.new_group()
    if rank == 1:
        dist.barrier(signals)
    work = dist.all_reduce(x := mine(), async_op=True)
    if rank == 0:
        assert not work.is_completed()
        dist.barrier(signals)
    assert values(work.get_future().wait()) == values([x]) == [total]
    dist.all_reduce(on_host := torch.ones(1)); assert on_host == 2
    assert not torch.vk.fallbacks()
    dist.destroy_process_group()
"""


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")


def run_two_ranks(code, folder, backend=None):
    program = START.format(backend=backend, store=folder / "store") + textwrap.dedent(code)
    ranks = [subprocess.Popen([sys.executable, "-c", program, str(rank)]) for rank in range(2)]
    try:
        return [rank.wait(timeout=300) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()


@pytest.mark.parametrize("backend", [None, pytest.param("gloo", marks=pytest.mark.slow)])
def test_collectives(tmp_path, backend):
    assert run_two_ranks(COLLECTIVES, tmp_path, backend) == [0, 0]


def test_dead_rank_gives_the_other_an_error(tmp_path):
    code = """
        dist.barrier()
        if rank == 1:
            os._exit(3)
        x = torch.ones(4, device="vk")
        with pytest.raises(RuntimeError):
            dist.all_reduce(x)
        with pytest.raises(RuntimeError):
            dist.all_reduce(x, async_op=True).get_future().wait()
        assert x.sum() == 4
    """
    assert run_two_ranks(code, tmp_path) == [0, 3]


def test_two_ranks_end_with_the_weights_of_one_process(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", *options, EXAMPLE]
    subprocess.run(torchrun, cwd=tmp_path, check=True, timeout=300)

    example = runpy.run_path(str(EXAMPLE))
    alone = example["build_model"]()
    assert example["train"](alone) < 0.02
    torch.testing.assert_close(torch.load(tmp_path / "weights.pt"), alone.state_dict())
