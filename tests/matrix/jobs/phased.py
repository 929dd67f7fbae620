"""A loop whose course changes on the way. It is marked unless "marks" is false."""

import contextlib
import os
import time

import iopf_marks
from planted import Trainer, given, load_batch, settings
from work import spin

trainer = Trainer()
loading = iopf_marks.loading if given.get("marks", True) else contextlib.nullcontext


def train(steps, load=load_batch):
    for step in range(steps):
        with loading():
            load(step)
        trainer.step()


def decode(seconds):
    return lambda step: (load_batch(step), spin(seconds))


def epochs():
    for _ in range(3):
        if given.get("marks", True):
            iopf_marks.epoch(settings.steps)
        train(settings.steps)


def part_of_an_epoch():
    iopf_marks.epoch(given["epoch_batches"])
    train(settings.steps)


def cells():
    train(40)
    time.sleep(1.2)
    train(150)
    time.sleep(1.5)
    spin(1)  # the cell builds a model first
    train(30, decode(0.02))


def evaluations():
    for seconds in 0.5, 0.6:
        train(30)
        time.sleep(1.2)
        spin(seconds)
    train(30)


def lone_checkpoint():
    train(100)
    end = time.monotonic() + 2
    with open("checkpoint", "wb", buffering=0) as file:
        while time.monotonic() < end:
            os.pwrite(file.fileno(), bytes(1 << 20), 0)
            os.fsync(file.fileno())
    train(60)


def shards():
    train(160, lambda step: [load_batch(part) for part in range(45 * (step % 40 == 20))])


def bursts():
    train(160, lambda step: spin(0.08 * (step % 8 == 0)))


def slowing():
    train(90)
    train(60, decode(0.015))


def few_steps():
    time.sleep(1)
    train(4, decode(0.1))


globals()[given["course"]]()
trainer.report()
