"""The pages, driven in Chromium."""

import json
import re
from pathlib import Path

import pytest
import traces
from harness import Recording, iopf, job, json_of


@pytest.fixture
def run_page(two_runs):
    return two_runs[0].path.with_suffix(".html")


@pytest.fixture
def compare_page(two_runs):
    iopf("compare", *(run.path for run in two_runs), "--format", "html", "-o", "both.html")
    return "both.html"


def view_of(page):
    start, end = map(float, re.findall(r"[\d.]+", page.inner_text("#view")))
    return start, end - start


def bar_of(page, number=0):
    parts = page.locator(".bar").nth(number).locator("span").all()
    return {part.get_attribute("class"): int(part.get_attribute("data-ns")) for part in parts}


def column_of(page, table, number):
    return page.locator(f"#{table} tbody tr:visible > :nth-child({number})").all_inner_texts()


def test_the_answer_needs_no_script_and_has_the_jsons_numbers(two_runs, run_page, open_page):
    parsed = two_runs[0].report()
    page = open_page(run_page, java_script_enabled=False)
    assert " ".join(page.inner_text("header").split()) == parsed["verdict"]["text"]
    [device], bar = parsed["devices"], bar_of(page)
    assert bar.pop("compute") == device["busy_ns"]
    assert "storage_read" in bar
    assert bar.items() <= device["idle_causes_ns"].items()
    gain = float(page.inner_text("#instant_storage b")[:-1])
    assert gain == pytest.approx(parsed["what_if"][0]["speedup"], abs=0.006)
    assert page.locator(".findings strong").all_inner_texts() == [
        f["text"] for f in parsed["findings"]
    ]
    assert column_of(page, "places", 3) == [f"{place['reads']:,}" for place in parsed["places"]]
    assert [path.strip() for path in column_of(page, "files", 1)[:10]] == [
        f["path"] for f in parsed["files"]
    ]


@pytest.mark.parametrize("which", ["run_page", "compare_page"])
def test_zooming_and_panning(which, open_page, request):
    page = open_page(request.getfixturevalue(which))
    whole, picture = view_of(page), page.locator("#lanes").screenshot()
    page.click("#zoom-in")
    assert view_of(page)[1] == pytest.approx(whole[1] / 2, rel=0.05)
    assert page.locator("#lanes").screenshot() != picture
    for key in "0++":
        page.press("#lanes", key)
    assert view_of(page)[1] == pytest.approx(whole[1] / 4, rel=0.05)
    for _ in range(20):
        page.press("#lanes", "ArrowLeft")
    assert view_of(page)[0] == pytest.approx(whole[0], abs=0.01)
    box = page.locator("#lanes").bounding_box()
    page.mouse.move(box["x"] + 600, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 30)
    page.mouse.up()
    assert view_of(page)[0] > whole[0] + whole[1] / 20
    page.mouse.wheel(0, -300)
    page.click("#zoom-all")
    assert view_of(page) == whole


@pytest.mark.parametrize("which", ["run_page", "compare_page"])
def test_a_gap_shows_its_chain(which, two_runs, open_page, request):
    page = open_page(request.getfixturevalue(which))
    page.click("#longest-gap")
    longest = page.inner_text("#chain")
    page.press("#lanes", "n")
    if page.inner_text("#chain") == longest:
        page.press("#lanes", "p")
    assert page.inner_text("#chain") != longest
    page.click("#longest-gap")
    page.evaluate("byId('chain').replaceChildren()")
    width = page.locator("#lanes").bounding_box()["width"]
    for x in range(100, int(width), 40):
        page.click("#lanes", position={"x": x, "y": 35}, delay=0)
        if page.inner_text("#chain") == longest:
            break
    chain = " ".join(page.inner_text("#chain").split())
    found = re.search(r"for thread \d+ .* for worker (\d+) .* reading (\S+/disk/class-\S+)", chain)
    assert found, chain
    assert int(found[1]) in [worker["tid"] for worker in two_runs[0].report()["workers"]]


def test_sorting_and_filtering(run_page, open_page):
    page = open_page(run_page)
    paths = column_of(page, "files", 1)
    page.press("#files thead button >> nth=0", "Enter")
    assert column_of(page, "files", 1) == sorted(paths)
    page.click("#files thead button >> nth=0")
    assert column_of(page, "files", 1) == sorted(paths, reverse=True)
    page.click("#files thead button >> text=Blocked")
    stalls = page.locator("#files td:last-child").evaluate_all("c => c.map(x => +x.dataset.value)")
    assert stalls == sorted(stalls, reverse=True)
    page.fill("input", "CLASS-3")
    assert set(column_of(page, "files", 1)) == {path for path in paths if "class-3" in path}


def test_the_compare_page_has_the_jsons_numbers(two_runs, compare_page, open_page):
    page = open_page(compare_page)
    parsed = json_of("compare", *(run.path for run in two_runs))
    assert page.inner_text("h1") == parsed["text"]
    speedup = float(page.inner_text(".device small >> nth=1").split()[0])
    assert speedup == pytest.approx(parsed["runs"][1]["speedup"], abs=0.006)
    for number, run in enumerate(two_runs):
        [device], drawn = run.report()["devices"], page.locator(".bar .compute").nth(number)
        percent = 100 * device["busy_ns"] / device["span_ns"]
        assert float(drawn.evaluate("part => part.style.width")[:-1]) == pytest.approx(
            percent, abs=0.01
        )
    page.click("#runs thead button >> text=Step")
    page.click("#runs thead button >> text=Step")
    assert column_of(page, "runs", 2) == ["memory", "disk"]


def test_every_kind_of_page_fits_a_phone_in_light_and_dark(run_page, compare_page, open_page):
    Recording(["true"], name="empty.sqlite")
    Recording(job("gpu_cases", "unequal"), name="four.sqlite")
    for path in (run_page, compare_page, "empty.html", "four.html"):
        papers = set()
        for scheme in ("light", "dark"):
            page = open_page(path, viewport={"width": 360, "height": 700}, color_scheme=scheme)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(papers) == 2


def test_a_day_long_run_gives_a_small_page(open_page):
    Path("day.json").write_text(json.dumps(traces.training(120_000, 220_000, 500_000)))
    iopf("import", "day.json", "-o", "day.sqlite", check=True)
    for name, window in (("day", "steady"), ("minute", "40000:40060")):
        options = ("--format", "html", "--window", window, "-o", f"{name}.html", "--force")
        iopf("report", "day.sqlite", *options, check=True)
    assert Path("day.html").stat().st_size < 5e6
    page = open_page("day.html")
    assert view_of(page)[1] > 86000
    assert "Summarised" in page.inner_text("#timeline")
    page.click("#longest-gap")
    assert "was idle for 220 ms" in page.inner_text("#chain")
    assert "Summarised" not in open_page("minute.html").inner_text("#timeline")
