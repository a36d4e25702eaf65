"""Finds exactly which particles touch, or lie within a cutoff, on CPUs and NVIDIA GPUs.

>>> import abut
>>> found = abut.pairs([[0, 0, 0], [0.5, 0, 0], [9, 9, 9]], cutoff=1.0)
>>> len(found), found.i.tolist(), found.j.tolist()
(1, [0], [1])
"""

from ._errors import (
    CapacityError,
    Error,
    InputError,
    OutOfMemoryError,
    TooManyPairsError,
    UnavailableError,
)
from ._grid import Grid
from ._native import version as __version__
from ._one_shot import counts, neighbours, padded, pairs
from ._particles import Role
from ._results import Events, Neighbours, Padded, Pairs, Ticket
from ._tracker import Tracker
from ._verlet import VerletList

__all__ = [
    "CapacityError",
    "Error",
    "Events",
    "Grid",
    "InputError",
    "Neighbours",
    "OutOfMemoryError",
    "Padded",
    "Pairs",
    "Role",
    "Ticket",
    "TooManyPairsError",
    "Tracker",
    "UnavailableError",
    "VerletList",
    "__version__",
    "counts",
    "neighbours",
    "padded",
    "pairs",
]
