"""PyTorch's own layers above the operators."""

import copy
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import distributions, func, nn

from parity import assert_matches_cpu


def test_moving_a_module_keeps_its_parameters():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    weight = model[1].weight = model[0].weight
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for device in ("cpu", "vk", "cpu"):
        model.to(device)
        assert model[0].weight is model[1].weight is weight and weight.device.type == device
        before = weight.clone()
        model(torch.ones(2, device=device)).sum().backward()
        optimizer.step()
        assert not torch.equal(weight, before)


def test_function_transforms():
    def loss(weight, x):
        return F.conv1d(x[None], weight).tanh().softmax(1)[0].square().sum()

    def transform(weight, batch):
        return (
            func.vmap(func.grad(loss), (None, 0))(weight, batch),
            func.jvp(loss, (weight, batch[0]), (weight, batch[1])),
            func.hessian(loss)(weight, batch[0]),
        )

    assert_matches_cpu(transform, torch.randn(2, 1, 3), torch.randn(4, 6))


@pytest.mark.documented_fallback
@pytest.mark.parametrize(
    "build",
    [
        lambda p: distributions.Normal(p, p),
        lambda p: distributions.Beta(p, 2 * p),
        lambda p: distributions.Categorical(p),
        lambda p: distributions.Poisson(p),
        lambda p: distributions.MultivariateNormal(p, p.diag()),
    ],
)
def test_distributions(build):
    parameter = torch.tensor([0.5, 1.0, 2.0])
    draws = build(parameter.vk()).sample([4000])
    assert_matches_cpu(lambda p: build(p).log_prob(draws[:9].to(p.device)), parameter, grad=True)
    mean = build(parameter).sample([4000]).float().mean(0)
    torch.testing.assert_close(draws.float().mean(0).cpu(), mean, rtol=0, atol=0.2)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.see = nn.Sequential(nn.Conv2d(2, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2))
        self.embed, self.norm, self.read = nn.Embedding(5, 8), nn.LayerNorm(8), nn.Linear(8, 5)

    def forward(self, images, words):
        x = self.norm(self.see(images).flatten(2).mT + self.embed(words)[:, None])[:, None]
        x = F.scaled_dot_product_attention(x, x, x, is_causal=True)
        x = torch.cat([x[:, 0, 1:], F.gelu(x[:, 0, :1]) * torch.arange(8, device=x.device)], 1)
        return F.cross_entropy(self.read(x).mean(1), words)


@pytest.mark.filterwarnings("ignore")
def test_compiled_model_matches_the_cpu():
    reference = Block()
    model = copy.deepcopy(reference).vk()
    compiled = torch.compile(model, fullgraph=True)
    close = partial(torch.testing.assert_close, check_device=False)
    for batch in (3, 4):  # The second compiles for any size.
        images, words = torch.randn(batch, 2, 8, 8), torch.randint(5, (batch,))
        losses = compiled(images.vk(), words.vk()), reference(images, words)
        close(*losses)
        for loss in losses:
            loss.backward()
    close(*([parameter.grad for parameter in m.parameters()] for m in (model, reference)))
    close(model.state_dict(), reference.state_dict())
