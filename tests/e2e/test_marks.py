"""The Python hook, and the marks that a program sets itself."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Recording, forbidden, from_conda, in_slow_tier, iopf, run

STATE = """
import sys
print(sorted(sys.modules), sys.path, getattr(sys.modules.get("sitecustomize"), "__file__", None))
"""

LOOP = """
import sys, torch
loader = torch.utils.data.DataLoader(torch.arange(80.0), batch_size=4)
print(sum(batch.sum() for batch in loader), sorted(sys.modules))
"""


def same_with_iopf(command, *options, **run_options):
    """Returns the recording, having compared it with a bare run."""
    bare = run(command, **run_options)
    assert bare.returncode == 0, bare.stderr
    recording = Recording(command, "--force", *options, **run_options)
    assert recording.stdout == bare.stdout
    said = recording.stderr.split("a report\n", 1)[1]
    assert said.startswith(bare.stderr + "\n")
    return recording


@pytest.fixture(scope="session", params=["2.7", "3.5", "3.6", "current"])
def python(request):
    if request.param == "current":
        return sys.executable
    return from_conda(f"python={request.param}") / "bin/python"


@pytest.mark.parametrize("search_path", [None, "", "own", "own:"])
def test_the_hook_leaves_no_trace_and_runs_the_jobs_own(python, search_path):
    Path("own").mkdir()
    Path("own/sitecustomize.py").write_text("print('mine ran')\n")
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    environment.pop("PYTHONPATH", None)
    if search_path is not None:
        environment["PYTHONPATH"] = search_path
    recording = same_with_iopf([python, "-c", STATE], env=environment)
    assert recording.stdout.count("mine ran") == bool(search_path)


def test_an_error_in_the_jobs_own_is_still_shown():
    Path("sitecustomize.py").write_text("import missing_module\n")
    recording = same_with_iopf([sys.executable, "-c", STATE], env={**os.environ, "PYTHONPATH": "."})
    assert "missing_module" in recording.stderr


def test_a_data_loader_is_marked_and_nothing_is_imported_for_it():
    phases = same_with_iopf([sys.executable, "-c", LOOP]).report("--window", "all")["phases"]
    assert (phases["step_source"], phases["steps"], phases["epochs"]) == ("batches", 19, 1)


def test_loaders_with_no_length_and_persistent_workers():
    program = """if True:
        import sys, torch
        from torch.utils.data import DataLoader, IterableDataset
        class Stream(IterableDataset):
            def __iter__(self):
                return iter(range(4))
        class Batches:
            def __iter__(self):
                return iter([[0, 1], [2]])
        class Wrapped(DataLoader):
            def __iter__(self):
                yield from super().__iter__()
        options = {"num_workers": 1, "persistent_workers": True}
        for loader in (DataLoader(Stream(), **options), Wrapped(range(4), **options),
                       DataLoader(range(4), batch_sampler=Batches(), **options)):
            print([list(loader) for epoch in range(3)])
    """
    same_with_iopf([sys.executable, "-c", program])


@pytest.mark.parametrize("flag", ["-I", "-S", "-E"])
def test_python_that_ignores_its_environment(flag):
    same_with_iopf([sys.executable, flag, "-c", "import sys; print(sorted(sys.modules))"])


@pytest.mark.parametrize("inner", ["step", in_slow_tier("forward")])
def test_an_nvtx_range_around_the_whole_loop_is_not_loading(inner):
    program = f"""if True:
        import time, torch
        with torch.cuda.nvtx.range("dataloader"):
            for batch in torch.utils.data.DataLoader(range(60)):
                with torch.cuda.nvtx.range("{inner}"):
                    time.sleep(0.02)
    """
    parsed = same_with_iopf([sys.executable, "-c", program]).report()
    assert parsed["verdict"]["input_bound"] is False


def test_python_off_leaves_the_search_path_alone():
    same_with_iopf(["sh", "-c", 'echo "${PYTHONPATH-unset}"'], "--python", "off")
    refused = iopf("run", "--python", "no", "--", "true")
    assert refused.returncode == 125
    assert "on or off" in refused.stderr


@pytest.mark.slow
def test_under_torch_compile():
    program = """if True:
        import torch
        graphs = []
        def backend(graph, inputs):
            graphs.append(graph.code)
            return graph.forward
        loader = torch.utils.data.DataLoader(torch.arange(80.0), batch_size=4)
        @torch.compile(backend=backend)
        def epoch(total):
            for batch in loader:
                total = total + batch.sin().sum()
            return total
        @torch.compile(backend=backend)
        def step(batches):
            return next(batches).cos().sum()
        batches = iter(loader)
        print(epoch(torch.zeros(())), [step(batches) for _ in range(20)], graphs)
    """
    phases = same_with_iopf([sys.executable, "-c", program]).report("--window", "all")["phases"]
    assert phases["steps"] == 39


def test_a_loaders_error_reaches_the_job_and_ends_the_mark():
    program = """if True:
        import time, torch
        loader = torch.utils.data.DataLoader(range(30), collate_fn=lambda batch: 1 / batch[0])
        batches = iter(loader)
        try:
            next(batches)
        except ZeroDivisionError as error:
            print(error)
        for batch in batches:
            time.sleep(0.02)
    """
    parsed = same_with_iopf([sys.executable, "-c", program]).report()
    assert (parsed["verdict"]["bound"], parsed["verdict"]["input_bound"]) == ("host_wait", False)


def test_marks_do_nothing_without_iopf_and_count_steps_with_it():
    program = """if True:
        import time, iopf_marks
        for step in range(30):
            iopf_marks.step()
            for part in range(3):
                with iopf_marks.loading():
                    time.sleep(0.002)
    """
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "probes/marks")}
    parsed = same_with_iopf([sys.executable, "-c", program], env=environment).report()
    assert (parsed["phases"]["step_source"], parsed["phases"]["steps"]) == ("step_marks", 29)
    assert parsed["verdict"]["bound"] == "loader_other"


@pytest.mark.parametrize("compiler", [["cc", "-xc", "-no-pie"], ["c++", "-xc++"]])
def test_the_installed_header(compiler, tmp_path):
    if not shutil.which(compiler[0]):
        forbidden(f"no {compiler[0]}")
    run(["cmake", "--install", BUILD, "--prefix", tmp_path], check=True)
    assert Path("share/iopf/iopf_marks.py").exists()
    assert Path("lib/iopf/python/sitecustomize.py").exists()
    source = """#include <iopf.h>
        #include <unistd.h>
        int main(void) {
            for (int step = 0; step < 30; step++) {
                if (step % 10 == 0) iopf_epoch(10);
                iopf_step(); iopf_load_begin(); usleep(1000); iopf_load_end();
            }
        }"""
    built = run([*compiler, "-Wall", "-Wextra", "-Werror", "-Iinclude", "-", "-ldl"], input=source)
    assert built.returncode == 0, built.stderr
    phases = same_with_iopf(["./a.out"]).report("--window", "all")["phases"]
    assert (phases["steps"], phases["epochs"]) == (29, 3)
