"""Real launchers on two hosts. The truth is which rank was given the slow disk."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import rig
from harness import BUILD, IOPF, ROOT, report, run, verdict, wait_until, words
from hosts import ADDRESSES, slurm_cluster, two_hosts
from rank_jobs import assert_rank_1_waits_for_its_disk, merge, ranks_job, stragglers

pytestmark = pytest.mark.slow
PORT = 29500
SECONDS_AHEAD = 7


@pytest.fixture(scope="module")
def hosts():
    with two_hosts() as prefixes:
        yield prefixes


@pytest.fixture(scope="module")
def slurm(hosts, tmp_path_factory):
    """Runs a command on the cluster's first host."""
    with slurm_cluster(tmp_path_factory.mktemp("slurm"), hosts) as variables:

        def submit(*command, **options):
            path = f"{BUILD}/bin:{os.environ['PATH']}"
            result = run(
                [*hosts[0], *command], env={**environment(), **variables, "PATH": path}, **options
            )
            assert result.returncode == 0, result.stderr

        yield submit


def environment():
    return {**rig.environment(), "GLOO_SOCKET_IFNAME": "eth0"}


def torchrun(node, per_node):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nnodes", 2, "--node-rank", node]
    return [
        *launcher,
        "--nproc-per-node",
        per_node,
        "--master-addr",
        ADDRESSES["node-a"],
        "--master-port",
        PORT,
    ]


def socket_ranks(data, **settings):
    return ranks_job(data, "sockets", first_host=ADDRESSES["node-a"], port=PORT, **settings)


def test_two_hosts_with_different_clocks(hosts, matrix_data, slow_rank):
    wall_clocks = [[], ["env", "DONT_FAKE_MONOTONIC=1", "faketime", "-f", f"+{SECONDS_AHEAD}s"]]
    command = [IOPF, "run", "-o", "rank-%r.sqlite", *socket_ranks(matrix_data, **slow_rank)]
    ranks = [
        subprocess.Popen(
            words([*host, *wall_clocks[rank], *command]),
            env={**environment(), "RANK": str(rank), "WORLD_SIZE": "2"},
        )
        for rank, host in enumerate(hosts)
    ]
    assert [rank.wait(timeout=120) for rank in ranks] == [0, 0]
    parsed = merge()
    assert_rank_1_waits_for_its_disk(parsed, "node-b")
    assert parsed["ranks"][1]["clock_offset_ns"] / 1e9 == pytest.approx(SECONDS_AHEAD, abs=0.02)


def test_torchrun_inside_kubeflows_variables(hosts, matrix_data, slow_rank):
    job = ranks_job(matrix_data, "gloo", step_ms=5, by_rank={"3": slow_rank["by_rank"]["1"]})[1:]
    nodes = [
        subprocess.Popen(
            words([*host, IOPF, "run", "-o", "rank-%h.sqlite", *torchrun(node, 2), *job]),
            env={**environment(), "RANK": str(node), "WORLD_SIZE": "4"},
        )
        for node, host in enumerate(hosts)
    ]
    assert [node.wait(timeout=180) for node in nodes] == [0, 0]
    parsed = merge()
    assert [rank["host"] for rank in parsed["ranks"]] == ["node-a", "node-a", "node-b", "node-b"]
    assert (stragglers(parsed), verdict(parsed)) == ([3], ("storage_read", True))


def test_the_sample_script_for_slurm(slurm, matrix_data, slow_rank):
    """The cluster has no GPUs and few cores."""
    script = (ROOT / "samples/cluster/slurm.sh").read_text()
    Path("job.sh").write_text(script.replace(" --gpus-per-node=4", ""))
    slurm(
        "sbatch", "--wait", "--ntasks-per-node=1", "job.sh", *socket_ranks(matrix_data, **slow_rank)
    )
    [merged] = (path for path in Path().glob("iopf-*.sqlite") if "rank" not in path.name)
    assert_rank_1_waits_for_its_disk(report(merged), "node-b")


def test_one_srun_for_each_node(slurm, matrix_data, slow_rank):
    job = ranks_job(matrix_data, "gloo", **slow_rank)[1:]
    steps = [
        shlex.join(
            words(
                [
                    "srun",
                    "-N1",
                    "-n1",
                    "-w",
                    name,
                    "iopf",
                    "run",
                    "-o",
                    "rank-%h.sqlite",
                    *torchrun(node, 1),
                    *job,
                ]
            )
        )
        for node, name in enumerate(ADDRESSES)
    ]
    slurm("salloc", "-N2", "sh", "-c", " & ".join(steps) + "; wait")
    assert_rank_1_waits_for_its_disk(merge(), "node-b")


def in_interactive_shell(slurm, line):
    """The other seven tasks read no input, and end at once."""
    Path("typed").write_text(f"{line}; touch done; exit\n")
    slurm("script", "-qec", "srun -N2 -n8 --pty bash --norc", "/dev/null", input=". ./typed\n")
    wait_until(Path("done").exists)


def test_a_job_in_an_interactive_shell_is_no_rank(slurm, matrix_data, slow_disk):
    job = rig.marked_job(slow_disk(matrix_data), steps=20)
    in_interactive_shell(slurm, shlex.join(words(["iopf", "run", "-o", "run.sqlite", *job])))
    parsed = report("run.sqlite")
    assert (parsed["ranks"], verdict(parsed)) == ([], ("storage_read", True))
    assert parsed["what_if"] != []


def test_ranks_that_are_started_from_an_interactive_shell(slurm, matrix_data, slow_rank):
    step = ["srun", "--overlap", "-N2", "-n2", "iopf", "run", "-o", "rank-%r.sqlite"]
    in_interactive_shell(
        slurm,
        shlex.join(words([*step, *socket_ranks(matrix_data, **slow_rank)])),
    )
    assert_rank_1_waits_for_its_disk(merge(), "node-b")
