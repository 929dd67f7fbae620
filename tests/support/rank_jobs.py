"""Jobs with ranks, and what their reports must say."""

import socket
from pathlib import Path

import pytest
import rig
from harness import INPUT_CAUSES, iopf, report, verdict


def ranks_job(data, backend, **settings):
    defaults = {"data": str(data), "steps": 40, "step_ms": 15, "backend": backend}
    return rig.command_of("ranks", {**defaults, **settings})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def merge(*paths):
    result = iopf("merge", "-o", "job.sqlite", *(paths or sorted(Path().glob("rank-*.sqlite*"))))
    assert result.returncode == 0, result.stderr
    return report("job.sqlite")


def stragglers(parsed):
    return [rank["rank"] for rank in parsed["ranks"] if rank["straggler"]]


def percent(device, cause):
    return 100 * device["idle_causes_ns"][cause] / device["span_ns"]


def assert_rank_1_waits_for_its_disk(parsed, host=None):
    assert verdict(parsed) == ("storage_read", True)
    assert stragglers(parsed) == [1]
    assert (parsed["run"]["rank"], parsed["ranks"][1]["host"]) == (1, host or socket.gethostname())
    first, second = parsed["devices"]
    assert percent(second, "storage_read") > 30
    waiting = percent(first, "other_rank") + 100 * first["collective_only_ns"] / first["span_ns"]
    loading = sum(percent(second, cause) for cause in INPUT_CAUSES)
    assert waiting == pytest.approx(loading, abs=12)


def assert_no_rank_is_blamed(parsed):
    assert parsed["verdict"]["input_bound"] is False
    assert [rank["rank"] for rank in parsed["ranks"]] == [0, 1]
    assert stragglers(parsed) == []
