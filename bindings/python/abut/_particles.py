"""Turns the caller's arguments into what the library reads, copying only where it must."""

from collections.abc import Mapping
from enum import IntEnum
from operator import index
from typing import Any

import numpy as np

from . import _native
from ._arrays import check_length, integers, on_host, reals
from ._boxes import batch_keywords, box_keywords
from ._errors import argument_error
from ._frameworks import NUMPY, Array, Framework, framework_of


class Role(IntEnum):
    """Names the values of `roles`."""

    OWNED = _native.constants["ROLE_OWNED"]
    GHOST = _native.constants["ROLE_GHOST"]
    INACTIVE = _native.constants["ROLE_INACTIVE"]


_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_COLUMNS = {
    "ids": "int64",
    "roles": "uint8",
    "categories": "uint32",
    "masks": "uint32",
    "bodies": "int64",
    "types": "int32",
    "batch": "int64",
}


def id_pairs(value: object) -> Array:
    """Returns the ids of a saved state, as a NumPy array."""
    ids = integers(NUMPY, value, "ids", "int64")
    if ids.ndim != 2 or ids.shape[1] != 2:
        raise argument_error(f"ids must have shape (m, 2), not {ids.shape}")
    return ids


def _positions(framework: Framework, value: object, name: str) -> Array:
    positions = reals(framework, value, name)
    if tuple(positions.shape) == (0,):
        return positions.reshape(0, 3)
    if positions.ndim != 2 or positions.shape[1] not in (2, 3):
        raise argument_error(
            f"{name} must have shape (n, 3) or (n, 2), not {tuple(positions.shape)}"
        )
    return positions


def _radii(framework: Framework, value: object, positions: Array) -> Array:
    value_framework = framework_of(value)  # A single radius may lie in any memory.
    if value_framework.device is not None and value_framework.device == framework.device:
        value_framework = framework
    given = reals(value_framework, value, "radii")
    if given.ndim > 0:
        radii = given if value_framework == framework else framework.convert(given)
        return check_length(radii, "radii", len(positions))
    radius = float(given)
    fits_float32 = abs(radius) <= _LARGEST_FLOAT32 and float(np.float32(radius)) == radius
    radii = framework.empty((len(positions),), positions)
    radii = radii if fits_float32 else framework.cast(radii, "float64")
    radii[...] = radius
    return radii


def _positions_and_radii(framework: Framework, positions: Array, radii: object) -> dict[str, Array]:
    arrays = {"positions": positions}
    if radii is not None:
        arrays["radii"] = _radii(framework, radii, positions)
    # The library takes one type for both. Narrowing either could change which pairs there are.
    if len({framework.dtype(array) for array in arrays.values()}) > 1:
        arrays = {name: framework.cast(array, "float64") for name, array in arrays.items()}
    # To the library a stride of 0 means packed, not broadcast.
    return {
        name: framework.packed(array) if framework.strides(array)[0] == 0 else array
        for name, array in arrays.items()
    }


def _exclusions(framework: Framework, given: Mapping[str, Any], count: int) -> dict[str, Array]:
    names = [name for name in ("exclusions", "excluded_ids") if given.get(name) is not None]
    tags = given.get("exclusion_tags")
    if len(names) > 1 or (tags is not None and not names):
        raise argument_error("give exclusions or excluded_ids, and exclusion_tags only with those")
    if not names:
        return {}
    name, value = names[0], given[names[0]]
    what, dtype = ("indices", "int32") if name == "exclusions" else ("ids", "int64")
    if not isinstance(value, tuple) or len(value) != 2:
        raise TypeError(f"{name} must be a tuple (offsets, {what})")
    offsets = integers(framework, value[0], "the exclusions' offsets", "int64")
    others = integers(framework, value[1], f"the exclusions' {what}", dtype)
    if others.ndim != 1:
        raise argument_error(f"the exclusions' {what} must be one-dimensional")
    arrays: dict[str, Array] = {
        name: (check_length(offsets, "the exclusions' offsets", count + 1), others)
    }
    if tags is not None:
        tags = integers(framework, tags, "exclusion_tags", "uint8")
        arrays["exclusion_tags"] = check_length(tags, "exclusion_tags", len(others))
    return arrays


def cutoff_table(value: object) -> bytes:
    """Returns a square table of cutoffs, as the bytes of float64 numbers."""
    table = reals(NUMPY, on_host(value), "cutoffs")
    if table.ndim != 2 or table.shape[0] != table.shape[1] or not table.size:
        raise argument_error(
            f"cutoffs must have a row and a column for each type, not the shape {table.shape}"
        )
    return bytes(table.astype(np.float64).tobytes())


def _converted(framework: Framework, positions: Array, given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the positions and the particles' keywords, in forms that the library can read."""
    made = _positions_and_radii(framework, positions, given.get("radii"))
    count, dimensions = made["positions"].shape
    for name, dtype in _COLUMNS.items():
        if given.get(name) is not None:
            made[name] = check_length(integers(framework, given[name], name, dtype), name, count)
    made |= _exclusions(framework, given, count)
    made["owned"] = count if given.get("owned") is None else index(given["owned"])
    if not 0 <= made["owned"] <= count:
        raise argument_error(f"owned must be from 0 to {count}, the number of particles")
    if "batch" in made:
        return made | batch_keywords(framework, given, made["batch"], dimensions)
    if given.get("systems") is not None:
        raise argument_error("systems needs a batch")
    return made | box_keywords(framework, given, dimensions)


def native_particles(
    framework: Framework, positions: object, given: Mapping[str, Any], name: str = "positions"
) -> _native.Particles:
    """Returns the particles for the library. `given` may hold other keywords besides theirs.

    Messages call the positions by `name`.
    """
    exporter, device = framework.exporter, -1 if framework.device is None else framework.device
    particles = _native.read_particles(positions, given, framework.array_type, exporter, device)
    if particles is None:
        made = _converted(framework, _positions(framework, positions, name), given)
        particles = _native.read_particles(made["positions"], made, None, exporter, device)
    if particles is None:
        raise TypeError("an array cannot be read through DLPack")
    return particles
