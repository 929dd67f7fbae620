"""Made-up traces in the PyTorch profiler's format. Times are in microseconds."""

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def event(category, name, start, length, pid=100, tid=100, **arguments):
    fields = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid}
    return {**fields, "ts": start, "dur": length, "args": arguments}


def launch(name, start, length, correlation):
    yield event("cuda_runtime", "cudaLaunchKernel", start - 10, 5, correlation=correlation)
    yield event("kernel", name, start, length, 0, 7, device=0, stream=7, correlation=correlation)


def steps(count, loading_us, kernel_us, collective_us=0, name="gemm"):
    time = 1_000_000
    for step in range(count):
        yield event("user_annotation", LOADER, time, loading_us)
        time += loading_us + 20
        length = kernel_us + step * step % 13  # no two steps are quite alike
        yield from launch(name, time, length, 2 * step + 1)
        time += length
        if collective_us:
            yield from launch("ncclKernel_AllReduce", time, collective_us, 2 * step + 2)
            time += collective_us


def training(*arguments, rank=None, ranks=None, **settings):
    ranked = {"distributedInfo": {"rank": rank, "world_size": ranks}} if ranks else {}
    return {"schemaVersion": 1, **ranked, "traceEvents": list(steps(*arguments, **settings))}


def rocprof(count, loading_us, kernel_us, copy_us, collective_us):
    """What rocprofv3 writes of a loop on its second GPU, with the loader in a ROCTx range."""
    records = {"kernel_dispatch": [], "memory_copy": [], "hip_api": [], "marker_api": []}
    labels, time = [], 5_000_000

    def add(table, start, length, correlation, **more):
        times = {"start_timestamp": 1000 * start, "end_timestamp": 1000 * (start + length)}
        ids = {"thread_id": 77, "correlation_id": {"internal": correlation, "external": 0}}
        records[table].append({**ids, **times, **more})

    for first in range(1, 4 * count, 4):
        add("marker_api", time, loading_us, first)
        labels.append({"key": first, "value": "data loading"})
        time += loading_us + 10
        add("hip_api", time - 5, 4, first + 1, kind=1, operation=2)
        add(
            "memory_copy",
            time,
            copy_us,
            first + 1,
            src_agent_id={"handle": 10},
            dst_agent_id={"handle": 12},
            bytes=4096,
        )
        time += copy_us
        for symbol, length in ((2, kernel_us), (3, collective_us)):
            add("hip_api", time - 5, 4, first + symbol, kind=1, operation=1)
            dispatch = {"agent_id": {"handle": 12}, "queue_id": {"handle": 1}, "kernel_id": symbol}
            add("kernel_dispatch", time, length, first + symbol, dispatch_info=dispatch)
            time += length
    agents = [(10, 1, 0, "EPYC"), (11, 2, 0, "MI300X"), (12, 2, 1, "MI325X")]
    names = {2: "Cijk_Ailk_Bljk", 3: "mscclKernel_Sum_float_Simple_false(ncclDevComm*)"}
    calls = ["hipMalloc", "hipLaunchKernel", "hipMemcpyAsync"]
    process = {
        "metadata": {"pid": 77},
        "agents": [
            {
                "id": {"handle": handle},
                "type": kind,
                "logical_node_type_id": index,
                "product_name": name,
            }
            for handle, kind, index, name in agents
        ],
        "strings": {
            "buffer_records": [
                {"kind": "NONE", "operations": []},
                {"kind": "HIP_RUNTIME_API", "operations": calls},
            ],
            "marker_api": labels,
        },
        "kernel_symbols": [
            {"kernel_id": key, "formatted_kernel_name": name} for key, name in names.items()
        ],
        "buffer_records": records,
    }
    return {"rocprofiler-sdk-tool": [process]}
