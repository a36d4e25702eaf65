"""Runs cases: abut's and the baselines' in abut-bench, and the Python peers' in workers."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from peers import timing as peers
from runner import scenes
from runner.cases import Measurement
from runner.outcome import UNAVAILABLE, Outcome, Run

SCENE = re.compile(r"(?<=[/=])([a-z]+)-([0-9][0-9.e]*)([a-z0-9-]*)")
COUNTER = re.compile(
    r"particles|pairs|begun|wall_contacts|steps_per_rebuild|changed_share|(seconds|bytes|candidates)_\w+"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--repetitions", type=int, default=0, help="samples in each median")
    parser.add_argument("--count", help="give every scene this many particles, for a quick check")
    parser.add_argument("--save", type=Path, metavar="JSON", help="keep the results")


def cases_of(groups: Iterable[list[Measurement]]) -> list[str]:
    measurements = (measurement for group in groups for measurement in group)
    named = (
        case
        for measurement in measurements
        for case in (measurement.against, measurement.case)
        if case
    )
    return list(dict.fromkeys(named))


def make_scenes(cases: Iterable[str], build: Path) -> Path:
    directory = build / "scenes"
    scenes.ensure(directory, (found[0] for case in cases for found in SCENE.finditer(case)))
    return directory


def _summarise(samples: list[dict[str, Any]]) -> Outcome:
    for sample in samples:
        if sample.get("error_occurred"):
            message = sample["error_message"]
            return Outcome(note=message, failed=not message.startswith(UNAVAILABLE))
    names = [name for name in samples[0] if COUNTER.fullmatch(name)]
    return Outcome(
        ms=statistics.median(sample["real_time"] for sample in samples),
        note=samples[0].get("label", ""),
        counters={name: statistics.median(sample[name] for sample in samples) for name in names},
    )


def _run_program(command: list[str], cases: list[str]) -> dict[str, Outcome]:
    """Runs all the cases in one process. If that dies, it runs each in a process of its own."""
    with tempfile.NamedTemporaryFile("r") as out:
        arguments = [*command, f"--benchmark_out={out.name}", *cases]
        done = subprocess.run(arguments, capture_output=True, text=True, check=False)
        try:
            rows = json.load(out)["benchmarks"]
        except json.JSONDecodeError:
            if len(cases) > 1:
                return {case: _run_program(command, [case])[case] for case in cases}
            note = f"abut-bench ended with status {done.returncode}: {done.stderr[-200:].strip()}"
            return {cases[0]: Outcome(note=note, failed=True)}
    samples = defaultdict(list)
    for row in rows:
        if row["run_type"] == "iteration":
            samples[cases[row["family_index"]]].append(row)
    return {case: _summarise(samples[case]) for case in cases}


def _run_compiled(cases: list[str], build: Path, repetitions: int) -> dict[str, Outcome]:
    program = build / "bin" / "abut-bench"
    if not program.exists():
        raise ValueError(f"there is no {program}: install Google Benchmark, build, and see --build")
    options = [f"--scenes={make_scenes(cases, build)}", f"--repetitions={repetitions}"]
    return _run_program([str(program), *options], cases)


def _cpu_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{found[1] if found else platform.machine()}, {os.cpu_count()} cores"


def _gpu_name() -> str:
    if not shutil.which("nvidia-smi"):
        return "no GPU"
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader", "--id=0"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout.strip() if done.returncode == 0 else "no GPU"


def measure(cases: list[str], arguments: argparse.Namespace) -> Run:
    resized = rf"\1-{arguments.count}\3" if arguments.count else r"\g<0>"
    actual = {case: SCENE.sub(resized, case) for case in cases}
    distinct = list(dict.fromkeys(actual.values()))
    compiled = [case for case in distinct if not peers.runs(case)]
    outcomes = _run_compiled(compiled, arguments.build, arguments.repetitions) if compiled else {}
    outcomes |= peers.measure(list(filter(peers.runs, distinct)), arguments.repetitions)
    by_name = {case: outcomes[actual[case]] for case in cases}
    run = Run(_cpu_name(), _gpu_name(), by_name, arguments.count)
    if arguments.save:
        run.save(arguments.save)
    return run
