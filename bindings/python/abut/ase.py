"""Stands in for `neighbor_list` and `primitive_neighbor_list` of `ase.neighborlist`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._errors import argument_error
from ._frameworks import Array
from ._one_shot import pairs

__all__ = ["neighbor_list", "primitive_neighbor_list"]

_ARRAYS = {"i": "i", "j": "j", "d": "distance", "D": "vector", "S": "shift"}


def _atomic_number(element: Any) -> int:
    if not isinstance(element, str):
        return int(element)
    from ase.data import atomic_numbers

    return int(atomic_numbers[element])


def _reach(cutoff: Any, numbers: Array) -> dict[str, Any]:
    """Returns the keywords for one cutoff, for one a pair of elements, or for a radius an atom."""
    if not isinstance(cutoff, Mapping):
        return {"cutoff": float(cutoff)} if np.ndim(cutoff) == 0 else {"radii": cutoff}
    if numbers is None:
        raise argument_error("cutoffs for pairs of elements need the atomic numbers")
    elements, types = np.unique(numbers, return_inverse=True)
    table = np.zeros((len(elements) + 1,) * 2)  # The spare row serves a structure with no atoms.
    for pair, length in cutoff.items():
        if isinstance(pair, str) or np.shape(pair) != (2,):
            raise argument_error(f"a cutoff's key must be a pair of elements, not {pair!r}")
        a, b = (np.flatnonzero(elements == _atomic_number(element)) for element in pair)
        table[a, b] = table[b, a] = length
    return {"types": types, "cutoffs": table}


def _with_own_entries(
    arrays: dict[str, Array], reach: dict[str, Any], count: int
) -> dict[str, Array]:
    """Adds the entry (i, i, 0) of each atom that has any reach to itself."""
    if "cutoffs" in reach:
        own_reach = reach["cutoffs"].diagonal()[reach["types"]]
    else:
        own_reach = np.broadcast_to(reach["radii" if "radii" in reach else "cutoff"], count)
    atoms = np.flatnonzero(own_reach > 0)
    slots = np.searchsorted(arrays["i"], atoms)
    return {
        name: np.insert(array, slots, atoms if name in "ij" else 0, axis=0)
        for name, array in arrays.items()
    }


def primitive_neighbor_list(
    quantities: str,
    pbc: Any,
    cell: Any,
    positions: Any,
    cutoff: Any,
    numbers: Any = None,
    self_interaction: bool = False,
    use_scaled_positions: bool = False,
    max_nbins: float | None = None,
) -> Any:
    """Returns an array for each letter of `quantities`, in both directions and in ascending i.

    The letters are `i`, `j`, `d` (distance), `D` (vector) and `S` (shift). `max_nbins` is ignored.
    """
    if not set(quantities) <= set(_ARRAYS):
        raise argument_error(
            f"quantities must be letters of {''.join(_ARRAYS)!r}, not {quantities!r}"
        )
    box, positions = np.asarray(cell, dtype=float), np.asarray(positions, dtype=float)
    if use_scaled_positions:
        positions = positions @ box
    reach = _reach(cutoff, numbers)
    found = pairs(
        positions,
        box=box,
        periodic=pbc,
        full=True,
        distances="d" in quantities,
        vectors="D" in quantities,
        shifts="S" in quantities,
        **reach,
    )
    arrays = {name: getattr(found, _ARRAYS[name]) for name in {"i", *quantities}}
    if self_interaction:
        arrays = _with_own_entries(arrays, reach, len(positions))
    wanted = [arrays[name].astype(int) if name in "ijS" else arrays[name] for name in quantities]
    return wanted[0] if len(wanted) == 1 else tuple(wanted)


def neighbor_list(
    quantities: str,
    a: Any,
    cutoff: Any,
    self_interaction: bool = False,
    max_nbins: float | None = None,
) -> Any:
    """Does the same as `primitive_neighbor_list`, for an `ase.Atoms`."""
    cell = a.get_cell(complete=True) if a.pbc.any() else a.cell
    return primitive_neighbor_list(
        quantities, a.pbc, cell.array, a.positions, cutoff, a.numbers, self_interaction
    )
