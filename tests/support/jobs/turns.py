"""Lets jobs start up side by side and still have the GPU to themselves."""

import fcntl
import os

lock = None


def take():
    global lock
    if path := os.environ.get("GPU_TURNS"):
        lock = os.open(path, os.O_CREAT)
        fcntl.flock(lock, fcntl.LOCK_EX)


def give_back():
    if lock is not None:
        fcntl.flock(lock, fcntl.LOCK_UN)
