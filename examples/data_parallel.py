"""Trains one model in several processes: torchrun --nproc-per-node 2 data_parallel.py"""

import os

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from torch_vk import vk


def train(model: nn.Module, rank: int = 0, ranks: int = 1) -> float:
    """Every rank draws the same batches, and learns from its own share of each."""
    source = torch.Generator().manual_seed(0)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for _ in range(30):
        x = torch.randn(48, 8, generator=source).chunk(ranks)[rank].to("vk")
        optimizer.zero_grad()
        loss = F.mse_loss(model(x), x.sin().mean(1, keepdim=True))
        loss.backward()
        optimizer.step()
    return loss.item()


def build_model() -> nn.Module:
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).to("vk")


def main() -> None:
    vk.set_device(int(os.environ["LOCAL_RANK"]) % vk.device_count())
    dist.init_process_group()
    model = DistributedDataParallel(build_model())
    loss = train(model, dist.get_rank(), dist.get_world_size())
    if dist.get_rank() == 0:
        print(f"loss {loss:.4f}; the weights are in weights.pt")
        torch.save(model.module.state_dict(), "weights.pt")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
