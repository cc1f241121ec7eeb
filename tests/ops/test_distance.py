from functools import partial
from math import inf

import pytest
import torch
import torch.nn.functional as F

from parity import assert_matches_cpu, assert_raises_like_cpu, sample, scattered

POWERS = [0, 0.5, 1, 1.5, 2, 3, inf]
cdist = partial(torch.cdist, compute_mode="donot_use_mm_for_euclid_dist")


@pytest.mark.parametrize("p", POWERS)
def test_cdist(p):
    x, y = sample(2, 1, 5, 6), sample(3, 4, 6)
    y[0, 0] = x[0, 0, 0]
    y[1, :, 2] = x[1, 0, 1, 2]
    assert_matches_cpu(cdist, scattered(x), scattered(y), p, grad=True)


@pytest.mark.parametrize("p", POWERS)
def test_pdist(p):
    x = sample(30, 4, dtype=torch.float64)
    x[3] = x[7]
    assert_matches_cpu(F.pdist, scattered(x), p, grad=True)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((0, 3), (2, 3)),
        ((2, 0), (3, 0)),
        ((1, 1), (1, 1)),
        ((2, 3000), (3, 3000)),
        ((2, 2), (3000, 2)),
    ],
)
def test_shapes(first, second):
    assert_matches_cpu(cdist, sample(*first), sample(*second), 2, grad=True)
    assert_matches_cpu(torch.cdist, sample(*first), sample(*second))
    assert_matches_cpu(F.pdist, sample(*first))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: cdist(x, x[:, :2]),
        lambda x: cdist(x, x.double()),
        lambda x: cdist(x.long(), x.long()),
        lambda x: cdist(x, x, -1),
        lambda x: cdist(x.expand(2, 4, 3), x.expand(3, 4, 3)),
        lambda x: F.pdist(x[0]),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(4, 3))
