"""What PyTorch offers on CUDA but not on the CPU. Libraries expect it of every other device."""

from fnmatch import fnmatch
from functools import partial

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db

from calls import (
    assert_same,
    copied_to,
    derivatives,
    map_tensors,
    on_host,
    spread,
    tensors_in,
)
from codegen.catalog import Catalog
from parity import INTEGERS

pytestmark = pytest.mark.filterwarnings("ignore")

LEFT_OUT = {
    "a vendor's library": "*cudnn* *miopen* _triton_*",
    "chosen only for CUDA, by a front end that has its own route for us": """
        _conv_depthwise2d conv_depthwise3d *flash_attention*
        *efficient_attention* _fill_mem_eff_dropout_mask_""",
    "CUDA's own sparse and quantized formats": """
        *sparse* _cslt_* _mixed_dtypes_linear _scaled_grouped_mm* _scaled_mm_v2""",
    "the experimental keys of torch.func._random": "_philox_*",
}
QUICK = {"abs", "fft.hfft2", "histc", "nansum", "trace"}
# A dtype that holds the same values, and that the CPU takes.
WIDER = dict.fromkeys([torch.float16, torch.bfloat16, torch.bool, *INTEGERS], torch.float32)
WIDER[torch.complex32] = torch.complex64


def is_left_out(name):
    patterns = " ".join(LEFT_OUT.values()).split()
    return any(fnmatch(name, pattern) for pattern in patterns)


def test_operators_of_cuda_alone_are_here_or_left_out_for_a_reason():
    functions = Catalog().cuda_only()
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    names = {str(f.func.name): str(f.func.name.name) for f in functions}
    missing = {name for name in names if not has_kernel(f"aten::{name}", "PrivateUse1")}
    assert "mm.dtype" in names
    assert missing == {name for name, base in names.items() if is_left_out(base)}


def extra_dtypes(op):
    if op.supports_autograd:
        gradients = op.supported_backward_dtypes("cuda") - op.supported_backward_dtypes("cpu")
    else:
        gradients = set()
    return gradients | op.supported_dtypes("cuda") - op.supported_dtypes("cpu")


def by_parts(op):
    """The CPU has no complex nansum or nanmean. A NaN's other part is 0 in the samples."""
    return lambda z, **options: torch.complex(op(z.real, **options), op(z.imag, **options))


def results_and_gradients(function, call):
    results = tensors_in(function(*call[0], **call[1]))
    return on_host([*results, *derivatives(results, call)])


def tamed(op, tensor):
    """Gradients are composed of rounded steps, which larger values would overflow or cancel."""
    values = tensor.detach()
    if tensor.dtype is torch.complex32:
        values = (values.cfloat() / 8).chalf()
    elif op.name == "polygamma":
        values = values.abs() + 1
    return values.requires_grad_(tensor.requires_grad)


CASES = [
    pytest.param(
        op, dtype, id=f"{op.full_name}-{dtype}", marks=[pytest.mark.slow] * (op.name not in QUICK)
    )
    for op in op_db
    if not is_left_out(op.full_name)
    for dtype in sorted(extra_dtypes(op), key=str)
]


@pytest.mark.parametrize(("op", "dtype"), CASES)
def test_dtypes_of_cuda_alone(op, dtype):
    """Against the CPU in a wider dtype."""

    def widen(tensor):
        wide = tensor.detach().to(WIDER.get(dtype, dtype)) if tensor.dtype is dtype else tensor
        return wide.requires_grad_(tensor.requires_grad)

    inexact = dtype.is_floating_point or dtype.is_complex
    grad = inexact and op.supports_autograd and dtype in op.supported_backward_dtypes("cuda")
    reference = by_parts(op) if op.name in ("nansum", "nanmean") else op
    for sample in spread(op.sample_inputs("cpu", dtype, requires_grad=grad), 3):
        call = map_tensors(partial(tamed, op), ([sample.input, *sample.args], sample.kwargs))
        actual = results_and_gradients(op, copied_to("vk", call))
        expected = results_and_gradients(reference, map_tensors(widen, call))
        assert not inexact or all(got.dtype.to_real() is dtype.to_real() for got in actual)
        rounded = [want.to(got.dtype) for got, want in zip(actual, expected, strict=True)]
        assert_same(actual, rounded, dtype, compare_values="rrelu" not in op.name)  # it draws
