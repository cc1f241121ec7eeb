"""The variants that other devices' tuning tables choose are right here too."""

import pytest
import torch
import torch.nn.functional as F

from parity import assert_matches_cpu, launches, sample, transposed

native = torch.ops.torch_vk


GEMMS = [
    (12, 28, torch.clone, torch.clone),
    (28, 12, transposed, torch.clone),
    (56, 120, torch.clone, transposed),
    (119, 61, transposed, transposed),
    (248, 120, torch.clone, torch.clone),
    (1016, 32, torch.clone, transposed),
]


@pytest.mark.parametrize(
    ("m", "n", "left", "right", "dtype"),
    [(*case, torch.float32) for case in GEMMS]
    + [pytest.param(*x, torch.float16, marks=[pytest.mark.slow] * (x[0] > 128)) for x in GEMMS],
)
def test_gemm_tiles(m, n, left, right, dtype, as_gpu):
    a, b = left(sample(m, 72, dtype=dtype)), right(sample(72, n, dtype=dtype))
    assert_matches_cpu(torch.addmm, sample(n, dtype=dtype), a, b)


@pytest.mark.parametrize("few", [1, 2, 3, 7])
def test_gemv(few, as_gpu):
    a, b = sample(few, 64), sample(64, 68)
    assert_matches_cpu(torch.mm, a, b)
    assert launches(torch.mm, a.vk(), b.vk()) == ["vk::matrix/gemv.comp<Float>"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_convolution(dtype, as_gpu, small_tiles):
    changes = {"unroll_matrix_loops": 0} | small_tiles if dtype == torch.float16 else {}
    as_gpu(large_terms=0, **changes)
    tensors = sample(2, 16, 9, 8, dtype=dtype), sample(24, 16, 3, 3, dtype=dtype)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):  # bf16x3 has its own tests
        assert_matches_cpu(lambda *x: F.conv2d(*x, padding=1), *tensors, grad=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.uint8], ids=str)
def test_transposing_copy(dtype, as_gpu):
    def copy(x):
        return x.mT.contiguous()

    values = sample(3, 45, 70, dtype=dtype)
    assert_matches_cpu(copy, values, exact=True)
    assert "transpose" in launches(copy, values.vk())[0]


@pytest.mark.parametrize(("length", "subgroups"), [(40, 1), (1028, 1), (1028, 0), (9000, 1)])
def test_teams(length, subgroups, as_gpu):
    as_gpu(use_subgroups=subgroups * native.tuning()["use_subgroups"])

    def compute(x):
        return x.softmax(1), F.layer_norm(x, [length]), x.sum(0), x.var(1), x.amax(1)

    assert_matches_cpu(compute, sample(20, length), grad=True)


@pytest.mark.parametrize(
    ("head", "dtype"),
    [(24, torch.float32), (64, torch.float32), (128, torch.float32), (32, torch.float16)],
    ids=str,
)
def test_attention(head, dtype, as_gpu):
    as_gpu(unroll_matrix_loops=int(head == 24))  # unrolled kernels are slow to compile here

    def attend(*inputs):
        return F.scaled_dot_product_attention(*inputs, is_causal=True)

    inputs = sample(3, 1, 2, 70, head, dtype=dtype).unbind()
    assert_matches_cpu(attend, *inputs, grad=True)
    assert "flash/forward" in launches(attend, *(x.vk() for x in inputs))[0]


@pytest.mark.parametrize("route", ["resident", "tiled", "separate"])
def test_recurrent_routes(route, as_gpu):
    reads = {"resident": {}, "tiled": {"rnn_resident_reads": 0}}
    as_gpu(**reads.get(route, {"rnn_resident_reads": 0, "rnn_tiled_reads": 0}))

    def lstm(x, state, *weights):
        return torch.lstm(x, (state, state), weights, False, 1, 0, True, False, False)

    weights = sample(32, 8) / 3, sample(32, 8) / 3
    assert_matches_cpu(lstm, sample(3, 19, 8), sample(1, 19, 8), *weights, grad=True)


def many_engines(x, index):
    square = x[:40, :40] @ x[:40, :40].T + 40 * torch.eye(40, device=x.device)
    image = x[:36, :32].reshape(1, 2, 18, 32)
    return [
        x.cumsum(1),
        x.sort(1).values,
        x.softmax(1),
        x.T.contiguous(),
        torch.cat([x, x], 1),
        x.index_add(0, index, x),
        *torch._foreach_add([x, x[0]], 2),
        torch.linalg.cholesky(square),
        torch.linalg.qr(square).R,
        F.conv2d(image, x[:2, :9].reshape(2, 1, 3, 3), groups=2),
        F.interpolate(image, scale_factor=1.5, mode="bilinear"),
    ]


SMALL = dict.fromkeys(
    [
        "team_elements_per_thread",
        "team_coalesced_rows",
        "radix_items",
        "scatter_few_rivals",
        "scatter_wide_slice",
        "split_k_min_depth",
        "split_k_min_steps",
        "convolution_direct_columns",
        "qr_reflectors_at_once",
        "resize_max_fused_taps",
    ],
    1,
)
SMALL |= {"scan_items": 1, "sort_tile": 1024, "cholesky_panel_width": 4, "transpose_tile": 16}
SMALL |= {"foreach_chunk": 1024, "cat_words_per_workgroup": 256, "min_vectorized_elements": 0}
LARGE = {"scan_columns": 256, "sort_tile": 4096, "convolution_direct_columns": 8}
LARGE |= {"foreach_chunk": 65536, "cat_words_per_workgroup": 65536, "team_coalesced_rows": 256}
LARGE |= {"team_held_vectors": 16, "scatter_few_rivals": 100, "gemm_large_tiles": 0}


@pytest.mark.parametrize("changes", [SMALL, LARGE], ids=["small", "large"])
def test_the_ends_of_the_ranges(changes, as_gpu):
    as_gpu(**changes, unroll_matrix_loops=0)
    assert changes.items() <= native.tuning().items()
    assert_matches_cpu(many_engines, sample(48, 1300), torch.randint(48, (48,)))


@pytest.mark.parametrize(
    "changes",
    [{"no_such_entry": 1}, {"scan_items": 0}, {"scan_items": 12}, {"float16_mma_size": 4}],
    ids=str,
)
def test_a_bad_entry_changes_nothing(changes):
    before = native.tuning()
    with pytest.raises(ValueError, match=r"no entry|scan_items must be|no cooperative"):
        native.set_tuning({"sort_tile": 2048} | changes)
    assert native.tuning() == before
