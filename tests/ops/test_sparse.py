"""Sparse tensors. tests/databases/test_sparse_operators.py has the operators that PyTorch lists."""

import io

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_map_only

import torch_vk
from parity import assert_matches_cpu, assert_raises_like_cpu, launches, sample, transposed

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

PLAIN = [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc]
BLOCKED = [torch.sparse_bsr, torch.sparse_bsc]


def holed(*shape, dtype=torch.float32):
    """One row is full, two are empty, and the rest are mostly so."""
    kept = torch.rand(shape) < 0.2
    kept[..., 2, :], kept[..., 0, :], kept[..., -1, :] = True, False, False
    return sample(*shape, dtype=dtype) * kept


def in_layout(x, layout):
    return x.to_sparse(layout=layout, blocksize=(2, 2) if layout in BLOCKED else None)


def repeated(values, shape):
    """Out of order, with many entries at some indices."""
    source = torch.Generator().manual_seed(0)
    indices = [(torch.rand(len(values), generator=source) ** 4 * n).long() for n in shape]
    shape = *shape, *values.shape[1:]
    return torch.sparse_coo_tensor(torch.stack(indices).to(values.device), values, shape)


def parts(x):
    if x.layout == torch.sparse_coo:
        return x._indices(), x._values(), torch.tensor(x.is_coalesced(), device=x.device)
    if x.layout in (torch.sparse_csr, torch.sparse_bsr):
        return x.crow_indices(), x.col_indices(), x.values()
    return x.ccol_indices(), x.row_indices(), x.values()


@pytest.fixture
def short_chunks(as_gpu):
    as_gpu(sparse_chunk=5, sparse_narrow_chunk=4, sparse_lines_per_search=3)


@pytest.mark.parametrize("layout", PLAIN + BLOCKED, ids=str)
def test_moves_saves_and_loads(layout):
    on_host = in_layout(holed(6, 8), layout)
    model = nn.Linear(1, 1)
    model.register_buffer("pattern", on_host)
    model.weight = nn.Parameter(on_host)
    assert model.vk().weight.is_vk and "vk:0" in repr(model.pattern)
    torch.save(model.state_dict(), file := io.BytesIO())
    for device in ("vk", "cpu"):
        file.seek(0)
        loaded = torch.load(file, map_location=device)["pattern"]
        assert loaded.device.type == device
        torch.testing.assert_close(parts(loaded.cpu()), parts(on_host))
    torch.testing.assert_close(model.cpu().weight.detach().to_dense(), on_host.to_dense())


@pytest.mark.parametrize("source", PLAIN + BLOCKED, ids=str)
def test_conversions(source, short_chunks):
    def function(x):
        targets = [torch.sparse_coo, *BLOCKED] if source in BLOCKED else PLAIN + BLOCKED
        return [parts(in_layout(in_layout(x, source), layout)) for layout in targets]

    assert_matches_cpu(function, holed(6, 8), exact=True)


def test_batch_of_compressed_matrices(short_chunks):
    def function(x, vectors):
        x = x.to_sparse_csr()
        sampled = torch.sparse.sampled_addmm(x, vectors, vectors.mT, beta=2, alpha=3)
        return parts(x.to_sparse()), x.to_dense(), sampled.to_dense()

    assert_matches_cpu(function, sample(2, 3, 7, 7) * (holed(7, 7) != 0), sample(2, 3, 7, 40))


@pytest.mark.fallback
@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
def test_the_rest_takes_the_counted_route():
    def function(x):
        coo, csr = x.to_sparse(), x.to_sparse_csr()
        out = torch.zeros_like(coo)
        torch.hspmm(coo, x, out=out)
        chosen = coo.index_select(0, torch.tensor([2, 2, 1], device=x.device))
        return [y.to_dense() for y in (coo @ coo, csr @ csr, out, chosen)]

    before = torch.vk.fallbacks()
    assert_matches_cpu(function, holed(6, 6))
    assert sum(torch.vk.fallbacks().values()) == sum(before.values()) + 4


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.complex64, torch.int64, torch.bool], ids=str
)
@pytest.mark.parametrize("shape", [(200,), (200, 8), (1, 3), (0,)], ids=str)
def test_coalesce(shape, dtype, short_chunks):
    assert_matches_cpu(lambda x: parts(repeated(x, (7, 9)).coalesce()), sample(*shape, dtype=dtype))


def test_many_narrow_values_at_one_index_are_rounded_once():
    ones = torch.ones(3000, dtype=torch.bfloat16, device="vk")
    assert repeated(ones, (1,)).coalesce().values().item() == ones.sum().item() == 3008


@pytest.mark.parametrize("layout", [*PLAIN, torch.sparse_bsr], ids=str)
@pytest.mark.parametrize("width", [1, 3, 16])
def test_products_with_dense_matrices(layout, width, short_chunks):
    a, b, c = holed(10, 70), transposed(sample(70, width)), sample(10, width)
    sparse, b_there, c_there = in_layout(a, layout).vk(), b.vk(), c.vk()
    actual = sparse @ b_there, c_there.T @ sparse, c_there.addmm(sparse, b_there, beta=2, alpha=-1)
    wanted = a @ b, c.T @ a, 2 * c - a @ b
    torch.testing.assert_close([x.cpu() for x in actual], list(wanted))
    torch.testing.assert_close((sparse @ b_there[:, 0]).cpu(), wanted[0][:, 0])


def test_gradients_of_products(short_chunks):
    def function(values, batch, dense):
        matrix = repeated(values, (9, 30))
        compressed = matrix.coalesce().detach().to_sparse_csr()
        batched = batch.detach().to_sparse().bmm(dense.detach().expand(2, -1, -1))
        return torch.sparse.mm(matrix, dense), compressed @ dense, batched

    assert_matches_cpu(function, sample(150), holed(2, 5, 30), sample(30, 8), grad=True)


@pytest.mark.parametrize("reduce", ["sum", "mean", "amax", "amin"])
def test_aggregation_over_neighbours(reduce, short_chunks):
    def function(a, b):
        return torch.sparse.mm(a.to_sparse_csr(), b, reduce)

    # Whole numbers tie, and the first must win.
    assert_matches_cpu(function, holed(8, 40).sign(), sample(40, 4).round(), grad=True)


def test_one_long_row_is_shared_out_and_repeats_bit_for_bit(as_gpu):
    row, dense = sample(1, 50_000).vk().to_sparse_csr(), sample(50_000, 4).vk()
    assert launches(torch.mm, row, dense).count("vk::sparse/runs.comp<Float>") > 2
    assert torch.equal(row @ dense, row @ dense)
    torch.testing.assert_close(row @ dense, row.to_dense() @ dense, rtol=1e-5, atol=1e-3)


def test_sums_and_products_of_two(short_chunks):
    def function(x, y, values, dense):
        a, b, loose = x.to_sparse(), y.to_sparse(), repeated(values, x.shape)
        exact = [parts(z.detach()) for z in (a + b, a * b, a.sparse_mask(b))]
        others = a.sub(loose, alpha=3), loose * b, dense + loose, dense.T.clone().T.add_(a, alpha=2)
        compressed = x.detach().to_sparse_csr().add(y.detach().to_sparse_csr(), alpha=2)
        return exact, [z.to_dense() for z in others], parts(compressed)

    assert_matches_cpu(function, holed(6, 9), holed(6, 9), sample(40), sample(6, 9), grad=True)


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_softmax_and_sums(dim, short_chunks):
    def function(values):
        x = repeated(values, (5, 20))
        results = torch.sparse.softmax(x, dim), torch.sparse.log_softmax(x, dim)
        return [
            y.to_dense() for y in (*results, torch.sparse.sum(x, dim), torch.sparse.sum(x, (0, 1)))
        ]

    assert_matches_cpu(function, sample(90, 3), grad=True)


@pytest.mark.parametrize("dims", [[0], [1], [0, 1]], ids=str)
def test_reductions_of_compressed_matrices(dims, short_chunks):
    def function(x):
        reductions = torch._sparse_csr_sum, torch._sparse_csr_prod
        return [parts(reduce(x.to_sparse_csr(), dims, True)) for reduce in reductions]

    assert_matches_cpu(function, holed(6, 9))


@pytest.mark.parametrize("name", ["SGD", "Adagrad", "SparseAdam"])
@pytest.mark.parametrize("layer", [nn.Embedding, nn.EmbeddingBag])
def test_embeddings_train_with_sparse_gradients(layer, name):
    def function(weight, batches):
        table = layer(*weight.shape, sparse=True, padding_idx=3, _weight=weight)
        options = {"momentum": 0.9} if name == "SGD" else {}
        optimizer = getattr(torch.optim, name)(table.parameters(), lr=0.1, **options)
        for batch in batches:
            optimizer.zero_grad()
            for half in batch:
                table(half).square().sum().backward()
            assert table.weight.grad.is_sparse
            optimizer.step()
        return table.weight

    assert_matches_cpu(function, sample(30, 4), torch.randint(12, (3, 2, 2, 9)))


def test_comparison_with_the_cpu_names_what_it_skips():
    with torch_vk.compare_with_cpu() as comparison:
        holed(4, 4).vk().to_sparse().sin().to_dense().cos()
    assert comparison.compared and "torch.ops.aten.sin.default" in comparison.skipped


def test_products_can_be_captured():
    a, b, graph = holed(4, 6), sample(6, 2).vk(), torch.vk.Graph()
    sparse = a.to_sparse_csr().vk()
    with torch.vk.graph(graph):
        result = sparse.t() @ (sparse @ b)
    b.mul_(2)
    graph.replay()
    torch.testing.assert_close(result.cpu(), a.T @ (a @ b.cpu()))


def test_failed_batch_moves_no_weight():
    weight = torch.ones(4, 2, device="vk", requires_grad=True)
    with pytest.raises(IndexError):
        F.embedding(
            torch.tensor([1, 9], device="vk"), weight, sparse=True
        ).square().sum().backward()
    assert weight.grad is None


def unchecked(layout, *indices):
    tensors = [torch.tensor(x, device="vk") for x in indices]
    ones = torch.ones(2, device="vk")
    if layout == torch.sparse_coo:
        return torch.sparse_coo_tensor(*tensors, ones, (2, 2), check_invariants=False)
    return torch.sparse_csr_tensor(*tensors, ones, (2, 2), check_invariants=False)


@pytest.mark.fallback
@pytest.mark.parametrize(
    "indices",
    [
        (torch.sparse_coo, [[0, 1], [1, 2**40]]),
        (torch.sparse_coo, [[-(2**40), 1], [1, 0]]),
        (torch.sparse_csr, [0, 1, 2], [0, 2**40]),
        (torch.sparse_csr, [0, 2**40, 2], [0, 1]),
        (torch.sparse_csr, [1, 1, 2], [0, 1]),
    ],
    ids=str,
)
def test_bad_index_raises(indices):
    dense = torch.ones(2, 2, device="vk")
    calls = [
        lambda x: x @ dense,
        lambda x: dense @ x,
        lambda x: dense + x,
        lambda x: x.to_dense(),
        lambda x: x + x.to_sparse().coalesce().to_sparse(layout=x.layout),
        lambda x: x @ x,  # on the CPU
    ]
    for call in calls:
        with pytest.raises((RuntimeError, IndexError)):
            call(unchecked(*indices)).cpu()


@pytest.mark.fallback
@pytest.mark.parametrize("layout", PLAIN[:2], ids=str)
def test_bad_calls_raise_as_on_the_cpu(layout):
    def on_sparse(call):
        return lambda x: tree_map_only(
            torch.Tensor, torch.Tensor.to_dense, call(in_layout(x, layout), x)
        )

    calls = [
        lambda s, x: s @ x,
        lambda s, x: s @ x.T.long(),
        lambda s, x: x.T + s,
        lambda s, x: s + x,
    ]
    for call in calls[: 4 if layout == torch.sparse_coo else 3]:
        assert_raises_like_cpu(on_sparse(call), holed(4, 6))
    with pytest.raises(RuntimeError, match="device"):
        in_layout(holed(4, 6), layout) @ torch.ones(6, 2, device="vk")
