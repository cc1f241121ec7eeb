"""PyTorch's ModuleInfo database against the CPU."""

import copy
from functools import partial

import pytest
import torch
from torch.nn.utils.rnn import PackedSequence
from torch.testing._internal.common_modules import module_db

from calls import assert_same, cases, copied_to, derivatives, on_host, spread, tensors_in
from closeness import jitter

pytestmark = [pytest.mark.documented_fallback, pytest.mark.filterwarnings("ignore")]

SAMPLES = 3


def without_dropout(module):
    for part in module.modules():
        for name in ("p", "dropout"):
            drops = isinstance(part, torch.nn.Dropout) or name == "dropout"
            if drops and isinstance(getattr(part, name, None), float):
                setattr(part, name, 0.0)
    return module


def moved(argument, device):
    if isinstance(argument, PackedSequence):  # its batch sizes stay on the host
        return argument._replace(data=copied_to("cpu", argument.data)).to(device)
    return copied_to(device, argument)


def run(module, call, device, jitter_seed=None):
    module = copy.deepcopy(module).to(device)
    arguments = [moved(argument, device) for argument in call.args]
    keywords = copied_to(device, call.kwargs)
    if jitter_seed is not None:
        for tensor in tensors_in([arguments, keywords, list(module.parameters())]):
            jitter(tensor, jitter_seed)
    with torch.set_grad_enabled(module.training):
        results = module(*arguments, **keywords)
    gradients = derivatives(results, [arguments, keywords, list(module.parameters())])
    return on_host([results, gradients, list(module.buffers())])


@pytest.mark.parametrize("training", [True, False], ids=["train", "eval"])
@pytest.mark.parametrize(
    ("info", "dtype"),
    cases(module_db, lambda info: info.name, lambda info: set(info.dtypes) - {torch.complex32}),
)
def test_module(info, dtype, training):
    inputs = info.module_inputs_func(info, "cpu", dtype, requires_grad=training, training=training)
    samples = spread([sample for sample in inputs if sample.forward_input], SAMPLES)
    assert samples
    for sample in samples:
        made, call = sample.constructor_input, sample.forward_input
        module = without_dropout(info.module_cls(*made.args, **made.kwargs))
        module.to(dtype).train(training)
        if info.is_lazy:
            module(*call.args, **call.kwargs)
        is_random = "FractionalMaxPool" in info.name or (training and "RReLU" in info.name)
        on_cpu = partial(run, module, call, "cpu")
        assert_same(run(module, call, "vk"), on_cpu(), dtype, not is_random, rerun=on_cpu)
