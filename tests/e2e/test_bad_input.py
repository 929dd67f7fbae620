"""Bad input gets one line with the cause, and nothing is lost."""

import os
import sqlite3
from pathlib import Path

import pytest
from harness import ROOT, iopf, query, report

FIXTURE = ROOT / "tests/fixtures/format-1.sqlite"


def assert_refused(result, status, cause):
    assert (result.returncode, result.stdout) == (status, "")
    [line] = result.stderr.splitlines()
    assert line.startswith("iopf: ")
    assert cause in line


def test_a_command_that_cannot_run():
    Path("text").write_text("")
    assert_refused(iopf("run", "--", "no-such-command"), 127, "No such file")
    assert_refused(iopf("run", "--", "./text"), 126, "Permission denied")
    assert os.listdir() == ["text"]


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("missing/run.sqlite", "No such file"),
        ("/proc/run.sqlite", "cannot write"),
        ("taken.sqlite", "--force"),
        ("page.sqlite", "page.html exists"),
        (".", "not a file"),
        ("", "must name the run file"),
        ("run.html", "must name the run file"),
        ("%x", "unknown field %x"),
        ("100%", "unknown field"),
        ("%q{NOT_SET_ANYWHERE}", "not set"),
        ("%q", "%q{NAME}"),
    ],
)
def test_a_bad_output_is_refused_before_the_job_starts(output, cause):
    for name in ("taken.sqlite", "page.html"):
        Path(name).write_text("mine")
    assert_refused(iopf("run", "-o", output, "--", "touch", "started"), 125, cause)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {
        "taken.sqlite": "mine",
        "page.html": "mine",
    }


def test_force_replaces_a_run_only_once_there_is_a_new_one():
    Path("run.sqlite").write_text("mine")
    iopf("run", "--force", "-o", "run.sqlite", "--", "no-such-command")
    assert Path("run.sqlite").read_text() == "mine"
    iopf("run", "--force", "-o", "run.sqlite", "--", "true", check=True)
    assert report("run.sqlite")["run"]["command"] == "true"


def test_a_file_that_appears_during_the_run_is_kept():
    result = iopf("run", "-o", "run.sqlite", "--", "sh", "-c", "echo mine > run.sqlite")
    assert "kept in run.sqlite.part" in result.stderr
    assert Path("run.sqlite").read_text() == "mine\n"
    assert not report("run.sqlite.part")["coverage"]["partial"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([], 2),
        (["profile"], 2),
        (["run"], 125),
        (["run", "--"], 125),
        (["run", "--fast", "--", "true"], 125),
        (["run", "-o"], 125),
        (["run", "--delay", "soon", "--", "true"], 125),
        (["run", "--delay", "-1", "--", "true"], 125),
        (["run", "--duration", "0", "--", "true"], 125),
        (["run", "--duration", "nan", "--", "true"], 125),
        (["doctor", "now"], 2),
        (["report"], 2),
        (["report", FIXTURE, FIXTURE], 2),
        (["report", FIXTURE, "-x"], 2),
        (["report", FIXTURE, "--format", "pdf"], 2),
        (["report", FIXTURE, "--window", "5:1"], 2),
        (["report", FIXTURE, "--top", "many"], 2),
    ],
)
def test_wrong_usage_points_to_help(arguments, status):
    assert_refused(iopf(*arguments), status, "--help")


@pytest.mark.parametrize("command", [[], ["run"], ["report"], ["doctor"]])
def test_help(command):
    assert iopf(*command, "--help", check=True).stdout.startswith("Usage: iopf")


def test_files_that_are_not_runs():
    Path("text").write_text("hello " * 1000)
    Path("empty").write_text("")
    Path("folder").mkdir()
    os.mkfifo("pipe")
    query("other.sqlite", "CREATE TABLE t(x)")
    for name in ("text", "folder", "pipe", "other.sqlite"):
        assert_refused(iopf("report", name), 1, "is not an iopf run")
    assert_refused(iopf("report", "empty"), 1, "is empty")
    assert_refused(iopf("report", "missing"), 1, "No such file")


def test_a_run_cut_short_anywhere():
    whole = FIXTURE.read_bytes()
    for size in (20, 99, 100, 1000, 4096, len(whole) // 2, len(whole) - 4096, len(whole) - 1):
        Path("cut.sqlite").write_bytes(whole[:size])
        assert_refused(iopf("report", "cut.sqlite"), 1, "cut short")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 99", "newer iopf"),
        ("UPDATE blocks SET data = substr(data, 1, length(data) - 4) || 'oops'", "damaged"),
        ("UPDATE blocks SET events = events + 1", "damaged"),
        ("DROP TABLE blocks", "damaged"),
    ],
)
def test_a_run_that_was_changed(change, cause):
    Path("run.sqlite").write_bytes(FIXTURE.read_bytes())
    sqlite3.connect("run.sqlite").executescript(change).connection.close()
    assert_refused(iopf("report", "run.sqlite"), 1, cause)


def test_report_overwrites_nothing_unasked():
    Path("run.sqlite").write_bytes(FIXTURE.read_bytes())
    Path("out").write_text("mine")
    assert_refused(iopf("report", "run.sqlite", "-o", "out"), 1, "--force")
    assert_refused(iopf("report", "run.sqlite", "--force", "-o", "./run.sqlite"), 2, "itself")
    assert_refused(iopf("report", "run.sqlite", "-o", "/dev/full"), 1, "No space")
    assert_refused(iopf("report", "run.sqlite", "--window", "900:901"), 1, "outside the recording")
    assert Path("out").read_text() == "mine"
    iopf("report", "run.sqlite", "--force", "-o", "out", check=True)
    assert Path("out").read_text() == iopf("report", "run.sqlite").stdout
