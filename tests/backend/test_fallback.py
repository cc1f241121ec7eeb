import pytest
import torch

from parity import assert_matches_cpu, assert_raises_like_cpu, sample, scattered

pytestmark = [pytest.mark.fallback, pytest.mark.filterwarnings("ignore:.*runs on the CPU")]


# Operators that only the CPU has, whatever gains a kernel.
library = torch.library.Library("cpu_only", "DEF")
cpu_only = torch.ops.cpu_only


def define(schema, kernel):
    library.impl(library.define(schema), kernel, "CPU")


def ramp_into(x, *, out):
    """Ignores the strides of `out`, as a few of PyTorch's own kernels do."""
    out.resize_(x.shape).as_strided([x.numel()], [1]).copy_(x.flatten().cumsum(0))
    return out


define("twice(Tensor x) -> Tensor", lambda x: 2 * x)
define("first_use(Tensor x) -> Tensor", torch.clone)
define("add_(Tensor(a!) x, Tensor y) -> Tensor(a!)", torch.Tensor.add_)
define("ramp(Tensor x, *, Tensor(a!) out) -> Tensor(a!)", ramp_into)
define(
    "negate_all_(Tensor(a!)[] tensors) -> ()", lambda tensors: torch._foreach_neg_(tensors) and None
)
define(
    "draw(Tensor x, Generator? generator) -> Tensor", lambda x, g: torch.rand(x.shape, generator=g)
)


def test_each_call_is_counted():
    before = torch.vk.fallbacks().get("cpu_only::twice", 0)
    assert cpu_only.twice(cpu_only.twice(torch.ones(1, device="vk"))).item() == 4
    assert torch.vk.fallbacks()["cpu_only::twice"] == before + 2


def test_only_the_first_call_warns(monkeypatch, capfd):
    monkeypatch.delenv("TORCH_VK_FALLBACK", raising=False)
    for _ in range(2):
        cpu_only.first_use(torch.ones(2, device="vk"))
    assert capfd.readouterr().err.count("first_use has no vk kernel") == 1


def test_the_error_policy_leaves_the_arguments_alone(monkeypatch):
    monkeypatch.setenv("TORCH_VK_FALLBACK", "error")
    values = torch.ones(2, device="vk")
    with pytest.raises(NotImplementedError, match="cpu_only::add_"):
        cpu_only.add_(values, values)
    assert values.tolist() == [1, 1]


def test_an_unknown_policy_raises(monkeypatch):
    monkeypatch.setenv("TORCH_VK_FALLBACK", "quiet")
    with pytest.raises(ValueError, match="warn, error or silent"):
        cpu_only.twice(torch.ones(2, device="vk"))


def test_strided_arguments_are_read_and_written_through_their_strides():
    def compute(x, canvas):
        cpu_only.add_(canvas[1:4, ::3].t(), x)
        return canvas

    assert_matches_cpu(compute, scattered(sample(3, 3)), sample(5, 9))


def test_a_strided_out_is_right_even_where_the_cpu_kernel_is_not():
    canvas = torch.zeros(2, 4, device="vk")
    cpu_only.ramp(torch.ones(2, 2, device="vk"), out=canvas[:, ::2])
    assert canvas.tolist() == [[1, 0, 2, 0], [3, 0, 4, 0]]


def test_aliases_see_each_other():
    assert_matches_cpu(lambda x: cpu_only.add_(x, x), sample(6), exact=True)
    assert_matches_cpu(lambda x: [cpu_only.add_(x[:3], x[3:]), x], sample(6), exact=True)
    assert_raises_like_cpu(lambda x: cpu_only.add_(x[1:], x[:-1]), sample(6))


def test_out_arguments_are_resized_and_returned():
    out = torch.empty(0, device="vk")
    assert cpu_only.ramp(torch.ones(3, device="vk"), out=out) is out
    assert out.tolist() == [1, 2, 3]


def test_lists_of_mutated_tensors():
    def compute(a, b):
        cpu_only.negate_all_([a.t(), b[::2]])
        return [a, b]

    assert_matches_cpu(compute, sample(3, 4), sample(5))


def test_dtypes_without_kernels():
    assert_matches_cpu(lambda x: x.to(torch.float8_e4m3fn).float(), sample(4), exact=True)


def test_random_operators_follow_the_device_generator():
    def draw(seed):
        generator = torch.Generator("vk").manual_seed(seed)
        return cpu_only.draw(torch.empty(5, device="vk"), generator).tolist()

    assert draw(1) == draw(1) != draw(2)
