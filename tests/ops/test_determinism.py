"""Holds docs/determinism.md to the truth."""

import re
from itertools import islice
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_leaves

from parity import assert_matches_cpu, sample

ROOT = Path(__file__).parents[2]
LISTED = set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/determinism.md").read_text(), re.MULTILINE))
# The kernels that call the atomic accessor of a tensor. Those of the sort engine only count.
ATOMIC_KERNELS = {
    f"{path.parent.name}/{path.name}"
    for path in (ROOT / "src").rglob("*.comp")
    if path.parent.name != "sort"
    if "glsl/atomics.glsl" in path.read_text() and re.search(r"\badd_\w+\(", path.read_text())
}
ROWS, COUNT = 50, 6000

pytestmark = pytest.mark.filterwarnings("ignore:.*(in beta|reduce argument|runs on the CPU)")


def racing(function, *arguments):
    """For each kernel that combines floats atomically, the operators that it ran within."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        function(*arguments)
    found = []
    for event in profile.events():
        match = re.fullmatch(r"vk::(.*)<(.*)>", event.name)
        if match and match[1] in ATOMIC_KERNELS and re.search("Float|Double|Half", match[2]):
            callers = set()
            while event := event.cpu_parent:
                callers.add(event.name.rpartition("::")[2].removesuffix("_"))
            found.append((match[1], callers))
    return found


def gradient(function, x):
    x = x.detach().requires_grad_()
    result = function(x)
    upstream = torch.randn(result.shape, generator=torch.Generator().manual_seed(0))
    return torch.autograd.grad(result, x, upstream.to(result))[0]


def roi_align(x, _):
    """Without the forward pass, whose kernel is in the same file."""
    pytest.importorskip("torchvision")
    grad, box = x[None, None, :2, :2], torch.tensor([[0.0, 1, 1, 6, 6]], device=x.device)
    return torch.ops.torchvision._roi_align_backward(grad, box, 1.0, 2, 2, 1, 1, 9, 9, -1, False)


def deform_conv(x, _):
    ops = pytest.importorskip("torchvision.ops")
    offset, weight = x[None, :2, :, None], x[None, None, :1, :1]
    return gradient(lambda x: ops.deform_conv2d(x[None, None, 0, :, None], offset, weight), x)


def sampling(function, axes):
    def call(x, _):
        grid = x.new_zeros(*[1] * (axes + 1), axes)
        return gradient(lambda x: function(x[(None,) * axes], grid, 0, 0, False), x)

    return call


RACING = {
    "scatter_add": lambda x, i: gradient(lambda x: x.gather(0, i[:, None]), x),
    "scatter_reduce": lambda x, i: x.scatter_reduce(0, i[:, None], x[i], "sum"),
    "scatter": lambda x, i: x.scatter(0, i[:, None], x[i], reduce="add"),
    "index_reduce": lambda x, i: x.index_reduce(0, i, x[i], "mean"),
    "grid_sampler_2d_backward": sampling(torch.grid_sampler_2d, 2),
    "grid_sampler_3d_backward": sampling(torch.grid_sampler_3d, 3),
    "_grid_sampler_2d_cpu_fallback_backward": sampling(torch._grid_sampler_2d_cpu_fallback, 2),
    "_roi_align_backward": roi_align,
    "_deform_conv2d_backward": deform_conv,
}


def bags(mode):
    return lambda x, i: gradient(lambda x: F.embedding_bag(i.view(-1, 6), x, mode=mode), x)


def fractional_pool(x, _):
    offsets = x.new_full((1, 1, 2), 0.5)
    return F.fractional_max_pool2d(x[None, None], 9, (40, 20), _random_samples=offsets)


REPEATING = {
    "embedding": lambda x, i: gradient(lambda x: F.embedding(i, x), x),
    "narrow embedding": lambda x, i: gradient(lambda x: F.embedding(i, x), x[:, :3]),
    "summed bags": bags("sum"),
    "averaged bags": bags("mean"),
    "maxima of bags": bags("max"),
    "repeat_interleave": lambda x, i: gradient(lambda x: x.repeat_interleave(i[:ROWS], 0), x),
    "as_strided": lambda x, i: gradient(lambda x: x.as_strided((900, 40), (1, 1)), x),
    "subscript": lambda x, i: gradient(lambda x: x[i], x),
    "two subscripts": lambda x, i: gradient(lambda x: x[i, i % 7], x),
    "take": lambda x, i: gradient(lambda x: x.take(i), x),
    "fractional pool": lambda x, i: gradient(lambda x: fractional_pool(x, i), x),
    "bincount": lambda x, i: i.bincount(x.flatten().repeat(4)[:COUNT]),
}


def inputs():
    """Half of the indices are equal."""
    return sample(ROWS, 32), torch.randint(-ROWS, ROWS, (COUNT,)).relu()


@pytest.mark.parametrize("name", REPEATING)
def test_sums_repeat_bit_for_bit(name):
    call, (x, i) = REPEATING[name], inputs()
    assert_matches_cpu(call, x, i)
    x, i = x.vk(), i.vk()
    assert not racing(call, x, i)
    first = call(x, i)
    assert all(torch.equal(call(x, i), first) for _ in range(5))


def test_the_listed_operators_account_for_all_atomic_kernels():
    assert RACING.keys() == LISTED
    x, i = (tensor.vk() for tensor in inputs())
    kernels = set()
    for name, call in RACING.items():
        found = racing(call, x, i)
        assert found and all(name in callers for _, callers in found), name
        kernels |= {kernel for kernel, _ in found}
    assert kernels == ATOMIC_KERNELS


@pytest.mark.fallback
@pytest.mark.parametrize("name", RACING)
def test_nothing_races_in_deterministic_mode(name):
    torch.use_deterministic_algorithms(True)
    try:
        assert not racing(RACING[name], *(tensor.vk() for tensor in inputs()))
    finally:
        torch.use_deterministic_algorithms(False)


@pytest.mark.slow
@pytest.mark.fallback
@pytest.mark.filterwarnings("ignore")
def test_no_other_operator_races():
    from torch.testing._internal.common_methods_invocations import op_db

    def differentiate(operator, given):
        results = tree_leaves(operator(given.input, *given.args, **given.kwargs))
        results = [t for t in results if torch.is_tensor(t) and t.requires_grad]
        torch.autograd.backward(results, [torch.ones_like(t) for t in results])

    def on_device(value):
        if not torch.is_tensor(value):
            return value
        return value.detach().vk().requires_grad_(value.requires_grad)

    seen = set()
    for operator in op_db:
        if not operator.supports_dtype(torch.float32, "cpu") or "jiterator" in operator.name:
            continue
        samples = operator.sample_inputs("cpu", torch.float32, operator.supports_autograd)
        for given in islice(samples, 3):
            try:
                found = racing(differentiate, operator, given.transform(on_device))
            except (RuntimeError, TypeError):
                continue  # Sparse tensors, and arguments that must stay on the host.
            for _, callers in found:
                assert callers & LISTED, operator.name
                seen |= callers & LISTED
    assert {"scatter_add", "grid_sampler_2d_backward"} <= seen
