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
