"""Every way of reading is measured, or is reported as unseen. It is never shown as no I/O."""

import json
import shutil
import sys
from pathlib import Path

import fixtures
import pytest
from harness import (
    INPUT_CAUSES,
    SAMPLE,
    Recording,
    costliest_place,
    device_bytes_read,
    forbidden,
    in_slow_tier,
    job,
    query,
    run,
    share,
    verdict,
    warnings_of,
)


def fio(path, engine, *options):
    if not shutil.which("fio"):
        forbidden("fio is not installed")
    run(["fio", "--version"])  # so that the only bytes to come from the disk are the file's
    command = ["fio", "--name=test", f"--filename={path}", "--readonly", "--rw=randread", "--bs=8k"]
    recording = Recording([*command, f"--ioengine={engine}", "--output-format=json", *options])
    truth = json.loads(recording.stdout)["jobs"][0]["read"]
    assert truth["total_ios"] == 1024
    return recording, truth


@pytest.mark.parametrize("direct", [0, 1])
@pytest.mark.parametrize("engine", ["sync", "psync", "pvsync2", "libaio"])
def test_counts_equal_fios(engine, direct, shards, direct_reads):
    path = shards / "shard-0.bin"
    depth = 8 if engine == "libaio" else 1
    recording, truth = fio(path, engine, f"--direct={direct}", f"--iodepth={depth}")
    assert recording.reads_under(shards) == {str(path): [truth["total_ios"], truth["io_bytes"]]}
    parsed = recording.report("--window", "0:3600")
    assert "unexplained" not in warnings_of(parsed)
    assert parsed["places"][0]["max_queue_depth"] == (8 if engine == "libaio" else None)


def test_fios_mmap_engine_is_measured(shards, block_device):
    folder, _ = block_device(shards)
    recording, truth = fio(folder / "shard-0.bin", "mmap")
    [(size, stall)] = query(
        recording.path, "SELECT device_bytes, stall_ns FROM files WHERE path LIKE '%.bin'"
    )
    assert size == pytest.approx(truth["io_bytes"], rel=0.05)
    assert stall > 0


@pytest.mark.parametrize("direct", [0, 1])
@pytest.mark.parametrize(("engine", "name"), [("posixaio", "POSIX AIO"), ("io_uring", "io_uring")])
def test_fios_hidden_engines_are_reported(engine, name, direct, shards, direct_reads):
    """fio evicts the file first, so the kernel counts its bytes either way."""
    recording, truth = fio(shards / "shard-0.bin", engine, f"--direct={direct}")
    parsed = recording.report()
    assert parsed["coverage"]["unexplained_bytes"] == pytest.approx(truth["io_bytes"], rel=0.05)
    assert name in warnings_of(parsed)
    assert "unexplained" in warnings_of(parsed)
    assert "No input pipeline" not in warnings_of(parsed)
    assert parsed["verdict"]["input_bound"] is None


@pytest.mark.parametrize("options", [[], ["--delay", 0.3, "--duration", 1.5]])
def test_a_child_that_drops_the_preload_is_named_with_its_bytes(options, shards):
    program = f"""if True:
        import subprocess, time
        time.sleep(1)
        subprocess.run(["/bin/cat", "{shards}/shard-0.bin"], env={{}}, stdout=subprocess.DEVNULL)
        time.sleep(2)
    """
    parsed = Recording([sys.executable, "-c", program], *options).report()
    assert "environment had been cleared: /bin/cat. Pass LD_PRELOAD" in warnings_of(parsed)
    assert parsed["coverage"]["unexplained_bytes"] == pytest.approx(8 << 20, rel=0.05)
    assert parsed["verdict"]["input_bound"] is None


def test_reads_inside_the_c_library_are_unexplained():
    Path("numbers").write_text("12345678 " * 500_000)
    program = """if True:
        import ctypes
        libc = ctypes.CDLL(None)
        libc.fopen.restype = ctypes.c_void_p
        libc.fscanf(ctypes.c_void_p(libc.fopen(b"numbers", b"r")), b"%*[0-9 ]")
    """
    parsed = Recording([sys.executable, "-c", program]).report()
    assert parsed["coverage"]["unexplained_bytes"] == pytest.approx(4_500_000, rel=0.05)
    assert parsed["verdict"]["input_bound"] is None


def test_programs_that_are_traced_or_never_start_are_not_named():
    program = """if True:
        import os, subprocess
        for _ in range(50):
            os.waitpid(os.posix_spawnp("true", ["true"], os.environ), 0)
            subprocess.run("true; no-such-program", shell=True, stderr=subprocess.DEVNULL)
        os.execvp("true", ["true"])
    """
    text = warnings_of(Recording([sys.executable, "-c", program]).report())
    assert "Not traced" not in text
    assert "unexplained" not in text


@pytest.mark.parametrize("options", [[], in_slow_tier(["--delay", 1])])
@pytest.mark.parametrize(
    ("shape", "holder"), [("one_mapping", "shard-0.bin"), ("many_mappings", "")]
)
def test_page_faults_go_to_the_file_or_its_folder(shape, holder, options, shards, block_device):
    folder, _ = block_device(shards, slow=True)
    recording = Recording(job("loop", "cpu", shape, folder, 120), *options)
    parsed, truth = recording.report(), recording.truth()
    assert verdict(parsed) == ("storage_read", True)
    assert share(parsed, *INPUT_CAUSES) == pytest.approx(
        100 * truth["planted"] / truth["elapsed"], abs=5
    )
    assert costliest_place(parsed) == str(folder)
    assert parsed["files"][0]["path"] == f"{folder}/{holder}"
    unknown = query(recording.path, "SELECT count(*) FROM files WHERE stall_ns IS NULL")
    assert unknown == [(0 if holder else 8,)]


@pytest.mark.parametrize(("slow", "name"), [(True, "hard disk"), (False, "disk")])
def test_a_disk_that_claims_to_rotate_must_also_seek(slow, name, shards, block_device):
    folder, device = block_device(shards, slow=slow)
    claim = Path("/sys/block", Path(device).name, "queue/rotational")
    earlier = claim.read_text()
    claim.write_text("1")
    before = device_bytes_read(device)
    command = [SAMPLE, "--device", "cpu", "--data", folder, "--direct", "--hidden", 4]
    recording = Recording([*command, "--readers", 1, "--steps", 8 if slow else 500])
    claim.write_text(earlier)
    parsed = recording.report("--window", "0:3600")
    [mount] = parsed["mounts"]
    assert (parsed["places"][0]["storage"], mount["rotational"]) == (name, True)
    assert mount["disk_bytes_read"] == pytest.approx(device_bytes_read(device) - before, rel=0.05)
    assert mount["busy_percent"] > (80 if slow else 0)


@pytest.fixture
def slow_server():
    with fixtures.slow_server() as address:
        yield address


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("shape", ["download_inline", "download_in_worker"])
def test_samples_over_tcp(shape, device, slow_server):
    parsed = Recording(job("loop", device, shape, f"http://{slow_server}/")).report()
    assert verdict(parsed) == ("network", True)
    assert parsed["verdict"]["storage_part"] == "main"
    place = parsed["places"][0]
    assert (place["path"], place["storage"], place["device_bytes"]) == (slow_server, "TCP", None)
    assert place["bytes_read"] == pytest.approx(60 * 100_000, rel=0.1)


def test_an_upload_is_not_input(slow_server):
    parsed = Recording(job("loop", "cpu", "upload", f"http://{slow_server}/")).report()
    assert share(parsed, *INPUT_CAUSES) == 0
    assert parsed["places"] == []
