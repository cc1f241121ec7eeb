"""Outputs that share memory with inputs, or with themselves."""

import pytest
import torch
import torch.nn.functional as F

from parity import assert_matches_cpu, assert_raises_like_cpu, launches, sample

SIDE = 128  # Enough for many workgroups.


def reversal(x):
    return torch.arange(SIDE - 1, -1, -1, device=x.device)


# Each call passes the inputs that overlap its output through `old`.
OVERWRITING = {
    "own column": lambda x, old: x.div_(old(x[:, :1])),
    "broadcast row": lambda x, old: x.add_(old(x[0].expand_as(x))),
    "shifted columns": lambda x, old: x[:, 1:].mul_(old(x[:, :-1])),
    "shifted copy": lambda x, old: x[:, 1:].copy_(old(x[:, :-1])),
    "transposed copy": lambda x, old: x[1:, 1:].copy_(old(x[1:, 1:].t())),
    "narrower dtype": lambda x, old: x.copy_(old(x.view(torch.int16)[:, :SIDE])),
    "resized out": lambda x, old: torch.neg(old(x[:-1]), out=x[1:1]),
    "third input": lambda x, old: torch.where(x > 1.5, x, old(x[:, :1]), out=x),
    "mask": lambda x, old: (m := x > 1.5).masked_fill_(old(m[:, :1]), False),
    "index_put_": lambda x, old: x[:, 1:].index_put_((reversal(x),), old(x[:, 1:])),
    "index_add_": lambda x, old: x.index_add_(0, reversal(x), old(x[:, :1].expand_as(x))),
    "index": lambda x, old: (i := reversal(x).repeat(2))[::2].scatter_(
        0, old(i[::2]), i[:SIDE] + 0
    ),
    "index_select": lambda x, old: torch.index_select(old(x[:, 1:]), 0, reversal(x), out=x[:, 1:]),
    "masked_scatter_": lambda x, old: x.masked_scatter_(x > 1.5, old(x)),
    "cat": lambda x, old: torch.cat([old(x[:, 65:]), old(x[:, 1:65])], 1, out=x[:, 1:]),
    "mm": lambda x, old: torch.mm(old(x), old(x.t()), out=x),
    "addmm_": lambda x, old: x.addmm_(old(x), old(x)),
    "addend": lambda x, old: torch.addmm(old(x[0]), x + 1, x - 1, out=x),
    "cumsum": lambda x, old: torch.cumsum(old(x[:, :-1]), 0, out=x[:, 1:]),
    "sum": lambda x, old: torch.sum(old(x), 1, out=x[-1]),
    "softmax": lambda x, old: torch.softmax(old(x.t()), 1, out=x),
    "triu": lambda x, old: torch.triu(old(x[:, :-1]), out=x[:, 1:]),
    "foreach rows": lambda x, old: torch._foreach_add_([x[:, 1:]], [old(x[:, :-1])]),
    "foreach factor": lambda x, old: torch._foreach_mul_([x[:, 1:]], old(x[0, 1])),
}


@pytest.mark.parametrize("name", OVERWRITING)
def test_inputs_are_read_as_they_were_before_the_call(name):
    def compute(x):
        result = OVERWRITING[name](x, torch.clone if x.is_cpu else lambda view: view)
        return x, result if torch.is_tensor(result) else x

    assert_matches_cpu(compute, 1 + torch.rand(SIDE, SIDE))


def test_tensors_that_share_memory_through_another_storage():
    x = torch.arange(4096.0, device="vk")
    tail = x.new_empty(0).set_(x.untyped_storage()[4:])
    tail.add_(x[:-1])
    assert x.tolist() == [0, *range(1, 8190, 2)]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.copy_(x.t()),
        lambda x: x[1:].copy_(x[:-1]),
        lambda x: x.div_(x[0]),
        lambda x: torch.exp(x[1:], out=x[:-1]),
        lambda x: x.index_put_((reversal(x),), x),
        lambda x: x.index_put_((reversal(x),), x[0, 0]),
        lambda x: x.index_add_(0, reversal(x), x),
        lambda x: torch.index_select(x, 0, reversal(x), out=x),
        lambda x: torch.masked_select(x, x > 0, out=x[0]),
        lambda x: torch.cat([x[1], x[0]], out=x[:2].view(-1)),
        lambda x: torch.cumsum(x[1:], 0, out=x[:-1]),
        lambda x: torch.addmm(x[1:], x[1:] + 1, x + 1, out=x[:-1]),
        lambda x: torch.max(x, 0, out=(x[0], reversal(x))),
        lambda x: torch._foreach_add_([x[1:]], [x[:-1]]),
        lambda x: x[0].expand_as(x).add_(1),
        lambda x: F.avg_pool2d(x[None] + 1, 1, out=x[0].expand(1, SIDE, SIDE)),
    ],
)
def test_what_the_cpu_refuses(call):
    assert "memory location" in assert_raises_like_cpu(call, sample(SIDE, SIDE))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.add_(x),
        lambda x: x[::2].add_(x[1::2]),
        lambda x: x[:, ::2].mul_(x[:, 1::2]),
        lambda x: x[:, :64].sub_(x[:, 64:]),
        lambda x: x[:, 1:].mul_(x[:, 1:]),
        lambda x: x[:, 1:].div_(x[:, :1]),
        lambda x: x[:, 0].copy_(x[:, 1]),
        lambda x: torch.add(x[0], x[1], out=x[2]),
        lambda x: torch.addmm(x[:9, 2:9], x[:9, :1], x[9:10, :7], out=x[:9, 2:9]),
    ],
)
def test_disjoint_and_identical_views_are_not_copied(call):
    x = sample(SIDE, SIDE)
    assert_matches_cpu(lambda x: (call(x), x), x)
    assert len(launches(call, x.vk())) == 1


def test_assignments_through_a_mask_may_read_the_tensor():
    def compute(x):
        mask = x < 0
        x[mask] = x[0, 0]
        mask[mask] = False
        return x, mask

    assert_matches_cpu(compute, sample(SIDE, SIDE), exact=True)


def test_lists_that_overlap_are_taken_in_order():
    def compute(x):
        torch._foreach_add_([x[1], x[2], x[1]], [x[0], x[1], x[2]])
        return x

    assert_matches_cpu(compute, sample(3, 9000), exact=True)


@pytest.mark.filterwarnings("ignore:.*expanded tensors")
@pytest.mark.parametrize(
    "view", [lambda x: x.expand(50, -1), lambda x: x.unfold(0, 50, 1)], ids=["expand", "unfold"]
)
def test_filling_a_tensor_that_overlaps_itself(view):
    def compute(memory, mask):
        view(memory[0]).masked_fill_(mask, 2)
        view(memory[1]).masked_fill_(mask, memory.new_ones(()))
        view(memory[2]).masked_fill_(mask[0], 3)
        view(memory[3])[mask] = 4
        view(memory[4]).fill_(5)
        view(memory[5]).zero_()
        return memory

    memory = sample(6, 3000)
    assert_matches_cpu(compute, memory, torch.rand(view(memory[0]).shape) < 0.01, exact=True)


@pytest.mark.parametrize(
    "call", [lambda x: x.add_(1), lambda x: x.cumsum_(0), lambda x: torch.exp(x + 1, out=x)]
)
def test_computing_into_overlapping_windows_raises(call):
    memory = torch.zeros(9, device="vk")
    with pytest.raises(RuntimeError, match="single memory location"):
        call(memory.unfold(0, 3, 2))
    assert not memory.any()


@pytest.mark.parametrize("name", ["tril_", "triu_"])
def test_triangles_of_an_expanded_batch(name):
    assert_matches_cpu(lambda x: getattr(x.expand(3, 5, 6), name)(1), sample(5, 6), exact=True)


@pytest.mark.parametrize("step", [1, 3])
def test_the_last_window_wins_a_copy(step):
    memory = sample(600)
    windows = sample(*memory.unfold(0, 50, step).shape)
    assert_matches_cpu(
        lambda x, w: (x.unfold(0, 50, step).copy_(w), x), memory, windows, exact=True
    )


def test_interleaved_dimensions_are_no_overlap():
    assert_matches_cpu(lambda x: (x.as_strided((3, 2), (2, 3)).add_(1), x), sample(9), exact=True)
