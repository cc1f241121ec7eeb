import pytest
import torch
import torch.nn.functional as F

pytestmark = pytest.mark.filterwarnings("ignore")


def quantize(tensor):
    return torch.quantize_per_tensor(tensor, 0.1, 0, torch.qint8)


def sparse_gradient(tensor):
    weight = tensor.to("vk").requires_grad_()
    F.embedding(torch.tensor([1], device="vk"), weight, sparse=True).sum().backward()


@pytest.mark.fallback
@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        (lambda x: x.to_sparse().to("vk"), "to_dense"),
        (lambda x: x.to_sparse_csr().to("vk") @ x.to("vk"), "to_dense"),
        (lambda x: x.to("vk").to_sparse(), "cpu"),
        (sparse_gradient, "sparse=False"),
        (lambda x: quantize(x).to("vk"), "dequantize"),
        (lambda x: quantize(x.to("vk")), "cpu"),
    ],
)
def test_the_error_names_the_way_out(call, way_out):
    with pytest.raises(NotImplementedError, match=way_out):
        call(torch.eye(3))
