"""iopf run behaves like env, and always leaves a report."""

import os
import pty
import re
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import IOPF, SAMPLE, Recording, iopf, query, report, run, wait_until, words

WAIT_FOR_STDIN = ["sh", "-c", "echo $IOPF_SPOOL; read line"]


def start(*arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(words([IOPF, "run", *arguments]), text=True, **pipes)


@pytest.mark.parametrize("ending", ["exit 0", "exit 3", "exit 125", "kill -SEGV $$", "kill $$"])
def test_streams_and_status_are_the_jobs(ending):
    command = ["sh", "-c", f"ulimit -c 0; cat; echo problem >&2; {ending}"]
    bare = run(command, input="some\ninput")
    recording = Recording(command, status=bare.returncode, input="some\ninput")
    assert recording.stdout == bare.stdout
    assert "problem\n" in recording.stderr
    assert not recording.report()["coverage"]["partial"]
    assert sorted(os.listdir()) == ["run.html", "run.sqlite"]


@pytest.mark.parametrize("setup", ["true", "trap '' CHLD PIPE INT", "exec <&- 2>&-"])
def test_the_job_inherits_what_it_would_under_env(setup):
    probe = "sh -c 'ls /proc/$$/fd; exec grep -E \"^Sig(Blk|Ign)\" /proc/self/status'"
    bare = run(["bash", "-c", f"{setup}; exec env {probe}"])
    profiled = run(["bash", "-c", f"{setup}; exec {IOPF} run -- {probe}"])
    assert (profiled.returncode, profiled.stdout) == (0, bare.stdout)
    assert report("iopf-1.sqlite")["run"]["exit_status"] == 0


def test_other_tools_settings_are_kept():
    environment = {
        **os.environ,
        "LD_PRELOAD": "libm.so.6",
        "CUDA_INJECTION64_PATH": "/theirs.so",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    command = ["sh", "-c", "echo $LD_PRELOAD $CUDA_INJECTION64_PATH"]
    assert Recording(command, env=environment).stdout.endswith(":libm.so.6 /theirs.so\n")


def test_ctrl_c_on_a_terminal_ends_the_job_once_and_gives_a_report():
    program = """if True:
        import os, signal, time
        signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
        print("ready", os.isatty(0), os.isatty(1), flush=True)
        time.sleep(1)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    """
    pid, terminal = pty.fork()
    if pid == 0:
        os.environ.pop("NO_COLOR", None)
        os.execv(IOPF, [IOPF, "run", "--", sys.executable, "-c", program])
    screen = b""
    while b"ready True True" not in screen:
        screen += os.read(terminal, 4096)
    os.write(terminal, b"\x03")
    while b"iopf report" not in screen:
        screen += os.read(terminal, 4096)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
    assert screen.count(b"interrupted") == 1
    assert b"Ctrl-C" in screen
    assert b"\x1b[1m" in screen
    assert report("iopf-1.sqlite")["run"]["signal"] == signal.SIGINT


def test_duration_reports_while_the_job_goes_on():
    with start(
        "--duration", 0.2, "--", "sh", "-c", "read line; cat /etc/passwd; exit 7"
    ) as process:
        while "iopf report" not in process.stderr.readline():
            assert process.poll() is None
        parsed = report("iopf-1.sqlite")
        assert Path("iopf-1.html").exists()
        assert (parsed["coverage"]["partial"], parsed["run"]["exit_status"]) == (False, None)
        assert process.communicate("\n")[0] == Path("/etc/passwd").read_text()
        assert process.returncode == 7


def test_delay_leaves_out_the_start_and_still_knows_open_files(tmp_path):
    Path("data").write_text("x" * 100)
    program = """if True:
        import os, time
        descriptor = os.open("data", os.O_RDONLY)
        os.read(descriptor, 10)
        time.sleep(3)
        os.read(descriptor, 7)
    """
    recording = Recording([sys.executable, "-c", program], "--delay", "2s")
    assert recording.reads_under(tmp_path) == {f"{tmp_path}/data": [1, 7]}
    assert recording.report()["run"]["recording_start_ns"] >= 2e9


def test_a_job_that_ends_before_the_delay():
    parsed = Recording(["true"], "--delay", "1h").report()
    assert parsed["verdict"]["input_bound"] is None
    assert "shorter --delay" in parsed["coverage"]["warnings"][0]


def test_a_run_in_progress_or_killed_opens_as_partial_and_leaves_no_spool():
    with start("-o", "run.sqlite", "--", *WAIT_FOR_STDIN) as process:
        spool = Path(process.stdout.readline().strip())
        assert spool.stat().st_mode & 0o077 == 0
        wait_until(lambda: report("run.sqlite")["devices"][0]["name"].startswith("sh"))
        assert "another iopf" in iopf("run", "--force", "-o", "run.sqlite", "--", "true").stderr
        process.kill()
        process.wait()
        assert report("run.sqlite.part")["coverage"]["partial"]
    assert iopf("run", "-o", "run.sqlite", "--", "true").returncode == 125
    later = Path(Recording(WAIT_FOR_STDIN, name="later", input="\n").stdout.strip())
    assert not spool.exists()
    assert not later.exists()


def test_a_stopped_collector_costs_records_and_never_the_job(tmp_path):
    Path("data").write_text("x")
    program = """if True:
        import os, signal
        descriptors = [os.open("data", os.O_RDONLY) for _ in range(2)]  # so that none are summed
        os.kill(os.getppid(), signal.SIGSTOP)
        for descriptor in descriptors * 1_250_000:
            os.pread(descriptor, 1, 0)
        os.kill(os.getppid(), signal.SIGCONT)
    """
    recording = Recording([sys.executable, "-c", program])
    parsed = recording.report("--window", "all")
    [(reads, _)] = recording.reads_under(tmp_path).values()
    assert reads < 2_500_000 <= reads + parsed["coverage"]["dropped_events"]
    assert parsed["verdict"]["bound"] == "inconclusive"
    assert query(recording.path, "SELECT value FROM run WHERE key = 'files_complete'") == [(0,)]


def test_a_full_disk_costs_the_recording_and_never_the_job(shards, small_disk):
    command = [SAMPLE, "--device", "cpu", "--data", shards, "--hidden", 4, "--steps", 3000]
    recording = Recording(
        ["sh", "-c", '"$@"; exit 9', "sh", *command], name=small_disk / "run", status=9
    )
    assert recording.stdout == run(command).stdout
    assert "No space left" in recording.stderr
    assert recording.report()["coverage"]["partial"]


def test_the_job_goes_on_when_iopf_is_killed(tmp_path):
    """It then makes more records than the spool holds."""
    Path("data").write_text("x")
    program = """if True:
        import os, time
        descriptor = os.open("data", os.O_RDONLY)
        os.pread(descriptor, 1, 0)
        time.sleep(1.5)
        os.kill(os.getppid(), 9)
        print(sum(len(os.pread(descriptor, 1, 0)) for _ in range(2_500_000)))
    """
    recording = Recording([sys.executable, "-c", program], status=-signal.SIGKILL)
    assert recording.stdout == "2500000\n"
    parsed = recording.report("--window", "all")
    assert parsed["coverage"]["partial"]
    assert [place["reads"] for place in parsed["places"]] == [1]
    assert Path("run.sqlite.part").stat().st_mode & 0o077 == 0
    assert Recording(["true"], name="next").path.stat().st_mode & 0o077 == 0


def test_a_pipe_sees_the_job_close_its_output():
    with start("--", "sh", "-c", "echo early; exec >&-; read line") as process:
        assert process.stdout.read() == "early\n"
        assert process.poll() is None
    result = run(["bash", "-c", f"{IOPF} run -- yes | head -1; echo ${{PIPESTATUS[0]}}"])
    assert result.stdout == f"y\n{128 + signal.SIGPIPE}\n"


def test_a_daemon_outlives_the_job_and_iopf():
    daemon = "until [ -e go ]; do sleep 0.05; done; cat /etc/passwd > copy; mv copy done"
    Recording(["sh", "-c", f"setsid sh -c '{daemon}' <&- >&- 2>&- &"])
    Path("go").touch()
    wait_until(Path("done").exists)
    assert Path("done").read_text() == Path("/etc/passwd").read_text()


class Shell:
    """An interactive bash on a terminal."""

    def __init__(self):
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            os.execvp("bash", ["bash", "--norc", "--noediting"])

    def type(self, keys, until):
        os.write(self.terminal, keys.encode())
        screen = ""
        while not re.search(until, screen):
            assert select.select([self.terminal], [], [], 60)[0], screen
            screen += os.read(self.terminal, 4096).decode(errors="replace")
        return screen


@pytest.fixture
def shell():
    shell = Shell()
    yield shell
    os.close(shell.terminal)
    os.waitpid(shell.pid, 0)


def test_ctrl_z_and_pdb(shell):
    Path("job.py").write_text("answer = 6 * 7\nbreakpoint()\nraise SystemExit(5)\n")
    shell.type(f"{IOPF} run -- {sys.executable} job.py\n", r"\(Pdb\)")
    shell.type("\x1a", "Stopped")
    shell.type("fg\n", "job.py")
    shell.type("p answer + 4200\n", "4242")
    shell.type("continue\n", "iopf report")
    shell.type("echo status $?\n", "status 5")


def test_the_shell_sees_a_job_stop_itself_and_not_one_that_ignores_ctrl_z(shell):
    shell.type(f"{IOPF} run -- sh -c 'kill -TSTP $$; exit 4'\n", "Stopped")
    shell.type("fg; echo status $?\n", "status 4")
    shell.type(f"{IOPF} run -- sh -c 'trap \"\" TSTP; echo $((6*7))x; read line'\n", "42x")
    assert "Stopped" not in shell.type("\x1a\n", "iopf report")


def test_doctor():
    result = iopf("doctor", check=True)
    answers = dict(
        reversed(re.split(r"  +", line)[:2])
        for line in result.stdout.split("\n\n")[0].splitlines()
        if line[0] != " "
    )
    has_gpu = run(["sh", "-c", "nvidia-smi -L"]).returncode == 0
    has_ring = run([SAMPLE, "--samples", 8, "--steps", 1, "--io", "uring"]).returncode == 0
    assert answers["Reads"] == answers["Waits"] == "yes"
    assert answers["io_uring"] == ("yes" if has_ring else "no")
    assert has_gpu or "no   GPU" in result.stdout
    assert "set TMPDIR" in iopf("doctor", env={**os.environ, "TMPDIR": "/missing"}).stderr


def test_names():
    for _ in range(2):
        iopf("run", "--", "true", check=True)
    environment = {**os.environ, "RANK": "3", "TRIAL": "a b"}
    iopf("run", "-o", "%h-%r-%q{TRIAL}-100%%.db", "--", "true", env=environment, check=True)
    iopf("run", "-o", "rate-0.1", "--label", "mine", "--", "true", check=True)
    stem = f"{socket.gethostname()}-3-a b-100%"
    assert set(os.listdir()) == {
        *("iopf-1.sqlite", "iopf-1.html", "iopf-2.sqlite", "iopf-2.html"),
        *(f"{stem}.db", f"{stem}.html", "rate-0.1", "rate-0.1.html"),
    }
    assert report("rate-0.1")["run"]["label"] == "mine"
