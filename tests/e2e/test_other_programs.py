"""Programs that are no part of the job take its cores. The truth is that the test started them."""

import contextlib
import os
import subprocess

import pytest
import rig
from harness import Recording, job, words

CORES = sorted(os.sched_getaffinity(0))[:2]
pytestmark = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


@pytest.fixture(autouse=True)
def two_cores():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES)
    yield
    os.sched_setaffinity(0, allowed)


@contextlib.contextmanager
def busy(*cores):
    with contextlib.ExitStack() as stack:
        for core in cores:
            command = words(["taskset", "-c", core, "sha1sum", "/dev/zero"])
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        yield


def blames_others(parsed):
    return any(entry["text"].startswith("Other programs took") for entry in parsed["findings"])


def test_workers_are_advised_only_for_cores_that_are_free():
    command = job("spinning_loader", 0, 15, 10)
    alone = Recording(command, name="alone").report()
    assert "no_workers" in rig.finding_ids(alone)
    assert not blames_others(alone)
    with busy(CORES[1]):
        crowded = Recording(command).report()
    assert "no_workers" not in rig.finding_ids(crowded)
    assert blames_others(crowded)


def test_a_core_that_others_took_is_not_counted_as_input():
    with busy(*CORES, *CORES):
        recording = Recording(job("spinning_loader", 1, 4, 12))
    parsed = recording.report()
    assert recording.truth()["waiting_percent"] < 10
    assert parsed["verdict"]["input_bound"] is False
    assert blames_others(parsed)


def test_programs_on_cores_that_the_job_may_not_use_are_left_out():
    with busy(CORES[1]):
        parsed = Recording(["taskset", "-c", CORES[0], *job("spinning_loader", 1, 15, 10)]).report()
    assert not blames_others(parsed)
    assert "confined_workers" in rig.finding_ids(parsed)
