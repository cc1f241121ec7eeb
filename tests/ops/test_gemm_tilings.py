"""Each way to tile a GEMM, which a tuned table may choose on some GPU, is right on this one."""

import pytest
import torch
import torch.nn.functional as F

from parity import assert_matches_cpu, launches, sample, transposed


def tiling(rows, columns, depth, threads, stages, fetch, chunks=1):
    return {
        "gemm_tile_rows": rows,
        "gemm_tile_columns": columns,
        "gemm_tile_depth": depth,
        "gemm_workgroup_size": threads,
        "gemm_fma_stages": stages,
        "gemm_mma_stages": max(stages, 1),
        "gemm_fetch_point": fetch,
        "gemm_chunks": chunks,
        "split_k_min_depth": 1,
        "split_k_min_steps": 1,
    }


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
@pytest.mark.parametrize(
    ("changes", "left", "right", "depth"),
    [
        (tiling(32, 16, 16, 16, stages=2, fetch=3), torch.clone, transposed, 96),
        (tiling(16, 32, 8, 32, stages=2, fetch=2, chunks=3), transposed, torch.clone, 80),
        (tiling(32, 32, 16, 64, stages=1, fetch=3, chunks=2), torch.clone, torch.clone, 72),
        (tiling(16, 16, 0, 0, stages=0, fetch=1), transposed, transposed, 32),
        (tiling(16, 32, 0, 0, stages=0, fetch=2), torch.clone, torch.clone, 37),
        (tiling(256, 256, 256, 1, stages=2, fetch=3), torch.clone, transposed, 40),
    ],
)
def test_tilings(changes, left, right, depth, dtype, as_gpu):
    """The last tiles overlap their neighbours, and must not add to the result a second time."""
    as_gpu(**changes, unroll_matrix_loops=int(changes["gemm_tile_rows"] < 256))
    a, b = left(sample(72, depth, dtype=dtype)), right(sample(depth, 56, dtype=dtype))
    assert_matches_cpu(lambda c, a, b: c.clone().addmm_(a, b), sample(72, 56, dtype=dtype), a, b)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_split_results_in_any_layout(layout, as_gpu):
    as_gpu(**tiling(16, 16, 8, 0, stages=1, fetch=1, chunks=2), unroll_matrix_loops=0)
    image = sample(2, 32, 6, 4).contiguous(memory_format=layout)
    assert_matches_cpu(F.conv2d, image, sample(24, 32, 1, 1), sample(24), grad=True)


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8], ids=str)
@pytest.mark.parametrize("depth", [96, 1104, 50])
def test_int8(depth, dtype, as_gpu, small_tiles):
    as_gpu(**{"large_terms": 0, "unroll_matrix_loops": 0} | small_tiles)
    a, b = (torch.randint(-128, 128, shape) for shape in [(40, depth), (depth, 36)])
    a[0], b[:, 0] = -128, -128  # a sum that float32 cannot hold
    a[0, 0] = b[0, 0] = 127
    a, b = a.to(dtype), b.to(torch.int8)
    assert torch.equal(torch._int_mm(a.vk(), b.vk()).cpu(), a.int() @ b.int())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
@pytest.mark.parametrize("use_gelu", [False, True])
def test_an_activation_is_part_of_the_product(use_gelu, dtype):
    def compute(*tensors):
        return torch._addmm_activation(*tensors, beta=0.5, use_gelu=use_gelu)

    tensors = sample(12, dtype=dtype), sample(20, 8, dtype=dtype), sample(8, 12, dtype=dtype)
    tensors[1][3, 3] = torch.nan
    assert_matches_cpu(compute, *tensors)
    assert len(launches(compute, *(tensor.vk() for tensor in tensors))) == 1


@pytest.mark.parametrize(("m", "n"), [(80, 16), (16, 80)])
def test_a_last_partial_round_is_cut_off(m, n, as_gpu):
    """Five tiles on a device that runs four side by side."""
    as_gpu(
        **tiling(16, 16, 16, 0, stages=1, fetch=1, chunks=0),
        gemm_max_workgroups_per_unit=4,
        split_k_partial_cost=1024,
        unroll_matrix_loops=0,
    )
    tensors = sample(m, n), sample(m, 512), sample(512, n)
    assert_matches_cpu(torch.addmm, *tensors)
    names = launches(torch.addmm, *(tensor.vk() for tensor in tensors))
    assert sum("gemm.comp" in name for name in names) == 2
