"""A marked job whose loader and trainer both compute, with or without a worker process.
It prints how much of its time went to getting batches. Usage: JOB 0|1 LOAD_MS STEP_MS
"""

import ctypes
import json
import multiprocessing
import sys
import time
from pathlib import Path

from work import spin

has_worker, load_ms, step_ms = map(int, sys.argv[1:])
mark = getattr(ctypes.PyDLL(None), "iopf_mark", lambda *arguments: None)
LOAD, END, STEPS = 0, 1, 60


def load(index):
    Path(f"data/{index}.bin").read_bytes()
    spin(load_ms / 1000)


Path("data").mkdir(exist_ok=True)
for index in range(STEPS):
    Path(f"data/{index}.bin").write_bytes(bytes(50_000))
queue = multiprocessing.Queue(2)
if has_worker:
    multiprocessing.Process(target=lambda: [queue.put(load(n)) for n in range(STEPS)]).start()
waited, began = 0, time.monotonic()
for index in range(STEPS):
    start = time.monotonic()
    mark(LOAD, 1, 0)
    queue.get() if has_worker else load(index)
    mark(END, 1, 1)
    waited += time.monotonic() - start
    spin(step_ms / 1000)
print(json.dumps({"waiting_percent": 100 * waited / (time.monotonic() - began)}))
