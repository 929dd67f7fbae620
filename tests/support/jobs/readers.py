"""Reads the files in a folder in one of many ways, and prints its own count of reads and bytes.

Usage: readers.py WAY FOLDER
"""

import collections
import ctypes
import json
import os
import signal
import subprocess
import sys
import threading

way, folder = sys.argv[1:3]
paths = sorted(os.path.join(folder, name) for name in os.listdir(folder))
counts = collections.defaultdict(lambda: [0, 0])
counts_lock = threading.Lock()
libc = ctypes.CDLL(None)
buffer = ctypes.create_string_buffer(4096)


def count(path, size, reads=1):
    with counts_lock:
        counts[path][0] += reads
        counts[path][1] += max(size, 0)
    return size


def read_to_end(path, descriptor):
    while count(path, len(os.read(descriptor, 1000))):
        pass
    os.close(descriptor)


def read_all():
    for path in paths:
        read_to_end(path, os.open(path, os.O_RDONLY))


def spellings():
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), 70)
    at = ctypes.c_long(5)
    for path, opener in zip(paths, ["open", "open64", "__open_2", "__open64_2"] * 99, strict=False):
        descriptor = libc[opener](os.fsencode(path), os.O_RDONLY)
        for name, *arguments in [
            ("read", buffer, 10),
            ("__read_chk", buffer, 20, 4096),
            ("pread", buffer, 30, at),
            ("pread64", buffer, 40, at),
            ("__pread_chk", buffer, 50, at, 4096),
            ("__pread64_chk", buffer, 60, at, 4096),
            ("readv", vector, 1),
            ("preadv", vector, 1, at),
            ("preadv64", vector, 1, at),
            ("preadv2", vector, 1, at, 0),
            ("preadv64v2", vector, 1, at, 0),
        ]:
            count(path, libc[name](descriptor, *arguments))
        libc.close(descriptor)


def stdio():
    libc.fopen.restype = ctypes.c_void_p
    libc.fgets.restype = ctypes.c_char_p
    line, size = ctypes.c_void_p(), ctypes.c_size_t()
    for path in paths:
        stream = ctypes.c_void_p(libc.fopen(os.fsencode(path), b"r"))
        count(path, 4 * libc.fread(buffer, 4, 25, stream))
        count(path, libc.fread_unlocked(buffer, 1, 33, stream))
        count(path, libc["__fread_chk"](buffer, 4096, 1, 44, stream))
        count(path, len(libc.fgets(buffer, 4096, stream) or b""))
        while count(path, libc.getline(ctypes.byref(line), ctypes.byref(size), stream)) > 0:
            pass
        libc.fclose(stream)


def threads():
    readers = [threading.Thread(target=read_all) for _ in range(8)]
    for reader in readers:
        reader.start()
    for reader in readers:
        reader.join()


def in_children(ending):
    """Children read descriptors that their parent opened and has since reused."""
    descriptors = [os.open(path, os.O_RDONLY) for path in paths]
    results, sender = os.pipe()
    for _ in range(3):
        if os.fork() == 0:
            for path, descriptor in list(zip(paths, descriptors, strict=True)) * 50:
                count(path, len(os.pread(descriptor, 512, 0)))
            read_all()
            os.write(sender, json.dumps(counts).encode() + b"\n")
            ending()
    for descriptor in [*descriptors, sender]:
        os.close(descriptor)
    read_all()
    for line in os.fdopen(results):
        for path, (reads, size) in json.loads(line).items():
            count(path, size, reads)
        os.wait()


def across_exec():
    descriptor = os.open(paths[0], os.O_RDONLY)
    os.set_inheritable(descriptor, True)
    os.execv(sys.executable, [sys.executable, __file__, "after_exec", folder, str(descriptor)])


def duplicates():
    first, second = (os.open(path, os.O_RDONLY) for path in paths[:2])
    copy = os.dup(first)
    os.dup2(second, first)
    read_to_end(paths[0], copy)
    read_to_end(paths[1], first)


def relative():
    os.chdir(folder)
    read_to_end(paths[0], os.open(os.path.basename(paths[0]), os.O_RDONLY))
    directory = os.open(".", os.O_RDONLY)
    os.chdir("..")
    read_to_end(paths[1], os.open(f"./{os.path.basename(paths[1])}", os.O_RDONLY, dir_fd=directory))
    read_to_end(paths[2], os.open(os.path.relpath(paths[2]), os.O_RDONLY))


def around_subprocesses():
    """The vfork child redirects, closes and changes folder on its parent's memory."""
    os.dup2(os.open(paths[0], os.O_RDONLY), 0)
    with open(paths[1]) as other:
        subprocess.run(["true"], stdin=other, cwd="/")
        try:
            subprocess.run(["no-such-program"], stdin=other)
        except FileNotFoundError:
            read_to_end(paths[0], 0)
    read_to_end(paths[2], os.open(os.path.relpath(paths[2]), os.O_RDONLY))


def copies():
    output = os.open("copy", os.O_WRONLY | os.O_CREAT)
    _, pipe = os.pipe()
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        count(path, os.sendfile(output, descriptor, None, 100))
        count(path, os.copy_file_range(descriptor, output, 200))
        count(path, os.splice(descriptor, pipe, 300))


def syscalls():
    read, pread, openat = {"x86_64": (0, 17, 257), "aarch64": (63, 67, 56)}[os.uname().machine]
    working_folder = -100
    for path in paths:
        descriptor = libc.syscall(openat, working_folder, os.fsencode(path), os.O_RDONLY)
        count(path, libc.syscall(read, descriptor, buffer, 10))
        count(path, libc.syscall(pread, descriptor, buffer, 20, 0))


def characters():
    """Each refill of the stream's buffer counts as a read, the one that finds the end too."""
    libc.fopen.restype = ctypes.c_void_p
    for path in paths:
        stream = ctypes.c_void_p(libc.fopen(os.fsencode(path), b"r"))
        libc.setvbuf(stream, buffer, 0, 4096)
        size = sum(1 for _ in iter(lambda stream=stream: libc.getc(stream), -1))
        count(path, size, -(-size // 4096) + 1)
        libc.fclose(stream)


def kill_self():
    os.kill(os.getpid(), signal.SIGKILL)


{
    "plain": read_all,
    "spellings": spellings,
    "stdio": stdio,
    "threads": threads,
    "forked": lambda: in_children(lambda: os._exit(0)),
    "killed_workers": lambda: in_children(kill_self),
    "killed": read_all,
    "exec": across_exec,
    "after_exec": lambda: read_to_end(paths[0], int(sys.argv[3])),
    "duplicates": duplicates,
    "relative": relative,
    "copies": copies,
    "syscalls": syscalls,
    "characters": characters,
    "subprocesses": around_subprocesses,
}[way]()
print(json.dumps(counts), flush=True)
if way == "killed":
    kill_self()
