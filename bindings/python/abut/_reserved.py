"""Defines `ReservedRows`, whose searches neither allocate nor wait for a device."""

from typing import Any, Unpack

from . import _native, _options
from ._errors import argument_error
from ._frameworks import Array, framework_of
from ._grid import check_device, native_grid, wrap_outputs
from ._options import check_keywords
from ._particles import native_particles
from ._results import Padded


class ReservedRows:
    """Makes padded rows in fixed arrays, so that its `search` can be captured in a CUDA graph.

    It takes the arguments of `abut.padded`. Their arrays are only examples: later searches must
    give the same kinds of arrays, with no more particles or systems.
    """

    def __init__(
        self,
        positions: Array,
        cutoff: float | None = None,
        *,
        width: int,
        **given: Unpack[_options.BuildAndReserve],
    ) -> None:
        check_keywords(given, _options.BuildAndReserve)
        framework = self._framework = framework_of(positions)
        backend: _options.Backend = "cpu" if framework.device is None else "cuda"
        if given.get("backend") not in (None, backend):
            raise argument_error("reserved rows are searched where the positions are")
        self._grid = native_grid(backend, framework.device, given.get("threads"))
        self._reach = _options.build_reach(cutoff, given).native()
        options = _options.result_options("padded", {"full": True, "width": width, **given})
        self._result = _native.Result(self._grid, *options)
        with framework.scope():
            particles = native_particles(framework, positions, given)
        self._grid.reserve(particles, self._reach, self._result)
        self.needed: Array = None
        """`needed` is an int64 beside the rows: 0, or the width that the latest search needed."""
        self.status: Array = None
        """`status` is an int32 beside the rows, and is 0 unless the latest search failed."""

    def search(self, positions: Array, **given: Unpack[_options.Description]) -> Padded:
        """Enqueues a build and a search on the current stream, and returns the rows.

        The next search overwrites them. If a row does not fit, or on a GPU if the data is bad, all
        the lengths are 0, and the other arrays are undefined.
        """
        check_keywords(given, _options.Description)
        framework = self._framework

        def work() -> dict[str, Any]:
            check_device(self._grid, framework_of(positions))
            with framework.scope():
                stream = framework.stream()
                self._grid.set_stream(stream.handle, stream)
                particles = native_particles(framework, positions, given)
                return wrap_outputs(
                    framework, self._grid.enqueue(particles, self._reach, self._result)
                )

        arrays = self._grid.locked(work)
        self.needed, self.status = (arrays.pop(name).reshape(()) for name in ("needed", "status"))
        return Padded._of(arrays)

    def check(self) -> None:
        """Waits for the searches so far, and raises the error of any that has failed."""
        self._grid.locked(self._result.check)
