"""A job behaves the same with and without iopf."""

import os
import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Recording, forbidden, run


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").write_text("x" * 100)
    return tmp_path / "data"


@pytest.mark.parametrize(
    "case", ["errno", "signal", "fork", "cancel", "close", "tmpfile", "threads", "condition"]
)
def test_hazards(case, data):
    command = [BUILD / "tests/hazards", case, data]
    bare = run(command, check=True)
    recording = Recording(command)
    assert recording.stdout == bare.stdout
    if counted := re.search(r"reads=(\d+)", recording.stderr):
        assert recording.reads_under(data.parent)[str(data)][0] == int(counted[1])


def compile_hazards(*flags):
    source = ROOT / "tests/support/hazards.c"
    result = run([os.environ.get("CC", "cc"), "-D_GNU_SOURCE", "-pthread", *flags, source])
    if result.returncode != 0:
        forbidden(f"cannot compile with {flags}: {result.stderr}")
    return Path("a.out").resolve()


def test_an_asan_build_starts_and_is_traced(data):
    recording = Recording([compile_hazards("-fsanitize=address"), "close", data])
    assert recording.reads_under(data.parent) == {str(data): [10000, 160000]}


def test_a_static_program_runs_and_gets_no_verdict(data):
    recording = Recording([compile_hazards("-static"), "close", data])
    parsed = recording.report()
    assert recording.stdout.endswith("done\n")
    assert (parsed["verdict"]["bound"], parsed["verdict"]["input_bound"]) == ("inconclusive", None)
    assert "static" in parsed["coverage"]["warnings"][0]


@pytest.mark.parametrize("probe", ["libiopf-io.so", "libiopf-cuda.so"])
def test_the_probes_need_only_glibc_and_no_recent_one(probe):
    headers = run(["objdump", "-p", BUILD / "lib/iopf" / probe], check=True).stdout
    assert set(re.findall(r"NEEDED +(\S+)", headers)) == {"libdl.so.2", "libpthread.so.0"}
    versions = re.findall(r"GLIBC_2\.(\d+)", headers)
    assert all(int(minor) <= 17 for minor in versions)
