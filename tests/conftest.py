import contextlib
import os
import shutil
import sys
from pathlib import Path

import pytest
from fixtures import mounted_slow_disk
from harness import PYTORCH_SAMPLE, SAMPLE, Recording, as_root, forbidden, run
from rig import environment, make_data, marked_job

pytest.register_assert_rewrite("rank_jobs")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the slow tier")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if "slow" in item.keywords])
        items[:] = [item for item in items if "slow" not in item.keywords]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shards(tmp_path_factory):
    """The C sample's data, with its default size."""
    folder = tmp_path_factory.mktemp("shards")
    run([SAMPLE, "--data", folder, "--steps", 0], check=True)
    return folder


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    run(
        [sys.executable, PYTORCH_SAMPLE, "--data", folder, "--images", 640, "--epochs", 0],
        check=True,
    )
    return folder


@pytest.fixture(scope="session")
def matrix_data(tmp_path_factory):
    return make_data(tmp_path_factory.mktemp("matrix"))


@pytest.fixture(scope="session")
def two_runs(tmp_path_factory, matrix_data):
    """One job on a slow disk and in the page cache."""
    folder = tmp_path_factory.mktemp("runs")
    with mounted_slow_disk(matrix_data, folder / "disk", (6, 100, 0, 1)) as disk:
        return [
            Recording(
                marked_job(data, workers=2, steps=60, step_ms=12),
                *("--label", label),
                name=folder / f"{label}.sqlite",
                env=environment(),
            )
            for label, data in (("disk", disk), ("memory", matrix_data))
        ]


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or forbidden("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Fails the test if a page logs anything, asks for anything or opens a dialog."""
    complaints = []
    with contextlib.ExitStack() as stack:

        def visit(path, **options):
            address = Path(path).resolve().as_uri()
            page = stack.enter_context(browser.new_context(**options)).new_page()
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda happening: complaints.append(happening))
            page.on("request", lambda asked: asked.url == address or complaints.append(asked))
            page.set_default_timeout(10_000)
            page.goto(address)
            return page

        yield visit
    assert complaints == []


@pytest.fixture
def direct_reads(shards):
    try:
        os.close(os.open(shards / "shard-0.bin", os.O_RDONLY | os.O_DIRECT))
    except OSError as error:
        forbidden(f"no direct reads in {shards}: {error}")


@pytest.fixture
def slow_disk(tmp_path):
    """Shows a folder as if it were on a hard disk."""
    with contextlib.ExitStack() as stack:

        def mount(source, seek_ms=8, mb_per_s=100, metadata_ms=0, lanes=1):
            settings = (seek_ms, mb_per_s, metadata_ms, lanes)
            return stack.enter_context(mounted_slow_disk(source, tmp_path / "slow", settings))

        yield mount


@pytest.fixture
def block_device(tmp_path, slow_disk):
    """A folder's files on a new ext4 on a loop device, with nothing cached."""
    with contextlib.ExitStack() as stack:

        def mount(source, slow=False):
            image = tmp_path / "image/ext4"
            image.parent.mkdir()
            as_root("mkfs.ext4", "-q", "-b", 4096, "-d", source, image, "200M")
            image = slow_disk(image.parent) / image.name if slow else image
            device = as_root("losetup", "--find", "--show", "--read-only", image)
            stack.callback(run, ["losetup", "--detach", device])
            point = tmp_path / "cold"
            point.mkdir()
            as_root("mount", "-o", "ro", device, point)
            stack.callback(run, ["umount", point])
            return point, device

        yield mount


@pytest.fixture
def small_disk(tmp_path):
    point = tmp_path / "small"
    point.mkdir()
    as_root("mount", "-t", "tmpfs", "-o", "size=64k", "none", point)
    yield point
    run(["umount", point])


@pytest.fixture
def slow_rank(matrix_data, slow_disk):
    return {"by_rank": {"1": {"data": str(slow_disk(matrix_data, seek_ms=16))}}}
