"""Second derivatives of the layers: the gradient of each one's gradient, against the CPU's."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F

from parity import assert_matches_cpu, sample

IMAGE = (2, 4, 6, 6)


def recurrent(cell):
    def call(x, state, *weights):
        return (
            torch.lstm_cell(x, (state, state), *weights)[0]
            if cell == "lstm"
            else torch.gru_cell(x, state, *weights)
        )

    gates = 3 * (4 if cell == "lstm" else 3)
    return call, (2, 5), (2, 3), (gates, 5), (gates, 3), (gates,), (gates,)


def labels(x):
    return torch.tensor([1, 3], device=x.device)


LAYERS = {
    "pad": (partial(F.pad, pad=(1, 2, 2, 0), mode="reflect"), IMAGE),
    "interpolate": (partial(F.interpolate, size=4, mode="bicubic", antialias=True), IMAGE),
    "max_pool": (partial(F.max_pool2d, kernel_size=2), IMAGE),
    "avg_pool": (partial(F.avg_pool3d, kernel_size=2), IMAGE),
    "adaptive_pool": (lambda x: F.adaptive_max_pool2d(x, 4) * F.adaptive_avg_pool2d(x, 4), IMAGE),
    "unpool": (lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2), IMAGE),
    "fractional_pool": (
        lambda x: torch.ops.aten.fractional_max_pool2d(x, (2, 2), (4, 4), x.new_zeros(2, 4, 2))[0],
        IMAGE,
    ),
    "unfold": (lambda x: F.unfold(x, 2).unfold(2, 3, 2), IMAGE),
    "convolution": (partial(F.conv2d, stride=2, padding=1, groups=2), IMAGE, (4, 2, 3, 3), (4,)),
    "transposed": (partial(F.conv_transpose1d, stride=2), (2, 4, 5), (4, 2, 3)),
    "batch_norm": (lambda x, w: F.batch_norm(x, None, None, w, training=True), IMAGE, (4,)),
    "group_norm": (lambda x, w, b: F.group_norm(x, 2, w, b), IMAGE, (4,), (4,)),
    "layer_norm": (lambda x, w, b: F.layer_norm(x, (6,), w, b), IMAGE, (6,), (6,)),
    "weight_norm": (torch._weight_norm, (3, 4), (3, 1)),
    "softmax": (lambda x: x.softmax(1) * x.log_softmax(0), (3, 4)),
    "cross_entropy": (lambda x: F.cross_entropy(x, labels(x)), (2, 4)),
    "binary": (lambda x, y: F.binary_cross_entropy(x.sigmoid(), y.sigmoid()), (9,), (9,)),
    "huber": (lambda x, y: F.huber_loss(x, y) * F.smooth_l1_loss(x, y), (9,), (9,)),
    "attention": (F.scaled_dot_product_attention, (2, 3, 4), (2, 5, 4), (2, 5, 4)),
    "lstm": recurrent("lstm"),
    "gru": recurrent("gru"),
}


@pytest.mark.parametrize("name", LAYERS)
def test_second_derivatives(name):
    layer, *shapes = LAYERS[name]

    def gradients(*inputs):
        return torch.autograd.grad(layer(*inputs).pow(3).mean(), inputs, create_graph=True)

    assert_matches_cpu(gradients, *(sample(*shape) for shape in shapes), grad=True)
