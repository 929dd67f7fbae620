"""A DataLoader job with one of the troubles that people have really had."""

from planted import Trainer, given, load_sample, settings

# isort: split
import gzip
import itertools

import numpy
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset, get_worker_info
from work import spin


class Samples(Dataset):
    def __init__(self, get, length=settings.steps * settings.batch):
        self.get, self.length = get, length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.get(index)


class OneShard(IterableDataset):
    def __iter__(self):
        for index in range(settings.steps * settings.batch * (get_worker_info().id == 0)):
            load_sample(index)
            yield 0


def mapped():
    rows = numpy.memmap(f"{settings.data}/rows", numpy.uint8, "r").reshape(-1, 4096)
    return Samples(lambda index: int(rows[index, 0]), len(rows))


def chunks():
    import h5py

    file = h5py.File(f"{settings.data}/chunks.h5", rdcc_nbytes=0)
    return Samples(lambda index: file["x"][index, :8])


def inflate(index):
    with gzip.open(f"{settings.data}/all.gz") as file:
        file.seek(index * 16384)
        return len(file.read(16384))


def multiply(index):
    load_sample(index)
    matrix = torch.ones(512, 512)
    return (matrix @ matrix)[0, 0]


def uneven(index):
    load_sample(index)
    spin(0.007 if get_worker_info().id == 0 else 0.001)
    return 0


def many_tensors(index):
    load_sample(index)
    return [torch.zeros(8) for _ in range(100)]


trouble = given["trouble"]
samples = {
    "mapped": mapped,
    "chunks": chunks,
    "compressed": lambda: Samples(inflate),
    "pools": lambda: Samples(multiply),
    "one_shard": OneShard,
    "uneven": lambda: Samples(uneven),
    "many_tensors": lambda: Samples(many_tensors),
}[trouble]()
loader = DataLoader(
    samples,
    batch_size=settings.batch,
    shuffle=trouble != "one_shard",
    num_workers=settings.workers,
    worker_init_fn=(lambda _: torch.set_num_threads(8)) if trouble == "pools" else None,
)
trainer = Trainer()
for _ in itertools.islice(loader, settings.steps):
    trainer.step()
trainer.report()
