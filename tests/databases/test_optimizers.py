"""PyTorch's OptimizerInfo database against the CPU, on parameters that are not contiguous."""

import copy

import pytest
import torch
from torch.testing._internal.common_optimizers import optim_db

from calls import assert_same, cases, copied_to, jittered, on_host
from parity import sample, scattered

pytestmark = [pytest.mark.documented_fallback, pytest.mark.filterwarnings("ignore")]

STEPS = 4


def dtypes_of(info):
    return {torch.float32, torch.float64, *([torch.complex64] if info.supports_complex else [])}


def settings_of(info, dtype):
    forms = [{}]
    if "foreach" in info.supported_impls:
        forms = [{"foreach": False}, {"foreach": True}]
    if "cpu" in info.supports_fused_on and not dtype.is_complex:
        forms.append({"fused": True})
    return [entry.kwargs | form for entry in info.optim_inputs_func("cpu") for form in forms]


def train(info, settings, start, device):
    weights = [weight.requires_grad_() for weight in copied_to(device, start)]
    optimizer = info.optim_cls(weights, **copy.deepcopy(settings))

    def loss():
        optimizer.zero_grad()
        value = (weights[0] @ weights[1] - 1).abs().square().mean()
        value.backward()
        return value

    for _ in range(STEPS):
        optimizer.step(loss)
    return on_host(weights)


@pytest.mark.parametrize(
    ("info", "dtype"),
    cases([i for i in optim_db if not i.only_supports_sparse_grads], lambda i: i.name, dtypes_of),
)
def test_optimizer(info, dtype):
    start = [sample(4, 3, dtype=dtype).t(), scattered(sample(4, 5, dtype=dtype))]
    if info.name == "LBFGS":  # it flattens gradients with view()
        start = [weight.contiguous() for weight in start]
    # The CPU's fused kernels take every parameter for dense.
    dense = [weight.contiguous() for weight in start]
    for settings in settings_of(info, dtype):
        expected = train(info, settings, dense, "cpu")
        # Muon works in bfloat16 inside.
        precision = torch.bfloat16 if info.name == "Muon" else dtype

        def rerun(seed, settings=settings):
            return train(info, settings, jittered(dense, seed), "cpu")

        assert_same(train(info, settings, start, "vk"), expected, precision, rerun=rerun)
