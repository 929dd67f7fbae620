"""Ways to start ranks on one host. The truth is which rank was given the slow disk."""

import shlex
import subprocess
import sys

import pytest
import rig
from harness import (
    IOPF,
    Recording,
    from_conda,
    in_slow_tier,
    iopf,
    query,
    report,
    run,
    verdict,
    warnings_of,
    words,
)
from rank_jobs import (
    assert_no_rank_is_blamed,
    assert_rank_1_waits_for_its_disk,
    free_port,
    merge,
    ranks_job,
    stragglers,
)


@pytest.fixture(params=["one_slow_disk", in_slow_tier("fast_disks")])
def storage(request):
    if request.param == "one_slow_disk":
        return request.getfixturevalue("slow_rank"), assert_rank_1_waits_for_its_disk
    return {"step_ms": 60, "steps": 30}, assert_no_rank_is_blamed


def test_iopf_around_torchrun(matrix_data, storage):
    settings, check = storage
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    job = ranks_job(matrix_data, "gloo", workers=1, **settings)[1:]
    one_task_of_srun = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1", "SLURM_JOB_ID": "77"}
    variables = {**rig.environment(), **one_task_of_srun, "GLOO_SOCKET_IFNAME": "lo"}
    parsed = Recording([*torchrun, *job], env=variables).report()
    check(parsed)
    assert parsed["run"]["job"] == "77"


@pytest.mark.slow
def test_iopf_inside_horovods_launcher(matrix_data, storage):
    settings, check = storage
    programs = from_conda("horovod=0.28.1", "pytorch-cpu", "mpich", "python=3.9") / "bin"
    job = ranks_job(matrix_data, "horovod", workers=1, **settings)[1:]
    launcher = [programs / "mpirun", "-hosts", "127.0.0.1", "-n", 2]
    command = [*launcher, IOPF, "run", "-o", "rank-%r.sqlite", "--", programs / "python", *job]
    result = run(command, env=rig.environment())
    assert result.returncode == 0, result.stderr
    check(merge())


@pytest.mark.slow
def test_iopf_inside_open_mpi_whose_ranks_spin_while_they_wait(matrix_data, slow_rank):
    launcher = [
        "mpirun.openmpi",
        "--allow-run-as-root",
        "--oversubscribe",
        "--bind-to",
        "none",
        "-n",
        2,
    ]
    job = ranks_job(matrix_data, "open_mpi", **slow_rank)
    result = run(
        [*launcher, IOPF, "run", "-o", "rank-%r.sqlite", "--", *job], env=rig.environment()
    )
    assert result.returncode == 0, result.stderr
    assert_rank_1_waits_for_its_disk(merge())
    assert report("rank-0.sqlite")["verdict"]["input_bound"] is None


def with_variables(**variables):
    named = {name: str(value) for name, value in variables.items()}
    return {**rig.environment(), "GLOO_SOCKET_IFNAME": "lo", **named}


def unnamed_ranks(program, data, **settings):
    defaults = {
        "data": str(data),
        "steps": 40,
        "step_ms": 15,
        "backend": "sockets",
        "port": free_port(),
    }
    return rig.command_of(program, {**defaults, **settings})


@pytest.mark.parametrize(
    ("program", "way"),
    [
        ("spawned_ranks", {"spawns_a_helper": True}),
        ("spawned_ranks", {"device": "double"}),
        in_slow_tier("spawned_ranks", {"backend": "gloo", "workers": 1}),
        in_slow_tier("lightning_ranks", {"workers": 1}),
    ],
    ids=["spawn", "spawn_on_gpus", "torch_spawn", "lightning"],
)
def test_ranks_that_no_variable_names(program, way, matrix_data, storage):
    settings, check = storage
    check(
        Recording(
            unnamed_ranks(program, matrix_data, **way, **settings), env=with_variables()
        ).report()
    )
    assert report("run.sqlite")["run"]["ranks"] == 2
    iopf("export", "run.sqlite", "-o", "events.db", check=True)
    readers = (
        "SELECT DISTINCT rank FROM events WHERE path LIKE '%/class-%/%.bin' AND pid ORDER BY 1"
    )
    assert query("events.db", readers) == [(0,), (1,)]


def test_a_rank_that_is_refused_until_the_first_one_listens(matrix_data):
    job = unnamed_ranks("spawned_ranks", matrix_data, listens_after_ms=500)
    parsed = Recording(job, env=with_variables()).report()
    assert [rank["rank"] for rank in parsed["ranks"]] == [0, 1]


@pytest.mark.parametrize("per_node", [1, 2])
def test_a_helper_that_inherits_a_ranks_number_is_not_its_trainer(matrix_data, per_node):
    settings = {"backend": "unseen", "nodes": 2, "per_node": per_node, "spawns_a_helper": True}
    job = unnamed_ranks("spawned_ranks", matrix_data, **settings)
    recording = Recording(job, env=with_variables())
    parsed = recording.report()
    assert parsed["run"]["ranks"] == 2 * per_node
    assert len(parsed["devices"]) == per_node
    assert all(device["span_ns"] > 20 * 15e6 for device in parsed["devices"]), "half of the steps"


def test_trainers_that_have_nothing_to_do_with_each_other_are_no_ranks(matrix_data):
    job = rig.marked_job(matrix_data, workers=2, steps=40)
    parsed = Recording(["sh", "-c", '"$@" & "$@"; wait', "sh", *job], env=with_variables()).report()
    assert parsed["ranks"] == []


def test_two_jobs_at_once_are_not_ranks_of_one(matrix_data):
    jobs = [
        shlex.join(words(unnamed_ranks("spawned_ranks", matrix_data, device="double")))
        for _ in range(2)
    ]
    assert (
        Recording(["sh", "-c", " & ".join(jobs) + "; wait"], env=with_variables()).report()["ranks"]
        == []
    )


def record_nodes(commands, variables):
    nodes = [
        subprocess.Popen(
            words([IOPF, "run", "-o", f"rank-{node}.sqlite", *command]),
            env=with_variables(**variables(node)),
        )
        for node, command in enumerate(commands)
    ]
    assert [node.wait(timeout=120) for node in nodes] == [0] * len(nodes)
    return merge()


OUTER_LAUNCHERS = {
    "none": lambda node: {},
    "kubeflow_counts_nodes": lambda node: {"RANK": node, "WORLD_SIZE": 2},
    "kubeflow_counts_ranks": lambda node: {"RANK": node, "WORLD_SIZE": 4},
    "one_srun": lambda node: {"SLURM_PROCID": node, "SLURM_STEP_NUM_TASKS": 2, "SLURM_STEP_ID": 0},
    "an_srun_each": lambda node: {
        "SLURM_PROCID": 0,
        "SLURM_STEP_NUM_TASKS": 1,
        "SLURM_STEP_ID": node,
    },
}


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("kubeflow_counts_ranks", "variables"),
        ("one_srun", "spawn"),
        in_slow_tier("an_srun_each", "variables"),
        in_slow_tier("none", "spawn"),
        in_slow_tier("kubeflow_counts_nodes", "variables"),
        in_slow_tier("kubeflow_counts_nodes", "spawn"),
        in_slow_tier("an_srun_each", "spawn"),
    ],
)
def test_two_nodes_with_two_ranks_each(outer, inner, matrix_data, slow_rank):
    settings = {
        "device": "double",
        "port": free_port(),
        "by_rank": {"2": slow_rank["by_rank"]["1"]},
    }
    if inner == "spawn":
        commands = [
            unnamed_ranks("spawned_ranks", matrix_data, node=node, nodes=2, **settings)
            for node in (0, 1)
        ]
    else:
        script = 'cat /etc/passwd; for rank in $0; do RANK=$rank WORLD_SIZE=4 "$@" & done; wait'
        job = ranks_job(matrix_data, "sockets", **settings)
        commands = [["sh", "-c", script, ranks, *job] for ranks in ("0 1", "2 3")]
    parsed = record_nodes(commands, OUTER_LAUNCHERS[outer])
    assert [rank["rank"] for rank in parsed["ranks"]] == [0, 1, 2, 3]
    assert (parsed["run"]["ranks"], stragglers(parsed)) == (4, [2])
    assert verdict(parsed) == ("storage_read", True)


def test_ranks_of_two_steps_are_not_merged():
    for step in (0, 1):
        variables = with_variables(SLURM_PROCID=step, SLURM_STEP_NUM_TASKS=2, SLURM_STEP_ID=step)
        Recording(["true"], name=str(step), env=variables)
    assert "launches 0 and 1" in iopf("merge", "-o", "job.sqlite", 0, 1).stderr


def test_a_job_in_the_shell_of_srun_pty_is_no_rank(matrix_data, slow_disk):
    variables = with_variables(SLURM_PROCID=0, SLURM_STEP_NUM_TASKS=8, SLURM_PTY_PORT=40000)
    parsed = Recording(rig.marked_job(slow_disk(matrix_data), steps=20), env=variables).report()
    assert (parsed["run"]["rank"], parsed["ranks"], verdict(parsed)) == (
        None,
        [],
        ("storage_read", True),
    )


@pytest.mark.parametrize(
    ("device", "names", "answer"),
    [
        ("double", ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), False),
        ("cpu", ("RANK", "WORLD_SIZE"), False),
        ("cpu", ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), None),  # it may be spinning
        ("cpu", ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "PMIX_RANK"), None),
    ],
)
def test_a_rank_that_never_waits_answers_for_itself(device, names, answer, matrix_data):
    job = rig.marked_job(matrix_data, device=device, workers=1, steps=20, step_ms=50)
    parsed = Recording(
        job, env=with_variables(**dict(zip(names, (3, 8, 3), strict=False)))
    ).report()
    assert parsed["verdict"]["input_bound"] is answer
    assert ("merge_ranks" in rig.finding_ids(parsed)) == (answer is None)
    assert ("lacks ranks 0-2, 4-7" in warnings_of(parsed)) == (answer is False)
