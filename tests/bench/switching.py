"""Measures what a profiler costs a job by switching it on and off within one process.

Two processes of one job differ in speed by more than a profiler should cost, and a shared machine's
speed drifts. Brief turns of one process cancel both.
The job never rests, and counts its progress in a file.
"""

import contextlib
import math
import mmap
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path

from harness import words

PIPES = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
PHASE_OFFSET, DELAYED, RECORDING = 8, 0, 1  # of struct spool
TURN_SECONDS, CATCHING_UP_SECONDS = 0.25, 0.03
LONGEST_WARM_UP_SECONDS = 15


def state_of(folder):
    return (Path(folder) / "stat").read_text().rsplit(") ")[1][0]


def stop(process):
    process.send_signal(signal.SIGSTOP)
    while state_of(f"/proc/{process.pid}") != "T":
        time.sleep(0.0002)


def cpu_of(process):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)


def progress_counters():
    with open("progress", "a+b") as file:
        file.truncate(16)
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")


def time_for_an_item(counters):
    start, before = time.monotonic(), sum(counters)
    time.sleep(TURN_SECONDS)
    return (time.monotonic() - start) / max(sum(counters) - before, 1)


def compare(profiler, switch, seconds):
    """In percent: the slow-down, twice its standard error, and the CPU of the profiler."""
    counters, ratios, cpu_before = progress_counters(), [], cpu_of(profiler)
    try:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline or len(ratios) < 4:
            times = {True: 0, False: 0}
            first = len(ratios) % 2 == 0
            for is_on in (first, not first, not first, first):
                switch(is_on)
                times[is_on] += time_for_an_item(counters)
            ratios.append(100 * math.log(times[True] / times[False]))
    finally:
        switch(True)
    time_on = 2e9 * len(ratios) * TURN_SECONDS
    error = 2 * statistics.stdev(ratios) / math.sqrt(len(ratios))
    return statistics.mean(ratios), error, 100 * (cpu_of(profiler) - cpu_before) / time_on


def wait_until_steady(job, seconds):
    job.stdout.readline()
    time.sleep(min(seconds / 4, LONGEST_WARM_UP_SECONDS))


def under_iopf(iopf, command, seconds, with_collector=True):
    """When it is off, the wrappers only pass their calls on, as they do during --delay."""
    with iopf.start(command, **PIPES) as process:
        wait_until_steady(process, seconds)
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        [path] = (link for link in links if "iopf-spool" in os.readlink(link))
        with open(path, "r+b") as file, mmap.mmap(file.fileno(), mmap.PAGESIZE) as spool:

            def switch(is_on):
                if not with_collector:  # it catches up between the turns
                    spool[PHASE_OFFSET] = RECORDING
                    process.send_signal(signal.SIGCONT)
                    time.sleep(CATCHING_UP_SECONDS)
                if not (is_on and with_collector):
                    stop(process)
                spool[PHASE_OFFSET] = RECORDING if is_on else DELAYED
                if is_on and with_collector:
                    process.send_signal(signal.SIGCONT)

            try:
                return compare(process, switch, seconds)
            finally:
                process.send_signal(signal.SIGCONT)


def under_py_spy(program, command, seconds):
    """In the mode in which it never pauses the job. It makes up for the samples that it missed
    while it was stopped, so half its default rate gives the default's 100 a second in its turns."""
    with contextlib.ExitStack() as stack:
        job = stack.enter_context(
            subprocess.Popen(words(command), stdout=subprocess.PIPE, text=True, **PIPES)
        )
        wait_until_steady(job, seconds)
        options = ["record", "--subprocesses", "--nonblocking", "-f", "raw", "-o", "py-spy.txt"]
        spy = stack.enter_context(
            subprocess.Popen(
                words([program, *options, "--rate", 50, "--pid", job.pid]),
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        )
        stack.callback(spy.kill)
        spy.stdout.readline()
        time.sleep(1)
        return compare(
            spy,
            lambda is_on: spy.send_signal(signal.SIGCONT if is_on else signal.SIGSTOP),
            seconds,
        )
