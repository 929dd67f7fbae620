"""Who ended a wait."""

import sys
from pathlib import Path

import pytest
from harness import Recording, iopf, job, query, warnings_of

BUSY_PROCESS = """
import ctypes, os, random, threading
post, semaphores = ctypes.PyDLL(None).sem_post, ctypes.create_string_buffer(32 << 20)
generator = random.Random(0)
theirs, ours = os.pipe()
sent, taken = threading.Semaphore(0), threading.Semaphore(0)

def supply():
    for _ in range(2000):
        os.write(ours, bytes(77))
        for _ in range(100):
            post(ctypes.byref(semaphores, 32 * generator.randrange(1 << 20)))
        sent.release()
        taken.acquire()

supplier = threading.Thread(target=supply)
supplier.start()
for _ in range(2000):
    sent.acquire()
    os.read(theirs, 77)
    taken.release()
print(supplier.native_id)
"""


def test_a_link_outlasts_other_wake_ups():
    recording = Recording([sys.executable, "-c", BUSY_PROCESS])
    iopf("export", recording.path, "--format=sqlite", "--window=all", "-o", "out.db", check=True)
    wakers = query("out.db", "SELECT waker_tid FROM events WHERE kind = 'wait' AND bytes = 77")
    assert len(wakers) == 2000
    assert wakers.count((recording.truth(),)) >= 1988


def test_a_wait_for_a_mutex_names_its_holder():
    recording = Recording(job("contended_mutex"))
    waiter, holder = recording.truth()
    iopf("export", recording.path, "--format=sqlite", "--window=all", "-o", "out.db", check=True)
    waits = f"kind = 'wait' AND tid = {waiter} AND end_ns - start_ns >= 50e6 AND name = 'woken'"
    assert query("out.db", f"SELECT waker_tid FROM events WHERE {waits}") == [(holder,)]


@pytest.mark.parametrize(
    "way", "asyncio uvloop eventfd epoll_and_a_token named_semaphore unnamed_semaphore".split()
)
def test_a_wait_names_who_ended_it(way):
    recording = Recording(job("wakers", way))
    waiter, waker = recording.truth()
    iopf("export", recording.path, "--format=sqlite", "--window=all", "-o", "out.db", check=True)
    waits = f"kind = 'wait' AND tid = {waiter} AND name = 'woken' ORDER BY start_ns - end_ns"
    assert query("out.db", f"SELECT waker_tid FROM events WHERE {waits}")[0] == (waker,)


@pytest.mark.slow
def test_the_ring_of_libuv_is_no_blind_spot():
    script = "import torch; torch.distributed.TCPStore('127.0.0.1', 0, 1, True).set('key', 'x')"
    recording = Recording(["strace", "-feio_uring_setup", "-otrace", sys.executable, "-c", script])
    assert "io_uring_setup" in Path("trace").read_text()
    assert "io_uring" not in warnings_of(recording.report())
