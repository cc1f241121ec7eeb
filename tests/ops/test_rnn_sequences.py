"""LSTM and GRU over whole sequences. The sizes select the routes of src/ops/rnn/recurrence.h."""

import copy

import pytest
import torch
from torch import nn
from torch.func import functional_call
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from parity import assert_matches_cpu, assert_raises_like_cpu, launches, sample, scattered

slow = pytest.mark.slow
both_kinds = pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])


@pytest.fixture(autouse=True)
def plain_cpu_reference():
    """oneDNN's LSTM has no transforms, and forbids changing its output in place."""
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        yield


def as_function(module):
    """A function of the parameters, the input and the states, and the parameters."""

    def call(parameters, x, *states):
        state = states if len(states) > 1 else (*states, None)[0]
        return functional_call(copy.deepcopy(module).to(x.data.device), parameters, (x, state))

    return call, {name: value.detach() for name, value in module.named_parameters()}


def sample_states(module, batch):
    shape = module.num_layers * (1 + module.bidirectional), batch, module.hidden_size
    count = 2 if isinstance(module, nn.LSTM) else 1
    return [sample(*shape, dtype=module.weight_hh_l0.dtype) for _ in range(count)]


def check(kind, steps, batch, features, hidden, dtype=torch.float32, **options):
    module = kind(features, hidden, dtype=dtype, **options)
    call, parameters = as_function(module)
    x = sample(*((batch, steps) if module.batch_first else (steps, batch)), features, dtype=dtype)
    arguments = parameters, x, *sample_states(module, batch)
    assert_matches_cpu(call, *arguments, grad=True)
    assert_matches_cpu(torch.inference_mode()(call), *arguments)


@pytest.mark.parametrize(
    ("kind", "steps", "batch", "features", "hidden"),
    [
        pytest.param(nn.LSTM, 3, 11, 6, 132, id="tiled"),
        pytest.param(nn.GRU, 1, 5, 8, 20, id="one step"),
        pytest.param(nn.LSTM, 1, 1, 3, 5, id="one odd step", marks=slow),
        pytest.param(nn.LSTM, 1, 6, 72, 136, id="one wide step", marks=slow),
        pytest.param(nn.GRU, 260, 1, 2, 4, id="resident in two launches", marks=slow),
        pytest.param(nn.LSTM, 4, 1, 4, 128, id="largest resident", marks=slow),
        pytest.param(nn.GRU, 3, 2, 1, 50, id="odd resident", marks=slow),
        pytest.param(nn.GRU, 3, 3, 5, 131, id="odd tiles", marks=slow),
        pytest.param(nn.LSTM, 2, 70, 4, 260, id="tall tiles", marks=slow),
        pytest.param(nn.LSTM, 2, 105, 4, 520, id="separate products", marks=slow),
    ],
)
def test_routes(kind, steps, batch, features, hidden):
    check(kind, steps, batch, features, hidden, bidirectional=True, batch_first=True)


def as_packed_function(module, lengths):
    """The same for the data of a packed sequence."""
    call, parameters = as_function(module)
    sizes = pack_padded_sequence(torch.empty(lengths[0], len(lengths)), lengths).batch_sizes

    def on_data(parameters, data, *states):
        out, state = call(parameters, PackedSequence(data, sizes), *states)
        return out.data, state

    return on_data, parameters


@slow
@pytest.mark.parametrize(
    ("kind", "lengths", "hidden"),
    [
        pytest.param(nn.LSTM, [258, 257, 2], 4, id="resident"),
        pytest.param(nn.LSTM, [4, 3, 3, 1, 1, 1], 132, id="tiled"),
        pytest.param(nn.GRU, [3] * 5 + [1] * 100, 520, id="separate products"),
    ],
)
def test_packed_routes(kind, lengths, hidden):
    module = kind(4, hidden, bidirectional=True)
    call, parameters = as_packed_function(module, lengths)
    states = sample_states(module, len(lengths))
    assert_matches_cpu(call, parameters, sample(sum(lengths), 4), *states, grad=True)


@slow
def test_second_derivatives_of_a_packed_sequence():
    module = nn.GRU(3, 3)
    call, parameters = as_packed_function(module, [3, 1])

    def slope(parameters, data, state):
        out, _ = call(parameters, data, state)
        return torch.autograd.grad(out.square().sum(), data, create_graph=True)

    assert_matches_cpu(slope, parameters, sample(4, 3), *sample_states(module, 2), grad=True)


@pytest.mark.parametrize("sizes", [[2, 3], [2, 2, 2]])
def test_bad_batch_sizes_raise(sizes):
    call, parameters = as_function(nn.GRU(3, 5))
    assert_raises_like_cpu(
        lambda parameters, data: call(parameters, PackedSequence(data, torch.tensor(sizes))),
        parameters,
        sample(5, 3),
    )


@slow
@pytest.mark.parametrize(
    ("kind", "steps", "hidden", "dtype"),
    [
        (nn.LSTM, 3, 72, torch.float64),
        (nn.GRU, 2, 132, torch.float64),
        (nn.GRU, 2, 132, torch.float16),
        (nn.LSTM, 1, 8, torch.bfloat16),
    ],
)
def test_dtypes(kind, steps, hidden, dtype):
    check(kind, steps, 6, 4, hidden, dtype)


@both_kinds
def test_strided_parameters_and_states(kind):
    module = kind(3, 5, 2)
    call, parameters = as_function(module)
    parameters = {name: scattered(value) for name, value in parameters.items()}
    states = map(scattered, sample_states(module, 2))
    assert_matches_cpu(call, parameters, sample(1, 2, 3).expand(4, 2, 3), *states, grad=True)


@pytest.mark.parametrize("used", range(3))
@pytest.mark.parametrize("frozen", ["weight", "bias"])
def test_unused_results_and_frozen_parameters(used, frozen):
    call, parameters = as_function(nn.LSTM(3, 5))

    def one_result(parameters, x):
        parameters = {k: v.detach() if frozen in k else v for k, v in parameters.items()}
        out, states = call(parameters, x)
        return (out, *states)[used].mul_(2).sum()

    assert_matches_cpu(one_result, parameters, sample(4, 2, 3), grad=True)


@both_kinds
def test_launches_do_not_grow_with_the_sequence(kind):
    module = kind(3, 5).to("vk")
    x = sample(40, 2, 3).to("vk")
    names = launches(lambda: module(x)[0].sum().backward())
    assert sum("rnn/sequence" in name for name in names) == 2
    assert len(names) < 20

    state = module(x)[1]
    assert launches(lambda: module(x[:1], state)) == ["vk::rnn/sequence.comp<Float>"]


@slow
@both_kinds
def test_second_derivatives_where_the_state_depends_on_the_weights(kind):
    module = kind(3, 3)
    call, parameters = as_function(module)

    def slopes(parameters, x):
        out, state = call(parameters, x)
        out, _ = call(parameters, out, *(state if kind is nn.LSTM else [state]))
        return torch.autograd.grad(out.square().sum(), [x, *parameters.values()], create_graph=True)

    assert_matches_cpu(slopes, parameters, sample(2, 2, 3), grad=True)


@slow
@both_kinds
@pytest.mark.filterwarnings("ignore:There is a performance drop", "ignore:`torch.jit.script`")
def test_transforms(kind):
    module = kind(3, 5)

    def transformed(x):
        placed = copy.deepcopy(module).to(x.device)

        def total(x):
            return placed(x)[0].sum((0, 1))

        jacobian = torch.autograd.functional.jacobian(total, x, vectorize=True)
        return torch.func.jacrev(total)(x), torch.func.jvp(total, (x,), (x,)), jacobian

    assert_matches_cpu(transformed, sample(2, 2, 3))


@slow
def test_autocast():
    module, x = nn.LSTM(4, 8, 2), sample(3, 2, 4)
    on_device = copy.deepcopy(module).to("vk")
    with torch.autocast("vk", torch.float16):
        out = on_device(x.to("vk"))[0]
        out.sum().backward()
    expected = module(x)[0]
    expected.sum().backward()
    assert out.dtype is torch.float16
    torch.testing.assert_close(out.float().cpu(), expected, rtol=4e-3, atol=4e-3)
    for got, want in zip(on_device.parameters(), module.parameters(), strict=True):
        torch.testing.assert_close(got.grad.cpu(), want.grad, rtol=4e-3, atol=4e-3)


@pytest.mark.parametrize("name", ["weight_ih_l0", "weight_hh_l0", "bias_hh_l0"])
def test_a_parameter_of_the_wrong_size_raises(name):
    call, parameters = as_function(nn.GRU(3, 5))
    parameters[name] = parameters[name][1:]
    assert_raises_like_cpu(call, parameters, sample(4, 2, 3))


def test_a_weight_that_shrinks_before_the_backward_pass_raises():
    module = nn.GRU(3, 5).to("vk")
    out = module(sample(4, 2, 3).to("vk"))[0]
    module.weight_hh_l0.data = module.weight_hh_l0.data[:1].clone()
    with pytest.raises(RuntimeError, match="changed its size"):
        out.sum().backward()
