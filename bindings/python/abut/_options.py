"""Declares the keywords that several calls share, and translates them to the library's options."""

from collections.abc import Mapping
from functools import cache
from math import inf
from operator import index
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

from . import _native
from ._errors import argument_error
from ._frameworks import Array
from ._particles import cutoff_table

Backend: TypeAlias = Literal["auto", "cpu", "cuda"]
ReachKind: TypeAlias = Literal["cutoff", "contact", "largest", "gather", "types", "nearest"]


class Filters(TypedDict, total=False):
    """Lists the filters, which are integer arrays with an entry for each particle."""

    ids: Array
    roles: Array
    categories: Array
    masks: Array
    bodies: Array
    exclusions: tuple[Array, Array] | None
    excluded_ids: tuple[Array, Array] | None
    exclusion_tags: Array


class Description(Filters, total=False):
    """Lists the keywords that describe a set of particles, besides their positions."""

    radii: Array
    box: Array
    periodic: Array
    types: Array
    owned: int | None
    batch: Array
    systems: int | None


class Reach(TypedDict, total=False):
    margin: float
    reach: ReachKind | None


class Build(Description, Reach, total=False):
    """Lists the keywords of `Grid.build`."""

    cutoffs: Array


class _Limits(TypedDict, total=False):
    ghosts: Literal["always", "once"]
    max_pairs: int | None


class SearchOptions(_Limits, total=False):
    """Lists the keywords that say what a search looks for."""

    queries: Array
    query_radii: Array
    query_types: Array
    query_batch: Array
    query_filters: Filters | None


class _OtherOutputs(TypedDict, total=False):
    full: bool
    vectors: bool
    distances: bool
    overlaps: bool
    touching: bool
    counts: bool
    involved: bool
    tags: bool
    geometry: Literal["float32", "float64"]


class Outputs(_OtherOutputs, total=False):
    """Lists the keywords that choose a list's kind, order and optional arrays."""

    sorted: bool
    shifts: bool


class Count(SearchOptions, Reach, total=False):
    """Lists the keywords of `Grid.counts`."""


class Search(Count, Outputs, total=False):
    """Lists the keywords of `Grid.pairs` and `Grid.neighbours`."""


class Padding(TypedDict, total=False):
    """Lists the keywords that lay out a padded list, besides its width."""

    filler: int
    column_major: bool


class PaddedSearch(Search, Padding, total=False):
    """Lists the keywords of `Grid.padded`."""


class Verlet(_Limits, Outputs, total=False):
    """Lists the keywords that `VerletList` shares with a search."""


class BackendOptions(TypedDict, total=False):
    backend: Backend | None
    threads: int | None


class BuildAndCount(Build, SearchOptions, BackendOptions, total=False):
    """Lists the keywords of `abut.counts`."""


class BuildAndSearch(BuildAndCount, Outputs, total=False):
    """Lists the keywords of `abut.neighbours` and `abut.pairs`."""


class BuildAndPad(BuildAndSearch, Padding, total=False):
    """Lists the keywords of `abut.padded`."""


class OtherKeywords(Filters, SearchOptions, _OtherOutputs, total=False):
    """Lists the keywords that the signature of `abut.pairs` does not spell out."""

    reach: ReachKind | None
    backend: Backend | None
    types: Array
    cutoffs: Array
    owned: int | None
    batch: Array
    systems: int | None


class NearestSearch(TypedDict, total=False):
    """Lists the keywords of `Grid.nearest`."""

    queries: Array
    query_batch: Array
    query_filters: Filters | None
    shifts: bool
    vectors: bool
    distances: bool
    geometry: Literal["float32", "float64"]


class BuildAndNearest(Description, NearestSearch, BackendOptions, total=False):
    """Lists the keywords of `abut.nearest`."""


class BuildAndReserve(Build, Outputs, Padding, BackendOptions, total=False):
    """Lists the keywords of `ReservedRows`."""


class WallSearch(TypedDict, total=False):
    """Lists the keywords of a search of walls."""

    poses: Array
    margin: float
    box: Array
    periodic: Array
    ids: Array
    roles: Array
    owned: int | None
    categories: Array
    masks: Array
    sorted: bool
    shifts: bool
    touching: bool
    barycentric: bool
    local_points: bool


def check_keywords(given: Mapping[str, Any], allowed: Any) -> None:
    for name in given:
        if name not in allowed.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {name!r}")


@cache
def _enumeration(name: str) -> dict[str, int]:
    prefix = f"{name.upper()}_"
    return {
        key.removeprefix(prefix).lower(): number
        for key, number in _native.constants.items()
        if key.startswith(prefix)
    }


def enum_value(name: str, value: str) -> int:
    """Returns the C constant ABUT_<NAME>_<VALUE>."""
    known = _enumeration(name)
    if value not in known:
        raise argument_error(f"{name} must be one of {', '.join(map(repr, known))}, not {value!r}")
    return known[value]


def positive_or_zero(name: str, value: int | None, bits: int) -> int:
    """Returns `value`, or 0 for None. It refuses 0, which the library would read as "no value"."""
    if value is None:
        return 0
    if not 0 < index(value) < 2**bits:
        raise argument_error(f"{name} must be from 1 to 2^{bits} - 1, or None")
    return index(value)


def search_limits(given: Mapping[str, Any]) -> tuple[int, int]:
    """Returns the library's values of `max_pairs` and `ghosts`."""
    max_pairs = positive_or_zero("max_pairs", given.get("max_pairs"), 63)
    return max_pairs, enum_value("ghosts", given.get("ghosts", "always"))


class ReachValues(NamedTuple):
    kind: str
    cutoff: float
    margin: float
    cutoffs: bytes = b""
    """`cutoffs` holds any table of cutoffs by type, in float64."""

    def with_overrides(self, cutoff: float | None, given: Mapping[str, Any]) -> "ReachValues":
        if cutoff is None and "reach" not in given and "margin" not in given:
            return self
        kind = given.get("reach") or (self.kind if cutoff is None else "cutoff")
        if kind == "nearest" and cutoff == 0:  # The library would take that for no cutoff.
            raise argument_error("the cutoff of the nearest neighbours must be above 0, or None")
        if kind == "nearest" and cutoff == inf:
            cutoff = 0.0
        if cutoff is None:
            if kind == "cutoff" and self.kind != "cutoff":
                raise argument_error('reach="cutoff" needs a cutoff')
            cutoff = self.cutoff if kind == self.kind else 0.0
        table = self.cutoffs if kind == "types" else b""
        return ReachValues(kind, float(cutoff), float(given.get("margin", self.margin)), table)

    def native(self) -> _native.Reach:
        return _native.Reach(enum_value("reach", self.kind), self.cutoff, self.margin, self.cutoffs)


_CONTACT = ReachValues("contact", 0.0, 0.0)


def build_reach(cutoff: float | None, given: Mapping[str, Any]) -> ReachValues:
    if (given.get("types") is None) != (given.get("cutoffs") is None):
        raise argument_error("types and cutoffs go together")
    if given.get("cutoffs") is not None:
        if cutoff is not None or given.get("reach") not in (None, "types"):
            raise argument_error("a table of cutoffs goes with no other cutoff or reach")
        return ReachValues(
            "types", 0.0, float(given.get("margin", 0.0)), cutoff_table(given["cutoffs"])
        )
    if cutoff is None and given.get("radii") is None and given.get("reach") != "nearest":
        raise argument_error("give a cutoff, or radii with a reach that uses them")
    return _CONTACT.with_overrides(cutoff, given)


_FLAGS = {"full": "LIST_FULL", "sorted": "LIST_SORTED", "column_major": "LIST_COLUMN_MAJOR"}
_FIELDS = {
    "counts": "FIELD_COUNTS",
    "shifts": "FIELD_SHIFT",
    "vectors": "FIELD_VECTOR",
    "distances": "FIELD_DISTANCE",
    "overlaps": "FIELD_OVERLAP",
    "touching": "FIELD_TOUCHING",
    "involved": "FIELD_INVOLVED",
    "tags": "FIELD_TAG",
    "barycentric": "FIELD_BARYCENTRIC",
    "local_points": "FIELD_LOCAL_POINT",
}
_FIELDS32 = _FIELDS | {name: f"{_FIELDS[name]}32" for name in ("vectors", "distances", "overlaps")}
_FIELDS_BY_GEOMETRY = {"float64": _FIELDS, "float32": _FIELDS32}


def result_options(layout: str, given: Mapping[str, Any]) -> tuple[int, int, int, int, int]:
    """Returns the layout, flags, fields, width and filler of a result."""
    fields_by_name = _FIELDS_BY_GEOMETRY.get(given.get("geometry", "float64"))
    if fields_by_name is None:
        raise argument_error('geometry must be "float32" or "float64"')
    flags = fields = 0
    for name, value in given.items():
        if value is None or value is False:
            continue
        if name in _FLAGS and value:
            flags |= _native.constants[_FLAGS[name]]
        elif name in fields_by_name and value:
            fields |= _native.constants[fields_by_name[name]]
    width, filler = (
        (index(given["width"]), index(given.get("filler", -1))) if layout == "padded" else (0, 0)
    )
    if not (0 <= width < 2**31 and -(2**31) <= filler < 2**31):
        raise argument_error("width must be positive, and it and filler must fit in int32")
    return enum_value("layout", layout), flags, fields, width, filler
