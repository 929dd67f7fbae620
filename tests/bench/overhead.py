"""Measures what iopf and other tracers cost. Each round runs them in turn; figures are medians."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import switching
import tracers
from harness import BUILD, IOPF, PYTORCH_SAMPLE, run

CALLS = BUILD / "tests/calls"
PY_SPY = Path(sys.executable).with_name("py-spy")
CORES = len(os.sched_getaffinity(0))
FILES_IN_FOLDER = 1000
EVENTS_OF_A_FILE = 10  # its name, the open, the stat and seven reads
median = statistics.median


def row(name, values, unit, remark=""):
    spread = f"({min(values):,.1f} to {max(values):,.1f})" if len(values) > 1 else ""
    print(f"  {name:36}{median(values):10,.1f} {unit:12}{spread:26}{remark}".rstrip(), flush=True)


def per_call(figures, key=None):
    return (
        figures[key or ("added_cpu_ns" if figures["added_cpu_ns"] else "time_ns")]
        / figures["calls"]
    )


def in_turn(options, contenders, command_for):
    """Each one's figures in each round. The order alternates, so that drift favours none."""
    results = {tracer.name: [] for tracer in contenders}
    for number in range(options.rounds):
        for tracer in contenders[:: -1 if number % 2 else 1]:
            figures = tracer.run(command_for(tracer))
            results[tracer.name].append(figures)
            figures["dropped"] = tracer.dropped() if tracer.name == "iopf" else 0
    return results


def added(results, name, measure=per_call):
    pairs = zip(results[name], results["bare"], strict=True)
    return [measure(traced) - measure(bare) for traced, bare in pairs]


def compare_calls(options, title, folder, count, command_for):
    print(title)
    contenders = [bare, tracers.Floor(), iopf, *options.peers]
    results = in_turn(options, contenders, lambda tracer: command_for(count // tracer.slowness))
    for tracer in contenders[1:]:
        remark, kept = "", tracer.reads_kept(folder)
        if kept is not None:
            size = tracer.bytes_kept() / results[tracer.name][-1]["calls"]
            remark = f"{kept:,} of {count // tracer.slowness:,} reads kept, {size:.1f} B a call"
        row(tracer.name, added(results, tracer.name), "ns more", remark)
    dropped = sum(figures["dropped"] for figures in results["iopf"])
    collector = [per_call(figures, "parent_cpu_ns") for figures in results["iopf"]]
    row("iopf's collector", collector, "ns a call", f"{dropped:,} dropped in all rounds")
    for other in contenders[1:]:
        if other is not iopf:
            ratio = median(added(results, "iopf")) / median(added(results, other.name))
            print(f"  {f'iopf over {other.name}':36}{ratio:11.2f}")


def make_files(name, count, real_count):
    """Past `real_count`, folders are links to others. iopf takes paths as they are opened."""
    root = Path(name).resolve()
    root.mkdir()
    for number in range(-(-count // FILES_IN_FOLDER)):
        folder = root / f"{number:05d}"
        if number * FILES_IN_FOLDER >= real_count:
            folder.symlink_to("00000")
            continue
        folder.mkdir()
        for file in range(FILES_IN_FOLDER):
            (folder / f"{file:03d}.bin").write_bytes(bytes(4096))
    os.sync()
    return root


def analyse_afresh():
    figures = bare.run([BUILD / "tests/read-events", iopf.path])
    rate = 1e3 * iopf.events() / (figures["end_ns"] - figures["start_ns"])
    row("reading the events once", [rate], "million a second")
    for cores in dict.fromkeys((1, CORES)):
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
        figures = bare.run(
            ["taskset", "-c", allowed, IOPF, "report", iopf.path, "--top", 9, "-o", "/dev/null"]
        )
        rate = 1e3 * iopf.events() / (figures["end_ns"] - figures["start_ns"])
        row(f"analysis on {cores} core{'s' * (cores > 1)}", [rate], "million a second")
    return figures


def measure_reads(options):
    folder = Path("reads").resolve()
    folder.mkdir()
    (folder / "data").write_bytes(bytes(1 << 20))
    for threads, more in ((1, []), (2 * CORES, []), (1, [2])):
        compare_calls(
            options,
            f"Cached 4 KiB reads on {threads} thread(s){', not summed' * len(more)}",
            folder,
            options.scaled(2_000_000),
            lambda count, rest=(threads, *more): [CALLS, "turns", folder / "data", count, *rest],
        )
    print("Reads at full speed, which can outrun the collector")
    for threads in (1, 4 * CORES):
        figures = iopf.run([CALLS, "reads", folder / "data", options.scaled(20_000_000), threads])
        rate = f"{1e3 / per_call(figures):.1f} million a second"
        print(
            f"  {threads} threads, {rate}: {iopf.reads_kept(folder):,} of {figures['calls']:,} kept"
        )


def measure_files(options):
    count = options.scaled(100_000)
    folder = make_files("files", count, count)
    title = f"Open, stat, read and close of {count:,} files"
    compare_calls(options, title, folder, count, lambda count: [CALLS, "files", folder, count])


def slow_down_row(name, slower, error, cpu=None):
    remark = "" if cpu is None else f"its own process takes {cpu:.1f}% of a core"
    print(
        f"  {name:36}{slower:10.1f} % slower    (± {error:.1f}){'':19}{remark}".rstrip(), flush=True
    )


def measure_jobs(options):
    images = ["--data", "images", "--images", options.scaled(4096, least=64), "--epochs", 0]
    run([sys.executable, PYTORCH_SAMPLE, *images], check=True)
    # Whether glibc trims the heap after each batch is chance, and worth a tenth of the speed.
    os.environ.update(MALLOC_TRIM_THRESHOLD_="1000000000", MALLOC_MMAP_THRESHOLD_="30000000")
    for title, framework, threads in (
        ("PyTorch on small cached files", "pytorch", 0),
        ("tf.data", "tensorflow", 0),
        ("PyTorch beside 2,000 idle threads", "pytorch", 2000),
    ):
        print(title)
        job = Path(__file__).with_name("loader_job.py")
        command = [sys.executable, job, framework, "images", threads]
        if threads == 0:
            slow_down_row(
                "the shim alone", *switching.under_iopf(iopf, command, options.seconds, False)[:2]
            )
        if threads == 0 and PY_SPY.exists():
            slow_down_row("py-spy", *switching.under_py_spy(PY_SPY, command, options.seconds))
        slow_down_row("iopf", *switching.under_iopf(iopf, command, options.seconds))
        with iopf.start(command, **switching.PIPES) as process:
            process.stdout.readline()
            time.sleep(options.seconds / 2)
        row("run file", [iopf.bytes_kept() / iopf.events()], "B an event")
        analyse_afresh()


def measure_starts(options):
    print("Starting")
    runs = [iopf.run(["true"]) for _ in range(3 * options.rounds)]
    row("iopf run -- true", [(one["end_ns"] - one["start_ns"]) / 1e6 for one in runs], "ms")
    for kind, title in (("fork", "a fork"), ("exec", "a fork and an exec")):
        command = [CALLS, kind, "-", options.scaled(500, least=5)]
        results = in_turn(options, [bare, iopf], lambda _, command=command: command)
        row(title, [more / 1e3 for more in added(results, "iopf")], "us more")


def measure_gpu(options):
    print("The CUPTI probe, through the double")
    command = [CALLS, "kernels", BUILD / "tests/libcupti-double.so", options.scaled(50_000)]
    results = in_turn(options, [iopf], lambda _: command)["iopf"]
    dropped = sum(figures["dropped"] for figures in results)
    row("its own work", list(map(per_call, results)), "ns a record", f"{dropped} dropped")


def measure_memory(options):
    print("Memory added to a process, the spool aside")
    more = {}
    for threads in (1, 1001):
        command = [CALLS, "threads", CALLS, threads]
        results = in_turn(options, [bare, iopf], lambda _, command=command: command)
        more[threads] = added(results, "iopf", lambda figures: figures["memory_kib"])
    row("with one thread", more[1], "KiB")
    row("each further thread", [(kib - median(more[1])) / 1000 for kib in more[1001]], "KiB")


def measure_long_run(title, command):
    figures = iopf.run(command)
    events = iopf.events()
    print(f"{title}: {events:,} events, {iopf.dropped():,} dropped")
    row("collector", [figures["parent_peak_kib"] / 1e3], "MB")
    row("collector's CPU", [figures["parent_cpu_ns"] / events], "ns an event")
    row("summary, after the job", [(figures["summary_ns"] - figures["ended_ns"]) / 1e9], "s")
    row("run file and page, after the job", [(figures["end_ns"] - figures["ended_ns"]) / 1e9], "s")
    row("run file", [iopf.bytes_kept() / events], "B an event")
    row("page", [iopf.path.with_suffix(".html").stat().st_size / 1e6], "MB")
    again = bare.run([IOPF, "report", iopf.path, "-o", "/dev/null"])
    row("iopf report again", [(again["end_ns"] - again["start_ns"]) / 1e6], "ms")
    afresh = analyse_afresh()
    row("summary or report", [max(figures["peak_kib"], afresh["peak_kib"]) / 1e3], "MB")


def measure_long_runs(options):
    count = options.scaled(10_000_000)
    folder = make_files("many", count, FILES_IN_FOLDER)
    for files in (count // 100, count // 10, count):
        command = [CALLS, "files", folder, max(files, 1), EVENTS_OF_A_FILE - 3]
        measure_long_run(f"{files:,} files", command)


def measure_growth(options):
    print("Analysis of a job, and of one ten times its size")
    job = [sys.executable, Path(__file__).with_name("growing_job.py")]
    sizes = {
        "threads_in_turn": 5000,
        "readers_on_one_queue": 300,
        "processes": 500,
        "functions": 500,
        "servers": 500,
    }
    for axis, size in sizes.items():
        seconds, events = [], []
        for factor in (1, 10):
            iopf.run(
                [*job, axis, factor * options.scaled(size, least=5), shutil.copy(IOPF, "sample")]
            )
            figures = bare.run([IOPF, "report", iopf.path, "--top", 9, "-o", "/dev/null"])
            events.append(iopf.events())
            seconds.append((figures["end_ns"] - figures["start_ns"]) / 1e9)
        row(
            axis.replace("_", " "),
            [seconds[1] / seconds[0]],
            "times",
            "{:.2f} s and {:.2f} s, for {:.1f} times the events".format(
                *seconds, events[1] / events[0]
            ),
        )


def measure_ranks(options):
    ranks = options.scaled(256, least=3)
    folder = make_files("ranks", 1, 1)
    for rank in range(ranks):
        job = [IOPF, "run", "-o", "rank-%r.sqlite", "--", CALLS, "reads", folder / "00000/000.bin"]
        launch = {**os.environ, "RANK": str(rank), "WORLD_SIZE": str(ranks)}
        run([*job, options.scaled(100_000)], env=launch, check=True)
    print(f"{ranks} ranks of {options.scaled(100_000):,} events each")
    merge = ["merge", "-o", "merged.sqlite", *Path().glob("rank-*.sqlite")]
    for words in (merge, ["report", "merged.sqlite", "--format", "html"]):
        figures = bare.run([IOPF, *words, *(["-o", "/dev/null"] if words is not merge else [])])
        seconds = (figures["end_ns"] - figures["start_ns"]) / 1e9
        row(f"iopf {words[0]}", [seconds], "s", f"{figures['peak_kib'] / 1e3:.0f} MB")


PARTS = {
    "reads": measure_reads,
    "files": measure_files,
    "jobs": measure_jobs,
    "starts": measure_starts,
    "gpu": measure_gpu,
    "memory": measure_memory,
    "long": measure_long_runs,
    "growth": measure_growth,
    "ranks": measure_ranks,
}


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--seconds", type=float, default=120, help="for each figure of a training job"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies every count")
    parser.add_argument("--darshan", type=Path, metavar="LIBDARSHAN.SO", help="built without MPI")
    parser.add_argument("--darshan-python", default=sys.executable, help="one that has PyDarshan")
    parser.add_argument("--dftracer", type=Path, metavar="LIBDFTRACER_PRELOAD.SO")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    options.scaled = lambda count, least=1600: max(round(count * options.scale), min(least, count))
    return options


options = parse_options()
darshan, dftracer = (path and path.resolve() for path in (options.darshan, options.dftracer))
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    bare, iopf = tracers.Bare(), tracers.Iopf()
    options.peers = [tracers.Darshan(darshan, options.darshan_python)] if darshan else []
    options.peers += [tracers.Dftracer(dftracer)] if dftracer else []
    started = time.monotonic()
    for part in options.parts or PARTS:
        PARTS[part](options)
    print(f"Measured in {time.monotonic() - started:.0f} s on {CORES} cores.")
