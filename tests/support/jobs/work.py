"""The pieces that planted jobs are made of."""

import hashlib
import os
import random
import time


def spin(seconds):
    """Uses that much CPU time, mostly without the GIL, as decoders and tensor libraries do."""
    block = bytes(65536)
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        hashlib.sha1(block)


def read_sample(folder):
    descriptor = os.open(f"{folder}/shard-{random.randrange(8)}.bin", os.O_RDONLY)
    data = os.pread(descriptor, 4096, 4096 * random.randrange(2048))
    os.close(descriptor)
    return data


def read_forever(folder):
    while True:
        read_sample(folder)
