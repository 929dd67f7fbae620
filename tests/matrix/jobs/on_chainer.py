"""Chainer's trainer, with its serial or multiprocess iterator."""

import numpy
from planted import Trainer, load_sample, settings

# Chainer's last release is older than NumPy 2.
numpy.sctypes = {
    "float": [numpy.float16, numpy.float32, numpy.float64],
    "int": [numpy.int8, numpy.int16, numpy.int32, numpy.int64],
}
import chainer  # noqa: E402


class Samples(chainer.dataset.DatasetMixin):
    def __len__(self):
        return settings.steps * settings.batch

    def get_example(self, index):
        load_sample(index)
        return numpy.zeros(8, numpy.float32)


class Updater(chainer.training.StandardUpdater):
    def update_core(self):
        batch = self.converter(self.get_iterator("main").next())
        with stopwatch.work():
            stopwatch.compute()
            optimizer.update(lambda: chainer.functions.sum(model(batch)))


model = chainer.links.Linear(8, 1)
optimizer = chainer.optimizers.SGD().setup(model)
if settings.workers:
    iterator = chainer.iterators.MultiprocessIterator(
        Samples(), settings.batch, n_processes=settings.workers
    )
else:
    iterator = chainer.iterators.SerialIterator(Samples(), settings.batch)
stopwatch = Trainer()
chainer.training.Trainer(Updater(iterator, optimizer), (settings.epochs, "epoch")).run()
stopwatch.report()
