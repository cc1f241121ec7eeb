"""The comparisons that the other tests rely on can fail."""

import pytest

from calls import assert_same
from parity import FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("factor", [0, 1.2])
def test_small_results_are_compared_by_their_own_size(dtype, factor):
    values = sample(50, dtype=dtype) / 1000
    with pytest.raises(AssertionError, match="not close"):
        assert_matches_cpu(lambda x: x if x.is_cpu else x * factor, values)
    with pytest.raises(AssertionError, match="not close"):
        assert_same(values * factor, values, dtype)


def test_a_result_that_cancels_may_differ_by_rounding_only():
    def off_by(error):
        return lambda x: (x - x.mean()).sum() + (0 if x.is_cpu else error)

    values = sample(1000)
    assert_matches_cpu(off_by(0), values)
    with pytest.raises(AssertionError, match="not close"):
        assert_matches_cpu(off_by(0.01), values)


def test_a_mistake_in_a_test_is_no_refusal():
    with pytest.raises(AttributeError):
        assert_raises_like_cpu(lambda x: x.misspelt(), sample(3))
