"""Defines `VerletList`, which keeps a list with a skin and its history valid."""

from collections.abc import Callable, Mapping
from operator import index
from typing import Any, Generic, Literal, NamedTuple, Unpack

import numpy as np

from . import _native, _options
from ._errors import InputError, argument_error
from ._frameworks import NUMPY, Array, Framework, framework_of
from ._grid import BuildState, Grid, List, Returned, list_members, make_read_only, on_main_thread
from ._history import History
from ._options import check_keywords
from ._particles import id_pairs, native_particles
from ._results import Events, Neighbours, Pairs
from ._tracker import saved_ids
from ._verlet_events import Track, track, undo_failed_track


class _State(NamedTuple):
    """Holds all that a `VerletList` changes. It is replaced as a whole, by a single assignment."""

    tracker: "_native.Tracker[Track] | None"
    history: History | None
    found: Any = None
    """`found` is the list, or None if the next update must rebuild."""
    built: BuildState | None = None
    exclusions: tuple[Array, ...] = ()
    rebuilds: int = 0


class VerletList(Generic[List]):
    """Keeps a list valid from step to step, and rebuilds it only when a pair could be missing.

    `layout` is `Pairs` or `Neighbours`, and `given` chooses the list's arrays as in a search.
    `history` is how many numbers of `dtype` to keep for each pair. The first `signed` of them
    change sign when the pair's particles swap order. With `events`, `track` can be called.
    """

    def __init__(
        self,
        grid: Grid,
        layout: type[List] = Pairs,  # type: ignore[assignment]
        *,
        history: int = 0,
        signed: int = 0,
        dtype: Literal["float32", "float64"] = "float64",
        events: bool = False,
        **given: Unpack[_options.Verlet],
    ) -> None:
        check_keywords(given, _options.Verlet)
        if layout not in (Pairs, Neighbours):
            raise argument_error("layout must be abut.Pairs or abut.Neighbours")
        if np.dtype(dtype) not in (np.float32, np.float64):
            raise argument_error("dtype must be float32 or float64")
        if not 0 <= index(signed) <= index(history) < 2**28:
            raise argument_error("history must be from 0 to 2^28 - 1, and signed from 0 to history")
        outputs = {"full": layout is Neighbours, **given}
        if outputs["full"] and (history or events):
            raise argument_error("history and events need a half list: give full=False")
        self._grid = grid
        self._layout: type[List] = layout
        self._result_options = _options.result_options(
            "pairs" if layout is Pairs else "csr", outputs
        )
        self._limits = _options.search_limits(given)
        self._width, self._signed, self._dtype = index(history), index(signed), np.dtype(dtype)
        self._has_events = bool(events)
        tracker = grid._run_locked(lambda _: self._new_tracker()) if history or events else None
        self._state = _State(tracker, History(tracker) if tracker and history else None)

    def update(
        self, positions: Array, cutoff: float | None = None, **given: Unpack[_options.Build]
    ) -> List:
        """Takes the arguments of `Grid.build`, whose `margin` is the skin, and returns the list.

        Until a rebuild it returns the same list, whose geometry it recomputes in place.
        """
        check_keywords(given, _options.Build)
        reach = _options.build_reach(cutoff, given)

        def work(framework: Framework) -> List:
            if self._state.tracker and framework.device != self._grid.device:
                raise argument_error("on a CUDA grid, history and events need device arrays")
            particles = native_particles(framework, positions, given)
            built = BuildState(framework, reach)
            exclusions = _exclusions(framework, given)
            self._check_stale_arrays()
            self._undo_failed_track()
            if not self._refresh(particles, built, exclusions):
                self._rebuild(particles, built, exclusions)
            found: List = self._state.found
            return found

        return self._grid._run_locked(work, framework_of(positions))

    @property
    def rebuilds(self) -> int:
        """Counts the updates that have made a new list."""
        return self._state.rebuilds

    @property
    def history(self) -> Array:
        """Gives a writable row for each entry of the list. Read it again after each update.

        A pair keeps its row for as long as it is listed, and a new pair's row is zero.
        """
        return self._run_locked(self._history_array)

    @history.setter
    def history(self, rows: Array) -> None:
        def work(framework: Framework) -> None:
            array = self._history_array(framework)
            if rows is not array:  # `history += 1` assigns the array to itself.
                array[...] = framework.convert(rows)

        self._run_locked(work)

    def track(self, contacts: Array = None) -> Events:
        """Returns the contacts that have begun and ended since the previous call.

        `contacts` has a boolean for each entry of the list, and is by default its `touching`.
        If the call raises any exception, the next one reports its events too.
        """
        record = Track()
        try:
            return self._run_locked(lambda framework: self._track(framework, contacts, record))
        except BaseException:
            record.failed = True  # As in `Tracker.update`, nothing can interrupt this assignment.
            raise

    def save(self) -> tuple[Array, Array]:
        """Returns the ids and the history rows of the contacts, as NumPy arrays.

        A pair whose row is not zero counts as a contact. Save after the step's `track`, if any.
        """

        def work(framework: Framework) -> tuple[Array, Array]:
            self._check_stale_arrays()
            self._undo_failed_track()
            state = self._state
            if state.history:
                return state.history.save(framework)
            ids = saved_ids(state.tracker) if state.tracker else np.empty((0, 2), np.int64)
            ids = ids[ids[:, 0] != ids[:, 1]]
            return ids, np.empty((len(ids), 0), self._dtype)

        return self._run_locked(work)

    def restore(self, ids: Array, history: Array) -> None:
        """Replaces the contacts with what `save` gave, or any selection of its rows."""
        ids, rows = id_pairs(ids).copy(), NUMPY.convert(history).astype(self._dtype)
        if rows.shape != (len(ids), self._width):
            raise argument_error(
                f"history must have shape {len(ids), self._width}, not {rows.shape}"
            )

        def work(_: Framework) -> None:
            # A new tracker leaves the old state whole if anything fails.
            state, restored = self._state, None
            if not state.tracker:
                return
            tracker = self._new_tracker()
            tracker.restore(ids)
            if state.history:
                state.history.retire_array()
                restored = History(tracker, (ids, rows), state.history.given)
            self._state = state._replace(tracker=tracker, history=restored, found=None)

        self._run_locked(work)

    def _run_locked(self, work: Callable[[Framework], Returned]) -> Returned:
        """Runs `work` under the grid's lock, with the framework of the latest update."""

        def on_stream() -> Returned:
            built = self._state.built
            return self._grid._run_on_stream(work, built.framework if built else NUMPY)

        return self._grid._native.locked(on_stream)

    def _new_tracker(self) -> "_native.Tracker[Track]":
        constants = _native.constants
        flags = constants["TRACK_UPDATES"] | (
            constants["TRACK_REPORTED"] if self._has_events else 0
        )
        row = self._width * self._dtype.itemsize, self._signed, constants[self._dtype.name.upper()]
        return _native.Tracker(self._grid._native, flags, *row)

    def _refresh(
        self, particles: _native.Particles, built: BuildState, exclusions: tuple[Array, ...]
    ) -> bool:
        """Refreshes the list, and says whether it is still valid.

        The library's update would rebuild in place, under the arrays that the user holds. So a
        refresh decides, and the update is called only to rebuild, into a result that is free.
        """
        state = self._state
        if state.found is None or built != state.built or not _same(exclusions, state.exclusions):
            return False
        on_host = built.framework.device is None
        try:
            return not self._grid._native.refresh(particles, state.found._result.handle, on_host)
        except InputError:  # A rebuild takes other arrays than the last, and names any bad data.
            return False

    def _rebuild(
        self, particles: _native.Particles, built: BuildState, exclusions: tuple[Array, ...]
    ) -> None:
        grid, framework = self._grid._native, built.framework
        result = _native.Result(grid, *self._result_options)
        copies = tuple(framework.copy(array) for array in exclusions)
        state = self._state = self._state._replace(found=None, built=built, exclusions=copies)
        if state.history:
            state.history.return_to_library(framework)
        reach = built.reach.native()
        grid.update(particles, reach, built, result, state.tracker, *self._limits, on_main_thread())
        found = self._layout(**make_read_only(list_members(result, framework)))
        self._state = state._replace(found=found, rebuilds=state.rebuilds + 1)

    def _history_array(self, framework: Framework) -> Array:
        if not self._state.history:
            raise argument_error("this list keeps no history: create it with `history`")
        if self._state.found is None:
            raise argument_error("history must follow a successful update")
        return self._state.history.array(framework)

    def _check_stale_arrays(self) -> None:
        if self._state.history:
            self._state.history.check_stale_arrays()

    def _track(self, framework: Framework, contacts: Array, record: Track) -> Events:
        tracker, found = self._state.tracker, self._state.found
        if not tracker or not self._has_events:
            raise argument_error("this list has no events: create it with events=True")
        if found is None:
            raise argument_error("track must follow a successful update")
        if contacts is None and found.touching is None:
            raise argument_error("give the contacts, or create the list with touching=True")
        flags = framework.convert(found.touching if contacts is None else contacts)
        if tuple(flags.shape) != (len(found),) or (len(found) and framework.dtype(flags) != "bool"):
            raise argument_error(f"contacts must be {len(found)} booleans, one for each entry")
        self._undo_failed_track()
        return track(self._grid._native, tracker, found._result, flags, record)

    def _undo_failed_track(self) -> None:
        tracker, found = self._state.tracker, self._state.found
        if tracker and found is not None:
            undo_failed_track(self._grid._native, tracker, found._result)


def _exclusions(framework: Framework, given: Mapping[str, Any]) -> tuple[Array, ...]:
    """Returns the arrays of the exclusions, which are all that a refresh does not compare."""
    by_index, by_id, tags = map(given.get, ("exclusions", "excluded_ids", "exclusion_tags"))
    if not (by_index or by_id):
        return ()
    arrays = (*(by_index or ((), ())), *(by_id or ((), ())), () if tags is None else tags)
    return tuple(map(framework.convert, arrays))


def _same(these: tuple[Array, ...], those: tuple[Array, ...]) -> bool:
    return len(these) == len(those) and all(
        a.shape == b.shape and bool((a == b).all()) for a, b in zip(these, those, strict=True)
    )
