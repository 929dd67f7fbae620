"""Runs recorded on an NVIDIA H100. The truth is what each job's stopwatch printed there."""

import pytest
import rig
from harness import ROOT, report, verdict

FOLDER = ROOT / "tests/fixtures/h100"


@pytest.mark.parametrize(
    ("name", "expected", "finding", "true_share"),
    [
        ("decoding", ("preprocess", True), "too_few_workers", 82.7),
        ("pin-memory", ("storage_read", True), "random_reads", 59.0),
        ("restarts", ("loader_startup", True), "worker_restarts", 59.9),
        ("hidden", ("compute", False), None, 2.9),
        # Its steps took 32.6 ms, for kernels that were set to take 24.
        ("lost-lead", ("preprocess", True), "no_workers", 26.3),
    ],
)
def test_verdict_and_share(name, expected, finding, true_share):
    parsed = report(FOLDER / f"{name}.sqlite")
    assert parsed["devices"][0]["name"] == "NVIDIA H100 80GB HBM3"
    assert verdict(parsed) == expected
    assert rig.finding_ids(parsed)[:1] == ([finding] if finding else [])
    assert rig.input_share(parsed) == pytest.approx(true_share, abs=3)


def test_a_second_of_lazy_set_up_in_the_first_step_is_left_out():
    """The job has 40 batches."""
    parsed = report(FOLDER / "heavy-model.sqlite")
    assert verdict(parsed) == ("compute", False)
    assert 35 <= parsed["phases"]["steps"] <= 38
