#!/usr/bin/env python3
"""Times abut's part of a DEM step from Python, in each way that the package offers.

The grains start in cell order, and move in straight lines through a periodic box. Only the calls
into abut are timed, and a figure is the mean over a run, rebuilds included.
"""

from __future__ import annotations

import argparse
import importlib
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import abut
from runner import workloads

MARGIN, STEPS_PER_REBUILD, WIDTH = 0.15, 20, 3

# A step takes the positions. It returns the overlaps, and the history if it keeps any.
Step = Callable[[Any], tuple[Any, Any]]


class Run:
    """Holds the grains, and makes a step of each kind for them."""

    def __init__(self, count: int, backend: Any, threads: int | None) -> None:
        self.module = np if backend == "cpu" else importlib.import_module("cupy")
        self.new_grid = partial(abut.Grid, backend, threads=threads)
        scene = workloads.make(f"granular-{count}-ordered")
        direction = np.random.default_rng(3).normal(size=scene.xyz.shape)
        direction /= np.linalg.norm(direction, axis=1, keepdims=True)
        self.start = self.module.asarray(scene.xyz, dtype=float)
        self.move = self.module.asarray(direction * MARGIN / 2 / (STEPS_PER_REBUILD - 0.5))
        self.given: dict[str, Any] = {
            "radii": self.module.full(count, scene.cutoff / 2),
            "ids": self.module.arange(count),
            "box": scene.side,
        }

    def verlet_list(self, history: bool, events: bool) -> Step:
        skin = abut.VerletList(
            self.new_grid(),
            history=WIDTH * history,
            signed=WIDTH * history,
            events=events,
            touching=events,
            vectors=True,
            overlaps=True,
        )

        def step(x: Any) -> tuple[Any, Any]:
            found = skin.update(x, margin=MARGIN, **self.given)
            if events:
                skin.track()
            return found.overlap, skin.history if history else None

        return step

    def grid_and_tracker(self, margin: float, history: bool) -> Step:
        """Refreshes a list with a skin or, without a margin, searches in every step."""
        grid, touching = self.new_grid(), bool(margin and history)
        tracker = abut.Tracker(grid, touching=touching)
        found, rows = None, self.module.zeros((0, WIDTH))

        def step(x: Any) -> tuple[Any, Any]:
            nonlocal found, rows
            if found is None or not margin or grid.refresh(found, x, **self.given):
                grid.build(x, margin=margin, **self.given)
                found = grid.pairs(vectors=True, overlaps=True, touching=touching)
            if not history:
                return found.overlap, None
            tracker.update(found)
            rows = tracker.carry(rows, signed=WIDTH)
            return found.overlap, rows

        return step

    def seconds(self, call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
        def now() -> float:
            if self.module is not np:
                self.module.cuda.get_current_stream().synchronize()
            return time.perf_counter()

        start = now()
        returned = call(*arguments)
        return now() - start, returned

    def time_steps(self, ways: dict[str, Step], steps: int) -> dict[str, float]:
        """Returns the seconds of a step. The ways take turns, so that noise affects them alike."""
        x = self.start.copy()
        times: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(STEPS_PER_REBUILD + steps):
            x += self.move
            x %= self.given["box"]
            contacts, ages = set(), set()
            for name, step in ways.items():
                seconds, (overlap, history) = self.seconds(step, x)
                times[name].append(seconds)
                contacts.add(int((overlap > 0).sum()))
                if history is not None:  # The sign of a number may change, but not its size.
                    history[:, 0] = (abs(history[:, 0]) + 1) * (overlap > 0)
                    ages.add(int(history.sum()))
            if len(contacts) > 1 or len(ages) > 1:
                raise SystemExit(f"the ways disagree on the contacts {contacts} or ages {ages}")
        return {name: statistics.mean(taken[-steps:]) for name, taken in times.items()}

    def time_reordering(self, shuffled: bool, in_place: bool) -> float:
        """Returns the seconds to put positions, velocities, radii and ids in cell order."""
        arrays, times = [self.start, self.move, self.given["radii"], self.given["ids"]], []
        grid = self.new_grid()

        def by_indexing() -> list[Any]:
            order = grid.order()
            return [array[order] for array in arrays]

        for seed in range(9):
            order = np.random.default_rng(seed).permutation(len(self.start))
            arrays = [array[order] if shuffled else array.copy() for array in arrays]
            grid.build(arrays[0], radii=arrays[2], margin=MARGIN, ids=arrays[3])
            call = (grid.reorder, *arrays) if in_place else (by_indexing,)
            times.append(self.seconds(*call)[0])
        return statistics.median(times)


def measure(run: Run, steps: int) -> dict[str, float]:
    ways = {
        "`VerletList`": run.verlet_list(history=False, events=False),
        "`refresh`": run.grid_and_tracker(MARGIN, history=False),
        "A search in each step": run.grid_and_tracker(0, history=False),
        "`VerletList` with history": run.verlet_list(history=True, events=False),
        "`VerletList` with history and events": run.verlet_list(history=True, events=True),
        "`refresh`, `Tracker.update` and `carry`": run.grid_and_tracker(MARGIN, history=True),
        "A search, `Tracker.update` and `carry`": run.grid_and_tracker(0, history=True),
    }
    seconds = run.time_steps(ways, steps)
    for shuffled, order in (False, "nearly in order"), (True, "shuffled"):
        seconds[f"`reorder` of four arrays, {order}"] = run.time_reordering(shuffled, True)
        seconds[f"`order` and indexing, {order}"] = run.time_reordering(shuffled, False)
    return seconds


def print_table(counts: list[int], columns: list[dict[str, float]]) -> None:
    print("| Milliseconds |", " | ".join(f"{count:,} grains" for count in counts), "|")
    print("|---|" + "---:|" * len(counts))
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{1e3 * column[name]:.3f}" for column in columns), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cpu", choices=["cpu", "cuda"], help="cuda uses CuPy")
    parser.add_argument("--counts", nargs="+", type=float, default=[1e3, 1e5])
    parser.add_argument("--steps", type=int, default=2 * STEPS_PER_REBUILD)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    counts = [int(count) for count in arguments.counts]
    columns = [
        measure(Run(count, arguments.backend, arguments.threads), arguments.steps)
        for count in counts
    ]
    print_table(counts, columns)


if __name__ == "__main__":
    main()
