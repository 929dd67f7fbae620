"""Jobs whose GPU cannot be traced, and NVML. The truth is what was planted in the doubles."""

import os
import sys

import pytest
import rig
from harness import INPUT_CAUSES, Recording, job, share, verdict, warnings_of
from nvml_double import with_nvml

POWER_CAP, HEAT = 0x4, 0x20


def marked_job(**settings):
    return rig.marked_job(None, source="memory", steps=90, **settings)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (39, "another profiler is using CUPTI"),
        (15, "does not support this card or driver"),
        (35, "administrator rights"),
        (40, "may not trace this kind of card"),
        (41, "may not trace this kind of card"),
        (42, "may not trace this kind of card"),
        (999, "would not start"),
    ],
)
def test_a_refusal_is_named_and_the_job_runs_on(code, reason):
    recording = Recording(job("gpu_cases", "refused", code))
    parsed = recording.report()
    assert len(recording.truth()) == 2
    assert parsed["devices"][0]["kind"] == "cpu"
    assert reason in parsed["coverage"]["warnings"][0]


@pytest.mark.parametrize(
    ("options", "variables", "reason"),
    [(["--gpu", "off"], {}, "--gpu is off"), ([], {"JAX_ENABLE_PGLE": "true"}, "JAX_ENABLE_PGLE")],
)
def test_cupti_is_left_alone(options, variables, reason):
    program = "import gpu_double as g; g.init(1); print(g.library.cuptiSubscribe(0, 0, 0))"
    command = [sys.executable, "-c", program]
    recording = Recording(command, *options, env={**rig.environment(), **variables})
    assert recording.stdout == "0\n"
    assert reason in warnings_of(recording.report())


def test_another_tools_injection_stays():
    variables = {**os.environ, "CUDA_INJECTION64_PATH": "/opt/nsight/inject.so"}
    recording = Recording(["printenv", "CUDA_INJECTION64_PATH"], env=variables)
    assert recording.stdout == "/opt/nsight/inject.so\n"
    assert "another tool" in warnings_of(recording.report())


@pytest.mark.parametrize(("before", "after", "measure"), [(150, 20, "trace"), (2, 300, "nvml")])
def test_the_jobs_own_profiler_gets_cupti(before, after, measure):
    recording = Recording(job("gpu_cases", "own_profiler", before, after), env=with_nvml())
    assert recording.truth() == [0, False]
    parsed = recording.report()
    assert [device["measured_by"] for device in parsed["devices"]] == [measure]
    assert parsed["verdict"]["input_bound"] is False
    assert "own profiler took CUPTI over" in warnings_of(parsed)


@pytest.mark.parametrize("pid_shift", [0, 100000], ids=["on_the_host", "in_a_container"])
def test_nvml_and_the_trainer_find_a_slow_loader(pid_shift):
    recording = Recording(marked_job(decode_ms=5), "--gpu", "off", env=with_nvml(pid_shift))
    parsed = recording.report()
    assert [device["measured_by"] for device in parsed["devices"]] == ["nvml"]
    assert verdict(parsed) == ("preprocess", True)
    truth = recording.truth()["waiting_percent"]
    assert share(parsed, *INPUT_CAUSES) == pytest.approx(truth, abs=5)


def test_nvml_sees_that_queued_kernels_hide_the_loader():
    command = marked_job(decode_ms=5, step_ms=30, sync="before")
    parsed = Recording(command, "--gpu", "off", env=with_nvml()).report()
    assert verdict(parsed) == ("compute", False)


def test_a_shared_cards_utilisation_is_not_the_jobs():
    parsed = Recording(
        job("gpu_cases", "steady"), "--gpu", "off", env=with_nvml(other_pid=1)
    ).report()
    assert parsed["devices"][0]["kind"] == "cpu"
    assert "Another program was using GPU 0" in warnings_of(parsed)


@pytest.mark.parametrize(("bits", "findings"), [(HEAT, ["throttling"]), (POWER_CAP, [])])
def test_throttling(bits, findings):
    recording = Recording(job("gpu_cases", "steady"), env=with_nvml(100000, throttle_bits=bits))
    parsed = recording.report()
    [card] = parsed["nvml"]
    assert (card["index"], card["celsius"], card["watts"]) == (0, 91, 250)
    assert (card["memory_used_bytes"], card["memory_total_bytes"]) == (3e9, 16e9)
    assert card["busy_percent"] > 90
    assert rig.finding_ids(parsed) == findings
