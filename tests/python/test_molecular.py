"""Tests the lists that molecular dynamics wants: owned rows, types, tags and padded rows."""

import numpy as np
import pytest

import abut
from brute import gas, half, listed, within

COUNT = 300
X = gas(COUNT)
TYPES = np.arange(COUNT) % 3
CUTOFFS = np.array([[1.5, 0.75, 0], [0.75, 1, 2], [0, 2, 0.5]])
BY_TYPE = CUTOFFS[TYPES[:, None], TYPES]


def test_cutoffs_by_type(kind):
    grid = kind.grid()
    grid.build(kind.array(X), types=kind.array(TYPES), cutoffs=kind.array(CUTOFFS), margin=0.25)
    for margin in (0.25, 0):
        found = grid.pairs(sorted=True, margin=margin)
        assert kind.rows(found.i, found.j) == half(within(X, (BY_TYPE + margin) * (BY_TYPE > 0)))
    found = grid.pairs(sorted=True, margin=0, queries=kind.array(X[:9]), query_types=TYPES[:9])
    assert kind.rows(found.i, found.j) == listed(within(X, BY_TYPE[:9], X[:9]))


@pytest.mark.parametrize("owned", [0, 120, COUNT])
def test_owned_rows(kind, owned):
    found = abut.neighbours(kind.array(X), 1.0, owned=owned, sorted=True, backend=kind.backend)
    near = within(X, 1.0)[:owned]
    assert np.diff(kind.host(found.offsets)).tolist() == near.sum(axis=1).tolist()
    assert kind.host(found.j).tolist() == np.nonzero(near)[1].tolist()


def test_an_id_excludes_or_tags_every_particle_that_has_it(kind):
    x = kind.array([[0.0, 0], [0.1, 0], [0.2, 0], [0.3, 0], [0.4, 0]])
    bonds = {"excluded_ids": ([0, 2, 2, 2, 2, 2], [7, 8]), "exclusion_tags": [0, 3]}
    found = abut.pairs(
        x, 1.0, ids=[5, 7, 8, 7, 8], owned=1, tags=True, sorted=True, backend=kind.backend, **bonds
    )
    assert kind.rows(found.i, found.j, found.tag) == [(0, 2, 3), (0, 4, 3)]


@pytest.mark.parametrize("column_major", [False, True])
def test_padded_rows(kind, column_major):
    near, grid = within(X, 1.0), kind.grid()
    grid.build(kind.array(X), 1.0)
    with pytest.raises(abut.CapacityError, match="width") as raised:
        grid.padded(width=1)
    width = raised.value.needed
    assert width == near.sum(axis=1).max()
    found = grid.padded(width=width, filler=COUNT, column_major=column_major, vectors=True)
    j, vector = (kind.host(a).swapaxes(0, int(column_major)) for a in (found.j, found.vector))
    assert len(found) == near.sum()
    assert kind.host(found.lengths).tolist() == near.sum(axis=1).tolist()
    assert np.array_equal(np.sort(j), np.sort(np.where(near, np.arange(COUNT), COUNT))[:, :width])
    assert np.array_equal(vector, (X[j % COUNT] - X[:, None]) * (j < COUNT)[..., None])
    assert np.array_equal(grid.readback(found).wait().j, kind.host(found.j))


def test_padded_rows_of_nothing(kind):
    found = abut.padded(kind.array(np.empty((0, 3))), 1.0, width=4, shifts=True, column_major=True)
    assert (found.j.shape, found.shift.shape, len(found)) == ((4, 0), (4, 0, 3), 0)


def test_float32_geometry_is_the_float64_rounded(kind):
    wanted = {"vectors": True, "distances": True, "overlaps": True, "sorted": True, "box": 7}
    wide = abut.pairs(kind.array(X), 1.0, backend=kind.backend, **wanted)
    narrow = abut.pairs(kind.array(X), 1.0, backend=kind.backend, geometry="float32", **wanted)
    for name in ("vector", "distance", "overlap"):
        values = kind.host(getattr(narrow, name))
        assert values.dtype == np.float32
        assert np.array_equal(values, kind.host(getattr(wide, name)).astype(np.float32))


def test_a_verlet_list_rebuilds_for_another_table_type_or_tag():
    verlet = abut.VerletList(abut.Grid(), sorted=True, tags=True)
    given = {"types": TYPES, "cutoffs": CUTOFFS, "margin": 0.125, "exclusion_tags": [1]}
    given["excluded_ids"] = (np.minimum(np.arange(COUNT + 1), 1), [3])
    changes = [
        {},
        {"cutoffs": CUTOFFS / 2},
        {"types": TYPES[::-1]},
        {"exclusion_tags": [2]},
        {"owned": 9},
    ]
    for rebuilds, change in enumerate(changes, 1):
        given |= change
        for _ in range(2):
            found = verlet.update(X, **given)
            assert verlet.rebuilds == rebuilds
        fresh = abut.pairs(X, sorted=True, tags=True, **given)
        assert all(np.array_equal(getattr(found, n), getattr(fresh, n)) for n in ("i", "j", "tag"))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"types": TYPES}, "go together"),
        ({"types": TYPES, "cutoffs": CUTOFFS, "cutoff": 1}, "no other cutoff"),
        ({"types": TYPES, "cutoffs": CUTOFFS[:2]}, "a row and a column"),
        ({"types": TYPES, "cutoffs": np.triu(CUTOFFS)}, "not symmetric"),
        ({"types": TYPES + 1, "cutoffs": CUTOFFS}, "particle 2: its type"),
        ({"cutoff": 1, "owned": COUNT + 1}, "owned must be"),
        ({"cutoff": 1, "exclusion_tags": [1]}, "only with those"),
        ({"cutoff": 1, "geometry": "float16"}, "geometry must be"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(abut.InputError, match=message):
        abut.pairs(X, **given)
