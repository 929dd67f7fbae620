"""The manual's links lead somewhere, and what it lists and quotes is the product's."""

import re

import pytest
from harness import ROOT, iopf

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_every_finding_of_the_golden_reports_has_its_entry():
    manual = "".join(
        (ROOT / "docs" / name).read_text() for name in ("findings.md", "cannot-tell.md")
    )
    reports = "".join(path.read_text() for path in ROOT.glob("tests/golden/reports/*.json"))
    found = set(re.findall(r'"id": "(\w+)"', reports))
    assert len(found) > 20
    assert {name for name in found if f"`{name}`" not in manual} == set()


def test_the_readmes_transcript_is_real(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    command, *quoted = re.search(
        r"```\n\$ iopf (.*?)```", (ROOT / "README.md").read_text(), re.DOTALL
    )[1].splitlines()
    assert set(quoted) <= set(iopf(*command.split(), cwd=ROOT).stdout.splitlines())
