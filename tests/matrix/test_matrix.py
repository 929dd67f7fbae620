"""The matrix's verdicts. Its tolerances are a benchmark: tests/run.sh --matrix."""

import pytest
import rig
from cases import CASES
from harness import in_slow_tier

# Jobs in which missing marks could mislead. The slow tier has the rest.
ALWAYS_WITHOUT_HOOK = "lost-lead preloaded".split()
# Each is close to another job, which always runs.
SLOW = """
    validation forkserver trainer-disk hidden-keras hidden-tf tf-decode tf-function large-cached
    default-threads idle-reader-decode disk-array fork half-and-half hidden-inline upload
    spawn keras idle-reader download inline-disk hidden-onnx hidden-chainer hidden-lightning
    chainer-serial sleeper logger checkpoints polling
""".split()


@pytest.mark.parametrize(
    "case",
    [in_slow_tier(case) if case.name in SLOW else case for case in CASES],
    ids=lambda case: case.name,
)
def test_verdict(case, matrix_data):
    recording = rig.record(case, matrix_data)
    assert rig.faults(case, recording.report()) == [], recording.stderr


@pytest.mark.parametrize(
    "case",
    [
        case if case.name in ALWAYS_WITHOUT_HOOK else in_slow_tier(case)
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
