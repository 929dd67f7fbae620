"""A marked loop that is large along one axis. Usage: growing_job.py AXIS SIZE FILE"""

import os
import socket
import sys
import threading
import time

import iopf_marks

axis, size, path = sys.argv[1], int(sys.argv[2]), sys.argv[3]
threading.stack_size(1 << 18)


def read():
    with open(path, "rb", buffering=0) as file:
        file.read(4096)


def threads_in_turn():
    for _ in range(size):
        thread = threading.Thread(target=read)
        thread.start()
        yield thread.join()


def readers_on_one_queue():
    """Pipes are queues whose every waiter waits on the same thing."""
    (orders, order), (results, result) = os.pipe(), os.pipe()

    def serve():
        while os.read(orders, 1):
            read()
            os.write(result, b".")

    for _ in range(size):
        threading.Thread(target=serve, daemon=True).start()
    for _ in range(20 * size):
        os.write(order, b".")
        yield os.read(results, 1)


def processes():
    for _ in range(size):
        if os.fork() == 0:
            read()
            os._exit(0)
        yield os.wait()


def functions():
    """Each is busy for long enough that some are sampled."""
    for number in range(size):
        names = {"time": time}
        exec(f"def f{number}(end):\n while time.monotonic() < end: pass", names)
        read()
        yield names[f"f{number}"](time.monotonic() + 0.002)


def servers():
    """They run in a process of their own, each on its own port."""
    names, name = os.pipe()
    if os.fork() == 0:
        for _ in range(size):
            with socket.create_server(("127.0.0.1", 0)) as server:
                os.write(name, server.getsockname()[1].to_bytes(2, "big"))
                with server.accept()[0] as connection:
                    while connection.recv(64):
                        connection.sendall(bytes(1 << 16))
        os._exit(0)
    for _ in range(size):
        port = int.from_bytes(os.read(names, 2), "big")
        with socket.create_connection(("127.0.0.1", port)) as connection:
            for _ in range(20):
                connection.send(bytes(64))
                yield connection.recv(1 << 16, socket.MSG_WAITALL)


batches = globals()[axis]()
while True:
    with iopf_marks.loading():
        if next(batches, StopIteration) is StopIteration:
            break
