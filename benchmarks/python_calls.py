#!/usr/bin/env python3
"""Times small calls, batches and nearest neighbours from Python, each beside its peers.

A figure is the median real time of a call, with a wait for the GPU. A peer that is not installed is
left out. Every way must find the same total, to within float32's rounding.
"""

from __future__ import annotations

import argparse
import importlib
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import abut
from peers import timing
from runner import workloads

CUTOFF, K = 6.0, 16
GPU_LISTS = [
    "granular-1e5-ordered/half",
    *(f"{kind}-1e6-ordered/half" for kind in ("granular", "fluid", "liquid")),
    "liquid-1e6/half",
    "liquid-1e6-ordered/csr",
    *(f"liquid-{count}-ordered-periodic/csr/shifts" for count in ("1e5", "1e6")),
]

# A way makes a call. The call returns a function that gives its total, which is not timed.
Call = Callable[[], Callable[[], float]]
Ways = dict[str, Callable[[], Call]]


class Machine:
    """Holds the array library and the back end under test."""

    def __init__(self, library: str, threads: int) -> None:
        self.library, self.threads = library, threads
        self.module = importlib.import_module(library)
        self.on_gpu = library != "numpy"

    def array(self, value: Any) -> Any:
        if self.library == "torch":
            return self.module.tensor(value, device="cuda")
        return self.module.asarray(value)

    def grid(self) -> abut.Grid:
        return abut.Grid("cuda" if self.on_gpu else "cpu", threads=self.threads)

    def wait(self) -> None:
        if self.library == "torch":
            self.module.cuda.synchronize()
        elif self.on_gpu:
            self.module.cuda.runtime.deviceSynchronize()

    def seconds(self, call: Call, budget: float) -> tuple[float, float]:
        """Returns the median time of as many calls as fit in the budget, and their total."""
        times: list[float] = []
        least = 2 if self.on_gpu else 1  # A first call on the GPU may compile its kernels.
        while len(times) < least or sum(times) < (10 if len(times) < 3 else 1) * budget:
            total = None  # The previous call's arrays are freed before the clock starts.
            start = time.perf_counter()
            total = call()
            self.wait()
            times.append(time.perf_counter() - start)
        assert total is not None
        return statistics.median(times[len(times) > 1 :]), float(total())


def pair_lists(machine: Machine, x: Any, cutoff: float, rows: bool = False, **given: Any) -> Ways:
    """Gives abut's ways to make a pair list, or CSR `rows`: in one call, and on a warm grid."""
    search = abut.neighbours if rows else abut.pairs
    x = machine.array(x)
    built = {name: given.pop(name) for name in ("box", "batch") if name in given}

    def once() -> Callable[[], float]:
        return search(x, cutoff, threads=machine.threads, **built, **given).__len__

    def on_grid(grid: abut.Grid) -> Callable[[], float]:
        grid.build(x, cutoff, **built)
        return (grid.neighbours if rows else grid.pairs)(**given).__len__

    return {
        f"`abut.{search.__name__}`": lambda: once,
        "`Grid`": lambda: partial(on_grid, machine.grid()),
    }


def vesin_loop(systems: list[tuple[Any, Any]]) -> Call:
    lister = importlib.import_module("vesin").NeighborList(
        cutoff=CUTOFF, full_list=True, n_threads=1
    )

    def call() -> Callable[[], float]:
        found = [len(lister.compute(x, box, True, "ijS", copy=False)[0]) for x, box in systems]
        return partial(sum, found)

    return call


def nvalchemi_batch(x: Any, batch: Any, boxes: Any, width: int, compact: bool) -> Call:
    torch = importlib.import_module("torch")
    search = importlib.import_module("nvalchemiops.torch.neighbors").batch_naive_neighbor_list
    tensor = partial(torch.tensor, device="cuda")
    given = {
        "batch_idx": tensor(batch, dtype=torch.int32),
        "batch_ptr": tensor(np.searchsorted(batch, np.arange(len(boxes) + 1)), dtype=torch.int32),
        "cell": tensor(boxes, dtype=torch.float32),
        "pbc": tensor(np.ones((len(boxes), 3), bool)),
        "max_neighbors": width,
        "max_atoms_per_system": int(np.bincount(batch).max()),
        "return_neighbor_list": compact,
    }
    x = tensor(x)

    def call() -> Callable[[], float]:
        found = search(x, CUTOFF, **given)
        return lambda: len(found[2]) if compact else found[1].sum()

    return call


def warp_batch(x: Any, batch: Any, sides: Any, width: int) -> Call:
    call: Call = importlib.import_module("peers.warp_batch").rows(x, batch, sides, CUTOFF, width)
    return call


def gpu_lists(machine: Machine, scale: float) -> Iterator[tuple[str, Ways]]:
    for case in GPU_LISTS:
        name, output, *shifts = case.split("/")
        kind, count, *variants = name.split("-")
        scene = workloads.make("-".join([kind, str(int(float(count) * scale)), *variants]))
        given = {"box": scene.box, "shifts": True} if shifts else {}
        yield case, pair_lists(machine, scene.xyz, scene.cutoff, rows=output == "csr", **given)


def time_gpu_peers() -> None:
    """Times the peers of `gpu_lists`, each in a process of its own."""
    cases = [f"{peer}/{case}" for peer in ("warp", "vesin-cuda", "nvalchemi") for case in GPU_LISTS]
    for case, outcome in timing.measure(cases, 0).items():
        peer, _, searched = case.partition("/")
        if outcome.failed:
            raise SystemExit(f"{case}: {outcome.note}")
        if outcome.ms is not None:
            print(f"| {searched} | {peer} | {outcome.ms:.4g} ms |", flush=True)


def small_calls(machine: Machine, scale: float) -> Iterator[tuple[str, Ways]]:
    if machine.on_gpu:
        yield from gpu_lists(machine, scale)
        return
    x = np.random.default_rng(1).random((10, 3))

    def scipy_pairs() -> Call:
        tree = importlib.import_module("scipy.spatial").cKDTree
        return lambda: tree(x).query_pairs(0.5, output_type="ndarray").__len__

    yield "Ten points", pair_lists(machine, x, 0.5) | {"SciPy": scipy_pairs}
    atoms, _, sides = workloads.structures(1, 64)
    crystal, box = atoms.astype(float), np.eye(3) * float(sides[0])
    ways = pair_lists(machine, crystal, CUTOFF, box=box, full=True, shifts=True)
    yield "A cell of 64 atoms", ways | {"vesin": partial(vesin_loop, [(crystal, box)])}


def batches(machine: Machine, scale: float) -> Iterator[tuple[str, Ways]]:
    x, batch, sides = workloads.structures(max(int(1024 * scale), 2), 100)
    boxes = np.eye(3) * sides[:, None, None]
    width = int(abut.counts(x, CUTOFF, batch=batch, box=boxes).max())
    positions, built = (
        machine.array(x),
        {"batch": machine.array(batch), "box": machine.array(boxes)},
    )

    def padded(grid: abut.Grid) -> Callable[[], float]:
        grid.build(positions, CUTOFF, **built)
        return grid.padded(width=width, shifts=True).__len__

    def reserved() -> Call:
        rows = abut.ReservedRows(
            positions, CUTOFF, width=width, shifts=True, threads=machine.threads, **built
        )
        return lambda: rows.search(positions, **built).__len__

    ways = pair_lists(machine, x, CUTOFF, full=True, shifts=True, **built)
    ways |= {"`Grid`, padded": lambda: partial(padded, machine.grid()), "`ReservedRows`": reserved}
    if machine.on_gpu:
        ways["nvalchemi"] = partial(nvalchemi_batch, x, batch, boxes, width, True)
        ways["nvalchemi, padded"] = partial(nvalchemi_batch, x, batch, boxes, width, False)
        ways["Warp, by brute force"] = lambda: warp_batch(x, batch, sides, width)
    else:
        systems = [(x[batch == k].astype(float), box) for k, box in enumerate(boxes)]
        ways["vesin, in a loop"] = partial(vesin_loop, systems)
    yield f"{len(boxes):,} structures of about 100 atoms", ways


def clouds(count: int) -> dict[str, Any]:
    fluid = workloads.make(f"fluid-{count}").xyz
    directions = np.random.default_rng(1).normal(size=(count, 3)).astype(np.float32)
    scattered = fluid.copy()
    scattered[:10] *= 1e9
    return {
        "`fluid`": fluid,
        "`cluster`": workloads.make(f"cluster-{count}").xyz,
        "a sphere's surface": directions / np.linalg.norm(directions, axis=1, keepdims=True),
        "`fluid` with far outliers": scattered,
    }


def nearest_ways(machine: Machine, points: Any) -> Ways:
    x = machine.array(points)

    def on_grid(grid: abut.Grid) -> Callable[[], float]:
        grid.build(x, reach="nearest")
        distance = grid.nearest(K).distance
        return lambda: distance.sum()

    def once() -> Callable[[], float]:
        distance = abut.nearest(x, K, threads=machine.threads).distance
        return lambda: distance.sum()

    def kd_tree() -> Call:
        library = importlib.import_module("cupy" if machine.on_gpu else "numpy")
        spatial = importlib.import_module(
            "cupyx.scipy.spatial" if machine.on_gpu else "scipy.spatial"
        )
        given = library.asarray(points)
        return lambda: spatial.KDTree(given).query(given, K + 1)[0].sum

    peer = "CuPy" if machine.on_gpu else "SciPy"
    return {
        "`abut.nearest`": lambda: once,
        "`Grid`": lambda: partial(on_grid, machine.grid()),
        peer: kd_tree,
    }


def nearest(machine: Machine, scale: float) -> Iterator[tuple[str, Ways]]:
    for name, points in clouds(int(1e6 * scale)).items():
        yield f"The {K} nearest on {name}", nearest_ways(machine, points)


GROUPS = {"calls": small_calls, "batches": batches, "nearest": nearest}


def compare(machine: Machine, ways: Ways, budget: float) -> Iterator[tuple[str, float]]:
    expected = None
    for name, prepare in ways.items():
        try:
            call = prepare()
        except ImportError:
            continue
        seconds, total = machine.seconds(call, budget)
        expected = total if expected is None else expected
        if abs(total - expected) > 1e-5 * expected:
            raise SystemExit(f"{name} finds {total}, and not {expected}")
        yield name, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=list(GROUPS), default=list(GROUPS))
    parser.add_argument("--library", default="numpy", choices=["numpy", "cupy", "torch"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="a factor on the scenes' sizes")
    parser.add_argument("--seconds", type=float, default=0.5, help="to spend on each figure")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    machine = Machine(arguments.library, arguments.threads)
    for group in arguments.groups:
        for case, ways in GROUPS[group](machine, arguments.scale):
            chosen = {n: way for n, way in ways.items() if n[0] == "`" or not arguments.no_peers}
            for name, seconds in compare(machine, chosen, arguments.seconds):
                print(f"| {case} | {name} | {1e3 * seconds:.4g} ms |", flush=True)
        if group == "calls" and machine.on_gpu and arguments.scale == 1 and not arguments.no_peers:
            time_gpu_peers()


if __name__ == "__main__":
    main()
