"""iopf predict --on and --storage. How close they come is measured in tests/bench/storage.py."""

import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest
import rig
from cases import ARRAY, HARD_DISK
from fixtures import mounted_slow_disk
from harness import (
    IOPF,
    SAMPLE,
    Recording,
    device_bytes_read,
    forbid_io_uring,
    iopf,
    json_of,
    wait_until,
)


@pytest.fixture(scope="module")
def disk(tmp_path_factory, matrix_data):
    with mounted_slow_disk(
        matrix_data, tmp_path_factory.mktemp("predict") / "hdd", HARD_DISK
    ) as point:
        yield point


def record(folder, data, **settings):
    command = rig.marked_job(data, **{"workers": 2, "steps": 60, **settings})
    return Recording(command, name=folder / "run.sqlite", env=rig.environment())


@pytest.fixture(scope="module", params=["files", "shards"])
def both(request, tmp_path_factory, matrix_data, disk):
    """The same job on the slow disk and on the fast one."""
    return [
        record(tmp_path_factory.mktemp("run"), data, source=request.param)
        for data in (disk, matrix_data)
    ]


@pytest.fixture(scope="module")
def slow(tmp_path_factory, disk):
    return record(tmp_path_factory.mktemp("run"), disk)


def predict(recording, folder, **options):
    return json_of("predict", recording.path, "--on", folder, "--duration", 1, **options)


def snapshot(folder):
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in folder.rglob("*")}


@pytest.mark.parametrize("engine", ["io_uring", "threads"])
def test_the_real_move_lies_in_the_range_both_ways(both, engine, matrix_data, disk):
    on_slow, on_fast = both
    gain = on_slow.truth()["step_ms"] / on_fast.truth()["step_ms"]
    before = snapshot(matrix_data)
    for recording, folder, truth in ((on_slow, matrix_data, gain), (on_fast, disk, 1 / gain)):
        parsed = predict(
            recording, folder, preexec_fn=forbid_io_uring if engine == "threads" else None
        )
        assert [parsed["replay"][key] for key in ("engine", "files", "readers")] == [
            engine,
            "same",
            2,
        ]
        change = rig.what_if(parsed, "storage_on")
        assert change["low"] <= truth <= change["high"]
    assert snapshot(matrix_data) == before


def test_every_byte_comes_from_the_device(both, matrix_data, block_device):
    point, device = block_device(matrix_data)
    for path in point.rglob("*.bin"):
        path.read_bytes()
    before = device_bytes_read(device)
    replay = predict(both[0], point)["replay"]
    # The first of three rounds takes 0.4 s.
    assert device_bytes_read(device) - before >= 0.4 * replay["bytes_per_second"]


def test_a_ring_is_replayed_at_its_depth(shards, direct_reads):
    recording = Recording(
        [
            SAMPLE,
            "--data",
            shards,
            "--direct",
            "--io",
            "uring",
            "--readers",
            1,
            "--device",
            "cpu",
            "--hidden",
            4,
            "--steps",
            300,
        ]
    )
    [place] = recording.report()["places"]
    replay = predict(recording, shards)["replay"]
    assert 1 < replay["readers"] <= place["max_queue_depth"]
    assert replay["cache"] == "bypassed"


def test_where_direct_reads_are_refused_it_evicts(slow, tmp_path):
    point = tmp_path / "ram"
    point.mkdir()
    subprocess.run(["mount", "-t", "ramfs", "none", point], check=True)
    try:
        assert "O_DIRECT is refused" in " ".join(
            iopf("predict", slow.path, "--on", point, "--duration", 0.3).stdout.split()
        )
    finally:
        subprocess.run(["umount", point], check=True)


def test_scratch_files_are_removed(slow, tmp_path):
    Path("mine").write_text("mine")
    parsed = predict(slow, tmp_path)
    assert parsed["replay"]["files"] == "scratch"
    assert rig.what_if(parsed, "storage_on")["speedup"] > 1.5
    assert (os.listdir(), Path("mine").read_text()) == (["mine"], "mine")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_removes_them_too(slow, tmp_path, number):
    terminal, its_end = pty.openpty()
    command = ["env", "--default-signal=INT", IOPF, "predict", slow.path, "--on", "."]
    with subprocess.Popen(command, stderr=its_end) as process:
        wait_until(lambda: any(tmp_path.glob("*/*")))
        assert b"%" in os.read(terminal, 1000)
        process.send_signal(number)
    assert (process.returncode, os.listdir()) == (-number, [])


def test_a_full_disk_is_left_as_it_was(slow, small_disk):
    (small_disk / "full").write_bytes(bytes(60000))
    result = iopf("predict", slow.path, "--on", small_disk)
    assert (result.returncode, "free some room" in result.stderr) == (1, True)
    assert os.listdir(small_disk) == ["full"]


def test_measuring_an_array_bounds_the_gain_of_more_workers(tmp_path, matrix_data, slow_disk):
    array = slow_disk(matrix_data, *ARRAY)
    recording = record(tmp_path, array, workers=1, steps=30)
    assert rig.what_if(json_of("predict", recording.path), "more_workers")["low"] == 1
    assert rig.what_if(predict(recording, array), "more_workers")["low"] > 1.5


def test_assumed_storage(both):
    on_slow, on_fast = both
    truth = on_fast.truth()["step_ms"] / on_slow.truth()["step_ms"]
    change = rig.what_if(
        json_of("predict", on_fast.path, "--storage", "6ms,100MB/s"), "storage_assumed"
    )
    assert change["low"] <= truth <= change["high"]
    gains = [
        rig.what_if(json_of("predict", on_slow.path, "--storage", kind), "storage_assumed")[
            "speedup"
        ]
        for kind in ("hdd", "ssd", "nvme")
    ]
    assert gains[0] < 1 < gains[1] <= gains[2]
    assert "assumed, not measured" in iopf("predict", on_slow.path, "--storage", "nvme").stdout


def test_bad_input(slow, slow_disk, tmp_path_factory):
    empty = Recording(["true"])
    for arguments, status, words in [
        ([slow.path, "--storage", "floppy"], 2, "8ms,150MB/s"),
        ([slow.path, "--storage", "8,150"], 2, "8ms,150MB/s"),
        ([slow.path, "--storage", "8ms,0MB/s"], 2, "8ms,150MB/s"),
        ([slow.path, "--on", "missing"], 1, "No such file"),
        ([slow.path, "--on", slow.path], 1, "Not a directory"),
        (
            [slow.path, "--on", slow_disk(tmp_path_factory.mktemp("empty"))],
            1,
            "that you can write to",
        ),
        ([empty.path, "--on", "."], 1, "no reads"),
    ]:
        result = iopf("predict", *arguments)
        assert (result.returncode, words in result.stderr) == (status, True), result.stderr
