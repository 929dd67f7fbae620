"""One rank of a job that joins the others after each step.

"backend" is "gloo", "horovod", "open_mpi", or "sockets", which needs no framework and so
starts quickly. "unseen" stands for one that iopf cannot see. "by_rank" holds the settings that
differ for a rank.
"""

import atexit
import ctypes
import json
import os
import select
import socket
import sys
import time

NAMES = [
    ("RANK", "WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]
rank, size = next(
    [int(os.environ[name]) for name in pair] for pair in NAMES if pair[0] in os.environ
)
asked = json.loads(sys.argv[1])
sys.argv[1] = json.dumps({**asked, **asked.get("by_rank", {}).get(str(rank), {})})

import iopf_marks  # noqa: E402
from planted import Trainer, checkpoint, given, load_batch, settings, spin  # noqa: E402


def with_torch():
    import torch

    gradient = torch.zeros(1000)
    if given["backend"] == "gloo":
        torch.distributed.init_process_group("gloo")
        atexit.register(torch.distributed.destroy_process_group)
        return lambda: torch.distributed.all_reduce(gradient)
    import horovod.torch as horovod

    horovod.init()
    return lambda: horovod.allreduce(gradient, name="gradient")


def with_open_mpi():
    mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
    mpi.MPI_Init(None, None)
    atexit.register(mpi.MPI_Finalize)
    return lambda: mpi.MPI_Barrier(mpi.ompi_mpi_comm_world)


def connect():
    while True:
        try:
            return socket.create_connection((given.get("first_host", "127.0.0.1"), given["port"]))
        except ConnectionRefusedError:
            select.select([], [], [], 0.01)  # libfaketime breaks time.sleep()


def with_sockets():
    if rank:
        first = connect()
        return lambda: (first.send(b"."), first.recv(1))
    select.select([], [], [], given.get("listens_after_ms", 0) / 1000)
    server = socket.create_server((given.get("first_host", "127.0.0.1"), given["port"]))
    others = [server.accept()[0] for _ in range(size - 1)]
    return lambda: ([other.recv(1) for other in others], [other.send(b".") for other in others])


def all_reduce():
    """A collective's kernel runs from a rank's arrival until the last one's."""
    start = time.monotonic()
    join()
    if settings.device == "double":
        waited = 1000 * (time.monotonic() - start)
        trainer.device.launch(waited, name="ncclDevKernel_AllReduce", latency_ms=-waited)


def plain_batches():
    for step in range(settings.steps):
        with iopf_marks.loading():
            load_batch(step)
            spin(given.get("slow_turn_ms", 0) / 1000 * (step % size == rank))
        yield


def torch_batches():
    from torch_data import Samples, make_loader

    return make_loader(Samples())


plain_joins = {"sockets": with_sockets, "open_mpi": with_open_mpi, "unseen": lambda: lambda: None}
is_plain = given["backend"] in plain_joins
join = plain_joins.get(given["backend"], with_torch)()
trainer = Trainer()
join()
for step, _ in enumerate(plain_batches() if is_plain else torch_batches(), 1):
    trainer.step()
    all_reduce()
    if given.get("saves") and step % 3 == 0:
        checkpoint()
trainer.report()
