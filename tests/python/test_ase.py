"""The stand-in for ASE's neighbor_list gives ASE's own answers."""

import numpy as np
import pytest

import abut
import abut.ase

ase = pytest.importorskip("ase")
reference = pytest.importorskip("ase.neighborlist")


def in_order(i, j, shift, *more):
    order = np.lexsort((*shift.T, j, i))
    return [array[order] for array in (i, j, shift, *more)]


@pytest.mark.parametrize("self_interaction", [False, True])
@pytest.mark.parametrize("pbc", [True, False, (True, False, True)])
@pytest.mark.parametrize(
    "cutoff", [2.6, {("H", "H"): 1.9, (8, "H"): 3.3, ("C", "C"): 9}, [0.5, 1.5, 1] * 4]
)
def test_every_kind_of_cutoff(cutoff, pbc, self_interaction):
    x = np.random.default_rng(1).uniform(-1, 5, (12, 3))
    atoms = ase.Atoms("HOH" * 4, x, cell=[[3, 0, 0], [1, 4, 0], [0.5, -1, 2.5]], pbc=pbc)
    found = abut.ase.neighbor_list("ijSdD", atoms, cutoff, self_interaction)
    expected = reference.neighbor_list("ijSdD", atoms, cutoff, self_interaction)
    assert (np.diff(found[0]) >= 0).all() and len(found[0]) > 9
    for ours, theirs in zip(in_order(*found), in_order(*expected), strict=True):
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_one_quantity_no_atoms_and_a_wrong_letter():
    assert abut.ase.neighbor_list("d", ase.Atoms("H2", [[0, 0, 0], [0, 0, 1]]), 2).tolist() == [
        1,
        1,
    ]
    assert abut.ase.neighbor_list("D", ase.Atoms(), {("H", "H"): 1}, True).shape == (0, 3)
    with pytest.raises(abut.InputError, match="pair of elements"):
        abut.ase.neighbor_list("ij", ase.Atoms("Na"), {"Na": 3})
    with pytest.raises(abut.InputError, match="letters"):
        abut.ase.neighbor_list("ix", ase.Atoms("H"), 1)
