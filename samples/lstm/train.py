"""A small LSTM language model. It reads its text shards inline, and prints words per second."""

import argparse
import os
import random
import time
from collections.abc import Iterator
from pathlib import Path

VOCABULARY = [f"word{number}" for number in range(1000)]
WORD_IDS = {word: number for number, word in enumerate(VOCABULARY)}
SHARD_WORDS = 16_000
BATCH_SIZE, SEQUENCE_LENGTH = 100, 20
STEPS_PER_LINE = 16


def make_shards(folder: Path, count: int) -> None:
    generator = random.Random(0)
    weights = [1 / (rank + 1) for rank in range(len(VOCABULARY))]
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        words = generator.choices(VOCABULARY, weights, k=SHARD_WORDS)
        lines = (" ".join(words[start : start + 25]) for start in range(0, SHARD_WORDS, 25))
        (folder / f"news-{number:05d}.txt").write_text("\n".join(lines) + "\n")


def read_batches(folder: Path) -> Iterator[list[int]]:
    """Training stops while a shard is read, since nothing is prefetched."""
    batch_words = BATCH_SIZE * SEQUENCE_LENGTH
    for shard in sorted(folder.glob("news-*.txt")):
        ids = [WORD_IDS[word] for word in shard.read_text().split()]
        for start in range(0, len(ids) - batch_words + 1, batch_words):
            yield ids[start : start + batch_words]


def train(folder: Path, units: int) -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    import tensorflow as tf  # only here, since it takes seconds

    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            layers.Embedding(len(VOCABULARY), units),
            layers.LSTM(units, return_sequences=True),
            layers.Dense(len(VOCABULARY)),
        ]
    )
    model.compile("adam", tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    since = time.perf_counter()
    for step, ids in enumerate(read_batches(folder), 1):
        words = tf.reshape(ids, (BATCH_SIZE, SEQUENCE_LENGTH))
        loss = model.train_on_batch(words[:, :-1], words[:, 1:])
        if step % STEPS_PER_LINE == 0:
            now = time.perf_counter()
            rate = STEPS_PER_LINE * len(ids) / (now - since)
            print(f"Iteration {step}, wps = {rate:.0f}, loss = {loss:.3f}", flush=True)
            since = now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("sample-text"))
    parser.add_argument("--shards", type=int, default=40, help="how many to make")
    parser.add_argument("--units", type=int, default=16, help="0 only makes the shards")
    arguments = parser.parse_args()
    if not any(arguments.data.glob("news-*.txt")):
        make_shards(arguments.data, arguments.shards)
    if arguments.units:
        train(arguments.data, arguments.units)


if __name__ == "__main__":
    main()
