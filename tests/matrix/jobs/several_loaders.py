"""Jobs in which not every DataLoader is for training. Loading is planted in one of them."""

from planted import Trainer, given, load_batch

# isort: split
from torch.utils.data import DataLoader
from work import spin

trainer = Trainer()


def loader(batches, decode_ms=0):
    return DataLoader(list(range(batches)), collate_fn=lambda _: spin(decode_ms / 1000))


def train(batches):
    for _ in batches:
        trainer.step()


def long_test_pass():
    train(loader(100))
    list(loader(200, 2))


def evaluations():
    validation = loader(15)
    for step, _ in enumerate(loader(100, 10)):
        trainer.step()
        if step % 10 == 5:
            list(validation)


def peek():
    batches = loader(100, 10)
    next(iter(batches))
    spin(0.04)
    train(batches)


def zipped():
    train(zip(loader(100, 5), loader(100, 5), strict=True))


def remade():
    kept = [loader(25, 10) for _ in range(4)]
    for batches in kept:
        train(batches)


def collected():
    list(loader(50, 5))
    train(range(150))


def post_processing():
    train(loader(20, 10))
    spin(1.5)


def unmarked_training():
    for step in range(80):
        load_batch(step)
        spin(0.02)
        trainer.step()
    train(loader(20))


globals()[given["course"]]()
trainer.report()
