import pytest
import torch
import torch.nn.functional as F


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_policies(dtype):
    x = torch.randn(4, 4, device="vk")
    with torch.autocast("vk", dtype):
        low = x @ x
        assert low.dtype == F.linear(x, x).dtype == dtype
        assert F.conv2d(x[None, None], x[None, None]).dtype == dtype
        assert low.softmax(1).dtype == low.sum().dtype == low.exp().dtype == torch.float32
        assert F.mse_loss(low, low).dtype == torch.addcmul(low, low, x).dtype == torch.float32
        assert low.relu().dtype == dtype
        assert (x.cpu() @ x.cpu()).dtype == torch.float32
        with torch.autocast("vk", enabled=False):
            assert (x @ x).dtype == torch.float32
    assert torch.equal(low.cpu(), (x.to(dtype) @ x.to(dtype)).cpu())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_gradients_match_the_cpu(dtype):
    x, weight = torch.randn(8, 16), torch.randn(4, 16)

    def gradient(device):
        leaf = weight.to(device, copy=True).requires_grad_()
        with torch.autocast(device, dtype):
            F.linear(x.to(device), leaf).sum().backward()
        return leaf.grad.cpu()

    torch.testing.assert_close(gradient("vk"), gradient("cpu"), rtol=torch.finfo(dtype).eps, atol=0)


def test_autocast_defaults_to_float16():
    with torch.autocast("vk"):
        assert torch.get_autocast_dtype("vk") == torch.float16


def test_grad_scaler_follows_the_cpu_through_overflows():
    def history(device):
        weight = torch.ones(3, device=device, requires_grad=True)
        optimizer = torch.optim.SGD([weight], lr=0.5)
        scaler = torch.amp.GradScaler(device, init_scale=8, growth_interval=2)
        steps = []
        for factor in [1, 2, float("inf"), 3, float("nan"), 1, 1, 1]:
            optimizer.zero_grad()
            scaler.scale((weight * torch.tensor([1.0, factor, 1], device=device)).sum()).backward()
            scaler.step(optimizer)
            scaler.update()
            steps.append((weight.tolist(), scaler.get_scale()))
        return steps

    assert history("vk") == history("cpu")
