"""Naming the code that time was lost to, in every report. The truth is the job's source."""

import json
import os
import sys
from pathlib import Path

import pytest
import rig
from harness import Recording, iopf, job, json_of, line_of

SORTS_IN_BLUR = line_of("unmarked.py", "np.random.rand(2000000)")


@pytest.fixture(scope="module")
def before_and_after(tmp_path_factory):
    """A worker that blurs and crops, and the same without the blur."""
    folder = tmp_path_factory.mktemp("code")
    return [
        Recording(
            job("unmarked", "two_transforms", folder, label),
            "--label",
            label,
            name=folder / f"{label}.sqlite",
        )
        for label in ("slow", "cured")
    ]


def own_function(entry):
    return entry["called_from"]["function"]


def test_the_worst_line_leads_the_first_screen(before_and_after):
    slow = before_and_after[0]
    parsed = slow.report()
    code = parsed["code"]
    assert {own_function(entry) for entry in code[:2]} == {"blur", "crop"}
    blur = next(entry for entry in code if own_function(entry) == "blur")
    assert (blur["input"], blur["called_from"]["line"]) == (True, SORTS_IN_BLUR)
    assert [entry["lost_ns"] for entry in code] == sorted(
        (e["lost_ns"] for e in code), reverse=True
    )
    assert sum(entry["lost_ns"] for entry in code) <= parsed["devices"][0]["span_ns"]
    assert 1 < blur["speedup"] < rig.what_if(parsed, "no_input_wait")["speedup"]
    assert f"unmarked.py:{SORTS_IN_BLUR}" in slow.stderr
    assert "py-spy" not in slow.stderr


def test_compare_names_the_code_that_changed(before_and_after):
    paths = [recording.path for recording in before_and_after]
    change = json_of("compare", *paths)["runs"][1]["difference"]["code"]
    assert (change["function"], change["share"]) == ("blur", 0)
    assert change["baseline_share"] > 0.2


def test_the_page_has_a_flame_graph_and_a_gap_ends_in_its_line(before_and_after, open_page):
    page = open_page(before_and_after[0].path.with_suffix(".html"))
    graph = page.locator(".flame").first
    bars = {name: graph.locator(f"p[title^='{name},']").first for name in ("blur", "crop")}
    widths = {name: bar.bounding_box()["width"] for name, bar in bars.items()}
    assert sum(widths.values()) > 0.8 * graph.bounding_box()["width"]
    assert "unmarked.py:" in page.inner_text("#chain code")


def test_folded_stacks_and_speedscope_weigh_the_same_lost_time(before_and_after):
    slow = before_and_after[0]
    parsed = slow.report()
    waited = parsed["verdict"]["input_share"] * parsed["devices"][0]["span_ns"]
    iopf("export", slow.path, "-o", "lost.folded", check=True)
    folded = [line.rsplit(" ", 1) for line in Path("lost.folded").read_text().splitlines()]
    loading = [(stack, 1000 * int(time)) for stack, time in folded if stack.startswith("loader;")]
    assert sum(time for _, time in loading) == pytest.approx(waited, rel=0.1)
    assert any(f";blur (unmarked.py:{SORTS_IN_BLUR})" in stack for stack, _ in loading)

    file = json.loads(iopf("export", slow.path, "--format", "speedscope").stdout)
    profile = next(profile for profile in file["profiles"] if profile["name"] == "loader")
    assert sum(profile["weights"]) == profile["endValue"] == pytest.approx(waited, rel=0.1)
    assert len(profile["samples"]) == len(profile["weights"])
    frames = [file["shared"]["frames"][index] for stack in profile["samples"] for index in stack]
    assert ("blur", SORTS_IN_BLUR) in {(frame["name"], frame["line"]) for frame in frames}


@pytest.mark.slow
def test_garbage_collection_in_a_worker():
    parsed = Recording(job("unmarked", "collector", os.getcwd())).report()
    assert "garbage_collection" in rig.finding_ids(parsed)


@pytest.mark.slow
def test_pickling_a_checkpoint_is_the_trainers_own():
    parsed = Recording(job("unmarked", "saving", os.getcwd())).report()
    worst = parsed["code"][0]
    assert (worst["function"], worst["input"]) == ("torch.serialization.save", False)
    assert worst["called_from"]["line"] == line_of("unmarked.py", "torch.save(")
    assert parsed["verdict"]["input_bound"] is False
    assert "trainer_code" in rig.finding_ids(parsed)


def test_a_storage_stall_gets_the_line_that_read(two_runs):
    worst = two_runs[0].report()["code"][0]
    source = Path(worst["file"]).read_text().splitlines()
    assert worst["input"]
    assert "read" in source[worst["line"] - 1]


def test_marks_need_no_installing():
    program = "import iopf_marks\nfor _ in range(30):\n    iopf_marks.step(); sum(range(100000))"
    assert (
        Recording([sys.executable, "-c", program]).report()["phases"]["step_source"] == "step_marks"
    )
