import pytest
import torch

from parity import assert_matches_cpu, assert_raises_like_cpu, sample, scattered

pytestmark = [pytest.mark.fallback, pytest.mark.filterwarnings("ignore:.*runs on the CPU")]


def calls(name):
    return torch.vk.fallbacks().get(name, 0)


def test_each_call_is_counted():
    before = calls("aten::_linalg_eigh.eigenvalues")
    for _ in range(2):
        torch.linalg.eigh(torch.eye(3, device="vk"))
    assert calls("aten::_linalg_eigh.eigenvalues") == before + 2


def test_only_the_first_call_warns(monkeypatch, recwarn):
    monkeypatch.delenv("TORCH_VK_FALLBACK", raising=False)
    for _ in range(2):
        torch.special.airy_ai(torch.ones(2, device="vk"))
    assert ["airy_ai" in str(warning.message) for warning in recwarn] == [True]


def test_the_error_policy_leaves_the_arguments_alone(monkeypatch):
    monkeypatch.setenv("TORCH_VK_FALLBACK", "error")
    values = torch.ones(2, device="vk")
    with pytest.raises(NotImplementedError, match="digamma"):
        values.digamma_()
    assert values.tolist() == [1, 1]


def test_an_unknown_policy_raises(monkeypatch):
    monkeypatch.setenv("TORCH_VK_FALLBACK", "quiet")
    with pytest.raises(ValueError, match="warn, error or silent"):
        torch.ones(2, device="vk").digamma()


def test_strided_arguments_are_read_and_written_through_their_strides():
    def compute(x, canvas):
        torch.digamma(x, out=canvas[1:4, ::3].t())
        canvas[0, 1::2].lgamma_()
        return canvas

    assert_matches_cpu(compute, scattered(sample(3, 3)), sample(5, 9))


def test_a_strided_out_is_right_even_where_the_cpu_kernel_is_not():
    values, canvas = sample(3, 4), torch.zeros(3, 4, device="vk")
    torch.narrow_copy(values.to("vk"), 1, 1, 2, out=canvas[:, ::2])
    assert torch.equal(canvas[:, ::2].cpu(), values[:, 1:3]) and not canvas[:, 1::2].any()


def test_aliases_see_each_other():
    assert_matches_cpu(lambda x: x.copysign_(x), sample(6), exact=True)
    assert_matches_cpu(lambda x: [x[:3].copysign_(x[3:]), x], sample(6), exact=True)
    assert_raises_like_cpu(lambda x: x[1:].copysign_(x[:-1]), sample(6))


def test_out_arguments_are_resized_and_returned():
    values, positions = torch.empty(0, device="vk"), torch.empty(0, dtype=torch.int64, device="vk")
    result = torch.median(torch.tensor([[3.0, 1, 2]], device="vk"), 1, out=(values, positions))
    assert result[0] is values and (values.tolist(), positions.tolist()) == ([2], [2])


def test_lists_of_mutated_tensors():
    def step(weight, gradient):
        weight = weight.t().requires_grad_()
        weight.grad = gradient.t()
        torch.optim.Adagrad([weight], fused=True).step()
        return weight

    assert_matches_cpu(step, sample(3, 4), sample(3, 4))


def test_dtypes_without_kernels():
    values = torch.randn(4, dtype=torch.complex64)
    assert_matches_cpu(
        lambda z: [z * z.conj(), z.abs(), z.real + 1j, z.to(torch.complex128)], values
    )


def test_default_kernels_that_only_work_on_the_cpu():
    assert_matches_cpu(torch.Tensor.conj_physical_, torch.randn(4, dtype=torch.complex64))


def test_transformer_layers_in_eval_mode():
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    with torch.no_grad():
        assert_matches_cpu(lambda x: layer.to(x.device)(x), sample(2, 5, 8))


def test_random_operators_follow_the_device_generator():
    def draw(seed):
        return torch.randperm(50, device="vk", generator=torch.Generator("vk").manual_seed(seed))

    assert draw(1).tolist() == draw(1).tolist() != draw(2).tolist()
