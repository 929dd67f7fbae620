"""Measures compare and predict --on against really moving the data, and the replay against fio."""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

import rig
from cases import ARRAY, HARD_DISK
from fixtures import mounted_slow_disk
from harness import Recording, forbid_io_uring, json_of, run

SECONDS = sys.argv[1] if len(sys.argv) > 1 else "2"
JOBS = {
    "small files, 2 workers": {"workers": 2, "steps": 150},
    "small files, inline": {"steps": 100},
    "small files, 2 workers that decode": {
        "workers": 2,
        "decode_ms": 3,
        "step_ms": 5,
        "steps": 150,
    },
    "shards, 2 workers": {"source": "shards", "workers": 2, "steps": 120},
    "shards, inline": {"source": "shards", "steps": 60},
}


def record(name, folder, settings):
    command = rig.marked_job(folder, **settings)
    return Recording(
        command, "--force", "--cold", folder, name=f"{name}.sqlite", env=rig.environment()
    )


def row(name, figure, truth):
    print(
        f"  {name:42} {figure:10.3f} {truth:10.3f} {100 * (figure / truth - 1):+6.1f}%", flush=True
    )


def predicted(recording, folder):
    parsed = json_of("predict", recording.path, "--on", folder, "--duration", SECONDS)
    return rig.what_if(parsed, "storage_on")["speedup"]


def measure_moves(fast, slow):
    for name, settings in JOBS.items():
        print(f"{name:44} {'iopf':>10} {'the job':>10}")
        on_slow, on_fast = record("slow", slow, settings), record("fast", fast, settings)
        truth = on_slow.truth()["step_ms"] / on_fast.truth()["step_ms"]
        compared = json_of("compare", on_slow.path, on_fast.path)["runs"][1]
        row(f"compare ({compared['difference']['explained_by']})", compared["speedup"], truth)
        row("predict, slow to fast", predicted(on_slow, fast), truth)
        row("predict, fast to slow", predicted(on_fast, slow), 1 / truth)


def fio(folder, readers, size, pattern, engine):
    files = ":".join(f"{folder}/large-{number}.bin" for number in range(4))
    result = run([
        *("fio", "--name=job", "--readonly", "--direct=1", "--output-format=json", "--thread"),
        *("--time_based", f"--runtime={SECONDS}", "--group_reporting", f"--filename={files}"),
        *(f"--rw={pattern}", f"--bs={size}", f"--ioengine={engine}", "--file_service_type=random"),
        f"--iodepth={readers}" if engine == "io_uring" else f"--numjobs={readers}",
    ])  # fmt: skip
    return json.loads(result.stdout)["jobs"][0]["read"]


def measure_replay(data, mounts):
    program = """if True:
        import os, random, sys, threading, time
        folder, readers, size = sys.argv[1], *map(int, sys.argv[2:])
        files = [os.open(f"{folder}/large-{number}.bin", os.O_RDONLY) for number in range(4)]
        def read():
            for _ in range(2000):
                os.pread(random.choice(files), size, random.randrange((16 << 20) // size) * size)
                time.sleep(0.0001)
        for _ in range(readers):
            threading.Thread(target=read).start()
    """
    for readers, size in ((1, 4096), (4, 4096), (4, 1 << 20)):
        recording = Recording([sys.executable, "-c", program, data, readers, size], "--force")
        for name, folder in mounts.items():
            for engine, prepare in (("io_uring", None), ("psync", forbid_io_uring)):
                print(f"{f'{name}, {readers} x {size} B, {engine}':44} {'iopf':>10} {'fio':>10}")
                options = ("--on", folder, "--duration", SECONDS, "--window", "0:1000")
                figures = []
                for _ in range(5 if folder == data else 1):  # a shared machine's own disk varies
                    replay = json_of("predict", recording.path, *options, preexec_fn=prepare)[
                        "replay"
                    ]
                    truth = fio(folder, readers, size, "randread", engine)
                    latencies = replay["latency"]["mean_ns"] / 1e6, truth["lat_ns"]["mean"] / 1e6
                    figures.append((replay["reads_per_second"], truth["iops"], *latencies))
                medians = [statistics.median(column) for column in zip(*figures, strict=True)]
                row("reads a second", *medians[:2])
                row("mean latency, ms", *medians[2:])


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    data = Path(scratch, "data")
    data.mkdir()
    rig.make_data(data)
    with (
        mounted_slow_disk(data, Path(scratch, "disk"), HARD_DISK) as disk,
        mounted_slow_disk(data, Path(scratch, "array"), ARRAY) as array,
    ):
        measure_moves(data, disk)
        measure_replay(data, {"hard disk": disk, "array": array, "local disk": data})
