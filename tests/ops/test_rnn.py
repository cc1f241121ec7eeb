import copy

import pytest
import torch
from torch import nn
from torch.func import functional_call

from parity import assert_matches_cpu, assert_raises_like_cpu, sample, scattered


def assert_module_matches_cpu(module, *inputs):
    def call(parameters, *inputs):
        return functional_call(copy.deepcopy(module).to(inputs[0].device), parameters, inputs)

    parameters = {name: value.detach() for name, value in module.named_parameters()}
    assert_matches_cpu(call, parameters, *inputs, grad=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
@pytest.mark.parametrize(
    "options", [{"batch_first": True}, {"num_layers": 2, "bidirectional": True, "bias": False}]
)
def test_sequences(kind, options, dtype):
    assert_module_matches_cpu(
        kind(3, 5, dtype=dtype, **options), scattered(sample(2, 4, 3, dtype=dtype))
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_cells_with_a_strided_state(dtype):
    x, h, c = (scattered(sample(4, width, dtype=dtype)) for width in (3, 5, 5))
    assert_module_matches_cpu(nn.LSTMCell(3, 5, dtype=dtype), x, (h, c))
    assert_module_matches_cpu(nn.GRUCell(3, 5, dtype=dtype), x, h)


def test_a_state_of_the_wrong_size_raises():
    assert_raises_like_cpu(
        lambda x, h: nn.GRUCell(3, 5).to(x.device)(x, h), sample(4, 3), sample(2, 5)
    )
