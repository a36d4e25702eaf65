"""The reusable grid."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, TypeVar, Unpack

import numpy as np

from . import _native, _options
from ._errors import invalid
from ._frameworks import DEFAULT_STREAM, Array, Framework, NumPy, framework_of
from ._options import Backend, ReachValues, check_keywords, choice, positive
from ._particles import describe
from ._pool import Lease, Pool
from ._results import Neighbours, Pairs, Source, Ticket

List = TypeVar("List", Pairs, Neighbours)


def adopt_all(framework: Framework, lent: dict[str, Any]) -> dict[str, Array]:
    return {name: framework.adopt(array) for name, array in lent.items()}


class Grid:
    """Particles and their hash. Build it every step, and search it any number of times.

    It keeps its memory from step to step. Threads may share one, and take turns at it.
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
        if device is not None and not 0 <= device < 2**31:
            raise invalid(f"there is no device {device}")
        self._native = _native.Grid(
            choice("backend", backend),
            -1 if device is None else device,
            positive("threads", threads, 31),
            float(cell_size or 0),
            positive("table_size", table_size, 63),
            bool(timed),
        )
        self._device = self._native.device()
        self._lock = threading.Lock()
        self._results: Pool[_native.Result] = Pool()
        self._tickets: Pool[_native.Ticket] = Pool()
        self._stream = DEFAULT_STREAM
        self._framework = NumPy()
        self._reach = ReachValues("cutoff", 0.0, 0.0)

    @property
    def backend(self) -> Literal["cpu", "cuda"]:
        return "cpu" if self._device < 0 else "cuda"

    @property
    def device(self) -> int | None:
        """The CUDA device, or None on the CPU."""
        return None if self._device < 0 else self._device

    def build(
        self, positions: Array, cutoff: float | None = None, **given: Unpack[_options.Build]
    ) -> None:
        """Copies and hashes the particles, and fixes the largest reach of later searches."""
        check_keywords(given, _options.Build)
        reach = _options.build_reach(cutoff, given)
        framework = framework_of(positions)
        with self._turn(framework):
            particles = describe(framework, self._stream, positions, given)
            self._native.build(particles, reach.native())
            self._framework, self._reach = framework, reach

    def pairs(self, cutoff: float | None = None, **given: Unpack[_options.Search]) -> Pairs:
        """The pair list: a half list unless `full` is set."""
        check_keywords(given, _options.Search)
        return Pairs(**_sealed(self._search("pairs", cutoff, given)))

    def neighbours(
        self, cutoff: float | None = None, **given: Unpack[_options.Search]
    ) -> Neighbours:
        """The list in CSR form: a full list unless `full` is False."""
        check_keywords(given, _options.Search)
        return Neighbours(**_sealed(self._search("csr", cutoff, {"full": True, **given})))

    def counts(self, cutoff: float | None = None, **given: Unpack[_options.Count]) -> Array:
        """Each particle's number of neighbours, as int32. No list is stored."""
        check_keywords(given, _options.Count)
        return self._search("counts", cutoff, {"full": True, "counts": True, **given})["counts"]

    def refresh(
        self, found: Pairs | Neighbours, positions: Array, **given: Unpack[_options.Description]
    ) -> bool:
        """Recomputes the geometry of `found` in place, and says whether a rebuild is due.

        `found` comes from the latest build, and `given` has the keywords that the build had.
        """
        check_keywords(given, _options.Description)
        source = self._source_of(found)
        framework = framework_of(positions)
        with self._turn(framework):
            particles = describe(framework, self._stream, positions, given)
            on_host = source.framework.device is None
            source.stream = self._stream
            return self._native.refresh(particles, source.lease.handle, on_host)

    def readback(self, found: List) -> Ticket[List]:
        """Starts to copy `found` to the host, while later steps run."""
        source = self._source_of(found)
        with self._turn(source.framework):
            lease = self._lease_ticket("pairs")
            lease.handle.read_pairs(source.lease.handle)
            source.stream.finish_before(self._stream)  # the copy starts on the list's own stream
        kind = type(found)
        return Ticket(lease, lambda: kind(**adopt_all(NumPy(), lease.handle.pairs(lease))), source)

    def order(self) -> Array:
        """The active particles in cell order, as int32, for sorting the caller's own arrays."""
        with self._turn() as framework:
            if self._device >= 0 and framework.device is None:
                raise invalid("a CUDA grid has its order on the device; build from device arrays")
            return framework.copy(framework.adopt(self._native.order()))

    def statistics(self) -> dict[str, float]:
        """The hash statistics of the latest build, by name. Slower than a search."""
        with self._turn():
            return self._native.statistics()

    @contextmanager
    def _turn(self, framework: Framework | None = None) -> Iterator[Framework]:
        """Gives this thread the grid, working on the framework's current stream."""
        with self._lock:
            framework = framework or self._framework
            if framework.device not in (None, self._device):
                raise invalid(
                    f"these arrays need Grid('cuda', device={framework.device}), but this is "
                    f"Grid({self.backend!r}, device={self.device})"
                )
            with framework.scope():
                self._follow(framework)
                yield framework

    def _follow(self, framework: Framework) -> None:
        stream = framework.stream()
        # Our own calls have finished, but not the copies and readbacks that we left to the stream.
        self._stream.finish_before(stream)
        if stream.handle != self._stream.handle:
            self._native.set_stream(*stream)
            self._results.spares.clear()
        if stream.handle != self._stream.handle or self._stream.owner is None:
            self._stream = stream

    def _source_of(self, found: Pairs | Neighbours) -> Source:
        source = found._source if isinstance(found, Pairs | Neighbours) else None
        if source is None or source.lease.pool() is not self._results:
            raise invalid("the list must come from a search of this grid")
        return source

    def _lease_ticket(self, purpose: str) -> Lease[_native.Ticket]:
        return self._tickets.lease(purpose, lambda: _native.Ticket(self._native))

    def _queries(self, framework: Framework, given: Mapping[str, Any]) -> _native.Particles | None:
        filters, radii = given.get("query_filters") or {}, given.get("query_radii")
        if given.get("queries") is None:
            if filters or radii is not None:
                raise invalid("query_radii and query_filters need queries")
            return None
        check_keywords(filters, _options.Filters)
        return describe(framework, self._stream, given["queries"], {"radii": radii, **filters})

    def _search(
        self, layout: str, cutoff: float | None, given: Mapping[str, Any]
    ) -> dict[str, Any]:
        queries = given.get("queries")
        form = _options.result_form(layout, given)
        with self._turn(None if queries is None else framework_of(queries)) as framework:
            # The caller's kernels may still be reading a spare. Only its own stream waits for them.
            key = (form, self._stream.handle)
            lease = self._results.lease(key, lambda: _native.Result(self._native, *form))
            reach = self._reach.changed(cutoff, given)
            self._native.search(
                lease.handle,
                None if reach == self._reach else reach.native(),
                self._queries(framework, given),
                positive("max_pairs", given.get("max_pairs"), 63),
                choice("ghosts", given.get("ghosts", "always")),
            )
            arrays = adopt_all(framework, lease.handle.arrays(framework.device is None, lease))
            return arrays | {"_source": Source(lease, framework, self._stream)}


def _sealed(members: dict[str, Any]) -> dict[str, Any]:
    """The library reads a grid's lists again, to refresh and track them. Only NumPy can say so."""
    for member in members.values():
        if isinstance(member, np.ndarray):
            member.flags.writeable = False
    return members
