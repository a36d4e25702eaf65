#!/usr/bin/env python3
"""Checks that the library's includes follow the rules in docs/architecture.md.

Each include must point to a folder that its own may use, the modules must form no cycle, and every
header must compile alone.
"""

import graphlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Each part may include itself and these others.
PARTS = {
    "include": set(),
    "common": {"include"},
    "mpi": {"include", "common", "core", "api"},
    "core": {"include", "common"},
    "cpu": {"include", "common", "core"},
    "cuda": {"include", "common", "core"},
    "api": {"include", "common", "core", "cpu", "cuda"},
}

# A step's folder may include those of the same rank or lower, in its own part and in core.
RANKS = {
    "runtime": 0,
    "simd": 0,
    "build": 1,
    "search": 2,
    "list": 3,
    "history": 4,
    "tree": 5,
    "walls": 6,
    "ranks": 7,
}

# The flows and the handles tie the steps together, so they may include any folder of core.
FLOWS = [
    "core/build/build.c",
    "core/build/grid.h",
    "core/search/plan.[ch]",
    "core/search/search.[ch]",
    "core/search/statistics.[ch]",
    "core/list/refresh.[ch]",
    "core/list/result.h",
    "core/history/tracker.[ch]",
    "core/history/update.[ch]",
]

# A back end's search writes through these files of its own list folder.
SEARCH_OUTPUTS = ["pair_buffer", "count_cache", "pass"]

# The folders may include these tables, which lie above them and only declare.
TABLES = ["backend.h", "functions.h", "kernel_list.h", "outputs.h"]

ISA_FLAGS = {"avx2.h": ["-DABUT_SIMD_AVX2"], "avx512.h": ["-DABUT_SIMD_AVX512"]}


def name_of(path: Path) -> str:
    return str(path.relative_to(ROOT)).removeprefix("src/")


def included_by(path: Path) -> Iterator[Path]:
    for quote, name in re.findall(r'^#include ([<"])(.*)[>"]', path.read_text(), re.M):
        folders = [path.parent, ROOT / "src"] if quote == '"' else [ROOT / "include"]
        found = [(folder / name).resolve() for folder in folders if (folder / name).is_file()]
        yield from found[:1]


def is_allowed(source: str, target: str) -> bool:
    (part, folder, *_), (target_part, target_folder, *_) = source.split("/"), target.split("/")
    if target_part != part and target_part not in PARTS[part]:
        return False
    if folder not in RANKS or target_part in ("include", "common") or target_folder in TABLES:
        return True
    if target_folder not in RANKS:
        return False
    if any(fnmatch(source, flow) for flow in FLOWS):
        return True
    if part == target_part != "core" and (folder, target_folder) == ("search", "list"):
        return Path(target).stem in SEARCH_OUTPUTS
    return RANKS[target_folder] <= RANKS[folder]


def find_bad_includes(files: list[Path]) -> Iterator[str]:
    """Yields a message for each fault. A module is a source file with its header."""
    modules: dict[str, set[str]] = {}
    for path in files:
        source = name_of(path)
        module = os.path.splitext(source)[0]
        for target in map(name_of, included_by(path)):
            if not is_allowed(source, target):
                yield f"{source} may not include {target}"
            modules.setdefault(module, set()).update({os.path.splitext(target)[0]} - {module})
    try:
        graphlib.TopologicalSorter(modules).prepare()
    except graphlib.CycleError as error:
        yield "these modules include each other: " + " <- ".join(error.args[1])


def compile_alone(header: Path) -> str:
    """Returns the compiler's complaints. A header is skipped if its compiler is not installed."""
    name = name_of(header)
    command = ["cc", "-fsyntax-only", "-xc", "-std=c11", "-Werror=implicit-function-declaration"]
    if name.startswith("mpi/") or header.name == "mpi.h":
        command[0] = "mpicc"
    elif name.startswith("cuda/"):
        command = ["nvcc", "--cuda", "-x", "cu", "-std=c++17", "-o", os.devnull]
        command.append("-DCUB_WRAPPED_NAMESPACE=abut_cccl")
    elif header.name in ISA_FLAGS:
        command += [*ISA_FLAGS[header.name], "-march=skylake-avx512"]
        if os.uname().machine != "x86_64":
            return ""
    if not shutil.which(command[0]):
        return ""
    command += [f"-I{ROOT}/src", f"-I{ROOT}/include", str(header)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return f"{name} does not compile alone:\n{done.stderr}" if done.returncode else ""


def main() -> int:
    paths = [*(ROOT / "src").rglob("*"), *(ROOT / "include").rglob("*")]
    files = sorted(path for path in paths if path.suffix in (".c", ".h", ".cu", ".cuh"))
    headers = [path for path in files if path.suffix in (".h", ".cuh")]
    problems = list(find_bad_includes(files)) if headers else ["no header was found"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        problems += filter(None, pool.map(compile_alone, headers))
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
