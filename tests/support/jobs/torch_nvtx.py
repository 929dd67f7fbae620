"""A compiled model on a real GPU, with NVTX ranges. Prints its share of loading."""

import time

import torch
import turns
from torch.cuda import nvtx
from work import spin

model = torch.compile(torch.nn.Linear(4096, 4096).cuda(), backend="cudagraphs")
batch = torch.randn(4096, 4096, device="cuda")
for step in range(-5, 100):
    if step == -1:
        turns.take()
    if step <= 0:
        start, loading = time.perf_counter(), 0
    nvtx.range_push(f"step {step}" if step >= 0 else "warm-up")
    with nvtx.range("data loading"):
        before = time.perf_counter()
        spin(0.01)
        loading += time.perf_counter() - before
    with torch.no_grad():
        model(batch).sum().item()
    nvtx.range_pop()
turns.give_back()
print(100 * loading / (time.perf_counter() - start))
