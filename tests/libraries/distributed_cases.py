"""What each of test_distributed.py's two ranks runs."""

import copy
from functools import partial

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import ReduceOp

BOTH = [[0, 1, 2, 3], [10, 11, 12, 13]]
TOTAL = [10, 12, 14, 16]


def mine(device="vk"):
    return torch.tensor(BOTH[dist.get_rank()], dtype=torch.float32, device=device)


def blank(*shape, device="vk"):
    return torch.zeros(shape, device=device)


def values(tensors):
    return [tensor.tolist() for tensor in tensors]


def check_each_collective(rank, device):
    own, new = partial(mine, device), partial(blank, device=device)
    dist.all_reduce(x := own())
    assert x.tolist() == TOTAL
    dist.broadcast(x := own().requires_grad_(), 1)
    assert x.tolist() == BOTH[1]
    dist.reduce(x := own(), 0)
    assert rank == 1 or x.tolist() == TOTAL
    dist.all_gather(out := [new(4), new(4)], own())
    assert values(out) == BOTH
    dist.all_gather_into_tensor(x := new(8), own())
    assert x.view(2, 4).tolist() == BOTH
    dist.gather(own(), out := [new(4), new(4)] if rank == 0 else None)
    assert rank == 1 or values(out) == BOTH
    dist.scatter(x := new(2), None if rank else list(own().chunk(2)))
    assert x.tolist() == BOTH[0][2 * rank :][:2]
    dist.reduce_scatter_tensor(x := new(2), own())
    assert x.tolist() == TOTAL[2 * rank :][:2]
    dist.reduce_scatter(x := new(2), list(own().chunk(2)))
    assert x.tolist() == TOTAL[2 * rank :][:2]
    dist.all_to_all_single(x := new(4), own())
    assert x.tolist() == [[0, 1, 10, 11], [2, 3, 12, 13]][rank]

    x = new(4)
    if rank == 0:
        dist.send(own(), 1)
        assert dist.recv(x) == 1
    else:
        dist.irecv(x, 0).wait()
        dist.isend(own(), 0).wait()
    assert x.tolist() == BOTH[1 - rank]
    pair = [dist.P2POp(dist.isend, own(), 1 - rank), dist.P2POp(dist.irecv, x.zero_(), 1 - rank)]
    for work in dist.batch_isend_irecv(pair):
        work.wait()
    assert x.tolist() == BOTH[1 - rank]

    alone, together = dist.new_group([1]), dist.new_group()
    dist.all_reduce(x := own(), group=together)
    if rank == 1:
        dist.all_reduce(x, ReduceOp.PRODUCT, group=alone)
    assert x.tolist() == TOTAL
    mesh = dist.init_device_mesh(device, (1, 2))
    dist.all_reduce(x := own(), group=mesh.get_group(1))
    assert x.tolist() == TOTAL


def check_objects_and_barriers(rank):
    dist.all_gather_object(out := [None, None], {"rank": rank})
    assert out == [{"rank": 0}, {"rank": 1}]
    dist.broadcast_object_list(out := [rank], 1)
    assert out == [1]
    dist.broadcast_object_list(out := [rank], 1, device=torch.device("vk"))
    assert out == [1]
    dist.gather_object(rank, out := [None, None] if rank == 0 else None)
    assert rank == 1 or out == [0, 1]
    dist.scatter_object_list(out := [None], ["a", "b"])
    assert out == ["ab"[rank]]
    dist.barrier()
    dist.barrier(device_ids=[0])


def check_reductions_of_nccl(rank):
    dist.all_reduce((x := mine())[::2], ReduceOp.MAX)
    assert x.tolist() == [10, 1 + 10 * rank, 12, 3 + 10 * rank]
    for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.complex64):
        dist.all_reduce(x := mine().to(dtype), ReduceOp.AVG)
        assert x.tolist() == [5, 6, 7, 8]
        dist.reduce_scatter_tensor(x := blank(2).to(dtype), mine().to(dtype), ReduceOp.AVG)
        assert x.tolist() == [5 + 2 * rank, 6 + 2 * rank]
    dist.all_reduce(x := torch.tensor([3, -3], device="vk") * rank, ReduceOp.AVG)
    assert x.tolist() == [1, -1]
    dist.reduce(x := mine(), 1, ReduceOp.AVG)
    assert x.tolist() == [BOTH[0], [5, 6, 7, 8]][rank]
    for factor in (2.0 + rank, torch.tensor([2.0 + rank], device="vk")):
        dist.all_reduce(x := mine(), dist._make_nccl_premul_sum(factor))
        assert x.tolist() == [30, 35, 40, 45]
    dist.all_reduce(x := torch.tensor([True, rank == 1, False], device="vk"))
    assert x.view(torch.uint8).tolist() == [1, 1, 0]


def check_shapes_of_nccl(rank):
    dist.all_gather_into_tensor(x := blank(2, 4), mine())
    assert x.tolist() == BOTH
    dist.reduce_scatter_tensor(x := blank(2), mine().view(2, 2))
    assert x.tolist() == TOTAL[2 * rank :][:2]
    dist.all_gather(out := [blank(1), blank(3)], mine()[: 1 + 2 * rank])
    assert values(out) == [[0], [10, 11, 12]]
    dist.reduce_scatter(x := blank(1 + 2 * rank), list(mine().split([1, 3])))
    assert x.tolist() == [TOTAL[:1], TOTAL[1:]][rank]
    dist.all_to_all(out := [blank(4 * rank), blank(4 * rank)], list(mine().split([0, 4])))
    assert values(out) == [[[], []], BOTH][rank]
    dist.all_to_all_single(x := blank(2 + 4 * rank), mine(), [1 + 2 * rank] * 2, [1, 3])
    assert x.tolist() == [[0, 10], [1, 2, 3, 11, 12, 13]][rank]


def check_moving_any_dtype():
    for dtype in (torch.bool, torch.int16, torch.float8_e4m3fn, torch.uint32, torch.complex128):
        parts = torch.arange(32, dtype=torch.uint8).remainder(3).clamp(max=1).view(2, 16)
        own = parts[dist.get_rank()].to("vk").view(dtype)
        whole = torch.zeros_like(parts, device="vk")
        dist.all_gather_into_tensor(whole.view(dtype), own)
        dist.broadcast(own, 1)
        assert torch.equal(whole.cpu(), parts)
        assert torch.equal(own.view(torch.uint8).cpu(), parts[1])


def check_bad_calls():
    for error, match, call in [
        (ValueError, "for each of 2", lambda: dist.all_gather_into_tensor(blank(7), mine())),
        (ValueError, "for each of 2", lambda: dist.reduce_scatter_tensor(blank(3), mine())),
        (ValueError, "for each of 2", lambda: dist.reduce_scatter(blank(4), [mine()])),
        (ValueError, "for each of 2", lambda: dist.all_to_all([blank(4)], [mine()])),
        (ValueError, "own part", lambda: dist.all_gather([blank(1), blank(2)], mine())),
        (TypeError, "one dtype", lambda: dist.all_gather_into_tensor(blank(8).int(), mine())),
        (TypeError, "bool", lambda: dist.all_reduce(mine().bool(), ReduceOp.AVG)),
    ]:
        with pytest.raises(error, match=match):
            call()


def check_background_work(rank):
    # Rank 1 joins only once rank 0's call has returned.
    signals = dist.new_group()
    if rank == 1:
        dist.barrier(signals)
    work = dist.all_reduce(x := mine(), async_op=True)
    if rank == 0:
        assert not work.is_completed()
        dist.barrier(signals)
    [result] = work.get_future().wait()
    assert result.device.type == "vk"
    assert result.tolist() == x.tolist() == TOTAL
    work = dist.reduce_scatter_tensor(x := blank(2), mine(), ReduceOp.AVG, async_op=True)
    assert values(work.get_future().wait()) == [[5 + 2 * rank, 6 + 2 * rank]]
    work.wait()
    assert work.is_completed()


def check_collectives():
    rank = dist.get_rank()
    check_each_collective(rank, "cpu")  # first, so that no call on the device prepares the group
    check_each_collective(rank, "vk")
    check_objects_and_barriers(rank)
    check_reductions_of_nccl(rank)
    check_shapes_of_nccl(rank)
    check_moving_any_dtype()
    check_bad_calls()
    check_background_work(rank)
    assert not torch.vk.fallbacks()
    dist.destroy_process_group()


def check_like_one_process(layers, parallelize, device="vk", gather=lambda tensor: tensor):
    """Two steps on half a batch each give the weights that the whole batch gives on the CPU."""
    torch.manual_seed(0)
    alone, batch = nn.Sequential(*layers), torch.randn(8, 4)
    for parameter in alone.parameters():
        nn.init.normal_(parameter, std=0.5)
    shared = copy.deepcopy(alone).to(device)
    share = batch.chunk(2)[dist.get_rank()].to(device)
    shared = parallelize(shared)
    for model, data in ((alone, batch), (shared, share)):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for _ in range(2):
            optimizer.zero_grad()
            model(data).square().mean().backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
    actual = [gather(tensor).cpu() for tensor in shared.state_dict().values()]
    torch.testing.assert_close(actual, list(alone.state_dict().values()))


def check_modules():
    from torch.distributed.fsdp import fully_shard
    from torch.nn.parallel import DistributedDataParallel

    plain = [nn.Linear(4, 5), nn.Tanh(), nn.Linear(5, 3)]
    check_like_one_process(plain, DistributedDataParallel, "cpu")
    options = {"device_ids": [0], "find_unused_parameters": True, "gradient_as_bucket_view": True}
    check_like_one_process(plain, partial(DistributedDataParallel, **options))
    check_like_one_process(
        [nn.Linear(4, 5), nn.BatchNorm1d(5), *plain[1:]],
        lambda model: DistributedDataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(model)),
    )

    def shard(model):
        fully_shard(model[0])
        return fully_shard(model)

    check_like_one_process(plain, shard, gather=lambda tensor: tensor.full_tensor())
    assert not torch.vk.fallbacks()
    dist.destroy_process_group()
