"""A loader that small cached images limit, with next to no training.
For each line of its input it takes a turn of steps, and prints their mean time.
Usage: loader_job.py pytorch|tensorflow FOLDER IDLE_THREADS
"""

import itertools
import sys
import threading
import time

framework, folder, idle_threads = sys.argv[1:]
BATCH, TIMED_STEPS, PREFETCHED_STEPS = 32, 24, 6


def pytorch_steps():
    import torch
    from torchvision import datasets, transforms

    torch.set_num_threads(1)
    images = datasets.ImageFolder(folder, transforms.ToTensor())
    order = torch.utils.data.RandomSampler(images, num_samples=1 << 30)
    for batch, _ in torch.utils.data.DataLoader(images, BATCH, sampler=order, num_workers=2):
        yield batch[:, :, 0].sum()


def tensorflow_steps():
    import tensorflow as tf

    def load(path):
        return tf.io.decode_jpeg(tf.io.read_file(path))

    paths = tf.data.Dataset.list_files(f"{folder}/*/*.jpg").cache().repeat()
    for batch in paths.map(load, num_parallel_calls=4).batch(BATCH).prefetch(2):
        yield tf.reduce_max(batch[:, 0])


steps = pytorch_steps() if framework == "pytorch" else tensorflow_steps()
next(steps)
for _ in range(int(idle_threads)):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
for _ in sys.stdin:
    list(itertools.islice(steps, PREFETCHED_STEPS))
    start = time.monotonic_ns()
    list(itertools.islice(steps, TIMED_STEPS))
    step = (time.monotonic_ns() - start) / TIMED_STEPS
    time.sleep(PREFETCHED_STEPS * step / 1e9)  # until the workers rest
    print(step, flush=True)
steps.close()
