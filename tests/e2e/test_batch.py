"""What schedulers and notebooks do to a job."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import rig
from harness import BUILD, IOPF, ROOT, iopf, report, run, verdict, wait_until, words
from jupyter_client.manager import start_new_kernel


def test_the_schedulers_term_leaves_a_whole_run(matrix_data, slow_disk):
    job = rig.marked_job(slow_disk(matrix_data), workers=2, steps=10**6, device="cpu")
    command = words([IOPF, "run", "-o", "run.sqlite", "--", *job])
    variables = {**rig.environment(), "JOB_ID": "4711"}
    with subprocess.Popen(command, env=variables, start_new_session=True) as process:
        try:
            wait_until(lambda: "Yes" in iopf("report", "run.sqlite").stdout)
        finally:
            os.killpg(process.pid, signal.SIGTERM)
    assert process.returncode == -signal.SIGTERM
    assert not Path("run.sqlite.part").exists()
    parsed = report("run.sqlite")
    assert (parsed["run"]["job"], parsed["run"]["signal"]) == ("4711", signal.SIGTERM)
    assert verdict(parsed) == ("storage_read", True)


@pytest.mark.parametrize(
    ("script", "launcher", "variables"),
    [
        ("slurm.sh", "srun", {"SLURM_JOB_ID": "9"}),
        ("grid_engine.sh", "mpirun", {"JOB_ID": "9", "NSLOTS": "2"}),
    ],
)
def test_the_sample_scripts_with_a_stand_in_launcher(script, launcher, variables):
    Path(launcher).write_text("""#!/bin/sh
        while [ "$1" != iopf ]; do shift; done
        for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 "$@" & done
        wait
    """)
    Path(launcher).chmod(0o755)
    path = f"{Path.cwd()}:{BUILD}/bin:{os.environ['PATH']}"
    command = [ROOT / "samples/cluster" / script, "sleep", 0.1]
    result = run(command, env={**os.environ, **variables, "PATH": path})
    assert result.returncode == 0, result.stderr
    assert [rank["rank"] for rank in report("iopf-9.sqlite")["ranks"]] == [0, 1]


@pytest.mark.slow
def test_a_jupyter_kernel_outlives_an_interrupt(matrix_data, slow_disk, monkeypatch):
    specification = json.loads((ROOT / "samples/jupyter/kernel.json").read_text())
    Path("kernels/iopf").mkdir(parents=True)
    Path("kernels/iopf/kernel.json").write_text(json.dumps(specification))
    monkeypatch.setenv("JUPYTER_PATH", str(Path.cwd()))
    monkeypatch.setenv("PATH", f"{BUILD}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}")
    manager, client = start_new_kernel(kernel_name="iopf", env=rig.environment())
    try:
        client.execute_interactive("""if True:
            import glob, os, time, iopf_marks, work
            def train(folder, steps):
                for path in glob.glob(folder + "/class-*/*")[:steps]:
                    with iopf_marks.loading():
                        open(path, "rb").read()
                    work.spin(0.01)
                    if steps > 1000 and not os.path.exists("begun") and path.endswith("8.bin"):
                        open("begun", "w")
        """)
        client.execute(f"train('{matrix_data}', 1024)")
        wait_until(
            lambda: "No:" in iopf("report", "iopf-1.sqlite").stdout and Path("begun").exists()
        )
        manager.interrupt_kernel()
        assert client.get_shell_msg(timeout=30)["content"]["ename"] == "KeyboardInterrupt"
        wait_until(
            lambda: client.execute_interactive("time.sleep(1.5)")["content"]["status"] == "ok"
        )
        client.execute_interactive(f"train('{slow_disk(matrix_data)}', 40); time.sleep(1.2)")
        assert verdict(report("iopf-1.sqlite", "--window", "last")) == ("storage_read", True)
    finally:
        manager.shutdown_kernel()
        client.stop_channels()
    assert verdict(report("iopf-1.sqlite", "--window", "last")) == ("storage_read", True)
    assert Path("iopf-1.html").exists()
