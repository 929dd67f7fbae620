"""What iopf adds to a training step on a real GPU. The runs start together and take turns."""

import json
import os
import statistics
import subprocess
import sys
import tempfile

from harness import IOPF, job, words

WORK = {
    "ResNet-18, batch 128 (limited by the GPU)": (128, 40),
    "ResNet-18, batch 4 (limited by launches)": (4, 120),
}
repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 3

with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ["GPU_TURNS"] = "turns"
    started = [
        (
            name,
            bool(prefix),
            subprocess.Popen(
                words([*prefix, *job("torch_training", "plain", *size)]),
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            ),
        )
        for _ in range(repeats)
        for name, size in WORK.items()
        for prefix in ([], [IOPF, "run", "--"])
    ]
    times = {}
    for name, traced, process in started:
        times.setdefault((name, traced), []).append(
            json.loads(process.communicate()[0])["step_ns"] / 1e6
        )

for name in WORK:
    bare, traced = (sorted(times[name, is_traced]) for is_traced in (False, True))
    ratio = statistics.median(traced) / statistics.median(bare)
    spreads = [f"{values[0]:.2f} to {values[-1]:.2f} ms" for values in (bare, traced)]
    print(f"{name}: {spreads[0]} bare, {spreads[1]} under iopf; ratio of medians {ratio:.3f}")
