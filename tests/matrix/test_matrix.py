"""The matrix's verdicts. Its tolerances are a benchmark: tests/run.sh --matrix."""

import pytest
import rig
from cases import CASES

# One job for each way in which missing marks could mislead. The slow tier has the rest.
ALWAYS_WITHOUT_HOOK = "pin-memory lost-lead crowded-cores restarts preloaded idle-reader".split()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_verdict(case, matrix_data):
    recording = rig.record(case, matrix_data)
    assert rig.faults(case, recording.report()) == [], recording.stderr


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, marks=() if case.name in ALWAYS_WITHOUT_HOOK else pytest.mark.slow)
        for case in CASES
        if case.is_hooked
    ],
    ids=lambda case: case.name,
)
def test_no_wrong_answer_without_the_hook(case, matrix_data):
    recording = rig.record(case, matrix_data, "--python", "off")
    parsed = recording.report()
    assert parsed["phases"]["step_source"] != "batches"
    assert rig.faults_without_hook(case, parsed) == [], recording.stderr
