"""The shipped CUPTI probe, driven by the CUDA double. The truth is the double's own schedule."""

import signal
import sys

import pytest
from harness import INPUT_CAUSES, Recording, job, run, share, verdict


def length_of(ranges):
    total = reached = 0
    for start, end in sorted(ranges):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


@pytest.mark.parametrize(
    ("shape", "on_slow_disk", "cause", "input_bound"),
    [
        ("inline_reads", True, "storage_read", True),
        ("reader_thread", True, "storage_read", True),
        ("reader_process", True, "storage_read", True),
        ("relayed", True, "storage_read", True),
        ("timeouts", True, "storage_read", True),
        ("backward_thread", True, "storage_read", True),
        ("decoding_process", False, "preprocess", True),
        ("sleep", False, "host_wait", False),
        ("spin", False, "host_cpu", False),
        ("checkpoint", False, "storage_write", False),
        ("late_start", False, "gpu_queue", False),
        ("logger", True, "host_wait", False),
        ("sleep_beside_a_reader", True, "host_wait", None),
    ],
)
def test_planted_gaps(shape, on_slow_disk, cause, input_bound, shards, slow_disk):
    folder = slow_disk(shards) if on_slow_disk else shards
    recording = Recording(job("loop", "gpu", shape, folder))
    kernels = recording.truth()["kernels"]
    parsed = recording.report("--window", "all")
    [device] = parsed["devices"]
    assert (device["kind"], device["index"], device["name"]) == ("gpu", 0, "Simulated GPU")
    assert device["span_ns"] == kernels[-1][1] - kernels[0][0]
    assert device["busy_ns"] == length_of(kernels)
    # The rest is real too: waking up, waiting for a core, and the Python around each launch.
    assert device["idle_causes_ns"][cause] > 0.8 * device["idle_ns"]
    assert verdict(parsed) == verdict(recording.report()) == (cause, input_bound)
    truth = 100 * recording.truth()["planted"] / device["span_ns"] if input_bound else 0
    assert share(parsed, *INPUT_CAUSES) == pytest.approx(truth, abs=5)


def test_a_slow_disk_hidden_by_prefetching_is_not_blamed(shards, slow_disk):
    parsed = Recording(job("loop", "gpu", "hidden_disk", slow_disk(shards))).report()
    assert verdict(parsed) == ("compute", False)
    assert parsed["places"][0]["stall_ns"] > 0.2 * parsed["devices"][0]["span_ns"]
    assert parsed["findings"] == []


def test_streams_copies_and_collectives_on_two_gpus():
    recording = Recording(job("gpu_cases", "mixed"))
    devices = recording.report("--window", "all")["devices"]
    assert [device["index"] for device in devices] == [0, 1]
    for device in devices:
        work = [item[1:] for item in recording.truth() if item[0] == device["index"]]

        def busy_without(label, work=work):
            return length_of(times for kind, *times in work if kind != label)

        assert device["busy_ns"] == busy_without(None)
        assert device["copy_only_ns"] == busy_without(None) - busy_without("copy")
        assert device["collective_only_ns"] == busy_without(None) - busy_without("collective")


def test_every_kernel_keeps_its_name():
    recording = Recording(job("gpu_cases", "many"))
    [device] = recording.report("--window", "all")["devices"]
    collectives = [times for name, *times in recording.truth() if name != "gemm"]
    assert device["collective_only_ns"] == length_of(collectives)


def test_work_without_timing_is_unknown():
    recording = Recording(job("gpu_cases", "lost"))
    parsed = recording.report("--window", "all")
    assert parsed["coverage"]["dropped_events"] == 30
    assert parsed["devices"][0]["idle_causes_ns"]["unknown"] >= length_of(recording.truth()[10:40])
    assert verdict(parsed) == ("inconclusive", None)


def test_a_killed_jobs_unflushed_tail_is_not_idle():
    recording = Recording(job("gpu_cases", "killed"), status=-signal.SIGKILL)
    parsed = recording.report("--window", "all")
    assert parsed["devices"][0]["busy_ns"] > 0.5e9
    assert share(parsed, "host_cpu", "host_wait") < 3
    assert verdict(recording.report()) == ("compute", False)
    assert any("never flushed" in warning for warning in parsed["coverage"]["warnings"])


def test_a_forked_child_leaves_cupti_alone():
    recording = Recording(job("gpu_cases", "forks"))
    assert recording.truth() == 0
    assert recording.report("--window", "all")["devices"][0]["busy_ns"] == 10e6


def test_delay_and_duration_start_and_stop_cupti():
    recording = Recording(job("gpu_cases", "tracing_over_time"), "--delay", 2, "--duration", 1)
    assert recording.truth() == [False, True, False]
    parsed = recording.report()
    assert verdict(parsed) == ("compute", False)
    assert parsed["window"]["start_ns"] >= 2e9
    assert not any("never flushed" in warning for warning in parsed["coverage"]["warnings"])


def test_another_profiler_keeps_cupti():
    parsed = Recording(job("gpu_cases", "occupied")).report()
    assert parsed["devices"][0]["kind"] == "cpu"
    assert "another profiler is using CUPTI" in parsed["coverage"]["warnings"][0]


@pytest.mark.parametrize("loaded", ["libcupti.so.13", "libcudart.so.13", "libnvJitLink.so.13"])
def test_the_real_cupti_in_pytorchs_wheel_is_chosen(loaded):
    """Without a driver the real library refuses to start, which must not harm the job."""
    program = f"""if True:
        import ctypes, os, nvidia
        folder = nvidia.__path__[0] + "/cu13/lib"
        ctypes.CDLL(folder + "/{loaded}")
        print(ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection())
        print(*{{line.split()[-1] for line in open("/proc/self/maps") if "libcupti" in line}})
        print(folder + "/libcupti.so.13")
    """
    recording = Recording([sys.executable, "-c", program])
    result, mapped, expected = recording.stdout.splitlines()
    assert (result, mapped) == ("1", expected)
    if run(["sh", "-c", "nvidia-smi -L"]).returncode != 0:
        assert "cuptiSubscribe failed" in recording.report()["coverage"]["warnings"][0]
