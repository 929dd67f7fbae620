"""Stored runs give the same reports, byte for byte. `tests/run.sh --golden` rewrites those."""

import pytest
import rig
from corpus import FORMATS, REPORTS, RUNS, render
from harness import report


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("name", sorted(RUNS))
def test_the_report_is_unchanged(name, extension):
    assert render(name, extension).decode() == (REPORTS / f"{name}.{extension}").read_text("utf-8")


# What each job was written to suffer from. Rewriting the reports cannot change this.
PLANTED = {
    "bursts-checkpoint": (False, "storage_write"),
    "bursts-remainder": (None, "tracing_cost"),
    "bursts-unmarked": (True, "no_workers"),
    "checkpoints": (False, "storage_write"),
    "compressed-file": (True, "reread_from_start"),
    "confined-workers": (True, "confined_workers"),
    "format-2": (True, "no_workers"),
    "gpu-decoding": (False, "gpu_decoding"),
    "hdf5-chunks": (True, "repeated_reads"),
    "idle-workers": (True, "idle_workers"),
    "interpreter-lock": (True, "interpreter_lock"),
    "late-start": (False, "gpu_queue"),
    "logger": (False, "blocking_logger"),
    "many-tensors": (True, "many_tensors"),
    "network": (True, "few_requests"),
    "nfs": (True, "storage_read"),
    "nfs-no-cache": (True, "nfs_attributes"),
    "nfs-queue": (True, "nfs_queueing"),
    "nfs-small-reads": (True, "nfs_small_reads"),
    "one-rank-of-two": (None, "merge_ranks"),
    "other-programs": (True, "cpu_starved"),
    "pageable-copies": (False, "pageable_copies"),
    "pinned-copies": (False, "copy"),
    "ranks-changing-straggler": (True, "changing_straggler"),
    "ranks-on-gpus": (True, "straggler"),
    "read-ahead": (True, "mapped_read_ahead"),
    "slow-worker": (True, "slow_worker"),
    "small-cache": (True, "cache_too_small"),
    "sync-every-step": (False, "sync_every_step"),
    "thread-pools": (True, "thread_pools"),
    "throttled": (False, "throttling"),
    "tiny-kernels": (False, "tiny_kernels"),
    "torchrun-straggler": (True, "straggler"),
}


@pytest.mark.parametrize("name", PLANTED)
def test_the_planted_fault_is_found(name):
    input_bound, finding = PLANTED[name]
    parsed = report(RUNS[name])
    assert parsed["verdict"]["input_bound"] is input_bound
    assert finding in rig.finding_ids(parsed)


def test_validation_is_not_counted_as_training():
    """Lightning ran two epochs of 30 steps."""
    phases = report(RUNS["validation"])["phases"]
    assert phases["epochs"] == 2
    assert 55 <= phases["steps"] <= 59


@pytest.mark.parametrize(
    ("name", "true_share", "storage_part"),
    [
        ("h100-pin-memory", 0.590, "main"),
        ("h100-decoding", 0.827, "none"),
        ("h100-hidden", 0.029, "none"),
        ("format-2", 0.538, "none"),
        ("other-programs", 0.682, "none"),
    ],
)
def test_the_share_and_storages_part(name, true_share, storage_part):
    """The shares are those of the jobs' own stopwatches."""
    verdict = report(RUNS[name])["verdict"]
    assert verdict["input_share"] == pytest.approx(true_share, abs=0.03)
    assert verdict["storage_part"] == storage_part


@pytest.mark.parametrize(
    ("name", "bare_ms", "ready_ms"),
    [("bursts-cold", 46.01, 8.97), ("bursts-late", 10.56, 9.09), ("bursts-unmarked", 29.49, 18.00)],
)
def test_a_run_in_bursts_gives_the_bare_jobs_step_and_gain(name, bare_ms, ready_ms):
    """The step times are from reruns without iopf: as the job is, and with its batches ready."""
    parsed = report(RUNS[name])
    assert parsed["coverage"]["gpu_traced_share"] < 0.3
    assert parsed["phases"]["step_ns"] / 1e6 == pytest.approx(bare_ms, rel=0.03)
    gain = rig.what_if(parsed, "no_input_wait")
    assert gain["speedup"] == pytest.approx(bare_ms / ready_ms, rel=0.05)
    assert gain["low"] < bare_ms / ready_ms < gain["high"]


def test_a_checkpoint_between_bursts_is_counted():
    """The job spent half a second on it."""
    [device] = report(RUNS["bursts-checkpoint"])["devices"]
    assert device["idle_causes_ns"]["storage_write"] == pytest.approx(0.5e9, rel=0.15)


def test_storages_part_is_unknown_where_the_reads_were_not_seen():
    assert report(RUNS["cleared-environment"])["verdict"]["storage_part"] == "unknown"


@pytest.mark.parametrize(
    ("name", "calls", "queued_ms", "round_trip_ms"),
    [("nfs", 960, 109, 6536), ("nfs-queue", 640, 20050, 4380)],
)
def test_the_counters_of_nfs(name, calls, queued_ms, round_trip_ms):
    """The figures are those of /proc/self/mountstats, before and after the job."""
    mounts = report(RUNS[name], "--window", "all")["mounts"]
    reads = next(mount["server_reads"] for mount in mounts if mount["path"] == "/mnt/data")
    assert (reads["calls"], reads["queued_ns"] / 1e6, reads["round_trip_ns"] / 1e6) == (
        pytest.approx((calls, queued_ms, round_trip_ms), rel=0.01)
    )
