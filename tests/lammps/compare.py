"""Runs every input in LAMMPS with and without abut, and compares what the two print.

Usage: compare.py STOCK... -- WITH_ABUT..., where each is a command that takes lmp's arguments.
All the inputs run in one process, with `clear` between them. An input's lines that start with
`# log:` are the lines that abut must print, less the lists' numbers, and it may print no others.
An input is skipped if LAMMPS lacks a package that it names after `# needs:`.
"""

import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOLERANCE = 1e-8


def noted(path, key):
    return re.findall(rf"^# {key}: (.*)", path.read_text(), re.MULTILINE)


def usable_inputs(command):
    about = subprocess.run([*command, "-h"], capture_output=True, text=True, check=True).stdout
    packages = set(about.partition("Installed packages")[2].partition("List of")[0].split())
    for path in sorted(HERE.glob("inputs/*.lmp")):
        if missing := set(" ".join(noted(path, "needs")).split()) - packages:
            print(f"{path.name} is skipped, since LAMMPS lacks {' and '.join(missing)}.")
        else:
            yield path


def run(command, inputs):
    """Returns the output of each input."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("inputs", "systems"):
            Path(folder, name).symlink_to(HERE / name)
        script = [f"clear\nprint 'INPUT'\ninclude inputs/{path.name}\n" for path in inputs]
        Path(folder, "all.lmp").write_text("".join(script))
        arguments = ["-log", "none", "-nocite", "-in", "all.lmp"]
        done = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout.split("INPUT\n")[1:]


def thermodynamics(output):
    tables = re.findall(r"^ *Step .*?\n(.*?)^Loop time", output, re.MULTILINE | re.DOTALL)
    lines = [line for table in tables for line in table.splitlines()]
    return [float(word) for line in lines if re.match(r" *\d", line) for word in line.split()]


def differences(path, stock, ours):
    totals = [re.findall(r"Total # of neighbors = (\d+)", output) for output in (stock, ours)]
    if not totals[0] or totals[0] != totals[1]:
        yield f"the totals of neighbours are {totals[1]}, and LAMMPS's are {totals[0]}"
    expected, found = thermodynamics(stock), thermodynamics(ours)
    assert expected
    for a, b in zip(expected, found, strict=True):
        if not math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=TOLERANCE / 100):
            yield f"the thermodynamic output has {b}, and LAMMPS's has {a}"
            break
    logged = set(re.findall(r"^abut .*", re.sub(r"list \d+", "list", ours), re.MULTILINE))
    if logged != set(noted(path, "log")):
        yield f"abut printed {sorted(logged)}"


def main():
    split = sys.argv.index("--")
    stock, ours = sys.argv[1:split], sys.argv[split + 1 :]
    inputs = list(usable_inputs(stock))
    outputs = zip(inputs, run(stock, inputs), run(ours, inputs), strict=True)
    failures = [f"{case[0].name}: {text}" for case in outputs for text in differences(*case)]
    print("\n".join(failures) or f"All {len(inputs)} inputs agree.")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
