"""Runs NVIDIA Warp's HashGrid, in float32, with preallocated outputs and a captured graph."""

# Warp reads the annotations at run time, and its array types are values.
# mypy: ignore-errors

import warp as wp

from peers.timing import Step
from runner.workloads import Scene

wp.config.enable_backward = False

Points = wp.array(dtype=wp.vec3)
Integers = wp.array(dtype=wp.int32)
Rows = wp.array2d(dtype=wp.int32)


@wp.kernel
def _fill_rows(
    grid: wp.uint64, xyz: Points, cutoff: float, full: bool, counts: Integers, rows: Rows
) -> None:
    """Fills fixed-width rows, interleaved by sorted index so that the stores coalesce."""
    sorted_index = wp.tid()
    i = wp.hash_grid_point_id(grid, sorted_index)
    here = xyz[i]
    found = int(0)  # noqa: UP018, RUF046 (to Warp a bare literal is a constant)
    for j in wp.hash_grid_query(grid, here, cutoff):
        if i < j or (full and i != j):  # noqa: SIM102 (the point is not to load xyz[j])
            if wp.length_sq(xyz[j] - here) < cutoff * cutoff:
                if found < rows.shape[0]:
                    rows[found, sorted_index] = j
                found += 1
    counts[sorted_index] = found


def _captured(scene: Scene, full: bool, cells: int) -> Step:
    n = len(scene.xyz)
    xyz, counts = wp.array(scene.xyz, dtype=wp.vec3), wp.zeros(n, dtype=wp.int32)
    grid = wp.HashGrid(cells, cells, cells)

    def search(rows: Rows) -> None:
        grid.build(xyz, scene.cutoff)
        wp.launch(_fill_rows, dim=n, inputs=[grid.id, xyz, scene.cutoff, full, counts, rows])

    search(wp.empty((1, n), dtype=wp.int32))  # This search finds the widest row.
    lengths = counts.numpy()
    pairs, rows = int(lengths.sum()), wp.empty((max(int(lengths.max()), 1), n), dtype=wp.int32)
    with wp.ScopedCapture() as capture:
        search(rows)

    def replay(_keep_alive: object = (grid, xyz, rows)) -> int:
        wp.capture_launch(capture.graph)
        wp.synchronize_device()
        return pairs

    # Summing the counts would add to each step's time, so one replay is checked here.
    counts.zero_()
    replay()
    pairs = int(counts.numpy().sum()) // (1 + full)
    return replay


def warp(scene: Scene, full: bool) -> dict[str, Step]:
    if not wp.is_cuda_available():
        raise RuntimeError("Warp found no GPU")
    return {f"{cells}^3 cells": _captured(scene, full, cells) for cells in (32, 64, 128, 256)}
