"""Trains ResNet-18 on a real GPU, from memory. Prints its times in nanoseconds.

Usage: torch_training.py plain|profiled|profiled_late BATCH STEPS
"""

import contextlib
import json
import sys
import time

import torch
import torchvision
import turns

mode, batch_size, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
torch.manual_seed(0)
model = torchvision.models.resnet18().cuda()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
images = torch.randn(batch_size, 3, 224, 224, device="cuda")
labels = torch.zeros(batch_size, dtype=torch.long, device="cuda")


def train(count):
    start = time.monotonic_ns()
    for _ in range(count):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
    torch.cuda.synchronize()
    return (time.monotonic_ns() - start) / count


train(2)
turns.take()
train(5)
figures = {}
if mode == "profiled_late":
    train(3 * steps)
cuda = [torch.profiler.ProfilerActivity.CUDA]
with (
    contextlib.nullcontext()
    if mode == "plain"
    else torch.profiler.profile(activities=cuda) as trace
):
    time.sleep(0.6)  # so that the measured steps are a burst of their own
    figures["step_ns"] = train(steps)
    time.sleep(0.05)
turns.give_back()
if trace:
    events = trace.profiler.kineto_results.events()
    on_gpu = (e for e in events if e.device_type() == torch.autograd.DeviceType.CUDA)
    figures["work"] = [(event.start_ns(), event.end_ns()) for event in on_gpu]
print(json.dumps(figures))
