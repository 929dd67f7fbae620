"""Other profilers' traces. The truth is in the shared traces' folder, or in a made-up trace."""

import gzip
import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest
import traces
from harness import IOPF, ROOT, in_slow_tier, iopf, length_of, report, share, verdict, warnings_of

REAL = Path(os.environ.get("IOPF_TRACES", ROOT.parent / "shared/traces"))
needs_real_traces = pytest.mark.skipif(not REAL.is_dir(), reason=f"no real traces in {REAL}")
READINGS = {
    "kineto_resnet50_workers0.json.gz": [True],
    "kineto_resnet50_workers4.json.gz": [False],
    "hta_nccl128_rank0.json.gz": [False, None],
    "hta_nccl128_rank1.json.gz": [False, None],
    "hta_a100_ddp2_rank0.json.gz": [False, None],
    "nsys_2gpu_nccl.sqlite": [False, None],
}


def imported(trace):
    if isinstance(trace, bytes):
        Path("trace.json").write_bytes(trace)
        trace = "trace.json"
    result = iopf("import", trace, "-o", "run.sqlite", "--force")
    assert result.returncode == 0, result.stderr
    return report("run.sqlite", "--window", "all")


def refusal(content, name="trace.json"):
    Path(name).write_bytes(content)
    result = iopf("import", name, "-o", "run.sqlite")
    assert result.returncode == 1
    assert os.listdir() == [name]
    return result.stderr


def figures(parsed):
    keys = ("index", "span_ns", "busy_ns", "idle_ns", "collective_only_ns")
    return [[device[key] for key in keys] for device in parsed["devices"]]


def expected(name):
    keys = ("device", "span_ns", "busy_ns", "idle_ns", "nccl_only_ns")
    devices = json.loads((REAL / "expected.json").read_text())[name]
    return [[device[key] for key in keys] for device in devices]


@needs_real_traces
@pytest.mark.parametrize("name", READINGS)
def test_real_traces(name):
    parsed = imported(REAL / name)
    assert figures(parsed) == expected(name)
    assert parsed["verdict"]["input_bound"] in READINGS[name]
    if READINGS[name] == [True]:
        assert parsed["verdict"]["bound"] == "loader_other"
        in_loader = parsed["devices"][0]["idle_causes_ns"]["loader_other"]
        assert in_loader == pytest.approx(286_877_000, rel=0.1)


@pytest.fixture(params=["made_up", pytest.param("real", marks=needs_real_traces)])
def clean(request):
    if request.param == "real":
        text = gzip.decompress((REAL / "hta_a100_ddp2_rank0.json.gz").read_bytes())
        return json.loads(text)
    return traces.training(40, 3000, 5000, collective_us=500)


def shuffled(trace):
    events = random.Random(0).sample(trace["traceEvents"], len(trace["traceEvents"]))
    return json.dumps({**trace, "traceEvents": events}).encode()


def with_first(trace, event):
    return json.dumps(trace).encode().replace(b'"traceEvents": [', b'"traceEvents": [%s, ' % event)


def in_kernels(trace, old, new):
    """Damages every kernel's event, so that dropping them would show."""
    lines = [
        json.dumps(event).encode().replace(old, new, event.get("cat") == "kernel")
        for event in trace["traceEvents"]
    ]
    return b'{"traceEvents": [%s]}' % b",\n".join(lines)


SAME_FIGURES = {
    "byte_order_mark": lambda trace: json.dumps(trace).encode("utf-8-sig"),
    "pretty_with_crlf": lambda trace: json.dumps(trace, indent=2).replace("\n", "\r\n").encode(),
    "bare_array": lambda trace: json.dumps(trace["traceEvents"]).encode(),
    "gzip_named_json": lambda trace: gzip.compress(json.dumps(trace).encode(), 1),
    "out_of_order": shuffled,
    "quoted_numbers": lambda trace: re.sub(
        r'("(?:ts|dur|correlation)": )([\d.]+)', r'\1"\2"', json.dumps(trace)
    ).encode(),
    "windows_path": lambda trace: in_kernels(
        trace, b'"args": {', rb'"args": {"file": "C:\users\new\x\", '
    ),
    "not_utf8": lambda trace: in_kernels(trace, b'"name": "', b'"name": "\xff\xfe'),
    "infinite_bandwidth": lambda trace: in_kernels(
        trace, b'"args": {', b'"args": {"memory bandwidth (GB/s)": inf, '
    ),
}


def test_a_trace_as_it_arrives_gives_the_clean_ones_figures(clean):
    truth = figures(imported(json.dumps(clean).encode()))
    for name, damage in SAME_FIGURES.items():
        parsed = imported(damage(clean))
        assert (name, figures(parsed), parsed["coverage"]["dropped_events"]) == (name, truth, 0)


def test_a_broken_event_is_counted_and_costs_no_other(clean):
    truth = figures(imported(json.dumps(clean).encode()))
    frame = b'{"ph": "X", "cat": "python_function", "name": "f("a",\n "b") x", "ts": 5, "dur": 1}'
    unstarted = json.dumps(traces.event("kernel", "gemm", 0, 5, device=0, stream=7)).encode()
    for event in (frame, unstarted):
        parsed = imported(with_first(clean, event))
        assert (figures(parsed), parsed["coverage"]["dropped_events"]) == (truth, 1)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_off_trace_gives_what_it_holds(pack):
    whole = pack(json.dumps(traces.training(400, 3000, 5000)).encode())
    parsed = imported(whole[: len(whole) // 2])
    assert parsed["coverage"]["partial"]
    assert 150 < parsed["devices"][0]["busy_ns"] / 5e6 < 250
    assert verdict(parsed) == ("loader_other", True)


def test_times_stay_exact_to_the_nanosecond():
    kernel = '{"ph":"X","cat":"kernel","name":"k","pid":0,"tid":7,"ts":%s,"dur":%s}'
    events = [kernel % ("1712345678901234.567", "1.001"), kernel % ("1712345678901240.001", ".002")]
    [device] = imported(f"[{','.join(events)}]".encode())["devices"]
    assert (device["span_ns"], device["busy_ns"]) == (5436, 1003)


def test_an_amd_trace_and_other_names_for_collectives():
    text = json.dumps(traces.training(40, 3000, 5000, collective_us=500))
    truth = imported(text.encode())["devices"]
    text = text.replace("cudaLaunchKernel", "hipExtModuleLaunchKernel")
    for collective in ("rccl_main_kernel", "ncclSymkDevKernel", "ncclAllReduceRingLLKernel"):
        assert imported(text.replace("ncclKernel", collective).encode())["devices"] == truth


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b'[{"name":"add","ph":"X","ts":1,"dur":2,"pid":"CPU functions"}]', "t", "no GPU events"),
        (
            b"NVIDIA Tegra Profiler Report",
            "a b.nsys-rep",
            "nsys export --type sqlite 'a b.nsys-rep'",
        ),
        (b"", "t.json", "is not a trace"),
        (b'[{"x":' + b"[" * 100, "t.json", "nests more than 64 deep"),
        (b'[{"x":"' + b"a" * (17 << 20), "t.json", "longer than 16 MiB"),
    ],
    ids=["no_gpu", "nsys_rep", "empty", "deep", "long"],
)
def test_refusals(content, name, message):
    assert message in refusal(content, name)


@needs_real_traces
def test_an_nsight_export_without_nvtx():
    shutil.copyfile(REAL / "nsys_2gpu_nccl.sqlite", "export")
    with sqlite3.connect("export") as database:
        database.execute("DROP TABLE NVTX_EVENTS")
    assert figures(imported("export")) == expected("nsys_2gpu_nccl.sqlite")


def write_nsight_export(rows):
    with sqlite3.connect("export") as database:
        database.executescript("""
            CREATE TABLE StringIds(id, value);
            INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'cudaLaunchKernel'), (3, 'pread64'),
                (4, 'ncclDevKernel_AllReduce');
            CREATE TABLE OSRT_API(start, end, globalTid, nameId);
            CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME(start, end, globalTid, correlationId, nameId);
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL(
                start, end, globalPid, correlationId, deviceId, streamId, demangledName);
        """)
        for table, row in rows:
            database.execute(f"INSERT INTO {table} VALUES {row}")


def nsight_steps(gpu, reads_ms=0, collective_ms=0):
    """Steps of 10 ms, of which 6 are a kernel."""
    process, millisecond = (100 + gpu) << 24, 1_000_000
    for step in range(1, 41):
        at, thread = step * 10 * millisecond, process + 100 + gpu
        yield "CUPTI_ACTIVITY_KIND_RUNTIME", (at - 10_000, at - 5000, thread, step, 2)
        yield "CUPTI_ACTIVITY_KIND_KERNEL", (at, at + 6 * millisecond, process, step, gpu, 7, 1)
        if reads_ms:
            yield "OSRT_API", (at - int(reads_ms * millisecond), at - 20_000, thread, 3)
        if collective_ms:
            times = (at + 6 * millisecond, at + int((6 + collective_ms) * millisecond))
            yield "CUPTI_ACTIVITY_KIND_KERNEL", (*times, process, 0, gpu, 7, 4)


def test_nsights_system_calls_explain_gaps():
    write_nsight_export(nsight_steps(0, reads_ms=4))
    parsed = imported("export")
    assert verdict(parsed) == ("storage_read", True)
    assert share(parsed, "storage_read") == pytest.approx(40, abs=1)


def test_nsights_processes_are_ranks():
    waiting = [row for gpu in (0, 1, 2, 4, 5) for row in nsight_steps(gpu, collective_ms=4)]
    write_nsight_export([*waiting, *nsight_steps(3, reads_ms=3.9, collective_ms=0.1)])
    parsed = imported("export")
    assert verdict(parsed) == ("storage_read", True)
    assert [rank["rank"] for rank in parsed["ranks"] if rank["straggler"]] == [3]
    assert parsed["verdict"]["input_share"] == pytest.approx(0.39, abs=0.01)


@needs_real_traces
def test_a_real_trace_from_rocprofv3():
    trace = json.loads(gzip.decompress((REAL / "tracelens_rocprofv3.json.gz").read_bytes()))
    [process] = trace["rocprofiler-sdk-tool"]
    of_rccl = {
        symbol["kernel_id"]
        for symbol in process["kernel_symbols"]
        if "ncclDev" in symbol["kernel_name"]
    }
    computing = length_of(
        (kernel["start_timestamp"], kernel["end_timestamp"])
        for kernel in process["buffer_records"]["kernel_dispatch"]
        if kernel["dispatch_info"]["kernel_id"] not in of_rccl
    )
    span, busy = 15_122_023_494, 4_233_112_334
    parsed = imported(REAL / "tracelens_rocprofv3.json.gz")
    assert figures(parsed) == [[0, span, busy, span - busy, busy - computing]]
    assert (parsed["devices"][0]["name"], parsed["verdict"]["input_bound"]) == (
        "AMD Instinct MI350X",
        None,
    )


@pytest.mark.parametrize(
    "form", [{}, {"indent": 2, "sort_keys": True}], ids=["as_written", "sorted"]
)
def test_rocprofs_ranges_copies_and_collectives(form):
    parsed = imported(json.dumps(traces.rocprof(40, 4000, 5000, 200, 800), **form).encode())
    [device] = parsed["devices"]
    assert (device["index"], device["name"], device["busy_ns"]) == (1, "MI325X", 40 * 6_000_000)
    assert (device["copy_only_ns"], device["collective_only_ns"]) == (40 * 200_000, 40 * 800_000)
    assert verdict(parsed) == ("loader_other", True)
    assert share(parsed, "loader_other") == pytest.approx(40, abs=1)


def test_a_trace_from_rocprofv3_that_is_cut_short():
    text = json.dumps(traces.rocprof(40, 4000, 5000, 200, 800))
    parsed = imported(text[: text.index('"memory_copy"') - 30].encode())
    assert parsed["devices"][0]["busy_ns"] == 40 * 5_800_000 - 800_000
    assert "cut short" in warnings_of(parsed)


@pytest.mark.parametrize("megabytes", [100, in_slow_tier(1000)])
def test_a_large_trace_is_streamed(megabytes):
    steps = megabytes * 2150
    with open("trace.json", "w") as file:
        file.write("[")
        file.writelines(f"{json.dumps(event)}," for event in traces.steps(steps, 300, 500))
        file.write("{}]")
    assert os.path.getsize("trace.json") > megabytes * 0.95e6
    timed = ["time", "-f", "%M", "-o", "peak", IOPF, "import", "trace.json", "-o", "run.sqlite"]
    subprocess.run(timed, check=True)
    os.remove("trace.json")
    assert int(Path("peak").read_text()) < 300_000
    parsed = report("run.sqlite", "--window", "all")
    assert parsed["devices"][0]["busy_ns"] == sum(
        500_000 + 1000 * (n * n % 13) for n in range(steps)
    )
    assert "cut" not in warnings_of(parsed)


@needs_real_traces
def test_two_real_ranks_keep_their_clocks_and_miss_the_others():
    for rank in range(2):
        iopf("import", REAL / f"hta_nccl128_rank{rank}.json.gz", "-o", rank, check=True)
    iopf("merge", "-o", "job.sqlite", 0, 1, check=True)
    parsed = report("job.sqlite")
    assert abs(parsed["ranks"][1]["clock_offset_ns"]) < 1e6
    assert "lacks ranks 2-127" in warnings_of(parsed)
    assert parsed["verdict"]["input_bound"] is None
