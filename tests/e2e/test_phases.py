"""Steps, epochs and the window. The truth is what each job planted."""

import pytest
import rig
from cases import HARD_DISK, Case
from harness import in_slow_tier, share, verdict


def phased(data, course, disk=None, **settings):
    return rig.record(Case(course, "phased", {"course": course, **settings}, disk), data)


@pytest.fixture
def cold_data(matrix_data, tmp_path, block_device):
    for path in matrix_data.glob("class-*/*"):
        copy = tmp_path / "source" / path.relative_to(matrix_data)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(path.read_bytes())
    return block_device(tmp_path / "source", slow=True)[0]


@pytest.mark.parametrize("marks", [True, False])
def test_a_cold_first_epoch_is_reported_apart(cold_data, marks):
    recording = phased(cold_data, "epochs", steps=50, marks=marks, device="double")
    parsed = recording.report()
    phases = parsed["phases"]
    assert phases["epochs"] == 3
    assert phases["steps"] == pytest.approx(100, abs=4)
    assert verdict(parsed) == ("compute", False)
    cold = phases["cold_epoch"]
    assert (cold["bound"], cold["input_bound"]) == ("storage_read", True)
    assert cold["end_ns"] == parsed["window"]["start_ns"]
    assert cold["step_ns"] > 2 * phases["step_ns"]
    assert "first epoch was not yet cached" in recording.stderr


def test_epochs_that_stay_cold_are_all_judged(matrix_data):
    parsed = phased(matrix_data, "epochs", HARD_DISK, steps=20).report()
    assert (parsed["phases"]["steps"], parsed["phases"]["cold_epoch"]) == (59, None)
    assert parsed["data_set"]["bytes"] == 80 * 16384
    assert parsed["data_set"]["verdict_lasts"] is True


@pytest.mark.parametrize(("batches", "lasts"), [(256, False), (10**10, True), (0, None)])
def test_part_of_an_epoch_is_held_against_memory(matrix_data, batches, lasts):
    recording = phased(matrix_data, "part_of_an_epoch", HARD_DISK, steps=30, epoch_batches=batches)
    data_set = recording.report()["data_set"]
    assert data_set["verdict_lasts"] is lasts
    assert data_set["is_lower_bound"] == (batches == 0)
    assert data_set["bytes"] == pytest.approx((batches or 30) * 4 * 16384, rel=0.05)


@pytest.mark.parametrize("marks", [True, in_slow_tier(False)])
def test_pauses_between_cells_are_left_out(matrix_data, marks):
    recording = phased(matrix_data, "cells", marks=marks, device="double")
    parsed = recording.report()
    assert parsed["phases"]["bursts"] == 3
    assert parsed["phases"]["steps"] == pytest.approx(149, abs=15)
    assert verdict(parsed) == ("compute", False)
    last = recording.report("--window", "last")
    assert last["phases"]["steps"] == pytest.approx(29, abs=3)
    assert last["verdict"]["input_bound"] is True


def test_a_programs_own_pauses_stay_in(matrix_data):
    parsed = phased(matrix_data, "evaluations", device="double").report()
    assert parsed["phases"]["bursts"] == 1
    assert verdict(parsed) == ("host_wait", False)


def test_a_lone_checkpoint_is_left_out(matrix_data):
    parsed = phased(matrix_data, "lone_checkpoint").report()
    assert verdict(parsed) == ("compute", False)
    assert parsed["phases"]["bursts"] == 2


@pytest.mark.parametrize("marks", [in_slow_tier(True), False])
def test_a_shard_load_that_recurs_stays_in(matrix_data, marks):
    recording = phased(matrix_data, "shards", HARD_DISK, marks=marks, device="double")
    parsed = recording.report()
    assert verdict(parsed) == ("storage_read", True)
    assert parsed["window"]["text"] == "the steady state"
    assert parsed["phases"]["steps"] >= 135
    assert parsed["phases"]["step_change"] is None


def test_bursty_steps_are_steady(matrix_data):
    recording = phased(matrix_data, "bursts")
    parsed = recording.report()
    assert (parsed["phases"]["steps"], parsed["phases"]["step_change"]) == (159, None)
    truth = recording.truth()["waiting_percent"]
    assert rig.input_share(parsed) == pytest.approx(truth, abs=3)


def test_a_lasting_change_is_dated_and_explained(matrix_data):
    recording = phased(matrix_data, "slowing", device="double")
    parsed = recording.report()
    change = parsed["phases"]["step_change"]
    assert change["cause"] == "preprocess"
    steps_before = (change["at_ns"] - parsed["window"]["start_ns"]) / change["before_ns"]
    assert steps_before == pytest.approx(90, abs=10)
    assert "what grew was" in " ".join(recording.stderr.split())


def test_too_few_steps_are_judged_from_the_first_batch(matrix_data):
    parsed = phased(matrix_data, "few_steps").report()
    assert "no steady rhythm" in parsed["window"]["text"]
    assert parsed["window"]["start_ns"] == parsed["phases"]["first_step_ns"] > 1e9
    assert verdict(parsed) == ("preprocess", True)
    assert share(parsed, "host_wait") < 1


@pytest.mark.slow
def test_validation_is_not_counted_as_training(matrix_data):
    case = Case("validation", "lightning", {"epochs": 2, "steps": 30})
    phases = rig.record(case, matrix_data).report()["phases"]
    assert phases["epochs"] == 2
    assert 55 <= phases["steps"] <= 59


@pytest.mark.parametrize(
    ("course", "input_bound", "steps", "epochs"),
    [
        ("long_test_pass", False, 99, 1),
        ("evaluations", True, 99, 1),
        in_slow_tier("peek", True, 99, 1),
        in_slow_tier("zipped", True, 99, 1),
        in_slow_tier("remade", True, 99, 4),
        ("post_processing", True, 19, 1),
        in_slow_tier("collected", False, None, 1),
        ("unmarked_training", None, 19, 1),
    ],
)
def test_the_training_loader_is_told_from_the_others(
    matrix_data, course, input_bound, steps, epochs
):
    parsed = rig.record(Case(course, "several_loaders", {"course": course}), matrix_data).report()
    assert parsed["verdict"]["input_bound"] is input_bound
    assert parsed["phases"]["steps"] == pytest.approx(steps, abs=3)
    assert parsed["phases"]["epochs"] == epochs
