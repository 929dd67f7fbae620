"""Starts "per_node" of ranks.py, which learn their numbers only once they run."""

import json
import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path

given = json.loads(sys.argv[1])
PER_NODE = given.get("per_node", 2)


def train(local_rank):
    rank, size = given.get("node", 0) * PER_NODE + local_rank, given.get("nodes", 1) * PER_NODE
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(size))
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(given["port"]))
    multiprocessing.set_start_method("fork", force=True)
    if given.get("spawns_a_helper"):
        subprocess.run(["cat", __file__], stdout=subprocess.DEVNULL, check=True)
    runpy.run_path(Path(__file__).with_name("ranks.py"))


if __name__ == "__main__" and given["backend"] == "gloo":
    import torch

    torch.multiprocessing.spawn(train, nprocs=PER_NODE)
elif __name__ == "__main__":
    for number in range(PER_NODE):
        multiprocessing.get_context("spawn").Process(target=train, args=(number,)).start()
