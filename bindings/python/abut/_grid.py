"""Defines `Grid`, which keeps its memory between builds and searches."""

import threading
from collections.abc import Callable, Mapping
from operator import index
from typing import Any, Literal, NamedTuple, TypeVar, Unpack

import numpy as np

from . import _native, _options
from ._errors import argument_error
from ._frameworks import DEFAULT_STREAM, NUMPY, Array, Framework, Stream, framework_of
from ._options import Backend, ReachValues, check_keywords, enum_value, positive_or_zero
from ._particles import native_particles
from ._reorder import Reorder, reorder_arrays
from ._results import NativeResult, Neighbours, Outputs, Padded, Pairs, Ticket

List = TypeVar("List", Pairs, Neighbours, Padded)
Found = TypeVar("Found", bound=Outputs)
Returned = TypeVar("Returned")


class BuildState(NamedTuple):
    """Holds the settings of the latest build, which later calls take as their defaults."""

    framework: Framework
    reach: ReachValues


_NOT_BUILT = BuildState(NUMPY, ReachValues("cutoff", 0.0, 0.0))


def wrap_outputs(framework: Framework, exported: dict[str, Any]) -> dict[str, Array]:
    return {name: framework.wrap_output(array) for name, array in exported.items()}


def list_members(result: _native.Result, framework: Framework) -> dict[str, Any]:
    """Returns the members of the list that `result` holds."""
    arrays = wrap_outputs(framework, result.arrays(framework.device is None))
    return arrays | {"_result": NativeResult(result, framework)}


def native_grid(
    backend: Backend,
    device: int | None,
    threads: int | None,
    cell_size: float | None = None,
    table_size: int | None = None,
    timed: bool = False,
    allocate: Callable[[int], tuple[int, object]] | None = None,
) -> _native.Grid:
    if device is not None and not 0 <= device < 2**31:
        raise argument_error(f"there is no device {device}")
    return _native.Grid(
        enum_value("backend", backend),
        -1 if device is None else device,
        positive_or_zero("threads", threads, 31),
        float(cell_size or 0),
        positive_or_zero("table_size", table_size, 63),
        bool(timed),
        DEFAULT_STREAM,
        _NOT_BUILT,
        allocate,
    )


def native_queries(framework: Framework, given: Mapping[str, Any]) -> _native.Particles | None:
    filters = given.get("query_filters") or {}
    radii, types, batch = (
        given.get("query_radii"),
        given.get("query_types"),
        given.get("query_batch"),
    )
    if given.get("queries") is None:
        if filters or radii is not None or types is not None or batch is not None:
            raise argument_error(
                "query_radii, query_types, query_batch and query_filters need queries"
            )
        return None
    check_keywords(filters, _options.Filters)
    systems = None if batch is None else 0  # The grid's own number of systems applies.
    description = {"radii": radii, "types": types, "batch": batch, "systems": systems, **filters}
    return native_particles(framework, given["queries"], description, "queries")


def check_device(grid: _native.Grid, framework: Framework) -> None:
    if framework.device is not None and framework.device != grid.device:
        own = "'cpu', device=None" if grid.device < 0 else f"'cuda', device={grid.device}"
        raise argument_error(
            f"these arrays need Grid('cuda', device={framework.device}), but this is Grid({own})"
        )


def nearest_keywords(k: int, given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the keywords of the padded search that finds the k nearest."""
    if index(k) < 1:
        raise argument_error(f"k must be at least 1, not {k}")
    return {"distances": True, **given, "width": k, "reach": "nearest"}


class Grid:
    """Holds particles and their cell list. Build it every step, and search it any number of times.

    It keeps its memory from step to step. Threads may share one: a lock serialises their calls.
    """

    def __init__(
        self,
        backend: Backend = "cpu",
        *,
        device: int | None = None,
        threads: int | None = None,
        cell_size: float | None = None,
        table_size: int | None = None,
        timed: bool = False,
    ) -> None:
        self._native = native_grid(backend, device, threads, cell_size, table_size, timed)

    @property
    def backend(self) -> Literal["cpu", "cuda"]:
        return "cpu" if self._native.device < 0 else "cuda"

    @property
    def device(self) -> int | None:
        """Gives the CUDA device, or None on the CPU."""
        return None if self._native.device < 0 else self._native.device

    def build(
        self, positions: Array, cutoff: float | None = None, **given: Unpack[_options.Build]
    ) -> None:
        """Copies and hashes the particles, and fixes the largest reach of later searches."""
        check_keywords(given, _options.Build)
        reach = _options.build_reach(cutoff, given)

        def work(framework: Framework) -> None:
            particles = native_particles(framework, positions, given)
            self._native.build(particles, reach.native(), BuildState(framework, reach))

        self._run_locked(work, framework_of(positions))

    def pairs(self, cutoff: float | None = None, **given: Unpack[_options.Search]) -> Pairs:
        """Returns the pair list, which is a half list unless `full` is set."""
        check_keywords(given, _options.Search)
        return Pairs._of(make_read_only(self._search("pairs", cutoff, given)))

    def neighbours(
        self, cutoff: float | None = None, **given: Unpack[_options.Search]
    ) -> Neighbours:
        """Returns the list in CSR form, which is a full list unless `full` is False."""
        check_keywords(given, _options.Search)
        return Neighbours._of(make_read_only(self._search("csr", cutoff, {"full": True, **given})))

    def padded(
        self, cutoff: float | None = None, *, width: int, **given: Unpack[_options.PaddedSearch]
    ) -> Padded:
        """Returns rows of a fixed width, which are full unless `full` is False.

        A row that does not fit raises `CapacityError`, whose `needed` is the width that it takes.
        """
        check_keywords(given, _options.PaddedSearch)
        return Padded._of(
            make_read_only(self._search("padded", cutoff, {"full": True, "width": width, **given}))
        )

    def nearest(
        self, k: int, cutoff: float | None = None, **given: Unpack[_options.NearestSearch]
    ) -> Padded:
        """Returns each particle's or query's `k` nearest neighbours, as `abut.nearest` does.

        The grid must have been built with `reach="nearest"`.
        """
        check_keywords(given, _options.NearestSearch)
        return Padded._of(
            make_read_only(self._search("padded", cutoff, nearest_keywords(k, given)))
        )

    def counts(self, cutoff: float | None = None, **given: Unpack[_options.Count]) -> Array:
        """Returns each particle's number of neighbours, as int32. No list is stored."""
        check_keywords(given, _options.Count)
        return self._search("counts", cutoff, {"full": True, "counts": True, **given})["counts"]

    def refresh(
        self, found: Pairs | Neighbours, positions: Array, **given: Unpack[_options.Description]
    ) -> bool:
        """Recomputes the geometry of `found` in place, and says whether a rebuild is due.

        `found` comes from the latest build, and `given` has the keywords that the build had.
        """
        check_keywords(given, _options.Description)
        result = self._result_of(found)

        def work(framework: Framework) -> bool:
            particles = native_particles(framework, positions, given)
            return self._native.refresh(particles, result.handle, result.framework.device is None)

        return self._run_locked(work, framework_of(positions))

    def readback(self, found: Found) -> Ticket[Found]:
        """Starts to copy `found` to the host, while later steps run."""
        result, kind = self._result_of(found), type(found)

        def work(_: Framework) -> Ticket[Found]:
            ticket = _native.Ticket(self._native, for_events=False)
            ticket.read_pairs(result.handle)
            # The copy starts on the list's own stream.
            result.handle.stream.finish_before(self._native.stream)
            return Ticket(ticket, lambda: kind(**wrap_outputs(NUMPY, ticket.pairs())), result)

        return self._run_locked(work, result.framework)

    def order(self) -> Array:
        """Returns the active particles' int32 indices in cell order, to sort your own arrays by."""

        def work(framework: Framework) -> Array:
            if self.device is not None and framework.device is None:
                raise argument_error(
                    "a CUDA grid has its order on the device; build from device arrays"
                )
            return framework.copy(framework.wrap_output(self._native.order()))

        return self._run_locked(work)

    def reorder(self, *arrays: Array) -> None:
        """Puts the rows of contiguous arrays in the cell order of the latest build, in place.

        Give it every array that has a row for each particle, the ids too: history follows by them.
        """
        record = Reorder()
        framework = framework_of(arrays[0]) if arrays else None
        try:
            return self._run_locked(
                lambda chosen: reorder_arrays(self._native, chosen, arrays, record), framework
            )
        except BaseException:
            record.failed = True  # As in `Tracker.update`, nothing can interrupt this assignment.
            raise

    def statistics(self) -> dict[str, float]:
        """Returns the latest build's hash statistics by name. It is slower than a search."""
        return self._run_locked(lambda _: self._native.statistics(on_main_thread()))

    def _run_locked(
        self, work: Callable[[Framework], Returned], framework: Framework | None = None
    ) -> Returned:
        """Runs `work` under the grid's lock. The framework is by default the latest build's."""
        return self._native.locked(lambda: self._run_on_stream(work, framework))

    def _run_on_stream(
        self, work: Callable[[Framework], Returned], framework: Framework | None
    ) -> Returned:
        """Runs `work` on the framework's current stream. The caller holds the lock."""
        framework = framework or self._native.built.framework
        check_device(self._native, framework)
        with framework.scope():
            self._switch_stream(framework.stream())
            return work(framework)

    def _switch_stream(self, stream: Stream) -> None:
        earlier = self._native.stream
        if stream is earlier:
            return
        # The library's calls have finished, but copies and readbacks may still be on the stream.
        earlier.finish_before(stream)
        if stream.handle != earlier.handle or (earlier.owner is None and stream.owner is not None):
            self._native.set_stream(stream.handle, stream)

    def _result_of(self, found: Outputs) -> NativeResult:
        result = found._result if isinstance(found, Outputs) else None
        if result is None or not result.handle.is_from(self._native):
            raise argument_error("the list must come from a search of this grid")
        return result

    def _search(
        self, layout: str, cutoff: float | None, given: Mapping[str, Any]
    ) -> dict[str, Any]:
        queries = given.get("queries")
        result_options = _options.result_options(layout, given)

        def work(framework: Framework) -> dict[str, Any]:
            result = _native.Result(self._native, *result_options)
            built_reach = self._native.built.reach
            reach = built_reach.with_overrides(cutoff, given)
            self._native.search(
                result,
                None if reach == built_reach else reach.native(),
                native_queries(framework, given),
                *_options.search_limits(given),
                on_main_thread(),
            )
            return list_members(result, framework)

        return self._run_locked(work, None if queries is None else framework_of(queries))


def on_main_thread() -> bool:
    """Says whether Ctrl-C can stop a search: only the main thread runs signal handlers."""
    return threading.get_ident() == threading.main_thread().ident


def make_read_only(members: dict[str, Any]) -> dict[str, Any]:
    """Marks NumPy arrays read-only, since the library reads a list again to refresh or track it.

    CuPy and PyTorch have no such flag.
    """
    for member in members.values():
        if isinstance(member, np.ndarray):
            member.setflags(write=False)
    return members
