"""A loader that small cached images limit, with next to no training.
It counts its images in the file "progress", prints a line once it runs, and ends with its input.
Usage: loader_job.py pytorch|tensorflow FOLDER IDLE_THREADS
"""

import itertools
import sys
import threading

from switching import progress_counters

framework, folder, idle_threads = sys.argv[1:]
BATCH, WARM_UP_STEPS = 32, 50
counters = progress_counters()


def pytorch_steps():
    import torch
    from torchvision import datasets, transforms

    torch.set_num_threads(1)

    def count(label):
        """In the workers, since whole batches would be too coarse."""
        counters[torch.utils.data.get_worker_info().id] += 1
        return label

    images = datasets.ImageFolder(folder, transforms.ToTensor(), count)
    order = torch.utils.data.RandomSampler(images, num_samples=1 << 30)
    for batch, _ in torch.utils.data.DataLoader(images, BATCH, sampler=order, num_workers=2):
        yield batch[:, :, 0].sum()


def tensorflow_steps():
    import tensorflow as tf

    def load(path):
        return tf.io.decode_jpeg(tf.io.read_file(path))

    paths = tf.data.Dataset.list_files(f"{folder}/*/*.jpg").cache().repeat()
    for batch in paths.map(load, num_parallel_calls=4).batch(BATCH).prefetch(2):
        counters[0] += BATCH
        yield tf.reduce_max(batch[:, 0])


steps = pytorch_steps() if framework == "pytorch" else tensorflow_steps()
list(itertools.islice(steps, WARM_UP_STEPS))
for _ in range(int(idle_threads)):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
listener = threading.Thread(target=sys.stdin.read)
listener.start()
print(flush=True)
while listener.is_alive():
    next(steps)
steps.close()
