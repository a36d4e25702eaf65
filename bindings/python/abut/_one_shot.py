"""Defines the functions that make a grid, build it and search it in a single call."""

from collections.abc import Mapping
from typing import Any, Unpack

from . import _options
from ._frameworks import Array, framework_of
from ._grid import Grid
from ._options import check_keywords, select_keywords
from ._results import Neighbours, Padded, Pairs


def _search(
    layout: str, positions: Array, cutoff: float | None, given: Mapping[str, Any]
) -> dict[str, Any]:
    device = framework_of(positions).device
    backend: _options.Backend = given.get("backend") or ("cpu" if device is None else "cuda")
    grid = Grid(backend, device=device, threads=given.get("threads"))
    build = select_keywords(given, _options.Build)
    gathers = given.get("reach") == "gather" and given.get("queries") is not None
    if gathers and build.get("radii") is None:
        build["radii"] = 0.0  # Only the queries' radii count.
    grid.build(positions, cutoff, **build)
    search = select_keywords(given, _options.SearchOptions, _options.Outputs, _options.Padding)
    found = grid._search(layout, None, search | {"width": given.get("width")})
    return found | {"_result": None}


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

    docs/python.md has the other keywords.
    """
    check_keywords(more, _options.OtherKeywords)
    given: dict[str, Any] = {"radii": radii, "margin": margin, "box": box, "periodic": periodic}
    given |= {"sorted": sorted, "shifts": shifts, "threads": threads, **more}
    return Pairs(**_search("pairs", positions, cutoff, given))


def neighbours(
    positions: Array, cutoff: float | None = None, **given: Unpack[_options.BuildAndSearch]
) -> Neighbours:
    """Searches as `pairs` does, but returns a CSR list, which is full unless `full` is False."""
    check_keywords(given, _options.BuildAndSearch)
    return Neighbours(**_search("csr", positions, cutoff, {"full": True, **given}))


def padded(
    positions: Array,
    cutoff: float | None = None,
    *,
    width: int,
    **given: Unpack[_options.BuildAndPad],
) -> Padded:
    """Searches as `neighbours` does, but returns rows of a fixed width; see `Grid.padded`."""
    check_keywords(given, _options.BuildAndPad)
    return Padded(**_search("padded", positions, cutoff, {"full": True, "width": width, **given}))


def counts(
    positions: Array, cutoff: float | None = None, **given: Unpack[_options.BuildAndCount]
) -> Array:
    """Returns each particle's number of neighbours, as int32, for the same geometry as `pairs`."""
    check_keywords(given, _options.BuildAndCount)
    return _search("counts", positions, cutoff, {"full": True, "counts": True, **given})["counts"]
