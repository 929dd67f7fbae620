"""Loaders that no hook knows: inline, in a thread, or in forked processes."""

import contextlib
import itertools
import multiprocessing
import queue
import threading
import time

import iopf_marks
from planted import Trainer, given, load_batch, paths, read, settings


def produce(batches, first):
    for step in itertools.count(first, settings.workers):
        load_batch(step)
        batches.put(step)


def start_workers():
    in_threads = given.get("start") == "thread"
    batches = queue.Queue(4) if in_threads else multiprocessing.Queue(4)
    worker = threading.Thread if in_threads else multiprocessing.get_context("fork").Process
    for first in range(settings.workers):
        worker(target=produce, args=(batches, first), daemon=True).start()
    return batches


def take(step):
    if not batches:
        return load_batch(step)
    while given.get("poll") and batches.empty():
        time.sleep(0.001)
    return batches.get()


if given.get("preload"):
    for path in paths:
        read(path)
batches = settings.workers and start_workers()
trainer = Trainer()
for step in range(settings.steps):
    with iopf_marks.loading() if given.get("marks") else contextlib.nullcontext():
        take(step)
    trainer.step()
trainer.report()
