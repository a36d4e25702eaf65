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
from ._one_shot import counts, nearest, neighbours, padded, pairs
from ._particles import Role
from ._reserved import ReservedRows
from ._results import Events, Neighbours, Padded, Pairs, Ticket, WallContacts
from ._tracker import Tracker
from ._verlet import VerletList
from ._wall_tracker import WallTracker
from ._walls import Cylinder, Mesh, Plane, Walls

__all__ = [
    "CapacityError",
    "Cylinder",
    "Error",
    "Events",
    "Grid",
    "InputError",
    "Mesh",
    "Neighbours",
    "OutOfMemoryError",
    "Padded",
    "Pairs",
    "Plane",
    "ReservedRows",
    "Role",
    "Ticket",
    "TooManyPairsError",
    "Tracker",
    "UnavailableError",
    "VerletList",
    "WallContacts",
    "WallTracker",
    "Walls",
    "__version__",
    "counts",
    "nearest",
    "neighbours",
    "padded",
    "pairs",
]
