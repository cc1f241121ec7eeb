"""A small GPT, with torch.compile, fused AdamW and CUDA's timers."""

import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
on_gpu = "cuda" in device
torch.manual_seed(0)
torch.backends.cuda.matmul.allow_tf32 = True
torch.backends.cudnn.allow_tf32 = True
dtype = torch.bfloat16 if not on_gpu or torch.cuda.is_bf16_supported() else torch.float16


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(13, 32), nn.Embedding(8, 32)
        self.norm, self.attention = nn.LayerNorm(32), nn.Linear(32, 96)
        self.mlp = nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 32))
        self.head = nn.Linear(32, 13, bias=False)

    def forward(self, tokens, targets):
        x = self.tokens(tokens) + self.positions(torch.arange(tokens.size(1), device=device))
        heads = self.attention(self.norm(x)).unflatten(2, (3, 2, 16)).permute(2, 0, 3, 1, 4)
        x = x + F.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).flatten(2)
        return F.cross_entropy(self.head(x + self.mlp(x)).flatten(0, 1), targets.flatten())


model = GPT().to(device)
optimizer = torch.optim.AdamW(model.parameters(), 0.01, fused=on_gpu)
if on_gpu:
    model = torch.compile(model, fullgraph=True)
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
for _ in range(5):
    batch = (torch.randint(13, (4, 1)) + torch.arange(9)) % 13
    if on_gpu:
        batch = batch.pin_memory().to(device, non_blocking=True)
    with torch.amp.autocast(device_type=device, dtype=dtype):
        loss = model(batch[:, :-1], batch[:, 1:])
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad(set_to_none=True)
    print("loss", loss.item(), loss.device)
if on_gpu:
    end.record()
    torch.cuda.synchronize()
    print(f"{start.elapsed_time(end):.0f} ms")
