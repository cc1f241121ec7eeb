"""Two spawned processes with NCCL and DistributedDataParallel."""

from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


def train(rank):
    on_gpu = torch.cuda.is_available()
    store = Path("store").resolve().as_uri()
    dist.init_process_group("nccl" if on_gpu else "gloo", store, rank=rank, world_size=2)
    gpu = rank % torch.cuda.device_count() if on_gpu else "cpu"
    if on_gpu:
        torch.cuda.set_device(gpu)
    torch.manual_seed(rank)
    model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)).to(gpu)
    model = DistributedDataParallel(model, device_ids=[gpu] if on_gpu else None)
    optimizer = torch.optim.SGD(model.parameters(), 0.2)
    x = torch.randn(16, 4)
    for _ in range(4):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(x), x[:, :1].to(gpu))
        loss.backward()
        optimizer.step()
        dist.all_reduce(loss := loss.detach())
        if rank == 0:
            print("loss", loss.item(), loss.device, flush=True)
    dist.barrier(device_ids=[gpu] if on_gpu else None)
    dist.destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.spawn(train, nprocs=2)
