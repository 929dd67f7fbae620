"""tf.data with a parallel map and prefetching. With "in_graph", a tf.function takes the batches."""

import tensorflow as tf
from planted import Trainer, given, paths, settings


def load(path):
    content = tf.io.read_file(path)
    pixels = tf.cast(tf.io.decode_raw(content, tf.uint8), tf.float32)
    for _ in range(given.get("sorts", 0)):
        pixels = tf.sort(tf.sin(pixels))
    return pixels[:8]


trainer = Trainer()
names = tf.data.Dataset.from_tensor_slices(paths).repeat().take(settings.steps * settings.batch)
batches = names.map(load, num_parallel_calls=settings.workers).batch(settings.batch).prefetch(2)


@tf.function
def train_step(iterator):
    tf.py_function(lambda batch: trainer.step(), [next(iterator)], [])


if given.get("in_graph"):
    iterator = iter(batches)
    for _ in range(settings.steps):
        train_step(iterator)
else:
    for _ in batches:
        trainer.step()
trainer.report()
