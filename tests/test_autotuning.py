"""Candidates are timed, checked and stored. Which one wins is up to the machine."""

import signal

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from parity import assert_matches_cpu, launches, sample

native = torch.ops.torch_vk
# The class of a product of 72 x 80 by 80 x 96 in float32, both dense by rows.
CLASS = "fma_gemm 4 2 0 7 7 7"
SPLIT = f"{CLASS}: gemm_tile_rows=32 gemm_tile_columns=32 gemm_chunks=4\n"
TUNE = """
import torch, torch_vk
from torch_vk import _tune
torch.ops.torch_vk.set_tuning({"autotune_min_terms": 1})
_tune.dtypes, _tune.LONGEST_SECONDS = lambda: [torch.float32], 60
problems = [_tune.Problem(torch.mm, ((2, 8), (8, columns)), trains=False) for columns in (2, 8)]
_tune.problems = lambda: problems
"""
SHOW = "torch.vk.init(); print(torch.ops.torch_vk.tuned_choices(), end='')"
no_wrong_candidate = pytest.mark.filterwarnings("error:With .* a wrong result")


@pytest.fixture
def tuned():
    earlier = native.tuned_choices()
    native.set_tuned_choices("")
    splits = {"compute_units": 1, "split_k_min_depth": 1, "split_k_min_steps": 1}
    native.set_tuning({"autotune_min_terms": 1} | splits, software=True)
    yield
    native.set_tuning({})
    native.set_tuned_choices(earlier)


@pytest.fixture
def benchmark_mode(tuned):
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
        yield


def measured_kinds():
    return {line.split()[0] for line in native.tuned_choices().splitlines()}


@no_wrong_candidate
@pytest.mark.parametrize(
    ("rows", "dtype"),
    [
        (72, torch.float32),
        (24, torch.half),
        (4, torch.half),
        pytest.param(72, torch.half, marks=pytest.mark.slow),
    ],
)
def test_all_candidates_for_a_product_are_right(rows, dtype, benchmark_mode):
    """The trials must not add to the result, nor be repeated."""
    tensors = [sample(*shape, dtype=dtype) for shape in [(rows, 96), (rows, 80), (80, 96)]]
    assert_matches_cpu(lambda c, a, b: c.clone().addmm_(a, b), *tensors)
    assert len(native.tuned_choices().splitlines()) == 1
    assert len(launches(torch.mm, tensors[1].vk(), tensors[2].vk())) <= 2


@no_wrong_candidate
@pytest.mark.parametrize(("groups", "kind"), [(1, "convolution"), (8, "direct_convolution")])
def test_all_candidates_for_a_convolution_are_right(groups, kind, benchmark_mode):
    # The products at Winograd's points have fewer terms, and their own test.
    native.set_tuning({"autotune_min_terms": 2 * 8 * 8 * 8 * 9 * 8 // groups, "large_terms": 0})
    tensors = sample(2, 8, 8, 8), sample(8, 8 // groups, 3, 3)
    assert_matches_cpu(lambda *x: F.conv2d(*x, padding=1, groups=groups), *tensors, grad=True)
    assert kind in measured_kinds()


@no_wrong_candidate
@pytest.mark.parametrize(
    ("queries", "dtype"), [(40, torch.float32), (40, torch.half), (1, torch.float32)], ids=str
)
def test_all_candidates_for_attention_are_right(queries, dtype, benchmark_mode):
    def attend(*inputs):
        with sdpa_kernel(SDPBackend.OVERRIDEABLE if inputs[0].is_vk else SDPBackend.MATH):
            return F.scaled_dot_product_attention(*inputs, enable_gqa=True)

    inputs = sample(1, 4, queries, 16, dtype=dtype), *sample(2, 1, 1, 70, 16, dtype=dtype)
    assert_matches_cpu(attend, *inputs, grad=queries > 1)
    assert measured_kinds() <= {"mma_attention", "fma_attention", "decoding"}
    assert len(native.tuned_choices().splitlines()) == (2 if queries > 1 else 1)


def test_results_that_prove_nothing_choose_nothing(benchmark_mode):
    for value in (0, torch.nan):
        assert_matches_cpu(torch.mm, torch.full((72, 80), float(value)), sample(80, 96))
    assert native.tuned_choices() == ""


def test_a_choice_serves_similar_problems_only(tuned):
    def is_split(rows, depth, dtype=torch.float32):
        tensors = sample(rows, depth, dtype=dtype).vk(), sample(depth, 96, dtype=dtype).vk()
        return "split_k" in launches(torch.mm, *tensors)[-1]

    assert not is_split(72, 80)
    native.set_tuned_choices(SPLIT)
    assert is_split(72, 80)
    assert is_split(200, 80)
    assert not is_split(20000, 80)
    assert not is_split(72, 80, torch.bfloat16)


@pytest.mark.parametrize(
    "line",
    [
        f"{CLASS}: gemm_chunks=77",
        "no_such_kind 4 2 0 7 7 7: ",
        "fma_gemm 4 2 0 7 7: ",
        "fma_gemm 4 2 0 7 7 -9223372036854775808: ",
        "\x01\xff",
    ],
)
def test_a_line_from_another_version_is_skipped(line, tuned):
    native.set_tuned_choices(f"{line}\n{SPLIT}")
    assert native.tuned_choices() == SPLIT


def test_tune_replaces_the_stored_table(run_python, command_line, tmp_path):
    folder = {"TORCH_VK_CACHE_DIR": tmp_path}
    stale = f"torch.ops.torch_vk.store_tuned_choices({SPLIT!r})"
    assert "Stored" in run_python(f"{TUNE}{stale}\nassert _tune.tune() == 0", **folder).stdout
    stored = run_python(SHOW, **folder).stdout
    assert [line.split()[0] for line in stored.splitlines()] == ["skinny_gemm"] * 2

    [file] = tmp_path.glob("*.tuning")
    whole = file.read_bytes()
    file.write_bytes(whole[:-9])
    assert run_python(SHOW, **folder).stdout == ""
    file.write_bytes(whole)
    assert command_line("tune", "--forget", **folder).returncode == 0
    assert b"skinny_gemm" not in file.read_bytes()


def test_an_interrupted_tune_keeps_old_and_new_choices(run_python, tmp_path):
    program = f"""{TUNE}
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
torch.ops.torch_vk.store_tuned_choices({SPLIT!r})
problems[1] = _tune.Problem(lambda: signal.raise_signal({int(signal.SIGINT)}), (), trains=False)
assert _tune.tune() == 130
"""
    run_python(program, TORCH_VK_CACHE_DIR=tmp_path)
    [file] = tmp_path.glob("*.tuning")
    assert SPLIT.encode() in file.read_bytes()
    assert b"skinny_gemm" in file.read_bytes()


def test_tune_says_at_once_that_it_cannot_store(command_line):
    result = command_line("tune", TORCH_VK_CACHE_DIR="")
    assert result.returncode == 1
    assert "TORCH_VK_CACHE_DIR" in result.stderr


def test_the_problems_of_tune_are_valid():
    from torch_vk._tune import problems

    for problem in problems():
        tensors = [torch.empty(shape, device="meta") for shape in problem.shapes]
        assert problem.function(*tensors).numel() > 0
