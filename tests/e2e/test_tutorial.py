"""Follows docs/tutorial.md: runs its commands and makes its edits, in order."""

import os
import re
import sys
from pathlib import Path

import pytest
import rig
from harness import BUILD, ROOT, report, run


@pytest.mark.slow
def test_the_tutorial_ends_with_a_fed_job():
    Path("samples").symlink_to(ROOT / "samples")
    folder, output = Path.cwd(), ""
    variables = {
        **os.environ,
        "PATH": f"{BUILD}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    for kind, block in re.findall(
        r"```(sh|diff)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL
    ):
        if kind == "sh":
            result = run(["sh", "-ec", block + "pwd"], cwd=folder, env=variables)
            assert result.returncode == 0, result.stderr
            folder, output = Path(result.stdout.splitlines()[-1]), output + result.stdout
            continue
        old, new = (line[1:] for line in block.splitlines())
        source = (folder / "train.py").read_text()
        assert source.count(old) == 1
        (folder / "train.py").write_text(source.replace(old, new))

    rounds = [report(folder / f"{number}.sqlite") for number in (1, 2, 3, 4)]
    assert [parsed["verdict"]["input_bound"] for parsed in rounds] == [True, True, True, False]
    assert "reopened_archive" in rig.finding_ids(rounds[0])
    assert [parsed["code"][0]["called_from"]["line"] for parsed in rounds[:2]] == [42, 31]
    assert rounds[1]["code"][0]["function"] == "JpegImageFile.filter"
    assert "no_workers" in rig.finding_ids(rounds[2])
    assert output.count("times as fast as") >= 3
