"""ThreadSanitizer holds the spool to C's rules of memory order, which are as weak as Arm's."""

import shutil
from pathlib import Path

import pytest
from glibc import compile_c
from harness import ROOT, run


@pytest.mark.parametrize("order", ["memory_order_release", "memory_order_relaxed"])
def test_records_are_published_in_order_and_a_weaker_order_is_caught(order):
    shutil.copytree(ROOT / "probes/runtime", "runtime")
    header = Path("runtime/spool.h")
    header.write_text(header.read_text().replace("memory_order_release", order))
    collector = [ROOT / f"profiler/collect/spool/{name}.c" for name in ("drain", "arena")]
    sources = [*Path("runtime").glob("*.c"), *collector, *ROOT.glob("profiler/base/*.c")]
    flags = ["-fsanitize=thread", "-O1", "-I.", f"-I{ROOT}/probes", f"-I{ROOT}/profiler"]
    compile_c(*flags, ROOT / "tests/unit/test_drain.c", *sources, "-lcmocka", "-lm")
    result = run(["setarch", "--addr-no-randomize", "./a.out"])
    is_sound = order == "memory_order_release"
    assert (result.returncode == 0, "data race" not in result.stderr) == (is_sound, is_sound), (
        result.stderr
    )
