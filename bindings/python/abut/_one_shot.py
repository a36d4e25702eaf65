"""Defines the functions that make a grid, build it and search it in a single call."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from . import _native, _options
from ._frameworks import Array, framework_of
from ._grid import (
    BuildState,
    check_device,
    native_grid,
    native_queries,
    nearest_keywords,
    on_main_thread,
    wrap_outputs,
)
from ._options import check_keywords
from ._particles import native_particles
from ._results import Neighbours, Padded, Pairs


def _with_defaults_for_queries(given: Mapping[str, Any]) -> dict[str, Any]:
    completed = dict(given)
    if given.get("reach") == "gather" and given.get("radii") is None:
        completed["radii"] = 0.0  # Only the queries' radii count.
    batches: list[Array] = [given.get("batch"), given.get("query_batch")]
    is_counted = (
        given.get("systems") is not None
        or np.ndim(given.get("box", 0)) > 0
        or np.ndim(given.get("periodic", False)) > 1
    )
    if not is_counted and all(batch is not None for batch in batches):
        completed["systems"] = 1 + max(int(batch[-1]) if len(batch) else 0 for batch in batches)
    return completed


def _search(
    layout: str, positions: Array, cutoff: float | None, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Builds and searches a grid of its own, whose device memory is the framework's."""
    framework = framework_of(positions)
    device, queries = framework.device, given.get("queries")
    backend: _options.Backend = given.get("backend") or ("cpu" if device is None else "cuda")
    if queries is not None:
        given = _with_defaults_for_queries(given)
    reach = _options.build_reach(cutoff, given)
    result_options = _options.result_options(layout, given)
    allocate = None if device is None else framework.allocate
    grid = native_grid(backend, device, given.get("threads"), allocate=allocate)
    with framework.scope():
        if device is not None:
            check_device(grid, framework)
            stream = framework.stream()
            grid.set_stream(stream.handle, stream)
        particles = native_particles(framework, positions, given)
        grid.build(particles, reach.native(), BuildState(framework, reach))
        result = _native.Result(grid, *result_options)
        if queries is not None:
            framework = framework_of(queries)
            check_device(grid, framework)
            framework.stream().finish_before(grid.stream)
        points = native_queries(framework, given)
        grid.search(result, None, points, *_options.search_limits(given), on_main_thread())
        return wrap_outputs(framework, result.arrays(framework.device is None))


def pairs(
    positions: Array,
    cutoff: float | None = None,
    *,
    radii: Array = None,
    margin: float = 0.0,
    box: Array = None,
    periodic: Array = None,
    sorted: bool = False,
    shifts: bool = False,
    threads: int | None = None,
    **more: Unpack[_options.OtherKeywords],
) -> Pairs:
    """Returns the pairs of particles that lie within `cutoff` of each other, or that touch.

    `positions` is (n, 3) or (n, 2). A device array is searched on its GPU, and gives device arrays.
    `radii` has one value a particle, or one for all. With no cutoff, pairs are overlapping spheres.
    `margin` is added to the reach.
    `box` is a length for each axis, or a matrix whose rows are the box vectors.
    `periodic` is a boolean, or one for each axis. With a box, all axes are periodic by default.
    `sorted` gives ascending (i, j, shift). By default the order is unspecified.
    `shifts`, `vectors`, `distances`, `overlaps`, `touching`, `counts` and `involved` add arrays.
    `full` lists each pair in both directions. By default i < j.
    `threads` is the largest number of CPU threads to use. By default OpenMP decides.

    `batch` gives each particle a system, in ascending order. `box` then has one for each system.

    docs/python.md has the other keywords.
    """
    check_keywords(more, _options.OtherKeywords)
    given: dict[str, Any] = {"radii": radii, "margin": margin, "box": box, "periodic": periodic}
    given |= {"sorted": sorted, "shifts": shifts, "threads": threads, **more}
    return Pairs._of(_search("pairs", positions, cutoff, given))


def neighbours(
    positions: Array, cutoff: float | None = None, **given: Unpack[_options.BuildAndSearch]
) -> Neighbours:
    """Searches as `pairs` does, but returns a CSR list, which is full unless `full` is False."""
    check_keywords(given, _options.BuildAndSearch)
    return Neighbours._of(_search("csr", positions, cutoff, {"full": True, **given}))


def padded(
    positions: Array,
    cutoff: float | None = None,
    *,
    width: int,
    **given: Unpack[_options.BuildAndPad],
) -> Padded:
    """Searches as `neighbours` does, but returns rows of a fixed width; see `Grid.padded`."""
    check_keywords(given, _options.BuildAndPad)
    return Padded._of(_search("padded", positions, cutoff, {"full": True, "width": width, **given}))


def counts(
    positions: Array, cutoff: float | None = None, **given: Unpack[_options.BuildAndCount]
) -> Array:
    """Returns each particle's number of neighbours, as int32, for the same geometry as `pairs`."""
    check_keywords(given, _options.BuildAndCount)
    return _search("counts", positions, cutoff, {"full": True, "counts": True, **given})["counts"]


def nearest(
    positions: Array,
    k: int,
    *,
    cutoff: float | None = None,
    **given: Unpack[_options.BuildAndNearest],
) -> Padded:
    """Returns the `k` nearest neighbours of each particle, or of each of `queries`.

    `j` and `distance` are (n, k), nearest first. Ties go to the lower index, and then shift.
    A particle is not its own neighbour, but in a `box` its images are. With `shifts`, `shift` says
    which image each entry is.
    A row that has fewer neighbours, within any `cutoff`, ends with -1 and an infinite distance.
    """
    check_keywords(given, _options.BuildAndNearest)
    return Padded._of(_search("padded", positions, cutoff, nearest_keywords(k, given)))
