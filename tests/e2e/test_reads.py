"""Reads and bytes per file are exact. The truth is the job's own count."""

import os
import signal
import socket
import sys
from pathlib import Path

import pytest
from glibc import compile_c
from harness import BUILD, SAMPLE, Recording, forbidden, from_conda, iopf, job, query, run

NAMES = [b"plain", b"with space", b"new\nline", b"\xff\xfe", b"empty", b"last"]


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    for number, name in enumerate(NAMES):
        lines = 0 if name == b"empty" else 100 * (number + 1)
        (folder / os.fsdecode(name)).write_bytes(b"a line of some length\n" * lines)
    return folder


@pytest.mark.parametrize(
    "way",
    "plain spellings stdio threads forked killed_workers killed exec duplicates relative "
    "subprocesses copies syscalls characters".split(),
)
def test_counts_equal_the_jobs_own(way, data):
    status = -signal.SIGKILL if way == "killed" else 0
    recording = Recording(job("readers", way, data), status=status)
    assert recording.truth()
    assert recording.reads_under(data) == recording.truth()
    coverage = recording.report()["coverage"]
    assert coverage["dropped_events"] == 0
    assert not any("unexplained" in text or "Not traced" in text for text in coverage["warnings"])


def test_the_files_table_tells_the_disk_from_the_cache(shards, direct_reads):
    command = [SAMPLE, "--device", "cpu", "--data", shards, "--steps", 50, "--hidden", 4]
    totals = (
        "SELECT host, sum(reads), sum(bytes_read), sum(device_bytes), sum(stall_ns) "
        "FROM files WHERE path LIKE '%/shard-%'"
    )
    size = 50 * 32 * 4096
    [(*direct, stall)] = query(Recording([*command, "--direct"], name="a").path, totals)
    assert direct == [socket.gethostname(), 50 * 32, size, size]
    assert stall > 0

    for shard in shards.iterdir():
        shard.read_bytes()
    [(*cached, cached_stall)] = query(Recording(command, name="b").path, totals)
    assert cached == [socket.gethostname(), 50 * 32, size, 0]
    assert cached_stall < stall / 10


def test_fuse_has_stalls_and_no_device_count(shards, slow_disk):
    folder = slow_disk(shards, seek_ms=10)
    os.symlink(folder, "link")
    recording = Recording(
        [SAMPLE, "--device", "cpu", "--data", "link", "--steps", 3, "--readers", 1]
    )
    [(device_bytes, stall)] = query(
        recording.path, "SELECT sum(device_bytes), sum(stall_ns) FROM files WHERE path LIKE '%.bin'"
    )
    assert device_bytes is None
    assert stall >= 3 * 32 * 10e6 * 0.95
    place = recording.report()["places"][0]
    assert (place["mount"], place["storage"]) == (str(folder), "FUSE, simulated-disk")


def test_every_spelling_of_stat_has_its_stall(tmp_path, slow_disk):
    layout = {"x86_64": 1, "aarch64": 0}[os.uname().machine]
    calls = {
        **dict.fromkeys(["stat", "stat64", "lstat", "lstat64"], "path, data"),
        **dict.fromkeys(
            ["__xstat", "__xstat64", "__lxstat", "__lxstat64"], f"{layout}, path, data"
        ),
        **dict.fromkeys(["fstatat", "fstatat64"], "-100, path, data, 0"),
        **dict.fromkeys(["__fxstatat", "__fxstatat64"], f"{layout}, -100, path, data, 0"),
        "statx": "-100, path, 0, 0x7FF, data",
        "access": "path, 0",
        "faccessat": "-100, path, 0, 0",
    }
    (tmp_path / "source").mkdir()
    for name in calls:
        (tmp_path / "source" / name).touch()
    folder = slow_disk(tmp_path / "source", metadata_ms=20)
    program = "import ctypes; libc = ctypes.CDLL(None); data = ctypes.create_string_buffer(512)\n"
    for name, arguments in calls.items():
        program += f"path = b'{folder}/{name}'; assert libc['{name}']({arguments}) == 0\n"
    recording = Recording([sys.executable, "-c", program])
    stalled = query(recording.path, "SELECT path FROM files WHERE stall_ns > 15e6")
    assert {path for (path,) in stalled} >= {f"{folder}/{name}" for name in calls}


def test_bytes_written():
    program = "import os; os.write(os.open('out', os.O_WRONLY | os.O_CREAT), b'x' * 1234)"
    recording = Recording([sys.executable, "-c", program])
    rows = query(recording.path, "SELECT reads, bytes_written FROM files WHERE path LIKE '%/out'")
    assert rows == [(0, 1234)]


@pytest.fixture
def ring_sample(shards):
    command = [SAMPLE, "--device", "cpu", "--data", shards, "--hidden", 4, "--io", "uring"]
    result = run([*command, "--steps", 1])
    if result.returncode != 0:
        forbidden(result.stderr.strip())
    return command


@pytest.mark.parametrize("direct", [[], ["--direct"]])
def test_a_ring_gives_the_same_counts_as_pread(ring_sample, shards, direct_reads, direct):
    command = [*ring_sample, "--steps", 200, *direct]
    ring = Recording(command, name="ring").reads_under(shards)
    assert sum(reads for reads, _ in ring.values()) == 200 * 32
    assert ring == Recording([*command, "--io", "pread"], name="pread").reads_under(shards)


def test_a_ring_shows_latency_from_submission_to_completion(ring_sample, shards, slow_disk):
    """One lane serves a batch's 32 requests in turn, so the n-th takes at least n seeks."""
    folder = slow_disk(shards, seek_ms=4)
    recording = Recording([*ring_sample, "--data", folder, "--readers", 1, "--steps", 12])
    parsed = recording.report("--window", "all")
    place = parsed["places"][0]
    latency = place["request_latency"]
    batch_time = parsed["devices"][0]["span_ns"] / 12
    assert latency["count"] == 12 * 32
    assert 16 * 4e6 < latency["mean_ns"] < batch_time
    assert 30 * 4e6 < latency["p99_ns"]
    # The stall is the reader's time, not the sum of its overlapping requests.
    assert 12 * 32 * 4e6 * 0.9 < place["stall_ns"] <= parsed["devices"][0]["span_ns"]
    assert parsed["verdict"]["bound"] == "storage_read"
    for text in (
        recording.stderr,
        iopf("report", recording.path).stdout,
        recording.path.with_suffix(".html").read_text(),
    ):
        assert "Submission to completion: median" in text


@pytest.mark.parametrize("mode", [[], ["fixed"], ["poll"]])
def test_a_ring_equals_the_programs_own_count_and_stopwatch(ring_sample, shards, slow_disk, mode):
    path = slow_disk(shards) / "shard-0.bin"
    recording = Recording([BUILD / "tests/ring-reader", path, *mode])
    truth = recording.truth()
    assert recording.reads_under(path.parent) == {
        str(path): [truth["count"], truth["count"] * 4096]
    }
    place = recording.report("--window", "all")["places"][0]
    assert place["request_latency"]["mean_ns"] == pytest.approx(truth["mean_ns"], rel=0.02)
    assert place["max_queue_depth"] == 4


def test_long_deleted_and_renamed_paths(tmp_path):
    program = """if True:
        import os, sys
        long = os.getcwd()
        while len(long) < 3900:
            long += "/" + "d" * 150
            os.mkdir(long)
        long = (long + "/").ljust(4095, "f")
        names = (long, "deleted", "renamed", "inherited")
        for name in names:
            open(name, "w").write("x" * 10)
        descriptors = [os.open(name, os.O_RDONLY) for name in names]
        os.unlink("deleted"), os.unlink("inherited"), os.rename("renamed", "other")
        for descriptor in descriptors[:3]:
            os.read(descriptor, 4)
        print(long, flush=True)
        os.dup2(descriptors[3], 0)
        os.execlp("head", "head", "-c", "4")
    """
    recording = Recording([sys.executable, "-c", program])
    names = [recording.stdout.splitlines()[0], "deleted", "renamed", "inherited"]
    assert recording.reads_under(tmp_path) == {str(tmp_path / name): [1, 4] for name in names}


@pytest.mark.slow
def test_more_files_than_the_collector_remembers(tmp_path):
    folder = tmp_path / "many"
    folder.mkdir()
    for number in range(300_000):
        (folder / str(number)).write_bytes(b"x" * (number % 7))
    program = """if True:
        import os
        held = os.open("many/6", os.O_RDONLY)
        for number in [*range(300_000)] * 2:
            descriptor = os.open(f"many/{number}", os.O_RDONLY)
            os.read(descriptor, 9)
            os.close(descriptor)
        os.read(held, 9)
    """
    expected = {f"{folder}/{number}": [2, 2 * (number % 7)] for number in range(300_000)}
    expected[f"{folder}/6"] = [3, 18]
    assert Recording([sys.executable, "-c", program]).reads_under(folder) == expected


NEWER_CALLS = """
#include <err.h>
#include <fcntl.h>
#include <liburing.h>

enum { BLOCK = 4096 };

static char data[BLOCK];

static void finish(struct io_uring *ring)
{
    struct io_uring_cqe *done = NULL;
    if (io_uring_peek_cqe(ring, &done) != 0 || done->res != BLOCK)
        errx(1, "a read failed");
    io_uring_cqe_seen(ring, done);
}

int main(int count, char **arguments)
{
    struct io_uring ring;
    struct io_uring_cqe *done = NULL;
    struct iovec whole = {data, BLOCK};
    struct __kernel_timespec patience = {.tv_sec = 30};
    int file = open(arguments[1], O_RDONLY);
    if (io_uring_queue_init(1, &ring, 0) || io_uring_register_buffers(&ring, &whole, 1))
        errx(1, "cannot set the ring up");

    io_uring_prep_read(io_uring_get_sqe(&ring), file, data, BLOCK, 0);
    io_uring_submit_and_wait_min_timeout(&ring, &done, 1, &patience, 1000, NULL);
    finish(&ring);

    io_uring_prep_readv_fixed(io_uring_get_sqe(&ring), file, &whole, 1, 900 * BLOCK, 0, 0);
    io_uring_submit(&ring);
    io_uring_wait_cqes_min_timeout(&ring, &done, 1, &patience, 1000, NULL);
    finish(&ring);

    /* With no region registered it only submits. */
    io_uring_prep_read(io_uring_get_sqe(&ring), file, data, BLOCK, 400 * BLOCK);
    io_uring_submit_and_wait_reg(&ring, &done, 0, 0);
    io_uring_submit_and_wait(&ring, 1);
    finish(&ring);
    io_uring_queue_exit(&ring);
    return 0;
}
"""


@pytest.mark.slow
def test_the_waits_of_a_newer_liburing(ring_sample, shards, slow_disk):
    prefix = from_conda("liburing=2.14")
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-luring"]
    run(["cc", "-xc", "-", "-o", "waits", *flags], input=NEWER_CALLS, check=True)
    path = slow_disk(shards, 30) / "shard-0.bin"
    if run(["./waits", path]).returncode != 0:
        forbidden("vectored fixed reads need Linux 6.15")
    recording = Recording(["./waits", path])
    assert recording.reads_under(path.parent) == {str(path): [3, 3 * 4096]}
    stall = recording.report("--window", "all")["places"][0]["stall_ns"]
    assert stall > 3 * 25e6


STORM = r"""
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>
enum { READS = 200000, THREADS = 8 };
static int file, other;
static char *way;
static _Atomic long in_handler;
static pthread_barrier_t all_have_read;
static void handle(int number) { in_handler += pread(other, (char[1]){0}, 1, 0); }
static void *read_all(void *stays)
{
    for (long turn = 0; turn < READS; turn++)
        if (strcmp(way, "seek") == 0)
            lseek(file, turn * 7919 % 4000, SEEK_SET), read(file, (char[7]){0}, 7);
        else
            pread(file, (char[7]){0}, 7, turn * 7919 % 4000);
    if (stays)
        pthread_barrier_wait(&all_have_read);
    while (stays)
        pause();
    return NULL;
}
int main(int count, char **words)
{
    way = words[1], file = open("data/storm", O_RDONLY), other = open("data/other", O_RDONLY);
    if (strcmp(way, "threads") == 0) {
        pthread_barrier_init(&all_have_read, NULL, THREADS + 1);
        for (int index = 0; index < THREADS; index++)
            pthread_create(&(pthread_t){0}, NULL, read_all, way);
        pthread_barrier_wait(&all_have_read);
        close(file), open("data/other", O_RDONLY);
        return 0;
    }
    signal(SIGALRM, handle);
    if (strcmp(way, "signals") == 0)
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    read_all(NULL);
    if (strcmp(way, "killed") == 0)
        __builtin_trap();
    signal(SIGALRM, SIG_IGN);
    printf("%ld", in_handler);
}
"""


@pytest.mark.parametrize("way", ["plain", "seek", "threads", "signals", "killed"])
def test_a_storm_of_reads_is_counted_exactly(way, tmp_path):
    os.mkdir("data")
    for name in ("storm", "other"):
        Path("data", name).write_bytes(bytes(4096))
    Path("storm.c").write_text(STORM)
    compile_c("-w", "storm.c", "-o", "storm")
    result = iopf("run", "-o", "run.sqlite", "./storm", way)
    assert (result.returncode == 0) == (way != "killed"), result.stderr
    reads, in_handler = 200_000 * (8 if way == "threads" else 1), int(result.stdout or 0)
    counted = (
        "SELECT reads, bytes_read FROM files WHERE path LIKE '%/data/%' AND reads ORDER BY path"
    )
    assert query("run.sqlite", counted) == [(in_handler, in_handler)] * (way == "signals") + [
        (reads, 7 * reads)
    ]
    if way in ("plain", "seek"):
        assert query("run.sqlite", "SELECT sum(events) FROM blocks")[0][0] < reads / 4
        iopf("export", "run.sqlite", "-o", "events.db", check=True)
        exported = (
            "SELECT count(*), sum(bytes) FROM events WHERE name = 'read' AND path LIKE '%/storm'"
        )
        assert query("events.db", exported) == [(reads, 7 * reads)]
        unplaced = f'{exported} AND details ISNULL AND "offset" ISNULL'
        assert query("events.db", unplaced) == [(0, None)]


def test_a_storm_of_reads_keeps_its_stalls(tmp_path, slow_disk):
    """stdio asks the disk once for each of 64 buffers, and serves the other reads from them."""
    os.mkdir("source")
    Path("source/lines").write_bytes(b"1234567\n" * (1 << 20))
    folder = slow_disk(tmp_path / "source", seek_ms=0, mb_per_s=20)
    Path("lines.c").write_text("""#include <stdio.h>
        #include <time.h>
        int main(int count, char **words) {
            static char line[16], buffer[1 << 17];
            struct timespec start, end;
            FILE *in = fopen(words[1], "r"), *out = fopen("copy", "w");
            setvbuf(in, buffer, _IOFBF, sizeof buffer);
            clock_gettime(CLOCK_MONOTONIC, &start);
            long cpu = -clock();
            while (fgets(line, sizeof line, in));
            cpu += clock(), clock_gettime(CLOCK_MONOTONIC, &end);
            long time = (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
            printf("%ld", time - 1000 * cpu);
            for (int turn = 0; turn < 1000000; turn++)
                fwrite(line, 1, 3, out);
        }""")
    compile_c("lines.c", "-o", "lines")
    recording = Recording(["./lines", folder / "lines"])
    [(reads, size, stall)] = query(
        recording.path,
        "SELECT reads, bytes_read, stall_ns FROM files WHERE path LIKE '%/slow/lines'",
    )
    assert (reads, size) == ((1 << 20) + 1, 8 << 20)
    assert stall == pytest.approx(recording.truth(), rel=0.15)
    assert query(recording.path, "SELECT bytes_written FROM files WHERE path LIKE '%/copy'") == [
        (3_000_000,)
    ]


def test_a_storm_of_reads_still_shows_its_epochs():
    os.mkdir("data")
    Path("data/lines").write_bytes(b"123456789012345\n" * (1 << 21))
    Path("epochs.c").write_text("""#include <stdio.h>
        #include <unistd.h>
        int main(void) {
            FILE *in = fopen("data/lines", "r");
            for (int epoch = 0; epoch < 4; epoch++, fseek(in, 0, SEEK_SET))
                for (int line = 0; fgets((char[32]){0}, 32, in); line++)
                    if (line % 30000 == 0)
                        usleep(2000);
        }""")
    compile_c("-w", "epochs.c", "-o", "epochs")
    recording = Recording(["./epochs"])
    assert recording.report()["phases"]["epochs"] == 4
