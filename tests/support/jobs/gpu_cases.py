"""Short jobs on the CUDA double, one for each thing that the probe must get right.

Usage: gpu_cases.py CASE
"""

import json
import os
import signal
import sys
import time

import gpu_double as gpu


def step(milliseconds=10, **options):
    times = gpu.launch(milliseconds, **options)
    gpu.synchronize()
    return times


def mixed():
    """Overlapping streams on two GPUs."""
    work = []
    for _ in range(20):
        for label, milliseconds, options in [
            ("compute", 4, {}),
            ("copy", 6, {"work": gpu.COPY, "stream": 1}),
            ("compute", 1, {"work": gpu.MEMSET}),
            ("copy", 1, {"work": gpu.PEER_COPY, "stream": 1}),
            ("collective", 3, {"name": "ncclDevKernel_AllReduce", "stream": 1}),
            ("compute", 2, {"gpu": 1}),
        ]:
            work.append([options.get("gpu", 0), label, *gpu.launch(milliseconds, **options)])
        gpu.synchronize()
        time.sleep(0.002)
    return work


def many():
    """More work than one of the spool's chunks holds, with names that first appear late."""
    names = [name for name in ("gemm", "ncclKernel_a", "ncclKernel_b", "gemm") for _ in range(600)]
    work = [[name, *gpu.launch(0.01, name=name)] for name in names]
    gpu.synchronize()
    return work


def lost():
    kernels = [step() for _ in range(10)]
    gpu.library.double_lose_timing(30)
    return kernels + [step() for _ in range(40)]


def killed():
    print(json.dumps([step() for _ in range(200)]), flush=True)
    os.kill(os.getpid(), signal.SIGKILL)


def forks():
    step()
    if os.fork() == 0:
        sys.exit(0)
    return os.wait()[1]


def tracing_over_time():
    """Runs until CUPTI has been started and stopped again."""
    states = [gpu.library.double_is_tracing()]
    for _ in range(3000):
        step()
        if states[-1] != gpu.library.double_is_tracing():
            states.append(not states[-1])
        if len(states) == 3:
            break
    return states


case = sys.argv[1]
if case == "occupied":
    gpu.library.double_occupy_cupti()
gpu.init(2)
cases = [mixed, many, lost, killed, forks, tracing_over_time]
print(json.dumps({function.__name__: function for function in cases}.get(case, step)()))
