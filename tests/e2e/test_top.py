"""iopf top, on jobs whose bottleneck is planted."""

import contextlib
import json
import os
import signal
import subprocess
import time

import pytest
import rig
from harness import IOPF, iopf, run, verdict, wait_until, words
from nvml_double import with_nvml


@contextlib.contextmanager
def running(command, **options):
    options = {"env": rig.environment(), "stderr": subprocess.DEVNULL, **options}
    with subprocess.Popen(words(command), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def recording(data, steps=10**6):
    job = rig.marked_job(data, workers=2, steps=steps)
    with running([IOPF, "run", "--", *job], env=with_nvml()):
        wait_until(lambda: os.path.exists("iopf-1.sqlite.part/000000.events"))
        yield


def frame_after(seconds, *arguments, **options):
    command = [IOPF, "top", "--format", "jsonl", *arguments]
    with running(command, stdout=subprocess.PIPE, **options) as top:
        return next(f for f in map(json.loads, top.stdout) if f["end_ns"] >= seconds * 1e9)


def test_a_line_a_second_until_the_job_ends(matrix_data, slow_disk):
    with recording(slow_disk(matrix_data), steps=170):
        frame = frame_after(2)
        lines = iopf("top", "iopf-1.sqlite", check=True).stdout.splitlines()
    assert verdict(frame) == ("storage_read", True)
    assert frame["read_bytes_per_second"] == pytest.approx(16384 / 0.0082, rel=0.3)
    assert len(frame["workers"]) == 2
    assert frame["nvml"][0]["celsius"] == 55
    assert 2 <= len(lines) <= 8
    assert "input-bound yes (storage_read)" in lines[0]
    assert "\x1b" not in "".join(lines)


def tmux(*arguments):
    return run(["tmux", "-S", "socket", "-u", *arguments], check=True).stdout


def test_in_a_terminal_that_is_resized(matrix_data, slow_disk):
    def screen():
        return tmux("capture-pane", "-p", "-J")

    with recording(slow_disk(matrix_data)):
        command = (
            f"echo before; stty -g > first; {IOPF} top; stty -g > second; echo after; sleep 60"
        )
        tmux("new-session", "-d", "-x", 100, "-y", 30, command)
        try:
            wait_until(lambda: "storage is the main reason" in screen() and "resting" in screen())
            assert "Reading from storage" in screen()
            assert "before" not in screen()
            for columns, rows in ((32, 30), (24, 6)):
                tmux("resize-window", "-x", columns, "-y", rows)
                wait_until(lambda limit=columns: max(map(len, screen().splitlines())) <= limit)
                wait_until(lambda: screen().startswith("iopf top") and "Yes: data" in screen())
            tmux("send-keys", "q")
            wait_until(lambda: screen().split() == ["before", "after"])
            assert run(["cmp", "first", "second"]).returncode == 0
        finally:
            tmux("kill-server")


@pytest.mark.parametrize(
    ("on_slow_disk", "settings", "bound"),
    [(True, {"workers": 2}, "storage_read"), (False, {"workers": 1, "decode_ms": 8}, "preprocess")],
)
def test_a_job_that_was_started_without_iopf(on_slow_disk, settings, bound, matrix_data, slow_disk):
    data = slow_disk(matrix_data) if on_slow_disk else matrix_data
    variables = with_nvml()
    with running(rig.marked_job(data, steps=10**6, **settings), env=variables) as job:
        time.sleep(0.5)
        frame = frame_after(2, "--pid", job.pid, env=variables)
    assert (frame["coarse"], frame["verdict"]["bound"]) == (True, bound)
    assert "cannot see" in " ".join(frame["warnings"])


def test_nothing_to_watch():
    for arguments, cure in (([], "--pid"), (["--pid", 2**22 + 1], "no process")):
        result = iopf("top", *arguments)
        assert result.returncode == 1
        assert cure in result.stderr
