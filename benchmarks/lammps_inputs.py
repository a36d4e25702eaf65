#!/usr/bin/env python3
"""Times LAMMPS inputs with and without abut, by LAMMPS's own timers.

The two take turns, and each figure is the median of its runs, in seconds.
"""

from __future__ import annotations

import argparse
import re
import shlex
import statistics
import subprocess
from pathlib import Path

TIMERS = {
    "Neigh": r"^Neigh +\| +\S+ +\| +(\S+)",
    "Pair": r"^Pair +\| +\S+ +\| +(\S+)",
    "Whole run": r"^Loop time of (\S+)",
}


def run(command: str, script: Path) -> dict[str, float]:
    arguments = [*shlex.split(command), "-log", "none", "-in", script.name]
    output = subprocess.run(
        arguments, cwd=script.parent, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    return {
        name: sum(map(float, re.findall(pattern, output, re.MULTILINE)))
        for name, pattern in TIMERS.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path)
    parser.add_argument("--stock", default="lmp", help="the command that runs LAMMPS alone")
    parser.add_argument("--abut", default="abut-lmp", help="the command that runs it with abut")
    parser.add_argument("--repetitions", type=int, default=5)
    arguments = parser.parse_args()
    print("| Input |", " | ".join(f"{name}: LAMMPS | abut | Speed-up" for name in TIMERS), "|")
    print("|---|" + "---:|" * 3 * len(TIMERS))
    for script in arguments.inputs:
        runs = [
            (run(arguments.stock, script), run(arguments.abut, script))
            for _ in range(arguments.repetitions)
        ]
        cells = []
        for name in TIMERS:
            stock, ours = (statistics.median(pair[k][name] for pair in runs) for k in (0, 1))
            cells += [f"{stock:.3g}", f"{ours:.3g}", f"{stock / ours:.2f}" if ours else ""]
        print(f"| `{script.name.removeprefix('in.')}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
