"""iopf run --cold. The truth is a loop device's own count."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, Recording, device_bytes_read, iopf, report, run, warnings_of

SIZE = 8 << 20


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data/class"
    folder.mkdir(parents=True)
    (folder / "a.bin").write_bytes(os.urandom(SIZE))
    return folder.parent


def read(folder):
    return ["md5sum", f"{folder}/class/a.bin"]


def test_cached_files_come_from_the_device_again(data, block_device):
    point, device = block_device(data)
    run(read(point), check=True)
    Path("links").mkdir()
    Path("links/data").symlink_to(point / "class")
    Path("links/loop").symlink_to(".")
    os.mkfifo("links/pipe")
    before = device_bytes_read(device)
    recording = Recording(read(point), "--cold", "links")
    assert device_bytes_read(device) - before >= SIZE
    assert "evicted links from the page cache: 8.4 MB in 1 file" in recording.stderr
    assert "no cold run" not in warnings_of(recording.report())


def test_files_that_were_just_written(data, direct_reads):
    recording = Recording(read(data), "--cold", data)
    assert recording.report("--window", "all")["places"][0]["device_bytes"] > SIZE / 2


def test_memory_cannot_be_made_cold(data):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        shutil.copytree(data, folder, dirs_exist_ok=True)
        recording = Recording(read(folder), "--cold", folder)
    assert "will not be cold" in recording.stderr
    assert "no cold run" in warnings_of(recording.report())


@pytest.mark.parametrize(("parent", "is_cold"), [("/var/tmp", True), ("/dev/shm", False)])
def test_another_users_files_are_judged_by_the_reads(data, parent, is_cold):
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    with tempfile.TemporaryDirectory(dir=parent) as theirs, tempfile.TemporaryDirectory() as home:
        shutil.copytree(data, theirs, dirs_exist_ok=True)
        os.sync()
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, f"{home}/{part}")
        os.chmod(theirs, 0o755)
        os.chmod(home, 0o777)
        command = [f"{home}/bin/iopf", "run", "--cold", theirs, "--", *read(theirs)]
        result = run(command, user="nobody", cwd=home)
        assert "does not show whether that worked" in result.stderr
        assert ("no cold run" not in warnings_of(report(f"{home}/iopf-1.sqlite"))) == is_cold


@pytest.mark.parametrize(
    "options", [["--cold", "missing"], ["--cold", "."], ["--cold", "/etc", "--cold", "/etc"]]
)
def test_a_wrong_folder_is_refused_before_the_launch(options):
    result = iopf("run", *options, "--", "touch", "ran")
    assert (result.returncode, os.listdir(), "--cold" in result.stderr) == (125, [], True)
