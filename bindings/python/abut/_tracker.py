"""Defines `Tracker`, which gives contact events and carries each contact's data."""

import math
from abc import ABC, abstractmethod
from operator import index
from typing import Any

import numpy as np

from . import _native
from ._errors import argument_error
from ._frameworks import NUMPY, Array, Framework, framework_of
from ._grid import Grid, wrap_outputs
from ._particles import id_pairs
from ._results import Events, Neighbours, Pairs, Ticket


def copy_events(tracker: "_native.Tracker[Any]", framework: Framework) -> Events:
    """Copies the latest events, since the next step overwrites the tracker's own arrays."""
    arrays = wrap_outputs(framework, tracker.events(on_host=framework.device is None))
    return Events(**{name: framework.copy(array) for name, array in arrays.items()})


def saved_ids(tracker: "_native.Tracker[Any]") -> Array:
    ids = np.empty((tracker.slots, 2), np.int64)
    tracker.save(ids)
    return ids


class Update:
    """Records a tracker's `update`, which may fail after the library has taken its step."""

    __slots__ = ("failed", "state_before")

    def __init__(self) -> None:
        self.failed = False
        self.state_before: Array = None


class BaseTracker(ABC):
    """Does what the trackers of pairs and of walls have in common."""

    def __init__(self, grid: Grid, flags: int, touching: bool) -> None:
        self._grid = grid
        flags |= _native.constants["TRACK_TOUCHING"] if touching else 0
        self._native: _native.Tracker[Update] = grid._run_locked(
            lambda _: _native.Tracker(grid._native, flags, 0, 0, 0)
        )

    def readback(self) -> Ticket[Events]:
        """Starts to copy the latest begun and ended contacts to the host."""

        def work(_: Framework) -> Ticket[Events]:
            self._undo_failed_update()
            ticket = _native.Ticket(self._grid._native, for_events=True)
            ticket.read_events(self._native)
            self._native.stream.finish_before(self._grid._native.stream)
            return Ticket(ticket, lambda: Events(**wrap_outputs(NUMPY, ticket.events())), self)

        return self._grid._run_locked(work)

    @abstractmethod
    def _undo(self, update: Update) -> None:
        """Restores the state from before `update`. It may itself be interrupted."""

    def _undo_failed_update(self) -> None:
        """Undoes a step whose events never reached the caller."""
        update = self._native.update
        if update is not None and update.failed:
            self._undo(update)

    def _drop_events(self) -> None:
        """Makes `carry` refuse, before a call that may destroy the events even if it fails."""
        self._undo_failed_update()
        self._native.update = None

    def _check_rows(self, rows: Array) -> None:
        update, slots_before = self._native.update, self._native.slots_before
        if update is None or update.failed:
            raise argument_error("carry must follow a successful update")
        if len(rows) != slots_before:
            raise argument_error(f"the previous list had {slots_before} slots, not {len(rows)}")
        if isinstance(rows, np.ndarray) and rows.dtype.kind not in "biufc":
            raise TypeError(f"rows must be numbers of one type, not {rows.dtype}")

    def _gather_rows(self, framework: Framework, before: Array) -> Array:
        """Carries rows with the framework's own operations, and changes no sign."""
        events = self._native.events(on_host=framework.device is None)
        previous = framework.wrap_output(events["previous"])
        if not len(before):
            before = framework.empty((1, *before.shape[1:]), before)
        after = before[previous]
        after[previous < 0] = 0
        return after


class Tracker(BaseTracker):
    """Matches a grid's contacts from step to step, by the ids of their particles.

    With `touching`, only the entries of a list whose touching flag is set count as contacts.
    """

    def __init__(self, grid: Grid, *, touching: bool = False) -> None:
        super().__init__(grid, 0, touching)

    def update(self, found: Pairs | Neighbours) -> Events:
        """Compares a half list of the grid's latest build with that of the previous call.

        If it raises any exception, the tracker keeps the contacts that it had.
        """
        update = Update()
        try:
            return self._grid._native.locked(lambda: self._update(found, update))
        except BaseException:
            # Python runs no signal handler before this assignment, or between the end of the `try`
            # and the caller. Any call here could be interrupted, so the undoing is left for later.
            update.failed = True
            raise

    def carry(self, rows: Array, *, signed: int = 0) -> Array:
        """Moves a row for each slot of the previous list to its slot in the latest.

        Rows of new contacts are zero. The first `signed` numbers of a row change sign when its two
        particles have swapped order, as a tangential spring must.
        """

        def work(framework: Framework) -> Array:
            before = framework.packed(framework.convert(rows))
            self._check_rows(before)
            _check_signed(framework, before, signed)
            if framework.device != self._grid.device:
                return framework.convert(self._carry_on_host(NUMPY.convert(before), signed))
            after = framework.empty((self._native.slots, *before.shape[1:]), before)
            row_bytes = math.prod(before.shape[1:]) * before.itemsize
            # The library carries rows on the stream of the latest update.
            exported = [framework.export(array, self._native.stream) for array in (before, after)]
            self._native.carry(exported[0], exported[1], row_bytes, signed)
            return after

        return self._grid._run_locked(work, framework_of(rows))

    def save(self) -> Array:
        """Returns each slot's two ids as NumPy int64 (m, 2). They are equal if it is no contact."""

        def work(_: Framework) -> Array:
            self._undo_failed_update()
            return saved_ids(self._native)

        return self._grid._run_locked(work)

    def restore(self, ids: Array) -> None:
        """Replaces the state with what `save` gave, or any selection of its rows."""
        ids = id_pairs(ids)

        def work(_: Framework) -> None:
            self._drop_events()
            self._native.restore(ids)

        self._grid._run_locked(work)

    def _update(self, found: Pairs | Neighbours, update: Update) -> Events:
        self._drop_events()
        result = self._grid._result_of(found)

        def work(framework: Framework) -> Events:
            self._native.track(self._grid._native, result.handle, update)
            return copy_events(self._native, framework)

        return self._grid._run_on_stream(work, result.framework)

    def _undo(self, update: Update) -> None:
        # The ids are saved, since a restore that fails drops the events that they come from.
        if update.state_before is None:
            update.state_before = self._ids_before()
        self._native.restore(update.state_before)

    def _ids_before(self) -> Array:
        """Recovers the ids before the latest step, in which each contact either lasted or ended."""
        ids = saved_ids(self._native)
        events = wrap_outputs(NUMPY, self._native.events(on_host=True))
        before = np.zeros((self._native.slots_before, 2), np.int64)
        kept, swapped = events["sign"] > 0, events["sign"] < 0
        before[events["previous"][kept]] = ids[kept]
        before[events["previous"][swapped]] = ids[swapped, ::-1]
        before[events["ended"]] = events["ended_ids"]
        return before

    def _carry_on_host(self, before: Array, signed: int) -> Array:
        """Carries host rows for a CUDA grid, since the library carries only device rows there."""
        after = self._gather_rows(NUMPY, before)
        if signed and len(after):
            sign = NUMPY.wrap_output(self._native.events(on_host=True)["sign"])
            after.reshape(len(after), -1)[sign < 0, :signed] *= -1
        return after


def _check_signed(framework: Framework, rows: Array, signed: int) -> None:
    if not 0 <= index(signed) <= math.prod(rows.shape[1:]):
        raise argument_error("signed must be from 0 to the length of a row")
    if signed and framework.dtype(rows) not in ("float32", "float64"):
        raise TypeError("signed rows must be float32 or float64")
