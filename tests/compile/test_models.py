"""Whole models, compiled and replayed."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from compiling import assert_compiles, generated
from parity import channels_last, launches, sample


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm = nn.Embedding(9, 16), nn.LayerNorm(16)
        self.convolve = nn.Sequential(nn.Conv2d(2, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU())
        self.head = nn.Linear(16, 9, bias=False)

    def forward(self, tokens):
        x = self.norm(self.embed(tokens)).unflatten(2, (2, 8)).transpose(1, 2)
        x = F.scaled_dot_product_attention(x, x, x, is_causal=True) + self.convolve(x)
        scores = self.head(F.gelu(x).transpose(1, 2).flatten(2))
        return F.cross_entropy(scores.flatten(0, 1), tokens.flatten())


@pytest.fixture(autouse=True)
def fresh_traces():
    torch.compiler.reset()


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_model_trains_as_in_eager_mode(mode):
    eager = Tagger().vk()
    compiled = copy.deepcopy(eager)
    compiled.compile(mode=mode, fullgraph=True)
    batches, losses = torch.randint(9, (5, 3, 12), device="vk"), {eager: [], compiled: []}
    for model in losses:
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for tokens in batches:
            optimizer.zero_grad()
            losses[model].append(model(tokens))
            losses[model][-1].backward()
            optimizer.step()
    torch.testing.assert_close(losses[compiled], losses[eager])
    torch.testing.assert_close(compiled.state_dict(), eager.state_dict())
    with pytest.raises(IndexError):
        compiled(batches[0] + 9).backward()


def test_tuned_kernels_stay_in_use():
    def function(x, weight, tensors):
        image = F.max_pool2d(F.conv2d(x, weight), 2)
        with nn.attention.sdpa_kernel(nn.attention.SDPBackend.FLASH_ATTENTION):
            attended = F.scaled_dot_product_attention(x, x, x)
        return image, attended, x.flatten(1) @ x.flatten(1).T, torch._foreach_exp(tensors)

    arguments = channels_last(sample(2, 4, 20, 8)), sample(4, 4, 3, 3), [sample(5), sample(9)]
    compiled = assert_compiles(function, *arguments)
    arguments = torch.utils._pytree.tree_map(torch.Tensor.vk, arguments)
    assert set(launches(compiled, *arguments)) >= {
        name for name in launches(function, *arguments) if "elementwise." not in name
    }
    assert compiled(*arguments)[0].stride() == function(*arguments)[0].stride()


@pytest.mark.parametrize("kind", [nn.LSTM, pytest.param(nn.GRU, marks=pytest.mark.slow)])
def test_recurrent_layers_stay_in_the_graph_with_their_own_kernels(kind):
    module = kind(6, 8, num_layers=2, bidirectional=True, batch_first=kind is nn.LSTM).vk()

    def step(function, x):
        result = function(x)
        return result, torch.autograd.grad(result.square().sum(), [x, *module.parameters()])

    def twice(x):
        output, state = module(x)
        return module(output[..., :6].relu(), state)[0]

    compiled = torch.compile(twice, fullgraph=True)
    for shape in (3, 5, 6), (4, 7, 6):
        x = sample(*shape).vk().requires_grad_()
        torch.testing.assert_close(step(compiled, x), step(twice, x))
    assert any("sequence" in name for name in launches(compiled, x))
    with torch.autocast("vk", torch.float16), torch.inference_mode():
        torch.testing.assert_close(compiled(x), twice(x))
    packed = nn.utils.rnn.pack_sequence(list(x.detach()))
    torch.testing.assert_close(torch.compile(module)(packed), module(packed))
    with pytest.raises(RuntimeError, match="do not fit"):
        torch.ops.torch_vk.recurrent_layer([x, x, x, x], False, False)


def test_attention_stays_fused_in_inference_mode():
    compiled, x = torch.compile(F.scaled_dot_product_attention), sample(1, 2, 20, 8).vk()
    with torch.inference_mode(), nn.attention.sdpa_kernel(nn.attention.SDPBackend.FLASH_ATTENTION):
        assert launches(compiled, x, x, x) == launches(F.scaled_dot_product_attention, x, x, x)


def test_compiled_optimizer():
    weights = {compiles: [torch.ones(n, device="vk") for n in (3, 8)] for compiles in (True, False)}
    for compiles, own in weights.items():
        optimizer = torch.optim.Adam(own, lr=0.1, foreach=True)
        step = torch.compile(optimizer.step) if compiles else optimizer.step
        for number in range(3):
            for weight in own:
                weight.grad = weight * number - 1
            step()
    torch.testing.assert_close(weights[True], weights[False])


def python_calls(function, *arguments):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        function(*arguments)
    return [event.name for event in profile.events() if event.name == "torch_vk::run_kernel"]


def test_replay_needs_no_python_and_overwrites_no_earlier_result():
    def function(x, count):
        return (x @ x).exp(), x[1], count.add_(1)

    compiled, count = torch.compile(function, mode="reduce-overhead"), torch.zeros(1, device="vk")
    inputs = sample(5, 4, 4).vk()
    results = [compiled(x, count) for x in inputs]
    for x, (power, row, _) in zip(inputs, results, strict=True):
        torch.testing.assert_close((power, row), ((x @ x).exp(), x[1]))
    assert count.item() == 5
    x = inputs[0]
    assert any(generated(compiled, x, count)) and not python_calls(compiled, x, count)


def test_several_replayed_passes_before_their_backward_passes():
    def function(x):
        with nn.attention.sdpa_kernel(nn.attention.SDPBackend.FLASH_ATTENTION):
            return F.scaled_dot_product_attention(x, x, x, dropout_p=0.5).sin()

    def gradients(mode):
        torch.compiler.reset()
        compiled = torch.compile(function, mode=mode)
        torch.manual_seed(0)
        inputs = [sample(1, 2, 20, 8).vk().requires_grad_() for _ in range(5)]
        return torch.autograd.grad(sum(map(compiled, inputs)).sum(), inputs)

    torch.testing.assert_close(gradients("reduce-overhead"), gradients("default"), rtol=0, atol=0)


@pytest.mark.fallback
@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
def test_graph_that_cannot_be_captured_runs_as_it_is():
    compiled = torch.compile(lambda x: torch.linalg.eigvals(x + 1).real, mode="reduce-overhead")
    for value in range(4):
        assert compiled(torch.full((1, 1), float(value), device="vk")).item() == value + 1


def test_second_process_starts_from_the_cache_of_its_own_profile(run_python, tmp_path):
    code = """
        x = torch.ones(9, dtype=torch.float64, device="vk")
        assert torch.compile(lambda x: (x / 3).sum())(x).item() == pytest.approx(3, abs=1e-14)
        print(torch._dynamo.utils.counters["inductor"]["fxgraph_cache_hit"])
    """
    runs = [{}, {}, {"TORCH_VK_PROFILE": "apple"}]
    hits = [run_python(code, TORCHINDUCTOR_CACHE_DIR=tmp_path, **more).stdout for more in runs]
    assert list(map(int, hits)) == [0, 1, 0]
