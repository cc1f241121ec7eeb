import runpy
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "data_parallel.py"
START = """
import os, sys, pytest, torch, torch_vk
import torch.distributed as dist
rank = int(sys.argv[1])
dist.init_process_group(init_method="file://{store}", rank=rank, world_size=2, **{options!r})
"""


def run_two_ranks(code, folder, **options):
    program = START.format(options=options, store=folder / "store") + textwrap.dedent(code)
    command = [sys.executable, "-c", program]
    ranks = [subprocess.Popen([*command, str(rank)], cwd=HERE) for rank in range(2)]
    try:
        return [rank.wait(timeout=300) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()


@pytest.mark.parametrize(
    "options",
    [
        {},
        pytest.param({"backend": "gloo"}, marks=pytest.mark.slow),
        pytest.param({"backend": "cpu:gloo,vk:gloo"}, marks=pytest.mark.slow),
        pytest.param({"backend": "vk:gloo"}, marks=pytest.mark.slow),
        {"device_id": 0},
    ],
    ids=str,
)
def test_collectives(tmp_path, options):
    code = "import distributed_cases; distributed_cases.check_collectives()"
    assert run_two_ranks(code, tmp_path, **options) == [0, 0]


@pytest.mark.slow
def test_parallel_modules(tmp_path):
    code = "import distributed_cases; distributed_cases.check_modules()"
    assert run_two_ranks(code, tmp_path) == [0, 0]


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
