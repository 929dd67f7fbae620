"""--max-size. The truth is the job's own stopwatch and counts."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import rig
from harness import (
    BUILD,
    INPUT_CAUSES,
    ROOT,
    Recording,
    iopf,
    json_of,
    run,
    share,
    verdict,
    warnings_of,
)

PROGRAM = """if True:
    import json, os, random, time, gpu_double, iopf_marks
    files = [os.open("data/samples", os.O_RDONLY) for _ in range(2)]  # so that none are summed
    gpu_double.init(1)
    start, loading, reads = time.monotonic(), 0, 0
    for step in range(460):
        before = time.monotonic()
        with iopf_marks.loading():
            for file in files * (2000 if step < 400 else 0):
                reads += bool(os.pread(file, 1 + random.getrandbits(8), random.getrandbits(20)))
        loading += time.monotonic() - before
        gpu_double.launch(10)
        gpu_double.synchronize()
    print(json.dumps({"percent": 100 * loading / (time.monotonic() - start), "reads": reads}))
"""


def test_past_the_size_limit_the_verdict_and_the_totals_stay_right():
    os.mkdir("data")
    with open("data/samples", "wb") as file:
        file.write(bytes(2 << 20))
    command = [sys.executable, "-c", PROGRAM]
    recording = Recording(command, "--max-size", "1M", env=rig.environment())
    parsed, truth = recording.report(), recording.truth()
    assert os.path.getsize("run.sqlite") < 1e6
    assert parsed["coverage"]["events"] < truth["reads"] / 3
    assert "only totals are kept" in warnings_of(parsed)
    assert verdict(parsed) == ("preprocess", True)
    assert parsed["devices"][0]["span_ns"] > 4.3e9
    assert share(parsed, *INPUT_CAUSES) == pytest.approx(truth["percent"], abs=4)
    assert recording.reads_under(f"{os.getcwd()}/data").popitem()[1][0] == truth["reads"]


def test_a_folded_run_keeps_its_rate():
    Path("data").write_bytes(bytes(1 << 20))
    command = [BUILD / "tests/calls", "reads", "data", 2_000_000, 1, 2]
    folded = Recording(command, "--max-size", "1M")
    rate = 4096e9 * folded.truth()["calls"] / folded.truth()["time_ns"]
    compared = json_of("compare", "run.sqlite", shutil.copy("run.sqlite", "copy.sqlite"))
    assert compared["runs"][0]["throughput"] > rate / 4, "a tenth of the reads are left in detail"
    assert "passed --max-size" in " ".join(compared["warnings"])
    frame = json.loads(iopf("top", "run.sqlite", "--format", "jsonl").stdout)
    assert frame["start_ns"] >= folded.report()["coverage"]["totals_until_ns"]
    assert "--max-size" in iopf("report", "run.sqlite", "--window", "0:0.01").stderr


@pytest.mark.slow
def test_the_benchmark_prints_every_row():
    variables = {
        **rig.environment(),
        "IOPF_BUILD": str(BUILD),
        "PYTHONPATH": f"{ROOT}/tests/support",
    }
    brief = ["--rounds", 1, "--scale", 0.001, "--seconds", 0.1]
    result = run([sys.executable, ROOT / "tests/bench/overhead.py", *brief], env=variables)
    assert result.returncode == 0, result.stderr
    for row in ("iopf over floor", "tf.data", "a fork", "ns a record", "further thread", "merge"):
        assert row in result.stdout
    assert "1,600 of 1,600 reads kept" in result.stdout
