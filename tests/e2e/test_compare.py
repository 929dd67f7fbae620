"""iopf compare and --fail-if. The truth is what was planted, and the jobs' own stopwatches."""

import contextlib
import json
import os
import sys
from pathlib import Path

import pytest
import rig
from cases import ARRAY, HARD_DISK
from fixtures import mounted_slow_disk
from harness import Recording, iopf, job, json_of


@pytest.fixture(scope="module")
def runs(tmp_path_factory, matrix_data):
    """Records each job the first time that it is asked for."""
    folder = tmp_path_factory.mktemp("runs")
    with contextlib.ExitStack() as stack:
        slow = stack.enter_context(mounted_slow_disk(matrix_data, folder / "hdd", HARD_DISK))
        array = stack.enter_context(mounted_slow_disk(matrix_data, folder / "array", ARRAY))
        hidden = {"step_ms": 50, "steps": 24}
        jobs = {
            "slow": (slow, {}),
            "fast": (matrix_data, {}),
            "cached": (matrix_data, {}),
            "hidden_slow": (slow, hidden),
            "hidden_fast": (matrix_data, hidden),
            "hidden_quicker": (matrix_data, {**hidden, "step_ms": 35}),
            "decoding": (matrix_data, {"decode_ms": 12, "workers": 1, "steps": 24}),
            "batch": (matrix_data, {"batch": 8}),
            "array_1": (array, {"workers": 1, "steps": 24}),
            "array_3": (array, {"workers": 3}),
        }
        recorded = {}

        def get(name, repeat=None):
            if (name, repeat) not in recorded:
                data, settings = jobs[name]
                command = rig.marked_job(data, **{"workers": 2, "steps": 60, **settings})
                options = [] if repeat is None else ["--label", name]
                if name == "cached":
                    Recording(command, "--force", env=rig.environment())
                else:
                    options += ["--cold", data]
                path = folder / f"{name}-{repeat}.sqlite"
                recorded[name, repeat] = Recording(
                    command, *options, name=path, env=rig.environment()
                )
            return recorded[name, repeat]

        yield get


def compare(*recordings):
    return json_of("compare", *(recording.path for recording in recordings))


def reason(parsed):
    return parsed["runs"][1]["difference"]["explained_by"]


def test_a_slow_disk_is_credited(runs):
    slow, fast = runs("slow"), runs("fast")
    parsed = compare(slow, fast)
    baseline, other = parsed["runs"]
    assert (baseline["speedup"], baseline["difference"], baseline["label"]) == (
        1,
        None,
        str(slow.path),
    )
    assert other["speedup"] == pytest.approx(
        slow.truth()["step_ms"] / fast.truth()["step_ms"], rel=0.05
    )
    assert reason(parsed) == reason(compare(fast, slow)) == "storage_read"
    assert [run["verdict"]["input_bound"] for run in parsed["runs"]] == [True, False]
    assert [run["data"]["cached_percent"] for run in parsed["runs"]] == pytest.approx(
        [0, 0], abs=10
    )
    assert parsed["warnings"] == []
    assert "weaker" in parsed["method"]


@pytest.mark.parametrize(
    ("first", "second", "explained_by"),
    [
        (("slow",), ("slow", 0), "noise"),
        (("hidden_slow",), ("hidden_fast",), "noise"),
        (("hidden_slow",), ("hidden_quicker",), "compute"),
        (("decoding",), ("fast",), "preprocess"),
        (("array_1",), ("array_3",), "loader_other"),
    ],
)
def test_storage_is_not_credited(runs, first, second, explained_by):
    assert reason(compare(runs(*first), runs(*second))) == explained_by


def test_repeats_are_pooled_and_give_an_interval(runs):
    recordings = [runs(name, repeat) for repeat in range(3) for name in ("slow", "fast")]
    parsed = compare(*recordings)
    assert [(run["label"], len(run["files"])) for run in parsed["runs"]] == [
        ("slow", 3),
        ("fast", 3),
    ]
    assert 1 < parsed["runs"][1]["low"] < parsed["runs"][1]["speedup"] < parsed["runs"][1]["high"]
    assert reason(parsed) == "storage_read"
    assert "weaker" not in parsed["method"]
    paths = [recording.path for recording in recordings]
    text = iopf("compare", *paths).stdout
    assert " ".join(text.split()).startswith(parsed["text"])
    assert max(map(len, text.splitlines())) < 80
    assert parsed["text"] in iopf("compare", *paths, "--format", "html").stdout


@pytest.mark.parametrize(
    ("name", "warnings"),
    [("cached", ["page cache"]), ("batch", ["batch sizes", "commands differ"])],
)
def test_a_void_comparison_is_warned_of(runs, name, warnings):
    parsed = compare(runs("slow"), runs(name))
    assert len(parsed["warnings"]) == len(warnings)
    assert all(part in warning for part, warning in zip(warnings, parsed["warnings"], strict=True))
    assert parsed["text"].endswith("see the warnings.")


@pytest.mark.slow
def test_mending_the_code_is_a_fair_comparison():
    script = """if True:
        import os, pathlib, time, torch
        how, path = os.environ["HOW"], pathlib.Path("rows")
        kept = path.read_bytes()
        class Rows(list):
            def __getitem__(self, index):
                with path.open("rb") as file:
                    return len(kept if how == "none" else file.read(4096 if how == "row" else -1))
        for batch in torch.utils.data.DataLoader(Rows(range(240)), 4):
            time.sleep(0.005)
    """
    Path("rows").write_bytes(bytes(4 << 20))
    whole, *mended = (
        Recording([sys.executable, "-c", script], name=how, env={**os.environ, "HOW": how})
        for how in ("whole", "row", "none")
    )
    for recording in mended:
        assert compare(whole, recording)["warnings"] == []


def test_runs_on_different_numbers_of_gpus_are_not_pooled():
    recordings = [
        Recording(job("gpu_cases", case), "--label", "same", name=f"{case}.sqlite")
        for case in ("pinned", "turns")
    ]
    parsed = compare(*recordings)
    assert [(run["label"], run["gpus"]) for run in parsed["runs"]] == [("same", 1), ("same", 4)]
    assert any("The GPUs differ" in warning for warning in parsed["warnings"])


def printing(name, label, figure):
    command = [sys.executable, "-c", "import os; print('wps =', os.environ['WPS'])"]
    options = ("--label", label, "--metric", "wps = ([0-9,]+)")
    return Recording(command, *options, name=name, env={**os.environ, "WPS": figure})


def test_the_published_table_is_noise():
    table = {
        "nvme": ["114,077", "99,139", "71,658", "50,505"],
        "hdd": ["101,582", "96,725", "79,553", "50,041"],
    }
    parsed = compare(
        *(
            printing(f"{label}-{figure}.sqlite", label, figure)
            for label in table
            for figure in table[label]
        )
    )
    assert (parsed["measure"], reason(parsed)) == ("metric", "noise")
    assert [run["throughput"] for run in parsed["runs"]] == [335379 / 4, 327901 / 4]


def test_labels_stay_text():
    label = "<script>\x1b[2J\udcff"
    paths = [printing(f"{figure}.sqlite", label + figure, figure).path for figure in ("1", "2")]
    for form in ("text", "json", "html"):
        output = iopf("compare", *paths, "--format", form).stdout
        assert "\x1b" not in output
        assert form != "html" or "<script>\\" not in output
    assert json.loads(iopf("compare", *paths, "--format", "json").stdout)["runs"][0][
        "label"
    ].startswith("<script>")


def test_runs_with_nothing_to_count():
    parsed = compare(*(Recording(["true"], name=name) for name in ("a.sqlite", "b.sqlite")))
    assert (parsed["runs"][1]["speedup"], reason(parsed)) == (None, "unknown")
    assert parsed["text"].startswith("Cannot tell")
    assert iopf("compare", "a.sqlite", "b.sqlite", "--fail-if", "slowdown>5%").returncode == 3


@pytest.mark.parametrize(
    ("name", "condition", "status"),
    [
        ("slow", "input>10%", 3),
        ("fast", "input>10%", 0),
        ("slow", "preprocess > 50 %, storage>10%", 3),
        ("decoding", "storage>10%", 0),
        ("decoding", "compute<80%", 3),
        *(("slow", wrong, 2) for wrong in ("input", "input>10", "inptu>10%", "input>10%,", "")),
    ],
)
def test_a_check_on_a_report(runs, name, condition, status):
    result = iopf("report", runs(name).path, "--fail-if", condition)
    assert result.returncode == status
    assert (bool(result.stdout), "check failed" in result.stderr) == (status != 2, status == 3)


def test_a_check_that_cannot_be_decided_fails(matrix_data):
    unmarked = rig.marked_job(matrix_data, marks=False, decode_ms=3, steps=30)
    Recording(unmarked, "--python", "off", env=rig.environment())
    result = iopf("report", "run.sqlite", "--fail-if", "input>10%")
    assert (result.returncode, "cannot tell" in result.stderr) == (3, True)


@pytest.mark.parametrize(
    ("first", "second", "limit", "status"),
    [("fast", "slow", 5, 3), ("slow", "fast", 5, 0), ("fast", "slow", 95, 0)],
)
def test_a_check_on_a_slow_down(runs, first, second, limit, status):
    result = iopf("compare", runs(first).path, runs(second).path, "--fail-if", f"slowdown>{limit}%")
    assert result.returncode == status


def test_wrong_usage_loses_nothing(runs):
    slow, fast = runs("slow").path, runs("fast").path
    Path("kept").write_text("kept")
    for arguments, status, words in [
        ([slow], 2, "two run files"),
        ([slow, slow], 2, "given twice"),
        ([slow, fast, "-o", fast, "--force"], 2, "names the run file"),
        ([slow, "missing.sqlite", "-o", "kept", "--force"], 1, "missing.sqlite"),
        ([slow, fast, "-o", "kept"], 1, "--force"),
    ]:
        result = iopf("compare", *arguments)
        assert (result.returncode, words in result.stderr) == (status, True)
    assert Path("kept").read_text() == "kept"
