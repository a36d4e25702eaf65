#!/usr/bin/env python3
"""Times a build and a search of each uneven scene, beside those of an even one.

The even scene is a uniform cube with as many particles, queries and entries, and the same kind of
list. It has more queries if its rows would otherwise be very long. A figure is the median of
several steps on a warm grid. Some rows of each list are counted again in NumPy, and the exit status
is 1 if one differs.
"""

from __future__ import annotations

import argparse
import importlib
import itertools
import statistics
import sys
import time
from dataclasses import replace
from typing import Any

import numpy as np

import abut
from runner import uneven
from runner.uneven import Scene

TARGET, CHECKED_ROWS, MAX_EVEN_ROW = 3, 6, 200


def is_full(scene: Scene) -> bool:
    return scene.rows or scene.queries is not None


def in_precision(scene: Scene) -> Scene:
    arrays = {name: getattr(scene, name) for name in ("xyz", "radii", "queries", "query_radii")}
    return replace(scene, **{k: v.astype(scene.dtype) for k, v in arrays.items() if v is not None})


def even_like(scene: Scene, entries: int) -> Scene:
    """Returns a uniform scene in which the search finds about this many entries."""
    rng, n = np.random.default_rng(2), len(scene.xyz)
    # A few queries with very long rows are themselves uneven, so more queries share their entries.
    rows = n if scene.queries is None else max(len(scene.queries), entries // MAX_EVEN_ROW)
    neighbours = max(entries, 1) / rows * (1 if is_full(scene) else 2)
    side = uneven.side_for(n, neighbours)
    has_radii = scene.radii is not None and scene.queries is None
    return Scene(
        uneven.cube(rng, n, neighbours),
        np.full(n, 0.5) if has_radii else None,
        lengths=None if scene.lengths is None else np.full(3, side),
        queries=None if scene.queries is None else rng.random((rows, 3)) * side,
        search={"sorted": scene.search.get("sorted", False)},
        rows=scene.rows,
        dtype=scene.dtype,
    )


def row_length(scene: Scene, row: int) -> int:
    """Counts one row of the full list by brute force."""
    has_queries = scene.queries is not None
    points = scene.xyz if scene.queries is None else scene.queries
    d = scene.xyz.astype(float) - points[row].astype(float)
    reach: Any = scene.search.get("cutoff", 1.0)
    if scene.radii is not None:
        radii = scene.radii.astype(float)
        own = float((radii if scene.query_radii is None else scene.query_radii)[row])
        reach = {"contact": own + radii, "largest": np.maximum(own, radii), "gather": own}
        reach = reach[scene.reach]
    shifts: Any = [0.0]
    if scene.lengths is not None:
        d -= scene.lengths * np.round(d / scene.lengths)
        boxes = [range(-m, m + 1) for m in (np.max(reach) / scene.lengths + 0.5).astype(int)]
        shifts = np.array(list(itertools.product(*boxes))) * scene.lengths
    passes = True if scene.masks is None else (scene.masks != 0) & (scene.masks[row] != 0)
    hits = sum(int((passes & (((d + s) ** 2).sum(axis=1) < reach**2)).sum()) for s in shifts)
    return hits if has_queries else max(hits - 1, 0)


class Runner:
    def __init__(self, backend: Any, threads: int, repetitions: int) -> None:
        self.module = np if backend == "cpu" else importlib.import_module("cupy")
        self.backend, self.threads, self.repetitions = backend, threads, repetitions

    def now(self) -> float:
        if self.module is not np:
            self.module.cuda.get_current_stream().synchronize()
        return time.perf_counter()

    def placed(self, **arrays: Any) -> dict[str, Any]:
        return {name: self.module.asarray(v) for name, v in arrays.items() if v is not None}

    def run(self, scene: Scene) -> tuple[float, int, bool]:
        """Returns a step's milliseconds, its entries, and whether the checked rows are right."""
        scene = in_precision(scene)
        grid, xyz = abut.Grid(self.backend, threads=self.threads), self.module.asarray(scene.xyz)
        build = self.placed(radii=scene.radii, masks=scene.masks)
        build |= {"cutoff": 1.0} if scene.radii is None else {"reach": scene.reach}
        if scene.lengths is not None:
            build["box"] = np.array([[1, 0, 0], [scene.shear, 1, 0], [0, 0, 1]]) * scene.lengths
        search = scene.search | self.placed(queries=scene.queries, query_radii=scene.query_radii)
        times, found = [], None
        for _ in range(1 + self.repetitions):
            found = None  # This gives the list's memory back to the grid.
            start = self.now()
            grid.build(xyz, **build)
            found = grid.neighbours(**search) if scene.rows else grid.pairs(**search)
            times.append(self.now() - start)
        return 1e3 * statistics.median(times[1:]), *self.check(scene, found)

    @staticmethod
    def check(scene: Scene, found: Any) -> tuple[int, bool]:
        def listed(row: int) -> int:
            if scene.rows:
                return int(found.offsets[row + 1] - found.offsets[row])
            return int((found.i == row).sum()) + (
                0 if is_full(scene) else int((found.j == row).sum())
            )

        count = len(scene.xyz if scene.queries is None else scene.queries)
        rows = range(0, count, max(count // CHECKED_ROWS, 1))
        return len(found.j), all(listed(row) == row_length(scene, row) for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", help=f"of {', '.join(uneven.SCENES)}; by default all")
    parser.add_argument("--backend", default="cpu", choices=["cpu", "cuda"], help="cuda uses CuPy")
    parser.add_argument("--count", type=float, default=1e6)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repetitions", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.scenes) - set(uneven.SCENES):
        parser.error(f"there is no scene {', '.join(sorted(unknown))}")
    runner, all_right = Runner(arguments.backend, arguments.threads, arguments.repetitions), True
    print(f"{'scene':20}{'entries':>12}{'ms':>10}{'even':>10}{'ratio':>8}  target")
    for name in arguments.scenes or uneven.SCENES:
        scene = uneven.SCENES[name](np.random.default_rng(1), int(arguments.count))
        taken, entries, right = runner.run(scene)
        even, _, even_right = runner.run(even_like(scene, entries))
        verdict = (
            "WRONG" if not (right and even_right) else "ok" if taken <= TARGET * even else "MISS"
        )
        all_right &= verdict != "WRONG"
        figures = f"{entries:12,}{taken:10.3f}{even:10.3f}{taken / even:8.1f}"
        print(f"{name:20}{figures}  <={TARGET} {verdict}", flush=True)
    return int(not all_right)


if __name__ == "__main__":
    sys.exit(main())
