"""The job's own text stays text in every format, and its secrets are not stored."""

import csv
import json
import os
import sys
from pathlib import Path

import pytest
import rig
from harness import Recording, iopf, query

NAME = b"=1+1 <img src=x onerror=alert(1)><!-- {{x}} \x1b[2J'\"$&%s\xff caf\xc3\xa9"
SHOWN = "=1+1 <img src=x onerror=alert(1)><!-- {{x}} \\x1b[2J'\"$&%s\\xff café"
PROGRAM = """if True:
    import ctypes, os, sys, gpu_double
    name = os.fsencode(sys.argv[1])
    ctypes.CDLL(None).prctl(15, b"</script>\\x1b\\xff")
    gpu_double.init(1)
    for _ in range(20):
        open(sys.argv[2] + "/" + sys.argv[1] + "</script><script>alert(2)", "rb").read()
        length, times = ctypes.c_int64(10**6), (ctypes.c_int64 * 2)()
        gpu_double.library.double_launch(0, name, 0, 0, ctypes.c_int64(0), length, times)
        gpu_double.synchronize()
"""


@pytest.fixture
def hostile_run(slow_disk):
    folder = Path("data", os.fsdecode(NAME) + "<")
    folder.mkdir(parents=True)
    (folder / "script><script>alert(2)").write_text("x")
    os.symlink(sys.executable, b"=<b>\x1b\xff")
    command = [b"./=<b>\x1b\xff", "-c", PROGRAM, NAME, slow_disk(Path("data").resolve())]
    variables = {**rig.environment(), "LC_ALL": "C.UTF-8"}
    return Recording(command, "--label", NAME, env=variables)


def test_in_the_terminal_and_json(hostile_run):
    assert hostile_run.report()["run"]["label"] == NAME.decode(errors="backslashreplace")
    assert query(hostile_run.path, "SELECT 1 FROM files WHERE instr(CAST(path AS BLOB), x'ff')")
    Recording(["true"], name="other.sqlite")
    commands = (["report"], ["compare", "other.sqlite"], ["predict"], ["top"])
    for locale in ("C.UTF-8", "C"):
        variables = {**os.environ, "LC_ALL": locale}
        texts = [iopf(*words, "run.sqlite", env=variables).stdout for words in commands]
        assert "\x1b" not in "".join([hostile_run.stderr, *texts])
        assert ("café" in texts[0], "".join(texts).isascii()) == (locale != "C", locale == "C")


def test_in_pages(hostile_run, open_page):
    Recording(["true"], name="other.sqlite")
    iopf("compare", "run.sqlite", "other.sqlite", "--format", "html", "-o", "both.html")
    for path in ("run.html", "both.html"):
        page = open_page(path)
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
        assert SHOWN in page.inner_text("main")
        assert f"{SHOWN}</script><script>alert(2)" in page.inner_text("#chain")


def test_in_exports(hostile_run):
    for kind in ("csv", "perfetto", "sqlite"):
        iopf("export", "run.sqlite", "--format", kind, "-o", kind, check=True)
    valid = NAME.decode(errors="backslashreplace")
    assert query("sqlite", "SELECT DISTINCT name FROM events WHERE kind = 'kernel'") == [(valid,)]
    events = json.loads(Path("perfetto").read_text())["traceEvents"]
    assert {event["name"] for event in events if event.get("cat") == "kernel"} == {valid}
    with open("csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["name"] for row in rows if row["kind"] == "kernel"} == {f"'{SHOWN}"}
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "@"))]


def test_secrets_are_masked_before_they_are_stored():
    secret = [
        *("--token", "hunter2", "--password=hunter2", "--hf-api-key", "hunter2"),
        *("https://me:hunter2@host/data", "WANDB_API_KEY=hunter2", '{"secret": "hunter2"}'),
        *("--token hunter2", "s3://key:a/hunter2@bucket", "https://blob/x?sv=1&sig=hunter2"),
        "train --db_password hunter2 --lr 1",
    ]
    harmless = ["--tokenizer", "bert", "--max-tokens=512"]
    recording = Recording(["echo", *secret, *harmless])
    assert recording.stdout.count("hunter2") == 10
    iopf("export", "run.sqlite", "--format", "csv", "-o", "events.csv", check=True)
    assert b"hunter2" not in b"".join(path.read_bytes() for path in Path().iterdir())
    assert recording.report()["run"]["command"].endswith(
        "--lr 1' --tokenizer bert --max-tokens=512"
    )
