"""Defines `WallTracker`, which gives the events of wall contacts and carries their data."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from . import _native, _options
from ._errors import argument_error
from ._frameworks import NUMPY, Array, Framework, framework_of
from ._results import Events, WallContacts
from ._tracker import BaseTracker, Update, copy_events
from ._walls import Walls

_SAVED_CONTACT = np.dtype([("id", np.int64), ("wall", np.int64), ("normal", np.float64, 3)])
_WORDS = _SAVED_CONTACT.itemsize // 8


class WallTracker(BaseTracker):
    """Searches walls in each step, and matches the contacts with those of the step before.

    A contact continues the one of the same particle whose normal was nearest to its own.
    With `touching`, an entry that only the margin reaches does not count as a contact.
    """

    def __init__(self, walls: Walls, *, touching: bool = False) -> None:
        super().__init__(walls._grid, _native.constants["TRACK_WALLS"], touching)
        self._walls = walls
        self._outputs = {"touching": True} if touching else {}

    def update(
        self, positions: Array, radii: Array, **given: Unpack[_options.WallSearch]
    ) -> tuple[WallContacts, Events]:
        """Takes the arguments of `Walls.contacts`, and returns the contacts and their events.

        If it raises any exception, the tracker keeps the contacts that it had.
        """
        update = Update()
        try:
            return self._grid._run_locked(
                lambda framework: self._update(framework, positions, radii, given, update),
                framework_of(positions),
            )
        except BaseException:
            update.failed = True  # As in `Tracker.update`, nothing can interrupt this assignment.
            raise

    def carry(self, rows: Array) -> Array:
        """Moves a row for each previous contact to its latest slot. New contacts get zeros."""

        def work(framework: Framework) -> Array:
            before = framework.convert(rows)
            self._check_rows(before)
            return self._gather_rows(framework, before)

        return self._grid._run_locked(work, framework_of(rows))

    def save(self) -> Array:
        """Returns each slot's `id`, `wall` and `normal`, as a structured NumPy array.

        The wall is -1 in a slot that holds no contact.
        """

        def work(_: Framework) -> Array:
            self._undo_failed_update()
            return self._state(NUMPY).view(_SAVED_CONTACT)[:, 0]

        return self._grid._run_locked(work)

    def restore(self, contacts: Array) -> None:
        """Replaces the state with what `save` gave, or any selection of its entries."""
        given = np.asarray(contacts)
        if given.dtype.names != _SAVED_CONTACT.names or given.ndim != 1:
            raise argument_error("contacts must be what `save` gave, or a selection of its entries")
        rows = given.astype(_SAVED_CONTACT, casting="safe").view(np.int64).reshape(-1, _WORDS)

        def work(_: Framework) -> None:
            self._drop_events()
            _native.restore_wall_contacts(self._native, rows)

        self._grid._run_locked(work)

    def _update(
        self,
        framework: Framework,
        positions: Array,
        radii: Array,
        given: Mapping[str, Any],
        update: Update,
    ) -> tuple[WallContacts, Events]:
        self._drop_events()
        # The events do not hold the normals that undoing the step would need.
        update.state_before = self._state(framework)
        given = {**given, **self._outputs}
        found = self._walls._search(
            framework, "wall_contacts", positions, radii, given, self._native, update
        )
        return found, copy_events(self._native, framework)

    def _state(self, framework: Framework) -> Array:
        """Returns the bytes of the remembered contacts, as rows of int64."""
        if not self._native.slots:
            return np.empty((0, _WORDS), np.int64)
        rows = framework.empty_of((self._native.slots, _WORDS), "int64")
        _native.save_wall_contacts(self._native, framework.export(rows, self._native.stream))
        return rows

    def _undo(self, update: Update) -> None:
        rows = update.state_before
        exported = framework_of(rows).export(rows, self._native.stream)
        _native.restore_wall_contacts(self._native, exported)
