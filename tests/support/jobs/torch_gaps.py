"""Matrix products on a real GPU, with planted gaps. Prints the busy share by CUDA's own events.

Usage: torch_gaps.py sleep|spin [SECONDS]
"""

import json
import sys
import time

import torch
import turns
from work import spin

pause = {"sleep": time.sleep, "spin": spin}[sys.argv[1]]
seconds = float(sys.argv[2]) if len(sys.argv) > 2 else 2
torch.cuda.synchronize()
turns.take()
matrix = torch.randn(6144, 6144, device="cuda")
product = matrix @ matrix
torch.cuda.synchronize()
pause(1)  # so that warm-up stands apart from the rhythm

steps = []
deadline = time.monotonic() + seconds
while time.monotonic() < deadline:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    torch.mm(matrix, matrix, out=product)
    end.record()
    end.synchronize()
    steps.append((start, end))
    pause(0.03)
turns.give_back()
busy = sum(start.elapsed_time(end) for start, end in steps)
print(json.dumps({"busy_percent": 100 * busy / steps[0][0].elapsed_time(steps[-1][1])}))
