"""Values that only a kernel can find fault with."""

import re

import pytest
import torch
import torch.nn.functional as F

from parity import assert_raises_like_cpu

# Each takes a matrix of 4 by 4 and four indices.
INDEXED = {
    "index": lambda x, i: x[i],
    "index_put": lambda x, i: x.index_put_((i,), x.clone()),
    "index_put accumulating": lambda x, i: x.index_put_((i,), x.clone(), accumulate=True),
    "index_select": lambda x, i: x.index_select(0, i),
    "index_add": lambda x, i: x.index_add_(0, i, x.clone()),
    "index_copy": lambda x, i: x.index_copy_(0, i, x.clone()),
    "index_fill": lambda x, i: x.index_fill_(0, i, 1),
    "index_reduce": lambda x, i: x.index_reduce_(0, i, x.clone(), "amax"),
    "gather": lambda x, i: x.gather(0, i[None]),
    "scatter": lambda x, i: x.scatter_(0, i[None], 1),
    "scatter_add": lambda x, i: x.scatter_add_(0, i[None], x.clone()),
    "scatter_reduce": lambda x, i: x.scatter_reduce_(0, i[None], x.clone(), "prod"),
    "take": lambda x, i: x.take(i),
    "put": lambda x, i: x.put_(i, x[0].clone()),
    "embedding": lambda x, i: F.embedding(i, x),
    "embedding with max_norm": lambda x, i: F.embedding(i, x, max_norm=1),
    "embedding_bag": lambda x, i: F.embedding_bag(i[None], x),
    "nll_loss": lambda x, i: F.nll_loss(x, i),
    "nll_loss of images": lambda x, i: F.nll_loss(x[None, :, None], i[None, None]),
    "cross_entropy": lambda x, i: F.cross_entropy(x, i, label_smoothing=0.1),
    "multi_margin_loss": lambda x, i: F.multi_margin_loss(x, i),
    "multilabel_margin_loss": lambda x, i: F.multilabel_margin_loss(x[0], i),
    "max_unpool": lambda x, i: F.max_unpool1d(x[:1], i[None], 2),
    "one_hot": lambda x, i: F.one_hot(i, 4),
    "searchsorted": lambda x, i: torch.searchsorted(x[0], x[1], sorter=i),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("bad", [99, -99, 2**32 + 1, -(2**32) + 1, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("name", INDEXED)
def test_index_out_of_range(name, bad):
    index = torch.tensor([0, bad, 2, 1])
    assert_raises_like_cpu(INDEXED[name], torch.randn(4, 4), index)

    # The matrix lies in the middle of memory that a stray write would be likely to hit.
    room = torch.zeros(3, 4096, device="vk")
    with pytest.raises((IndexError, RuntimeError)):
        INDEXED[name](room[1, :16].view(4, 4).fill_(2), index.vk()).cpu()
    room[1, :16] = 0
    assert not room.any()


def test_error_names_the_operator_and_the_value():
    message = assert_raises_like_cpu(INDEXED["gather"], torch.ones(4, 4), torch.tensor([2**32 + 1]))
    assert "gather" in message and str(2**32 + 1) in message


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (lambda x: x.long() // x.long(), "floor_divide: ZeroDivisionError"),
        (lambda x: x.long() % x.long(), "remainder: ZeroDivisionError"),
        (lambda x: x.bernoulli(), "bernoulli.* -2.5 "),
        (lambda x: x.multinomial(2, replacement=True), "multinomial.* -2.5 "),
        (lambda x: x[:1].multinomial(2, replacement=True), "multinomial.* add up to 0 "),
        (lambda x: torch.poisson(x), "poisson.* -2.5,"),
        (lambda x: F.binary_cross_entropy(x, x.sigmoid()), "binary_cross_entropy.* -2.5 "),
        (lambda x: x.repeat_interleave(x.long()), "repeat_interleave.* -[12] "),
    ],
)
def test_other_bad_values(call, told):
    assert re.search(told, assert_raises_like_cpu(call, torch.tensor([0.0, -2.5, 1.0])))


@pytest.mark.parametrize(
    "call", [torch.add, torch.mm, torch.where, lambda *both: torch.cat(both), F.mse_loss]
)
def test_tensors_on_different_devices(call):
    tensors = [torch.ones(2, 2, device="vk"), torch.ones(2, 2)]
    with pytest.raises(RuntimeError, match="same device"):
        call(*([tensors[0] > 0] * (call is torch.where)), *tensors)


def test_debug_switch_raises_at_the_guilty_line(run_python):
    code = """
        values, index = torch.ones(3, device="vk"), torch.tensor([3], device="vk")
        with pytest.raises(IndexError):
            values[index]
    """
    run_python(code, TORCH_VK_DEBUG=1)


@pytest.mark.parametrize("mode", ["1", "guards"])
def test_debug_switch_notices_a_write_past_a_tensor(run_python, mode):
    code = """
        values = torch.ones(4, device="vk")
        # Claims more memory than the tensor has, as a faulty kernel would.
        claim = torch._C._construct_storage_from_data_pointer
        storage = claim(values.data_ptr(), values.device, 20)
        values.new_empty(0).set_(storage).fill_(7)
        del values
        with pytest.raises(RuntimeError, match="wrote outside a tensor of 16 bytes"):
            torch.vk.synchronize()
    """
    run_python(code, TORCH_VK_DEBUG=mode)
