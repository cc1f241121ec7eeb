"""What hours of training need: repeatable steps, and nothing that grows."""

import io

import pytest
import torch
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.read = nn.Embedding(10, 16), nn.GRU(16, 16, batch_first=True)
        self.mix = nn.Sequential(nn.Conv1d(16, 10, 3, padding=1), nn.BatchNorm1d(10), nn.Dropout())

    def forward(self, words):
        x = self.read(self.embed(words))[0][:, None]
        x = F.scaled_dot_product_attention(x, x, x, dropout_p=0.1)[:, 0]
        return self.mix(x[:, words[0]].mT)


def start():
    torch.manual_seed(3)
    model = Model().vk()
    return model, torch.optim.Adam(model.parameters(), lr=0.01)


def train(model, optimizer, steps):
    for _ in range(steps):
        words = torch.randint(10, (32, 24), device="vk")
        optimizer.zero_grad()
        F.cross_entropy(model(words), words).backward()
        optimizer.step()
    return {name: value.cpu() for name, value in model.state_dict().items()}


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def test_training_repeats_and_resumes_bit_for_bit(deterministic):
    whole = train(*start(), steps=4)
    torch.testing.assert_close(train(*start(), steps=4), whole, rtol=0, atol=0)

    model, optimizer = start()
    train(model, optimizer, steps=2)
    file = io.BytesIO()
    torch.save([model.state_dict(), optimizer.state_dict(), torch.vk.get_rng_state()], file)
    file.seek(0)
    model, optimizer = start()
    weights, moments, generator = torch.load(file)
    model.load_state_dict(weights)
    optimizer.load_state_dict(moments)
    torch.vk.set_rng_state(generator)
    torch.testing.assert_close(train(model, optimizer, steps=2), whole, rtol=0, atol=0)


def test_ever_changing_shapes_level_off(run_python):
    code = """
        import random, resource, sys
        model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.LayerNorm(16)).vk()
        optimizer = torch.optim.SGD(model.parameters(), momentum=0.9)
        random.seed(0)

        def usage_after(steps):
            for _ in range(steps):
                x = torch.randn(random.randint(1, 9), random.randint(1, 12), 16).vk()
                optimizer.param_groups[0]["lr"] = random.random() / 1000
                optimizer.zero_grad()
                (model(x) * random.random()).softmax(1).square().mean().backward()
                optimizer.step()
            torch.vk.synchronize()
            unit = 1 if sys.platform == "darwin" else 1024
            host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
            return host, torch.vk.memory_reserved(), torch.ops.torch_vk.kernel_count()

        early, late = usage_after(3000), usage_after(7000)
        assert late[0] - early[0] < 4 * 2**20 and late[1:] == early[1:], (early, late)
    """
    run_python(code, TORCH_VK_VALIDATE=0)
