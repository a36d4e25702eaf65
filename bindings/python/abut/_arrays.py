"""Converts a caller's argument to an array of the type and shape that the library reads."""

from typing import Any

import numpy as np

from ._errors import argument_error
from ._frameworks import NUMPY, Array, Framework, framework_of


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


def check_length(array: Array, name: str, count: int) -> Array:
    if tuple(array.shape) != (count,):
        raise argument_error(f"{name} must have shape ({count},), not {tuple(array.shape)}")
    return array


def on_host(value: Any) -> Array:
    value_framework = framework_of(value)
    return NUMPY.convert(
        value if value_framework.device is None else value_framework.convert(value).tolist()
    )
