"""iopf run --metric, and the relay of the job's output that it needs."""

import fcntl
import os
import pty
import random
import signal
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from harness import IOPF, Recording, iopf, report, wait_until, warnings_of

WPS = ("--metric", "wps *= *([0-9.]+)")


def python(program):
    return [sys.executable, "-c", f"import os, sys, time\n{program}"]


def start(program, **options):
    return subprocess.Popen(
        [IOPF, "run", "-o", "run.sqlite", *WPS, "--", *python(program)], **options
    )


@pytest.mark.parametrize(
    ("pattern", "stream", "output"),
    [
        (WPS[1], 1, b"wps = 5\nwps=7.5, loss 1\r\nwps =  9"),
        (r"([\d.]+)it/s", 2, b"\r 1%| | 5it/s]\r 2%|\xe2\x96\x88| 7.5it/s]\r 3%|\xff| 9it/s]\n"),
        (
            r"rate: (\d+\.?\d*)",
            1,
            b"rate: \x1b[1m5\x1b[0m\nrate: 7.5\n" + b"x" * 99999 + b"\nrate: 9\n",
        ),
        ("is (.*)", 2, b"is 5e0\nis nan\nis 7.5\nis 1,000\nis none\n"),
    ],
    ids=["lines", "tqdm", "colours", "numbers"],
)
def test_the_median_is_taken(pattern, stream, output):
    Path("output").write_bytes(output)
    Recording(["sh", "-c", f"cat output >&{stream}"], "--metric", pattern, text=False)
    assert report("run.sqlite")["metric"] == {"pattern": pattern, "count": 3, "median": 7.5}


def test_only_the_window_counts():
    program = """if True:
        print(*["wps = 1"] * 4, sep="\\n", flush=True)
        time.sleep(2)
        print("wps = 8", "wps = 9", "wps = 10", sep="\\n")
    """
    recording = Recording(python(program), *WPS)
    assert recording.report("--window", "1.9:100")["metric"]["median"] == 9


def test_a_pattern_that_never_matches_is_warned_of():
    recording = Recording(["echo", "words = 5"], *WPS)
    assert "matched --metric" in warnings_of(recording.report())
    assert recording.report()["metric"]["median"] is None


@pytest.mark.parametrize("pattern", ["wps = [0-9]+", "wps = ([0-9]+"])
def test_a_bad_pattern_is_refused_before_the_launch(pattern):
    result = iopf("run", "--metric", pattern, "--", "touch", "ran")
    assert (result.returncode, os.listdir(), "write it like" in result.stderr) == (125, [], True)


def test_output_passes_unchanged():
    noise = random.Random(0).randbytes(3_000_000)
    Path("noise").write_bytes(noise)
    recording = Recording(
        ["sh", "-c", "cat noise; cat noise >&2; exit 7"], *WPS, status=7, text=False
    )
    assert recording.stdout == noise
    assert noise in b"".join(
        recording.stderr.split(
            b"iopf: recording to %s; Ctrl-C ends the job and still gives a report\n"
            % bytes(recording.path)
        )
    )


def test_streams_that_share_a_file_keep_their_order():
    with open("log", "w") as log:
        start(
            "time.sleep(0.2)\nfor n in range(2000): os.write(1 + n % 2, b'n%d\\n' % n)",
            stdout=log,
            stderr=log,
        ).wait()
    assert Path("log").read_text().splitlines()[1:2001] == [f"n{n}" for n in range(2000)]


def test_without_the_option_nothing_is_relayed():
    with open("log", "w") as log:
        subprocess.run([IOPF, "run", "--", "readlink", "/proc/self/fd/1"], stdout=log, check=True)
    assert Path("log").read_text() == f"{Path('log').resolve()}\n"


def test_a_terminal_stays_one():
    terminal, its_end = pty.openpty()
    fcntl.ioctl(its_end, termios.TIOCSWINSZ, struct.pack("4H", 30, 111, 0, 0))
    program = """if True:
        print(os.isatty(1), os.isatty(2), os.get_terminal_size(1).columns, flush=True)
        while os.get_terminal_size(1).columns == 111:
            time.sleep(0.01)
        print(os.get_terminal_size(1).columns)
    """
    with (
        start(
            program, stdout=its_end, stderr=subprocess.DEVNULL, start_new_session=True
        ) as process,
        open(terminal, "rb") as screen,
    ):
        assert screen.readline() == b"True False 111\r\n"
        fcntl.ioctl(its_end, termios.TIOCSWINSZ, struct.pack("4H", 30, 55, 0, 0))
        os.killpg(process.pid, signal.SIGWINCH)
        assert screen.readline() == b"55\r\n"


def test_output_outlives_a_killed_iopf():
    program = "print('before', flush=True); sys.stdin.read(); print('after')"
    with start(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"before\n"
        process.kill()
        process.wait()
        process.stdin.close()
        assert process.stdout.read() == b"after\n"


def test_a_reader_that_leaves_ends_the_job_as_it_would_have():
    with subprocess.Popen([IOPF, "run", *WPS, "--", "yes"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        wait_until(lambda: process.poll() is not None)
    assert process.returncode == -signal.SIGPIPE
