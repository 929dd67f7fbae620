"""A command's stages, its speed, and checks on what it cannot tell. The truth is its stopwatch."""

from pathlib import Path

import pytest
import rig
from harness import ROOT, SAMPLE, Recording, iopf, job


def record(case, *options, **run_options):
    Path("data").mkdir(exist_ok=True)
    Path("data/sample").write_bytes(bytes(100_000))
    return Recording(job("stages", case, *options), "--force", **run_options)


def first_screen(recording):
    return " ".join(recording.stderr.split())


def answers(parsed):
    return [(stage["input_bound"], stage["judged"]) for stage in parsed["phases"]["stages"]]


def test_a_second_training_is_not_left_out_in_silence():
    recording = record("two_trainings")
    parsed, truth = recording.report(), recording.truth()
    assert answers(parsed) == [(False, True), (True, False)]
    second = parsed["phases"]["stages"][1]
    assert second["input_share"] == pytest.approx(truth["second"]["share"], abs=0.04)
    window = first_screen(recording).split("see --window ")[1].split()[0].rstrip(".")
    assert recording.report("--window", window)["verdict"]["input_bound"] is True

    rate = truth["first"]["steps"] / truth["first"]["seconds"]
    throughput = parsed["throughput"]
    assert throughput["samples_per_second"] == pytest.approx(32 * rate, rel=0.1)
    demand = rate / (1 - truth["first"]["share"])
    assert throughput["trainer_demand"] == pytest.approx(demand, rel=0.1)
    assert throughput["loader_capacity"] > 5 * rate
    assert "samples a second" in first_screen(recording)


def test_equal_passes_are_one_training_unless_they_wait_differently():
    assert answers(record("two_equal_trainings").report()) == [(False, True), (True, False)]
    assert answers(record("two_equal_trainings", "cured").report()) == [(False, True)]


def test_validation_is_judged_by_itself():
    recording = record("validation")
    parsed, truth = recording.report(), recording.truth()
    assert answers(parsed) == [(False, False), (True, True)]
    share = parsed["phases"]["stages"][1]["input_share"]
    assert share == pytest.approx(truth["validation"]["share"], abs=0.05)
    assert rig.finding_ids(parsed)[0] == "slow_evaluation"

    cured = record("validation", "cured").report()
    assert answers(cured) == [(False, True), (False, False)]
    assert cured["findings"] == []


def test_validation_without_a_loader_is_a_stage():
    parsed = record("validation_without_loader").report()
    training, validation = parsed["phases"]["stages"]
    assert training["input_share"] < 0.05
    assert validation["kind"] == "between"
    assert validation["input_bound"] is not False


def test_batches_skipped_on_resuming_are_no_steps():
    recording = record("resumed")
    parsed = recording.report()
    share = recording.truth()["training"]["share"]
    assert parsed["verdict"]["input_share"] == pytest.approx(share, abs=0.02)
    assert parsed["phases"]["skipped_batches"] == pytest.approx(200, abs=1)
    assert "skipped_batches" in rig.finding_ids(parsed)
    assert record("accumulating").report()["phases"]["skipped_batches"] == 0


def test_a_long_start_is_pointed_out():
    assert "went to starting the loader" in first_screen(record("slow_start"))


def test_packing_afterwards_is_not_the_training(shards, slow_disk):
    train = f"{SAMPLE} --data {slow_disk(shards)} --steps 8"
    parsed = Recording(["sh", "-c", f"{train}; head -c 300M /dev/zero >log; gzip -9 log"]).report()
    assert parsed["devices"][0]["name"] != "gzip"
    assert parsed["verdict"]["storage_part"] == "main"


def test_a_crash_before_the_first_step_decides_nothing():
    recording = record("crash", status=1)
    parsed = recording.report()
    assert parsed["verdict"]["input_bound"] is None
    assert "failed" in parsed["verdict"]["text"]
    assert rig.finding_ids(parsed) == ["job_failed"]
    assert iopf("report", recording.path, "--fail-if", "storage>10%").returncode == 3


def test_a_later_crash_leaves_the_answer_and_is_mentioned():
    recording = record("late_crash", status=1)
    assert recording.report()["verdict"]["input_bound"] is True
    assert "The job failed" in first_screen(recording)


@pytest.mark.parametrize(
    ("name", "check", "status"),
    [
        ("cleared-environment", "storage>10%", 3),
        ("cleared-environment", "storage_read>10%", 3),
        ("bursts-cold", "storage>10%", 3),
        ("bursts-cold", "storage>95%", 0),
        ("bursts-remainder", "preprocess>10%", 3),
        ("bursts-remainder", "host_cpu<10%", 3),
        ("bursts-remainder", "storage>10%", 0),
        ("bursts-remainder", "idle>90%", 0),
        ("nvml-only", "copy>10%", 3),
        ("pinned-copies", "collective>10%", 0),
    ],
)
def test_a_check_fails_if_the_run_cannot_decide_it(name, check, status):
    result = iopf("report", ROOT / f"tests/golden/runs/{name}.sqlite", "--fail-if", check)
    assert (result.returncode, "cannot tell" in result.stderr) == (status, status == 3)


def test_a_program_that_only_starts_decides_nothing():
    Path("settings").write_bytes(bytes(100_000))
    parsed = Recording(["md5sum", *["settings"] * 20]).report()
    assert parsed["verdict"]["input_bound"] is None
    assert rig.finding_ids(parsed) == ["too_short"]


def test_a_rank_that_is_over_at_once_gets_no_answer_from_a_longer_recording():
    parsed = Recording(["sh", "-c", "sleep 0.5; RANK=0 WORLD_SIZE=2 cat /etc/passwd"]).report()
    assert parsed["verdict"]["input_bound"] is None


def test_a_data_set_that_the_job_wrote_has_its_size():
    parsed = Recording(job("stages", "writes_its_data")).report()
    assert parsed["data_set"]["bytes"] == 300_000


def test_a_recurring_wait_at_the_edge_stays_in():
    recording = record("three_shards")
    share = recording.truth()["training"]["share"]
    assert recording.report()["verdict"]["input_share"] == pytest.approx(share, abs=0.03)
