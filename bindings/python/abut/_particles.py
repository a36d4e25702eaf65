"""Turns the caller's arguments into what the library reads, copying only where it must."""

from collections.abc import Mapping
from enum import IntEnum
from operator import index
from typing import Any

import numpy as np

from . import _native
from ._errors import argument_error
from ._frameworks import Array, Framework, NumPy, Stream, framework_of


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
}


def _shape(array: Array) -> tuple[int, ...]:
    return tuple(array.shape)


def reals(framework: Framework, value: object, name: str) -> Array:
    """Returns `value` as an array of float32 if it is one, and otherwise of float64."""
    array = framework.convert(value)
    dtype = framework.dtype(array)
    if not dtype.startswith(("float", "bfloat", "int", "uint", "bool")):
        raise TypeError(f"{name} must be real numbers, not {dtype}")
    return framework.cast(array, "float32" if dtype == "float32" else "float64")


def integers(framework: Framework, value: object, name: str, dtype: str) -> Array:
    """Returns `value` as a packed array of `dtype`, and refuses a value that would change."""
    array = framework.convert(value)
    given = framework.dtype(array)
    if given != dtype and 0 not in array.shape:
        if not given.startswith(("int", "uint", "bool")):
            raise TypeError(f"{name} must be integers, not {given}")
        limits = np.iinfo(dtype)
        fits = np.can_cast(given, dtype)
        if not fits and (int(array.min()) < limits.min or int(array.max()) > limits.max):
            raise argument_error(f"{name} must be from {limits.min} to {limits.max}")
    return framework.packed(framework.cast(array, dtype))


def id_pairs(value: object) -> Array:
    """Returns the ids of a saved state, as a NumPy array."""
    ids = integers(NumPy(), value, "ids", "int64")
    if ids.ndim != 2 or ids.shape[1] != 2:
        raise argument_error(f"ids must have shape (m, 2), not {ids.shape}")
    return ids


def check_length(array: Array, name: str, count: int) -> Array:
    if _shape(array) != (count,):
        raise argument_error(f"{name} must have shape ({count},), not {_shape(array)}")
    return array


def _positions(framework: Framework, value: object) -> Array:
    positions = reals(framework, value, "positions")
    if _shape(positions) == (0,):
        return positions.reshape(0, 3)
    if positions.ndim != 2 or positions.shape[1] not in (2, 3):
        raise argument_error(f"positions must have shape (n, 3) or (n, 2), not {_shape(positions)}")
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
    arrays = {
        "exclusion_offsets": check_length(offsets, "the exclusions' offsets", count + 1),
        name: others,
    }
    if tags is not None:
        tags = integers(framework, tags, "exclusion_tags", "uint8")
        arrays["exclusion_tags"] = check_length(tags, "exclusion_tags", len(others))
    return arrays


def on_host(value: Any) -> Array:
    value_framework = framework_of(value)
    return NumPy().convert(
        value if value_framework.device is None else value_framework.convert(value).tolist()
    )


def cutoff_table(value: object) -> bytes:
    """Returns a square table of cutoffs, as the bytes of float64 numbers."""
    table = reals(NumPy(), on_host(value), "cutoffs")
    if table.ndim != 2 or table.shape[0] != table.shape[1] or not table.size:
        raise argument_error(
            f"cutoffs must have a row and a column for each type, not the shape {table.shape}"
        )
    return bytes(table.astype(np.float64).tobytes())


def _periodic_axes(periodic: object, dimensions: int) -> int:
    axes = on_host(periodic)
    if axes.dtype.kind not in "biu" or axes.shape not in ((), (dimensions,)):
        raise argument_error(f"periodic must be a boolean, or {dimensions} of them")
    if not np.isin(axes, (0, 1)).all():
        raise argument_error("periodic must hold booleans, not the numbers of axes")
    return sum(1 << k for k, repeats in enumerate(np.broadcast_to(axes, dimensions)) if repeats)


def _box(box: object, periodic: object, dimensions: int) -> tuple[list[float], int]:
    axes = _periodic_axes(box is not None if periodic is None else periodic, dimensions)
    vectors = np.zeros((3, 3))
    if box is not None:
        given = reals(NumPy(), on_host(box), "box")
        if given.shape not in ((), (dimensions,), (dimensions, dimensions)):
            raise argument_error(
                f"box must be {dimensions} lengths or a {dimensions} by {dimensions} matrix, "
                f"not of shape {given.shape}"
            )
        if given.ndim < 2:
            given = np.diag(np.broadcast_to(given, dimensions))
        vectors[:dimensions, :dimensions] = given
    elif axes:
        raise argument_error("periodic axes need a box")
    return vectors.ravel().tolist(), axes


def native_particles(
    framework: Framework, stream: Stream, positions: object, given: Mapping[str, Any]
) -> _native.Particles:
    """Returns the particles for the library. `given` may hold other keywords besides theirs."""
    arrays = _positions_and_radii(framework, _positions(framework, positions), given.get("radii"))
    count, dimensions = _shape(arrays["positions"])
    for name, dtype in _COLUMNS.items():
        if given.get(name) is not None:
            arrays[name] = check_length(integers(framework, given[name], name, dtype), name, count)
    arrays |= _exclusions(framework, given, count)
    owned = count if given.get("owned") is None else index(given["owned"])
    if not 0 <= owned <= count:
        raise argument_error(f"owned must be from 0 to {count}, the number of particles")
    box, periodic = _box(given.get("box"), given.get("periodic"), dimensions)
    exported = {name: framework.export(array, stream) for name, array in arrays.items()}
    return _native.Particles(exported, box, periodic, count - owned)
