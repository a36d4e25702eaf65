"""Runs the peers that take CuPy arrays. Positions and results stay on the device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cupy
import numpy as np

from peers.timing import Step
from runner.workloads import Scene


def _finished(search: Callable[[], Any], entries_per_pair: int) -> Step:
    def step() -> int:
        entries = len(search())
        cupy.cuda.runtime.deviceSynchronize()
        return entries // entries_per_pair

    step()  # The first step compiles the kernels and fills the memory pools.
    return step


def vesin(scene: Scene, full: bool) -> dict[str, Step]:
    from vesin import NeighborList

    has_box = scene.box is not None
    xyz, periodic = cupy.asarray(scene.xyz, dtype=np.float64), cupy.full(3, has_box)
    box = cupy.asarray(scene.box, dtype=np.float64) if has_box else cupy.zeros((3, 3))
    finder = NeighborList(cutoff=scene.cutoff, full_list=full, algorithm="cell_list")
    wanted = "PS" if has_box else "P"
    return {
        "": _finished(lambda: finder.compute(xyz, box, periodic, wanted, copy=False)[0], 1 + full)
    }


def matscipy(scene: Scene) -> dict[str, Step]:
    from matscipy_neighbours import neighbour_list

    low, high = scene.xyz.min(axis=0) - scene.cutoff, scene.xyz.max(axis=0) + scene.cutoff
    geometry = {
        "positions": cupy.asarray(scene.xyz, dtype=np.float64),
        "cutoff": scene.cutoff,
        "cell": np.diag(high - low),
        "cell_origin": low,
        "pbc": False,
        "numbers": np.ones(len(scene.xyz), dtype=np.int64),
    }
    return {"has only full lists": _finished(lambda: neighbour_list("ij", **geometry)[0], 2)}
