"""Sampling stacks. The truth is the job's source, and what py-spy reads from the same job."""

import collections
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import (
    BUILD,
    IOPF,
    Recording,
    forbid_system_call,
    from_conda,
    in_slow_tier,
    iopf,
    job,
    line_of,
    query,
    run,
    warnings_of,
)

PROCESS_VM_READV, PERF_EVENT_OPEN = {"x86_64": (310, 298), "aarch64": (270, 241)}[
    os.uname().machine
]
BUSY_LINE = line_of("known_stacks.py", "# the busy line")
CALLING_LINE = line_of("known_stacks.py", "Größe()(seconds)")


def known_stacks(version, seconds=1):
    python = from_conda(f"python={version}") / "bin/python" if version else sys.executable
    return [python, *job("known_stacks", seconds)[1:]]


def stacks_by_thread(path):
    """How often each thread was seen in each stack of (function, file, line), outermost first."""
    iopf("export", path, "-o", "events.db", check=True)

    def rows(kind):
        found = query(
            "events.db", f"SELECT name, path, tid, details FROM events WHERE kind = '{kind}'"
        )
        return [(*row[:-1], json.loads(row[-1])) for row in found]

    functions = {more["function"]: (name, file) for name, file, _, more in rows("function")}
    stacks = {0: ()}
    for *_, frame in rows("frame"):
        stacks[frame["frame"]] = (
            *stacks[frame["parent"]],
            (*functions[frame["function"]], frame["line"]),
        )
    seen = collections.defaultdict(collections.Counter)
    for _, _, tid, sample in rows("sample"):
        seen[tid][stacks[sample["frame"]]] += 1
    return seen


def commonest(stacks):
    return stacks.most_common(1)[0][0]


VERSIONS = [
    None,
    *("3.8", "3.14"),
    *(in_slow_tier(version) for version in ("3.9", "3.10", "3.12", "3.13")),
]


@pytest.mark.parametrize("version", VERSIONS)
def test_threads_and_children_are_seen_at_their_line(version):
    command = known_stacks(version)
    recording = Recording(command)
    seen, threads = stacks_by_thread(recording.path), recording.stdout.splitlines()
    assert len(threads) == 4
    for role, tid in map(json.loads, threads):
        at_work = {
            stack: count
            for stack, count in seen[tid].items()
            if "work" in [frame[0] for frame in stack]
        }
        assert commonest(collections.Counter(at_work))[-2:] == (
            ("work", str(command[1]), CALLING_LINE),
            ("Größe.__call__", str(command[1]), BUSY_LINE),
        ), role


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_py_spy_reads_the_same_stacks(version):
    command = [IOPF, "run", "-o", "run.sqlite", "--", *known_stacks(version, 4)]
    with subprocess.Popen(map(str, command), stdout=subprocess.PIPE, text=True) as process:
        threads = dict(json.loads(process.stdout.readline()) for _ in range(4))
        py_spy = [Path(sys.executable).with_name("py-spy"), "dump", "--json", "--full-filenames"]
        dumps = [
            thread
            for role in ("main", "fork", "spawn") * 3
            for thread in json.loads(run([*py_spy, "--pid", threads[role]], check=True).stdout)
        ]
    seen = stacks_by_thread("run.sqlite")
    theirs = collections.Counter(
        tuple(
            (frame["name"].split(".")[-1], frame["filename"], frame["line"])
            for frame in thread["frames"][::-1]
        )
        for thread in dumps
    )
    for role, tid in threads.items():
        ours = tuple((name.split(".")[-1], *place) for name, *place in commonest(seen[tid]))
        assert ours in theirs, role


def test_no_source_text_and_no_values_are_stored():
    stored = iopf("export", Recording(known_stacks(None)).path, "--format", "csv").stdout
    assert "Größe.__call__" in stored
    for text in ("must not be recorded", "SECRET", "sum(range"):
        assert text not in stored


@pytest.mark.parametrize(
    ("command", "options", "note"),
    [
        (lambda: [from_conda("python=3.6") / "bin/python"], {}, "CPython 3.8 to 3.14"),
        (
            lambda: [sys.executable],
            {"preexec_fn": lambda: forbid_system_call(PROCESS_VM_READV)},
            "Allow process_vm_readv",
        ),
    ],
    ids=["unknown interpreter", "refused read"],
)
def test_a_job_whose_stacks_cannot_be_read_loses_only_those(command, options, note, shards):
    shard = shards / "shard-0.bin"
    program = f"open('{shard}', 'rb').read(); print(sum(range(20000000)))"
    recording = Recording([*command(), "-c", program], **options)
    parsed = recording.report()
    assert recording.stdout == "199999990000000\n"
    assert recording.reads_under(shards)[str(shard)][1] == shard.stat().st_size
    assert (parsed["code"], parsed["verdict"]["input_bound"]) == ([], None)
    assert note in warnings_of(parsed)


def native(data, decode_ms):
    return [BUILD / "tests/native", data / "large-0.bin", decode_ms]


def test_a_native_job_gets_its_function(matrix_data):
    worst = Recording(native(matrix_data, 16)).report()["code"][0]
    assert (worst["function"], worst["input"]) == ("Loader::decode", True)


def test_a_native_jobs_stall_gets_the_function_that_read(matrix_data, slow_disk):
    parsed = Recording(native(slow_disk(matrix_data, seek_ms=16), 0)).report()
    assert parsed["verdict"]["bound"] == "storage_read"
    assert parsed["code"][0]["called_from"]["function"] == "Loader::fetch"


def test_a_native_job_keeps_its_verdict_where_perf_events_are_forbidden(matrix_data):
    recording = Recording(
        native(matrix_data, 16), preexec_fn=lambda: forbid_system_call(PERF_EVENT_OPEN)
    )
    parsed = recording.report()
    assert (parsed["verdict"]["bound"], parsed["code"]) == ("preprocess", [])
