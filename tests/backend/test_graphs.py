"""Capture and replay, held against the same work in eager mode."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

from parity import launches, sample


def captured(function):
    graph = torch.vk.Graph()
    with torch.vk.graph(graph):
        result = function()
    return graph, result


def test_capture_runs_nothing_and_a_replay_reads_the_present_values():
    x, count = torch.arange(4.0, device="vk"), torch.zeros((), device="vk")
    graph, y = captured(lambda: torch.cat([x.flip(0), x.clone()]) * count.add_(1))
    assert count.item() == 0
    graph.replay()
    assert y.tolist() == [3, 2, 1, 0, 0, 1, 2, 3]
    x.fill_(2)
    graph.replay()
    assert y.tolist() == [4] * 8
    assert launches(graph.replay) == launches(
        lambda: torch.cat([x.flip(0), x.clone()]) * count.add_(1)
    )


def test_temporaries_take_no_memory_between_replays_and_harm_no_other_tensor():
    x = torch.ones(1 << 20, device="vk")
    before = torch.vk.memory_allocated()
    graph, total = captured(lambda: ((x + 1) * (x + 2)).sum())
    assert torch.vk.memory_allocated() - before < x.nbytes
    torch.vk.empty_cache()
    others = [torch.full_like(x, 7) for _ in range(4)]
    graph.replay()
    assert total.item() == 6 << 20
    assert all(other.eq(7).all() for other in others)


def test_graph_keeps_the_memory_that_it_uses():
    before = torch.vk.memory_allocated()
    tensors = [torch.ones(1 << 22, device="vk")]
    graph, total = captured(lambda: tensors[0].add_(1).sum())
    tensors.clear()
    torch.vk.empty_cache()
    other = torch.zeros(1 << 22, device="vk")
    graph.replay()
    assert total.item() == 2 << 22 and not other.any()
    del total, other
    graph.reset()
    assert torch.vk.memory_allocated() == before


def draws(generator):
    x = torch.ones(1, 2, 40, 8, device="vk", requires_grad=True)
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.FLASH_ATTENTION):
        attended = F.scaled_dot_product_attention(x, x, x.cumsum(2), dropout_p=0.5)
    recomputed = checkpoint(lambda x: F.dropout(x * x) * x, x, use_reentrant=False)
    return [
        torch.randn(9, device="vk"),
        torch.rand(9, device="vk", generator=generator),
        torch.randperm(9, device="vk"),
        x[0, 0].detach().multinomial(5, replacement=True),
        attended,
        recomputed,
        *torch.autograd.grad((attended + recomputed).sum(), x),
    ]


def test_replays_draw_what_eager_mode_would():
    generator = torch.Generator("vk").manual_seed(3)
    expected = [draws(generator) for _ in range(3)]
    torch.manual_seed(0)
    generator.manual_seed(3)
    graph, results = captured(lambda: draws(generator))
    for step in expected[:2]:
        graph.replay()
        assert all(map(torch.equal, results, step))
    assert all(map(torch.equal, draws(generator), expected[2]))


def training_step(model, optimizer, tokens, labels):
    def step():
        optimizer.zero_grad()
        loss = F.cross_entropy(model(tokens), labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def classifier():
    layers = nn.Embedding(9, 8), nn.BatchNorm1d(8), nn.Dropout(0.2), nn.Linear(8, 3)
    return nn.Sequential(*layers).vk()


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (torch.optim.SGD, {"momentum": 0.9}),
        (torch.optim.AdamW, {"capturable": True}),
        (torch.optim.AdamW, {"capturable": True, "fused": True}),
    ],
)
@pytest.mark.parametrize("bad", ["token", "label"])
def test_whole_step_trains_as_in_eager_mode_and_refuses_a_bad_batch(make, options, bad):
    def train(replays):
        torch.manual_seed(0)
        model = classifier()
        batch = {"token": torch.arange(6, device="vk"), "label": torch.arange(6, device="vk") % 3}
        step = training_step(model, make(model.parameters(), lr=0.1, **options), *batch.values())
        step()
        step = captured(step)[0].replay if replays else step
        for value in (1, 99, 2, 0):
            batch[bad][0] = value
            if value == 99:
                with pytest.raises(IndexError, match="99"):
                    step()
            else:
                step()
            torch.manual_seed(value)
        return [weight.cpu() for weight in model.parameters()]

    torch.testing.assert_close(train(replays=True), train(replays=False), rtol=0, atol=0)


def test_bad_index_fails_only_its_own_replay():
    table, index = torch.arange(4.0, device="vk"), torch.tensor([9], device="vk")
    graph, found = captured(lambda: table[index].repeat(3).cumsum(0))
    graph.replay()
    with pytest.raises(IndexError, match="index 9"):
        found.cpu()
    index.fill_(2)
    graph.replay()
    assert found.tolist() == [2, 4, 6]


REFUSED = {
    "item": lambda x: x.sum().item(),
    "download": lambda x: x.cpu(),
    "upload": lambda x: x.copy_(torch.ones(3, 3)),
    "data-dependent shape": lambda x: x.nonzero(),
    "resize": lambda x: x.resize_(9999),
    "synchronize": lambda x: torch.vk.synchronize(),
    "poll": lambda x: torch.vk.current_stream().query(),
    "event": lambda x: torch.vk.current_stream().record_event().synchronize(),
    "timed event": lambda x: torch.vk.Event(enable_timing=True).record(),
    "CPU route": torch.linalg.eigvals,
    "another capture": lambda x: captured(x.clone),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_no_replay_could_repeat_raises(name):
    x, graph = torch.ones(3, 3, device="vk"), torch.vk.Graph()
    with pytest.raises(RuntimeError, match="cannot be captured"), torch.vk.graph(graph):
        REFUSED[name](x.add_(1))
    assert not torch.vk.is_current_stream_capturing() and x.sum().item() == 9
    with pytest.raises(RuntimeError, match="no finished capture"):
        graph.replay()


def test_optimizer_that_counts_steps_on_the_host_is_refused():
    optimizer = torch.optim.Adam([torch.ones(2, device="vk", requires_grad=True)])
    with pytest.raises(RuntimeError, match="capturable=True"):
        captured(optimizer.step)


def test_pinned_copies_are_replayed():
    source, target = torch.ones(4).pin_memory(), torch.zeros(4).pin_memory()
    graph, _ = captured(
        lambda: target.copy_(source.to("vk", non_blocking=True) * 2, non_blocking=True)
    )
    source.fill_(4)
    graph.replay()
    torch.vk.synchronize()
    assert target.tolist() == [8] * 4


def test_other_threads_go_on_and_a_replay_can_be_captured():
    x = torch.zeros(2, device="vk")
    inner, doubled = captured(lambda: (x.add_(1) + 1) * 2)

    def outer():
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(lambda: x.add(5).tolist()).result() == [5, 5]
        inner.replay()
        inner.replay()

    graph, _ = captured(outer)
    inner.reset()
    graph.replay()
    assert doubled.tolist() == [6, 6]


def test_backward_pass_is_captured_where_autograd_has_threads():
    x = torch.ones(2, device="vk", requires_grad=True)
    with torch.autograd.set_multithreading_enabled(True):
        graph, (grad,) = captured(lambda: torch.autograd.grad((x * x).sum(), x))
        assert torch.autograd.is_multithreading_enabled()
    x.detach().fill_(3)
    graph.replay()
    assert grad.tolist() == [6, 6]


@pytest.mark.skipif(not hasattr(torch.accelerator, "Graph"), reason="this PyTorch lacks it")
def test_accelerator_graph():
    x, graph = torch.zeros(2, device="vk"), torch.accelerator.Graph()
    with graph:
        assert torch.accelerator.current_stream().is_capturing()
        x.add_(1)
    graph.replay()
    graph.replay()
    assert x.tolist() == [2, 2]


def test_graphed_module_accumulates_gradients_as_the_plain_one():
    plain = nn.Sequential(nn.Linear(4, 8), nn.GELU(), nn.Linear(8, 2)).vk()
    graphed = torch.vk.make_graphed_callables(copy.deepcopy(plain), (sample(5, 4).vk(),))
    results = {plain: [], graphed: []}
    for x in sample(3, 5, 4).vk():
        for model, outputs in results.items():
            outputs.append(model(x))
            outputs[-1].square().sum().backward()
    for model, outputs in results.items():
        outputs += [weight.grad for weight in model.parameters()]
    torch.testing.assert_close(results[graphed], results[plain], rtol=0, atol=0)
    assert graphed.eval()(sample(1, 4).vk()).shape == (1, 2)


def test_graphed_function_refuses_other_shapes_and_overwritten_activations():
    x = sample(3).vk().requires_grad_()
    graphed = torch.vk.make_graphed_callables(lambda x: (x.exp(), x.argmax()), (x,))
    with pytest.raises(RuntimeError, match="was captured for"):
        graphed(x[:1])
    first, second = graphed(x)[0], graphed(2 * x)[0]
    torch.testing.assert_close(torch.autograd.grad(second.sum(), x)[0], 2 * (2 * x).exp())
    with pytest.raises(RuntimeError, match="last call"):
        first.sum().backward()
