"""The probe against a real driver and CUPTI. The truth is CUDA's own events and the jobs' counts.

With IOPF_KEEP set to a folder, the run files are copied there.
"""

import os
import shutil
import sys

import pytest
import rig
from cases import CASES
from harness import (
    INPUT_CAUSES,
    PYTORCH_SAMPLE,
    SAMPLE,
    Recording,
    job,
    run,
    share,
    stopwatch_share,
    verdict,
)

pytestmark = pytest.mark.skipif(
    run(["sh", "-c", "nvidia-smi -L"]).returncode != 0, reason="this machine has no NVIDIA GPU"
)

# The jobs of the CUDA double that need only PyTorch and the frameworks on it.
PROGRAMS = ("pytorch", "hugging_face", "lightning", "python")
ON_GPU = [case for case in CASES if case.device_kind == "gpu" and case.program in PROGRAMS]


@pytest.fixture
def record(request):
    def recorded(command, *options, **run_options):
        recording = Recording(command, *options, **run_options)
        print(recording.stderr)
        if folder := os.environ.get("IOPF_KEEP"):
            name = request.node.name.removeprefix("test_").replace("[", "-").rstrip("]")
            shutil.copy(recording.path, f"{folder}/{name}.sqlite")
        parsed = recording.report()
        assert parsed["devices"][0]["kind"] == "gpu", parsed["coverage"]["warnings"]
        assert parsed["coverage"]["dropped_events"] == 0
        return recording, parsed

    return recorded


@pytest.fixture
def cuda_sample(shards):
    command = [SAMPLE, "--device", "cuda", "--data", shards]
    result = run([*command, "--steps", 1])
    if result.returncode != 0:
        pytest.skip(result.stderr.strip())
    return command


def test_cuda_compute(record, cuda_sample):
    command = [*cuda_sample, "--hidden", 65536, "--steps", 60]
    recording, parsed = record(command)
    assert verdict(parsed) == ("compute", False)
    assert recording.stdout == run(command).stdout


def test_cuda_direct_reads(record, cuda_sample, direct_reads):
    _, parsed = record([*cuda_sample, "--direct", "--readers", 1, "--hidden", 16, "--steps", 200])
    assert verdict(parsed) == ("storage_read", True)


@pytest.mark.parametrize(("shape", "cause"), [("sleep", "host_wait"), ("spin", "host_cpu")])
def test_pytorch_planted_gaps(record, shape, cause):
    recording, parsed = record(job("torch_gaps", shape))
    assert parsed["verdict"]["bound"] == cause
    device = parsed["devices"][0]
    assert device["idle_causes_ns"][cause] > 0.9 * device["idle_ns"]
    busy = 100 * device["busy_ns"] / device["span_ns"]
    assert busy == pytest.approx(recording.truth()["busy_percent"], abs=3)


def test_pytorch_delay_and_duration(record):
    _, parsed = record(job("torch_gaps", "sleep", 30), "--delay", 20, "--duration", 2)
    assert parsed["verdict"]["bound"] == "host_wait"
    assert 1.5e9 < parsed["devices"][0]["span_ns"] < 2.5e9


def pytorch(data, *options):
    return [sys.executable, PYTORCH_SAMPLE, "--device", "cuda", "--data", data, *options]


@pytest.mark.parametrize("case", ON_GPU, ids=lambda case: case.name)
def test_matrix(record, matrix_data, case):
    with rig.prepared(case, matrix_data, device="cuda") as command:
        recording, parsed = record(command, env=rig.environment())
    truth = rig.true_share(case, matrix_data, recording, device="cuda")
    print(f"{case.name}: true share {truth:.1f}, iopf {rig.input_share(parsed):.1f}")
    assert rig.faults(case, parsed) == []
    assert rig.input_share(parsed) == pytest.approx(truth, abs=3)


def test_nvtx_ranges_and_compiled_models(record):
    recording, parsed = record(job("torch_nvtx"))
    assert verdict(parsed) == ("preprocess", True)
    assert parsed["phases"]["step_source"] == "step_marks"
    assert share(parsed, *INPUT_CAUSES) == pytest.approx(recording.truth(), abs=3)


def test_pytorch_compute(record, images):
    _, parsed = record(pytorch(images, "--width", 1536, "--workers", 4, "--epochs", 1))
    assert verdict(parsed) == ("compute", False)


def test_pytorch_decoding(record, images):
    """The sample synchronises every step, so its stopwatch is the GPU's wait too."""
    recording, parsed = record(pytorch(images, "--workers", 1, "--batch-size", 64, "--epochs", 5))
    assert verdict(parsed) == ("preprocess", True)
    assert share(parsed, *INPUT_CAUSES) == pytest.approx(stopwatch_share(recording.stdout), abs=5)


def test_pytorch_slow_disk(record, images, slow_disk):
    recording, parsed = record(pytorch(slow_disk(images), "--epochs", 1))
    assert verdict(parsed) == ("storage_read", True)
    assert share(parsed, *INPUT_CAUSES) == pytest.approx(stopwatch_share(recording.stdout), abs=5)
