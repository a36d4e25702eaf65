"""Defines what searches, trackers and readbacks return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Self, TypeVar

from . import _native
from ._frameworks import Array, Framework


class NativeResult(NamedTuple):
    """Holds the C result that owns a list's arrays, and the framework that wraps them."""

    handle: _native.Result
    framework: Framework


@dataclass(frozen=True, eq=False, kw_only=True)
class Outputs:
    """Holds the arrays of a search, and keeps their memory alive."""

    _result: NativeResult | None = field(default=None, repr=False)

    @classmethod
    def _of(cls, members: dict[str, Any]) -> Self:
        """Does the same as `cls(**members)`, which takes as long as a whole small search."""
        made = object.__new__(cls)
        vars(made).update(dict.fromkeys(cls.__dataclass_fields__), **members)
        return made

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_result": None}


@dataclass(frozen=True, eq=False, kw_only=True)
class _List(Outputs):
    j: Array
    """`j` is int32 (m,), and holds the second particle of each entry."""
    shift: Array = None
    """`shift` is int32 (m, 3), and says how many of each box vector to add to j's position."""
    vector: Array = None
    """`vector` is floats (m, 3), and points from i to that image of j."""
    distance: Array = None
    """`distance` is floats (m,), and holds the length of that vector."""
    overlap: Array = None
    """`overlap` is floats (m,), and holds the reach without the margin, less the distance."""
    touching: Array = None
    """`touching` is bool (m,), and says whether the entry is a pair without the margin."""
    tag: Array = None
    """`tag` is uint8 (m,), and holds the tag of the entry's exclusion, or 0."""
    counts: Array = None
    """`counts` is int32 (n,), and holds each particle's number of neighbours."""
    involved: Array = None
    """`involved` is int32, and lists the particles that have a neighbour, in ascending order."""
    system_offsets: Array = None
    """`system_offsets` is int64 (systems + 1,), and says where each system's entries start in a
    batch that is not padded."""

    def __len__(self) -> int:
        """Returns the number of entries."""
        return len(self.j)


@dataclass(frozen=True, eq=False, kw_only=True)
class Pairs(_List):
    """Holds a pair list. Arrays that were not asked for are None."""

    i: Array
    """`i` is int32 (m,), and holds the first particle of each entry."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Neighbours(_List):
    """Holds a list in CSR form. Arrays that were not asked for are None."""

    offsets: Array
    """`offsets` is int64 (n + 1,). Particle i's neighbours are j[offsets[i] : offsets[i + 1]]."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Padded(_List):
    """Holds rows of a fixed width. Arrays that were not asked for are None.

    In place of the m entries of other lists, each array has (n, width) slots, or (width, n) if it
    is column-major. The slots beyond a row's length hold the filler in `j`, and otherwise 0.
    """

    lengths: Array
    """`lengths` is int32 (n,), and holds the number of entries in each row."""

    def __len__(self) -> int:
        return int(self.lengths.sum())


@dataclass(frozen=True, eq=False, kw_only=True)
class WallContacts(Outputs):
    """Holds the contacts of particles with walls. Arrays that were not asked for are None."""

    i: Array
    """`i` is int32 (m,), and holds the particle. A particle's entries are consecutive."""
    wall: Array
    """`wall` is int32 (m,), and holds the wall's index in its set."""
    triangle: Array
    """`triangle` is int32 (m,), and holds the triangle of a mesh, or -1 for any other wall."""
    point: Array
    """`point` is float64 (m, 3), and lies on the wall."""
    normal: Array
    """`normal` is float64 (m, 3), and is a unit vector from the wall to the particle."""
    overlap: Array
    """`overlap` is float64 (m,), and is not positive for an entry that only the margin reaches."""
    shift: Array = None
    """`shift` is int32 (m, 3), and says how many of each box vector to add to the mesh."""
    touching: Array = None
    """`touching` is bool (m,), and says whether the entry is a contact without the margin."""
    barycentric: Array = None
    """`barycentric` is float64 (m, 3), and holds the weights of the triangle's vertices."""
    local_point: Array = None
    """`local_point` is float64 (m, 3), and holds the point in the wall's own frame."""

    def __len__(self) -> int:
        return len(self.i)


@dataclass(frozen=True, eq=False, kw_only=True)
class Events:
    """Holds the contacts that began and ended in a step. A slot is an entry's index in a list.

    A row of ids holds those of two particles, or for a wall contact, a particle's id and the wall.
    """

    begun: Array
    """`begun` is int64, and holds the current slots of the new contacts, in ascending order."""
    begun_ids: Array
    """`begun_ids` is int64, and has a row of ids for each new contact."""
    ended: Array
    """`ended` is int64, and holds the previous slots of the ended contacts, in ascending order.

    From a `VerletList` it holds current slots, after a -1 for each contact that has left the list.
    """
    ended_ids: Array
    """`ended_ids` is int64, and has a row of ids for each ended contact."""
    previous: Array = None
    """`previous` is int64 (m,): each entry's previous slot, or -1. A tracker's update sets it."""
    sign: Array = None
    """`sign` is int8 (m,): -1 if i and j swapped, 0 if new, else 1. It goes with `previous`."""


Copy = TypeVar("Copy")


class Ticket(Generic[Copy]):
    """Stands for a copy to the host that may not have finished yet."""

    def __init__(self, native: _native.Ticket, collect: Callable[[], Copy], owner: object) -> None:
        self._native = native
        self._collect = collect
        self._owner = owner  # This keeps the arrays from being reused while they are copied.

    def ready(self) -> bool:
        """Says whether `wait` would return at once."""
        return self._native.ready()

    def wait(self) -> Copy:
        """Waits for the copy, and returns it in NumPy arrays."""
        copy = self._collect()
        self._owner = None
        return copy
