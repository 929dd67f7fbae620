"""Measures what a profiler costs a job by switching it on and off within one process.

Two processes of one job differ in speed by more than a profiler should cost, and a shared machine's
speed drifts. Brief turns of one process cancel both.
The job takes a turn for each line of its input.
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


def state_of(folder):
    return (Path(folder) / "stat").read_text().rsplit(") ")[1][0]


def stop(process):
    process.send_signal(signal.SIGSTOP)
    while state_of(f"/proc/{process.pid}") != "T":
        time.sleep(0.0002)


def cpu_of(process):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)


def turn(job):
    print(file=job.stdin, flush=True)
    return float(job.stdout.readline())


def compare(job, profiler, switch, seconds):
    """In percent: the slow-down, twice its standard error, and the CPU of the profiler."""
    ratios, time_on, cpu_before = [], 0, cpu_of(profiler)
    try:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline or len(ratios) < 4:
            steps = {True: 0, False: 0}
            for is_on in (True, False, False, True):
                switch(is_on)
                start = time.monotonic_ns()
                steps[is_on] += turn(job)
                time_on += (time.monotonic_ns() - start) * is_on
            ratios.append(100 * (steps[True] / steps[False] - 1))
    finally:
        switch(True)
    low, middle, high = statistics.quantiles(ratios)
    error_of_median = 0.93 * (high - low) / math.sqrt(len(ratios))
    return middle, 2 * error_of_median, 100 * (cpu_of(profiler) - cpu_before) / time_on


def under_iopf(iopf, command, seconds, with_collector=True):
    """When it is off, the wrappers only pass their calls on, as they do during --delay."""
    with iopf.start(command, **PIPES) as process:
        turn(process)
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        [path] = (link for link in links if "iopf-spool" in os.readlink(link))
        with open(path, "r+b") as file, mmap.mmap(file.fileno(), mmap.PAGESIZE) as spool:

            def switch(is_on):
                stop(process)
                spool[PHASE_OFFSET] = RECORDING if is_on else DELAYED
                if is_on and not with_collector:  # it catches up between the turns
                    process.send_signal(signal.SIGCONT)
                    time.sleep(0.025)
                    stop(process)
                elif is_on:
                    process.send_signal(signal.SIGCONT)
                elif not with_collector:
                    time.sleep(0.025)

            try:
                return compare(process, process, switch, seconds)
            finally:
                process.send_signal(signal.SIGCONT)


def under_py_spy(program, command, seconds):
    """At its default of 100 samples a second, in the mode in which it never pauses the job."""
    with contextlib.ExitStack() as stack:
        job = stack.enter_context(
            subprocess.Popen(words(command), stdout=subprocess.PIPE, text=True, **PIPES)
        )
        turn(job)
        options = ["record", "--subprocesses", "--nonblocking", "-f", "raw", "-o", "py-spy.txt"]
        spy = stack.enter_context(
            subprocess.Popen(
                words([program, *options, "--pid", job.pid]),
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        )
        stack.callback(spy.kill)
        spy.stdout.readline()
        time.sleep(1)
        return compare(
            job,
            spy,
            lambda is_on: spy.send_signal(signal.SIGCONT if is_on else signal.SIGSTOP),
            seconds,
        )
