"""Converts the forms in which a caller may give a box, or the boxes of a batch."""

from collections.abc import Mapping
from operator import index
from typing import Any

import numpy as np

from ._arrays import on_host, reals
from ._errors import argument_error
from ._frameworks import NUMPY, Array, Framework, framework_of


def _from_lengths_and_angles(numbers: Array) -> Array:
    """Turns rows of a, b, c, alpha, beta and gamma into matrices, with a along x and b in xy."""
    lengths, angles = numbers[:, :3], numbers[:, 3:]
    alpha, beta, gamma = np.where(angles == 90, 0, np.cos(np.radians(angles))).T
    with np.errstate(all="ignore"):
        sine = np.sqrt(1 - gamma**2)
        across = (alpha - beta * gamma) / sine
        height = np.sqrt(1 - beta**2 - across**2)
    # Rounding leaves a flat cell a height of about 1e-8, and angles in radians all lie below pi.
    is_cell = (height > 1e-6) & (angles.max(axis=1) > np.pi)
    if not (is_cell.all() and (angles > 0).all() and (angles < 180).all()):
        raise argument_error("a box's last three numbers must be the angles of a cell, in degrees")
    zero, one = np.zeros_like(sine), np.ones_like(sine)
    directions = np.array([[one, zero, zero], [gamma, sine, zero], [beta, across, height]])
    return directions.transpose(2, 0, 1) * lengths[:, :, None]


def box_matrices(framework: Framework, boxes: Array, dimensions: int) -> Array:
    """Returns float64 (systems, 3, 3) for an array of reals that has a box along its first axis."""
    shape = tuple(boxes.shape[1:])
    boxes = framework.cast(boxes, "float64")
    if shape == (3, 3) and dimensions == 3:
        return framework.packed(boxes)
    if shape == (6,) and dimensions == 3:
        return framework.packed(framework.convert(_from_lengths_and_angles(on_host(boxes))))
    if shape not in ((), (dimensions,), (dimensions, dimensions)):
        raise argument_error(
            f"a box must be {dimensions} lengths or a {dimensions} by {dimensions} matrix"
            f"{', or 3 lengths and 3 angles' * (dimensions == 3)}, not of shape {shape}"
        )
    matrices = framework.empty_of((len(boxes), 3, 3), "float64")
    matrices[...] = 0
    if len(shape) == 2:
        matrices[:, :dimensions, :dimensions] = boxes
    else:
        matrices.reshape(-1, 9)[:, : 4 * dimensions : 4] = boxes if shape else boxes[:, None]
    return matrices


def _periodic_flags(given: Mapping[str, Any], dimensions: int, is_batch: bool) -> Array:
    """Returns booleans for each axis, which in a batch may have a row for each system."""
    has_box, periodic = given.get("box") is not None, given.get("periodic")
    flags = on_host(has_box if periodic is None else periodic)
    shape = flags.shape[1:] if is_batch and flags.ndim == 2 else flags.shape
    if flags.dtype.kind not in "biu" or shape not in ((), (dimensions,)):
        raise argument_error(f"periodic must be a boolean, or {dimensions} of them")
    if flags.dtype.kind != "b" and ((flags < 0) | (flags > 1)).any():
        raise argument_error("periodic must hold booleans, not the numbers of axes")
    if not has_box and flags.any():
        raise argument_error("periodic axes need a box")
    return (flags != 0) & np.ones(dimensions, bool)


def box_keywords(framework: Framework, given: Mapping[str, Any], dimensions: int) -> dict[str, Any]:
    """Returns the `box` and `periodic` of one system. A box beside device positions stays there."""
    made = {"periodic": _periodic_flags(given, dimensions, False)}
    box = given.get("box")
    if box is None:
        return made
    if dimensions == 3 and framework.device is not None and framework_of(box) == framework:
        return made | {"box": box_matrices(framework, reals(framework, box, "box")[None], 3)[0]}
    matrix = box_matrices(NUMPY, reals(NUMPY, on_host(box), "box")[None], dimensions)[0]
    return made | {"box": NUMPY.packed(matrix[:dimensions, :dimensions])}


def _refuse_shared_box(given: Mapping[str, Any], boxes: Array, batch: Array, axes: int) -> None:
    """Refuses the shape of one box, unless the batch has as many systems as its first axis."""
    could_be_one = tuple(boxes.shape) in ((axes,), (6,), (axes, axes))
    is_in_doubt = could_be_one and given.get("systems") is None and len(batch)
    if is_in_doubt and int(batch.max()) + 1 != len(boxes):
        raise argument_error(
            "with batch, the first axis of box is the system: repeat a box that the systems "
            "share, as with np.tile, or give systems if the last ones are empty"
        )


def batch_keywords(
    framework: Framework, given: Mapping[str, Any], batch: Array, dimensions: int
) -> dict[str, Any]:
    """Returns the boxes, the periodic axes and the number of systems of a batch."""
    made: dict[str, Any] = {}
    counts = {} if given.get("systems") is None else {"systems": index(given["systems"])}
    if given.get("box") is not None:
        own = framework if framework_of(given["box"]).device is not None else NUMPY
        boxes = reals(own, given["box"], "box")
        if boxes.ndim:
            _refuse_shared_box(given, boxes, batch, dimensions)
            made["box"] = framework.convert(box_matrices(own, boxes, dimensions))
            counts["box"] = len(boxes)
        else:
            made["box"] = float(boxes)
    flags = _periodic_flags(given, dimensions, True)
    if flags.ndim == 2:
        counts["periodic"] = len(flags)
    if flags.ndim == 2 and (flags != flags[:1]).any():
        made["periodic_axes"] = framework.convert((flags @ [1, 2, 4][:dimensions]).astype("uint32"))
    else:
        made["periodic"] = flags.reshape(-1, dimensions).any(axis=0)
    if len(set(counts.values())) > 1 or min(counts.values(), default=0) < 0:
        raise argument_error(f"the number of systems must be the same in each of {counts}")
    systems = max(counts.values()) if counts else max(int(batch.max()) + 1 if len(batch) else 1, 1)
    return made | {"systems": systems}
