"""The cores are full. The truth is the programs that the test started, and the job's own clocks."""

import contextlib
import os
import subprocess
import sys

import pytest
import rig
from harness import Recording, iopf, job, query, words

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
    return any(entry["text"].startswith("Other programs") for entry in parsed["findings"])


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


def test_a_program_that_gives_way_does_not_hold_workers_back():
    with subprocess.Popen(["nice", "-n", "19", "sha1sum", "/dev/zero"]) as background:
        try:
            parsed = Recording(job("spinning_loader", 0, 15, 10)).report()
        finally:
            background.kill()
    assert "no_workers" in rig.finding_ids(parsed)
    assert not blames_others(parsed)


def test_cpu_time_is_right_between_readings_of_the_clock():
    script = """if True:
        import os, time
        file = os.open("/dev/zero", os.O_RDONLY)
        began = time.thread_time_ns()
        for turn in range(2000):
            os.read(file, 1), sum(range(20_000))
            if turn % 50 == 0:
                time.sleep(0.002)
        os.read(file, 1)
        print(time.thread_time_ns() - began)
    """
    with busy(*CORES):
        recording = Recording([sys.executable, "-S", "-c", script])
    iopf("export", recording.path, "-o", "events.db", check=True)
    [(cpu,)] = query(
        "events.db",
        "SELECT sum(json_extract(details, '$.cpu_ns')) FROM events WHERE kind = 'usage'",
    )
    assert cpu == pytest.approx(recording.truth(), rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("are_full", [False, True])
def test_fewer_stacks_are_sampled_once_the_cores_have_long_been_full(are_full):
    with busy(*CORES[1:] * are_full):
        recording = Recording(job("spinning_loader", 0, 200, 100))
    iopf("export", recording.path, "-o", "events.db", check=True)
    [(early, late)] = query(
        "events.db",
        "SELECT sum(end_ns BETWEEN 3e9 AND 8e9), sum(end_ns BETWEEN 12e9 AND 17e9) "
        "FROM events WHERE kind = 'sample'",
    )
    assert (0 < late < early / 2) == are_full
    [worst, *_] = recording.report("--window", "12:17")["code"]
    lost_percent = 100 * worst["lost_ns"] / 5e9
    assert lost_percent == pytest.approx(recording.truth()["waiting_percent"], abs=5)
