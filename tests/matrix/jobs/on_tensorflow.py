"""tf.data with a parallel map and prefetching. A loop, a tf.function or Keras takes the batches."""

import tensorflow as tf
from planted import Trainer, given, paths, settings


def load(path):
    if settings.ready:
        return tf.zeros([8])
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


class Step(tf.keras.layers.Layer):
    def call(self, batch):
        done = tf.py_function(lambda batch: trainer.step() or 0.0, [batch], tf.float32)
        return batch + tf.reshape(done, [])


if given.get("keras"):
    model = tf.keras.Sequential([tf.keras.Input([8]), Step(), tf.keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    model.fit(
        batches.map(lambda batch: (tf.ensure_shape(batch, [None, 8]), batch[:, 0])),
        shuffle=False,
        verbose=0,
    )
elif given.get("in_graph"):
    iterator = iter(batches)
    for _ in range(settings.steps):
        train_step(iterator)
else:
    for _ in batches:
        trainer.step()
trainer.report()
