"""Turns the library's failures into exceptions."""


class Error(Exception):
    """The library reported a failure. The objects involved stay usable."""

    status: str
    """`status` is the name of the C status, such as "ABUT_ERROR_DATA"."""
    index: int | None
    """`index` is the lowest offending index, if there is one."""


class InputError(Error, ValueError):
    """An argument is invalid, the data is bad, or the input is beyond a documented limit."""


class TooManyPairsError(Error):
    """The search stopped at `max_pairs`."""


class CapacityError(Error):
    """A row does not fit the width of a padded list."""

    needed: int
    """`needed` is the least width that holds every row."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed, on the host or on the device."""


class UnavailableError(Error, RuntimeError):
    """There is no such back end or device here."""


_BY_STATUS: dict[str, type[Error]] = {
    "ABUT_ERROR_ARGUMENT": InputError,
    "ABUT_ERROR_DATA": InputError,
    "ABUT_ERROR_LIMIT": InputError,
    "ABUT_ERROR_CAPACITY": CapacityError,
    "ABUT_ERROR_MAX_PAIRS": TooManyPairsError,
    "ABUT_ERROR_MEMORY": OutOfMemoryError,
    "ABUT_ERROR_UNAVAILABLE": UnavailableError,
}


def from_status(status: str, message: str, index: int, needed: int = 0) -> Error:
    error = _BY_STATUS.get(status, Error)(message)
    error.status = status
    error.index = index if index >= 0 else None
    if isinstance(error, CapacityError):
        error.needed = needed
    return error


def argument_error(message: str) -> Error:
    """Returns the error for an argument that is refused before it reaches the library."""
    return from_status("ABUT_ERROR_ARGUMENT", message, -1)
