"""Runs the commands of docs/command.md, and compares its options with the command's own."""

import os
import re
import subprocess

import numpy as np
import pytest
from command import ABUT, ROOT, dump_of, random_frame, run, write

MANUAL = (ROOT / "docs/command.md").read_text()
BLOCKS = "".join(re.findall(r"^```sh\n(.*?)^```", MANUAL, flags=re.M | re.S))


@pytest.fixture
def the_manuals_files():
    frame = random_frame(0)
    rows = [row[1:] for row in frame.rows()]
    os.symlink(ROOT / "examples", "examples")
    for name in "dump.run_1", "dump.run_2", "discs.dump":
        write(name, dump_of([frame]))
    for processor in 0, 1:
        write(f"dump.processor_{processor}", random_frame(processor).as_dump())
    write("points.csv", "".join(",".join(row[:3]) + "\n" for row in rows))
    write("beads.csv", "east,north,up,size\n" + "".join(",".join(row) + "\n" for row in rows))
    np.save("points.npy", np.column_stack([frame.ids, frame.ids, frame.positions, frame.radii]))


@pytest.mark.parametrize("line", BLOCKS.splitlines())
def test_each_command_runs(the_manuals_files, line):
    path = {"PATH": f"{os.path.dirname(ABUT)}:{os.environ['PATH']}"}
    done = subprocess.run(line, shell=True, env=os.environ | path, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert ">" in line or done.stdout.startswith(b"frame\t")


@pytest.mark.parametrize(
    ("line", "shown"),
    re.findall(r"^```sh\nabut (.*)\n```\n\n```\n([^`]*)\.\.\.", MANUAL, flags=re.M),
)
def test_the_output_shown_is_the_commands(the_manuals_files, line, shown):
    assert run(*line.split()).stdout.split()[: len(shown.split())] == shown.split()


def test_every_option_is_documented():
    table = MANUAL.partition("## Options")[2].partition("\n## ")[0]
    options = re.compile(r"--[a-z-]{3,}\b")
    assert set(options.findall(table)) == set(options.findall(run("pairs", "--help").stdout))
