import copy

import pytest
import torch
from torch_geometric import nn, utils

from parity import sample

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("make", [utils.to_torch_coo_tensor, utils.to_torch_csr_tensor])
@pytest.mark.parametrize("kind", [nn.GCN, nn.GraphSAGE])
def test_graph_network_with_a_sparse_adjacency(kind, make):
    model, x, edges = kind(6, 8, 2, 3), sample(40, 6), (torch.rand(2, 200) ** 2 * 40).long()

    def results(device):
        own = copy.deepcopy(model).to(device)
        out = own(x.to(device), make(edges.to(device), size=40))
        out.square().sum().backward()
        return [tensor.cpu() for tensor in (out, *(weight.grad for weight in own.parameters()))]

    torch.testing.assert_close(results("vk"), results("cpu"), rtol=1e-4, atol=1e-5)
