"""Searches a batch of small periodic cubes by brute force in NVIDIA Warp, in float32.

The rows are padded and preallocated. The particles must be wrapped, and each cube must be wider
than the cutoff.
"""

# Warp reads the annotations at run time, and its array types are values.
# mypy: ignore-errors

from collections.abc import Callable
from typing import Any

import numpy as np
import warp as wp

from peers.warp_grid import Integers, Points, Rows

Lengths = wp.array(dtype=wp.float32)
Shifts = wp.array2d(dtype=wp.vec3i)


@wp.kernel
def _fill_rows(
    xyz: Points,
    batch: Integers,
    starts: Integers,
    sides: Lengths,
    cutoff: float,
    counts: Integers,
    rows: Rows,
    shifts: Shifts,
) -> None:
    """Fills rows that are interleaved, so that the stores coalesce."""
    i = wp.tid()
    system = batch[i]
    side = sides[system]
    found = int(0)  # noqa: UP018, RUF046 (to Warp a bare literal is a constant)
    for j in range(starts[system], starts[system + 1]):
        apart = xyz[j] - xyz[i]
        for image in range(27):
            shift = wp.vec3i(image % 3 - 1, image // 3 % 3 - 1, image // 9 - 1)
            vector = apart + side * wp.vec3(float(shift[0]), float(shift[1]), float(shift[2]))
            if wp.length_sq(vector) < cutoff * cutoff and (i != j or image != 13):
                if found < rows.shape[0]:
                    rows[found, i] = j
                    shifts[found, i] = shift
                found += 1
    counts[i] = found


def rows(x: Any, batch: Any, sides: Any, cutoff: float, width: int) -> Callable[[], Any]:
    """Returns a call as `python_calls.py` times one."""
    starts = np.searchsorted(batch, np.arange(len(sides) + 1))
    counts = wp.zeros(len(x), dtype=wp.int32)
    inputs = [
        wp.array(x, dtype=wp.vec3),
        *(wp.array(indices, dtype=wp.int32) for indices in (batch, starts)),
        wp.array(sides, dtype=wp.float32),
        cutoff,
        counts,
        *(wp.empty((width, len(x)), dtype=dtype) for dtype in (wp.int32, wp.vec3i)),
    ]

    def call() -> Callable[[], float]:
        wp.launch(_fill_rows, dim=len(x), inputs=inputs)
        return lambda: counts.numpy().sum()

    return call
