#!/usr/bin/env python3
"""Times wall contacts from Python, beside the array expressions that find a cylinder's by hand."""

from __future__ import annotations

import argparse
import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import abut
from python_steps import print_table

RADIUS = 0.5


def faceted_cylinder(radius: float, facets: int = 96) -> abut.Mesh:
    angles = np.linspace(0, 2 * np.pi, facets + 1)
    rim = radius * np.column_stack([np.cos(angles), np.sin(angles), np.ones_like(angles)])
    top, bottom = rim, rim * [1, 1, -1]
    halves = [top[:-1], top[1:], bottom[1:]], [top[:-1], bottom[1:], bottom[:-1]]
    return abut.Mesh(np.concatenate([np.stack(half, axis=1) for half in halves]))


def measure(count: int, backend: Any) -> dict[str, float]:
    """Returns the seconds of each way, for grains that fill a cylinder at a density of 1."""
    xp = np if backend == "cpu" else importlib.import_module("cupy")
    size = (count / 2 / np.pi) ** (1 / 3)
    u, turn, height = np.random.default_rng(1).random((3, count))
    across = (size - 0.9 * RADIUS) * np.sqrt(u) * np.exp(2j * np.pi * turn)
    x = xp.asarray(np.column_stack([across.real, across.imag, size * (2 * height - 1)]))
    radii = xp.full(count, RADIUS)
    cylinder = abut.Walls([abut.Cylinder((0, 0, 0), (0, 0, 1), size)], backend, threads=1)
    mesh = abut.Walls([faceted_cylinder(size)], backend, threads=1)
    tracker, rows = abut.WallTracker(mesh), xp.zeros((0, 3))

    def by_hand() -> Any:
        distance = xp.hypot(x[:, 0], x[:, 1])
        i = xp.flatnonzero(distance + radii > size)
        outwards = x[i, :2] / distance[i, None]
        return i, distance[i] + radii[i] - size, -outwards, size * outwards

    def with_history() -> None:
        nonlocal rows
        tracker.update(x, radii)
        rows = tracker.carry(rows)

    def seconds(call: Callable[[], object]) -> float:
        start = time.perf_counter()
        call()
        if xp is not np:
            xp.cuda.get_current_stream().synchronize()
        return time.perf_counter() - start

    if len(by_hand()[0]) != len(cylinder.contacts(x, radii)):
        raise SystemExit("the ways disagree on the number of contacts")
    ways: dict[str, Callable[[], object]] = {
        "A cylinder, by array expressions": by_hand,
        "A `Cylinder`": lambda: cylinder.contacts(x, radii),
        "A `Mesh` of 96 facets": lambda: mesh.contacts(x, radii),
        "That, with `WallTracker` and `carry`": with_history,
    }
    return {name: statistics.median(seconds(way) for _ in range(21)) for name, way in ways.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cpu", choices=["cpu", "cuda"], help="cuda uses CuPy")
    parser.add_argument("--counts", nargs="+", type=float, default=[1e3, 1e6])
    arguments = parser.parse_args()
    counts = [int(count) for count in arguments.counts]
    print_table(counts, [measure(count, arguments.backend) for count in counts])


if __name__ == "__main__":
    main()
