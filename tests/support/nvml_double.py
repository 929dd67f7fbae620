"""The environment in which a job and iopf share the NVML double."""

import struct
from pathlib import Path

import rig
from harness import BUILD


def with_nvml(pid_shift=0, other_pid=0, throttle_bits=0):
    cards = Path("cards").resolve()
    cards.write_bytes(4 * struct.pack("6q", 0, 0, 0, pid_shift, other_pid, throttle_bits))
    nvml = {"DOUBLE_CARDS": str(cards), "LD_LIBRARY_PATH": str(BUILD / "tests/nvml")}
    return {**rig.environment(), **nvml}
