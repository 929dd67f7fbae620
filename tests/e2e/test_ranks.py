"""Jobs with ranks. The truth is which rank was given the slow disk, and the job's stopwatch."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import rig
import traces
from harness import (
    IOPF,
    Recording,
    iopf,
    query,
    report,
    run,
    verdict,
    wait_until,
    warnings_of,
    words,
)
from rank_jobs import (
    assert_rank_1_waits_for_its_disk,
    free_port,
    merge,
    ranks_job,
    stragglers,
)


def start_ranks(data, size=2, prefixes=(), **settings):
    command = ranks_job(data, "sockets", port=free_port(), **settings)
    return [
        subprocess.Popen(
            words([*dict(prefixes).get(rank, ()), IOPF, "run", "-o", "rank-%r.sqlite", *command]),
            env={**rig.environment(), "RANK": str(rank), "WORLD_SIZE": str(size)},
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        for rank in range(size)
    ]


def merged_job(data, **settings):
    """Returns the job's report, and each rank's own stopwatch."""
    truths = [json.loads(rank.communicate(timeout=60)[0]) for rank in start_ranks(data, **settings)]
    return merge(), truths


def test_on_gpus_the_others_wait_in_collectives(matrix_data, slow_rank):
    parsed, _ = merged_job(matrix_data, device="double", **slow_rank)
    assert_rank_1_waits_for_its_disk(parsed)
    assert parsed["devices"][0]["collective_only_ns"] > 0.5 * parsed["devices"][0]["span_ns"]

    alone = report("rank-0.sqlite")
    assert alone["verdict"]["input_bound"] is None
    assert alone["what_if"] == []
    [finding] = alone["findings"]
    before = [path.read_bytes() for path in sorted(Path().glob("rank-*"))]
    variables = {**os.environ, "PATH": f"{IOPF.parent}:{os.environ['PATH']}"}
    assert run(["sh", "-c", finding["command"]], env=variables).returncode == 0
    assert report("merged.sqlite")["devices"] == parsed["devices"]
    assert before == [path.read_bytes() for path in sorted(Path().glob("rank-*"))]

    straggler = report("rank-1.sqlite")
    assert verdict(straggler) == ("storage_read", True)
    assert straggler["what_if"] != [] and "merge_ranks" not in rig.finding_ids(straggler)

    reads = "SELECT sum(reads) FROM files WHERE path LIKE '%/class-%'"
    assert query("job.sqlite", reads) == [(2 * 40 * 4 * 2,)]


@pytest.mark.parametrize("seconds", [7, -4])
def test_a_wrong_clock_changes_nothing(seconds, matrix_data, slow_rank):
    wall_clock = ["env", "DONT_FAKE_MONOTONIC=1", "faketime", "-f", f"{seconds:+}s"]
    other_clocks = ["unshare", "--time", "--fork", "--monotonic", abs(seconds)]
    parsed, _ = merged_job(matrix_data, prefixes={1: other_clocks + wall_clock}, **slow_rank)
    assert_rank_1_waits_for_its_disk(parsed)
    assert parsed["ranks"][1]["clock_offset_ns"] / 1e9 == pytest.approx(seconds, abs=0.02)
    assert "Clocks were corrected from the ranks' steps, to within" in warnings_of(parsed)


@pytest.mark.slow
def test_ranks_that_are_traced_in_bursts(matrix_data):
    settings = {"device": "double", "kernels": 1000, "steps": 300}
    parsed, truths = merged_job(matrix_data, **settings, by_rank={"1": {"decode_ms": 4}})
    assert parsed["coverage"]["gpu_traced_share"] < 0.5
    assert stragglers(parsed) == [1]
    share = 100 * parsed["verdict"]["input_share"]
    assert share == pytest.approx(truths[1]["waiting_percent"], abs=4)
    assert parsed["devices"][0]["collective_only_ns"] > 0.4 * parsed["devices"][0]["span_ns"]
    assert parsed["ranks"][1]["clock_error_ns"] < 5e6


def test_the_first_ranks_checkpoints_are_not_input(matrix_data):
    parsed, _ = merged_job(matrix_data, device="double", by_rank={"0": {"saves": True}})
    assert verdict(parsed) == ("storage_write", False)
    assert stragglers(parsed) == [0]


def test_a_straggler_that_changes(matrix_data):
    parsed, truths = merged_job(matrix_data, size=3, device="double", slow_turn_ms=15)
    assert verdict(parsed) == ("preprocess", True)
    assert stragglers(parsed) == []
    assert rig.finding_ids(parsed)[0] == "changing_straggler"
    ceiling = rig.what_if(parsed, "no_input_wait")["speedup"]
    assert ceiling == pytest.approx(truths[0]["step_ms"] / 15, rel=0.15)


def test_killed_ranks_still_merge(matrix_data, slow_rank):
    ranks = start_ranks(matrix_data, steps=10000, **slow_rank)
    try:
        wait_until(lambda: steps_so_far("rank-1.sqlite") > 40)
    finally:
        for rank in ranks:
            os.killpg(rank.pid, signal.SIGKILL)
            rank.communicate()
    parsed = merge()
    assert parsed["coverage"]["partial"]
    assert_rank_1_waits_for_its_disk(parsed)


def steps_so_far(path):
    result = iopf("report", path, "--format", "json")
    return result.returncode == 0 and json.loads(result.stdout)["phases"]["steps"] or 0


def record_rank(name, **variables):
    Recording(["true"], name=name, env={**os.environ, **{k: str(v) for k, v in variables.items()}})


@pytest.mark.parametrize(
    ("rank", "size"),
    [
        ("RANK", "WORLD_SIZE"),
        ("HOROVOD_RANK", "HOROVOD_SIZE"),
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ],
)
def test_each_launchers_rank_beats_that_of_srun(rank, size):
    record_rank(
        "rank-%r.sqlite", **{"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 2, rank: 5, size: 8}
    )
    facts = report("rank-5.sqlite")["run"]
    assert (facts["rank"], facts["ranks"]) == (5, 8)


def test_merge_names_what_is_wrong():
    for rank in (0, 2):
        record_rank(f"rank-{rank}.sqlite", RANK=rank, WORLD_SIZE=4, SLURM_JOB_ID=1)
    record_rank("other.sqlite", RANK=1, WORLD_SIZE=4, SLURM_JOB_ID=2)
    shutil.copy("rank-2.sqlite", "copy.sqlite")
    for extra, complaint in (("copy", "rank 2 is given twice"), ("other", "of different jobs")):
        result = iopf(
            "merge", "-o", "job.sqlite", "rank-0.sqlite", "rank-2.sqlite", f"{extra}.sqlite"
        )
        assert result.returncode == 1
        assert complaint in result.stderr
        assert not list(Path().glob("job.*"))
    assert (
        iopf("merge", "--force", "-o", "rank-0.sqlite", "rank-0.sqlite", "rank-2.sqlite").returncode
        == 2
    )
    assert "lacks ranks 1, 3 of the job's 4" in warnings_of(merge())


def test_ranks_that_start_together_get_a_file_and_a_summary_each():
    with open("log", "a") as log:
        ranks = [subprocess.Popen([IOPF, "run", "true"], stderr=log) for _ in range(12)]
        assert [rank.wait() for rank in ranks] == [0] * 12
    assert len(list(Path().glob("iopf-*.sqlite"))) == len(list(Path().glob("iopf-*.html"))) == 12
    assert (
        Path("log").read_text().count("in it.\nIt ended before it was seen to train.\n\nTrainer")
        == 12
    )


def test_hundreds_of_ranks_show_their_spread_and_outliers():
    for rank in range(256):
        loading = 8000 if rank in (17, 200) else 100
        trace = traces.training(
            30, loading, 5000, collective_us=8100 - loading, rank=rank, ranks=256
        )
        Path("trace.json").write_text(json.dumps(trace))
        assert iopf("import", "trace.json", "-o", f"rank-{rank}.sqlite").returncode == 0
    parsed = merge()
    assert verdict(parsed) == ("loader_other", True)
    assert stragglers(parsed) == [17, 200]
    text = iopf("report", "job.sqlite").stdout
    assert "Over all 256 ranks" in text
    assert len(text.splitlines()) < 60


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("mpirun -H a,b -np 2 python t.py", "-np 2 iopf run -o 'rank-%r.sqlite' -- python t.py"),
        ("srun -n 8 ./train", "srun -n 8 iopf run -o 'rank-%r.sqlite' -- ./train"),
        ("sbatch job.sh", "only queues the job"),
        ("docker run image", "cannot be seen from here"),
    ],
)
def test_a_command_that_works_elsewhere_gets_advice_first(command, advice):
    program, *arguments = command.split()
    Path(program).symlink_to(shutil.which("true"))
    output = Recording([f"./{program}", *arguments]).stderr
    assert advice in output.split("recording to")[0].replace("./srun", "srun")


@pytest.mark.slow
def test_the_neighbours_in_a_ring_are_no_servers():
    Path("ring.py").write_text("""if True:
        import torch
        torch.distributed.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1000, 1000))
        for batch in torch.utils.data.DataLoader(torch.zeros(320, 1000), 8):
            model(batch).sum().backward()
    """)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=3"]
    variables = {**rig.environment(), "GLOO_SOCKET_IFNAME": "lo"}
    parsed = Recording([*launcher, "--master-addr=127.0.0.1", "ring.py"], env=variables).report()
    assert len(parsed["ranks"]) == 3
    assert [place["path"] for place in parsed["places"] if place["server"]] == []
