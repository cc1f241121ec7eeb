"""Mixed precision, pinned batches, DataParallel, and a checkpoint from which training resumes."""

import torch
from torch import nn

use_cuda = torch.cuda.is_available()
device = torch.device("cuda:0" if use_cuda else "cpu")
torch.backends.cudnn.benchmark = True
torch.manual_seed(0)
torch.cuda.manual_seed_all(0)
labels = torch.arange(48) % 3
images = torch.randn(48, 3, 8, 8) + labels.view(-1, 1, 1, 1)
dataset = torch.utils.data.TensorDataset(images, labels)
loader = torch.utils.data.DataLoader(dataset, 16, num_workers=1, pin_memory=use_cuda)


def build():
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
    model = nn.DataParallel(nn.Sequential(*layers, nn.Linear(72, 3))).to(device)
    scaler = torch.cuda.amp.GradScaler(init_scale=256, enabled=device.type == "cuda")
    return model, torch.optim.SGD(model.parameters(), 0.005, momentum=0.9), scaler


def train(model, optimizer, scaler):
    for batch, target in loader:
        optimizer.zero_grad()
        with torch.cuda.amp.autocast(enabled=scaler.is_enabled()):
            output = model(batch)
            loss = nn.functional.cross_entropy(output, target.to(device, non_blocking=True))
        assert output.dtype == (torch.float16 if output.is_cuda else torch.float32)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        print("loss", loss.item(), loss.device)


if __name__ == "__main__":
    parts = build()
    train(*parts)
    torch.save([part.state_dict() for part in parts], "checkpoint.pt")
    parts = build()
    states = torch.load("checkpoint.pt", map_location="cuda:0" if use_cuda else "cpu")
    for part, state in zip(parts, states, strict=True):
        part.load_state_dict(state)
    train(*parts)
    if use_cuda:
        print(torch.cuda.get_device_name(0), torch.cuda.max_memory_allocated() >> 10, "KiB")
