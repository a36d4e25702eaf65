"""Tests batches, nearest neighbours, boxes of six numbers and reserved rows."""

import itertools

import numpy as np
import pytest

import abut
from brute import gas

SIZES = [5, 0, 1, 40, 300, 0]
BATCH = np.repeat(np.arange(len(SIZES)), SIZES)
X = gas(len(BATCH))
SIDES = np.array([1.5, 9, 0.8, 3, 7, 2])
BOXES = SIDES[:, None, None] * np.array([[1, 0, 0], [0.25, 1, 0], [0, -0.5, 1]])
PERIODIC = np.array([[1, 1, 1], [0, 0, 0], [1, 0, 1], [0, 0, 0], [1, 1, 0], [1, 1, 1]], bool)


def all_entries(x, box, periodic, images):
    """Returns the distance, i, j and shift of every pair in so many images, by brute force."""
    shifts = np.array(
        list(itertools.product(*(range(-images * p, images * p + 1) for p in periodic)))
    )
    i, j, s = np.indices((len(x), len(x), len(shifts))).reshape(3, -1)
    kept = (i != j) | shifts[s].any(axis=1)
    i, j, shift = i[kept], j[kept], shifts[s[kept]]
    return np.linalg.norm(x[j] - x[i] + shift @ box, axis=1), i, j, shift


def one_by_one(box_of, periodic_of):
    rows, first = [], 0
    for system, size in enumerate(SIZES):
        found = abut.pairs(
            X[first : first + size],
            1.0,
            box=box_of(system),
            periodic=periodic_of(system),
            sorted=True,
            shifts=True,
        )
        rows += np.column_stack([found.i + first, found.j + first, found.shift]).tolist()
        first += size
    return list(map(tuple, rows))


@pytest.mark.parametrize(
    ("box", "periodic"),
    [
        (None, None),
        (BOXES, None),
        (BOXES, PERIODIC),
        (SIDES, [True, False, True]),
        (3.0, PERIODIC),
        (np.float32(SIDES[:, None] * [1, 2, 3]), True),
        (np.tile([3, 4, 5, 80, 95, 100], (6, 1)), None),
    ],
)
def test_a_batch_is_its_systems_taken_singly(kind, box, periodic):
    expected = one_by_one(
        lambda k: box[k] if np.ndim(box) else box,
        lambda k: periodic[k] if np.ndim(periodic) == 2 else periodic,
    )
    for convert in (kind.array, np.asarray):
        found = abut.pairs(
            kind.array(X),
            1.0,
            batch=convert(BATCH),
            box=convert(box) if np.ndim(box) else box,
            systems=6 if box is SIDES else None,  # Six numbers alone could be one box.
            periodic=periodic,
            sorted=True,
            shifts=True,
            backend=kind.backend,
        )
        assert kind.rows(found.i, found.j, found.shift) == expected
        offsets = kind.host(found.system_offsets)
        assert (
            offsets == np.searchsorted(BATCH[kind.host(found.i)], np.arange(len(offsets)))
        ).all()
        assert len(offsets) == (6 if box is None else 7)


def test_queries_in_empty_systems(kind):
    x, queries = kind.array([[0, 0], [0.5, 0], [0, 0], [0.25, 0]]), kind.array(np.zeros((4, 2)))
    batches = {"batch": [0, 0, 2, 2], "query_batch": [0, 1, 2, 3]}
    counts = abut.counts(x, 1.0, queries=queries, backend=kind.backend, **batches)
    assert kind.host(counts).tolist() == [2, 0, 2, 0]
    for shared in {"periodic": False}, {"box": 9}:  # Neither says how many systems there are.
        counts = abut.counts(x, 1.0, queries=queries, backend=kind.backend, **batches, **shared)
        assert kind.host(counts).tolist() == [2, 0, 2, 0]
    grid = kind.grid()
    grid.build(x, reach="nearest", batch=batches["batch"], systems=4)
    found = grid.nearest(1, queries=queries, query_batch=batches["query_batch"])
    assert kind.host(found.j).tolist() == [[0], [-1], [2], [-1]]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"batch": [0, 1, 0, 1]}, "particle 2: its system is below"),
        ({"batch": [0, 0, 1, 2], "box": [4, 4]}, "particle 3: its system is not one"),
        ({"batch": [0, 0, 1, 1], "box": [4, np.nan]}, "system 1: a periodic box vector"),
        ({"batch": [0, 0, 1, 1], "box": [4, 4], "systems": 3}, "number of systems"),
        ({"batch": [0, 0, 1]}, r"batch must have shape \(4,\)"),
        ({"batch": [0, 0, 1, 1], "box": np.ones((2, 4))}, "3 lengths"),
        ({"systems": 2}, "needs a batch"),
        ({"batch": [0, 0, 1, 1], "box": [5, 6, 7]}, "repeat a box"),
        ({"batch": [0, 0, 1, 1], "box": [5, 6, 7, 90, 90, 90]}, "repeat a box"),
        ({"batch": [0, 0, 1, 1], "box": np.eye(3)}, "repeat a box"),
        ({"box": [4, 4, 4, 1.57, 1.57, 1.57]}, "in degrees"),
        ({"box": [4, 4, 4, 120, 120, 120]}, "in degrees"),
        ({"box": [4, 4, 4, 30, 30, 90]}, "angles of a cell"),
    ],
)
def test_bad_batches(given, words):
    with pytest.raises(abut.InputError, match=words):
        abut.pairs(gas(4), 1.0, **given)


def test_six_numbers_are_lengths_and_angles():
    x = [[0, 0, 0], [1, 3**0.5, 0.25]]
    found = abut.pairs(x, 0.5, box=[2, 2, 5, 90, 90, 60], shifts=True, vectors=True)
    assert found.shift.tolist() == [[0, -1, 0]]
    np.testing.assert_allclose(found.vector, [[0, 0, 0.25]], atol=1e-15)


@pytest.mark.parametrize("periodic", [(0, 0, 0), (1, 1, 1), (0, 1, 0)])
def test_the_nearest(kind, periodic):
    x, k = np.random.default_rng(1).random((30, 3)) @ BOXES[3], 40
    found = abut.nearest(
        kind.array(x), k, box=BOXES[3], periodic=periodic, shifts=True, backend=kind.backend
    )
    distance, i, j, shift = all_entries(x, BOXES[3], periodic, 3)
    assert found.j.shape == found.distance.shape == (30, k)
    for row in range(30):
        slots = np.flatnonzero(i == row)
        slots = slots[np.argsort(distance[slots].round(12), kind="stable")[:k]]
        missing = k - len(slots)
        assert kind.host(found.j)[row].tolist() == [*j[slots], *[-1] * missing]
        assert kind.host(found.shift)[row, : len(slots)].tolist() == shift[slots].tolist()
        np.testing.assert_allclose(
            kind.host(found.distance)[row], [*distance[slots], *[np.inf] * missing]
        )


def test_the_nearest_within_a_cutoff():
    x = [[1, 0], [1, 0], [3, 0], [9.5, 0]]
    assert abut.nearest(x, 2, box=10).j[0].tolist() == [1, 3]
    assert abut.nearest(x, 2, box=10, cutoff=1.5).j[0].tolist() == [1, -1]
    assert abut.nearest(x, 2, queries=[[1, 0]]).j.tolist() == [[0, 1]]
    grid = abut.Grid()
    grid.build(x, reach="nearest")
    assert grid.nearest(3, 2.5).lengths.tolist() == [2, 2, 2, 0] and len(grid.pairs(2.5)) == 3
    for k, cutoff, words in (0, None, "at least 1"), (1, 0, "above 0"), (2000, None, "1024"):
        with pytest.raises(abut.InputError, match=words):
            abut.nearest(x, k, cutoff=cutoff)
    assert abut.nearest(x, 3, cutoff=np.inf).lengths.tolist() == [3, 3, 3, 3]
    with pytest.raises(abut.InputError, match="queries must have shape"):
        abut.nearest(x, 1, queries=[0, 0, 0])


def test_reserved_rows(native_kind):
    kind, box = native_kind, native_kind.array(np.float32([4, 5, 6]))
    rows = abut.ReservedRows(kind.array(gas(50)), 1.0, width=12, box=box, sorted=True, shifts=True)
    for x in gas(50, 1), gas(30, 2):
        found = rows.search(kind.array(x), box=box)
        expected = abut.padded(x, 1.0, width=12, box=[4, 5, 6], sorted=True, shifts=True)
        rows.check()
        assert kind.host(found.j).tolist() == expected.j.tolist() and rows.needed == 0
        assert kind.host(found.shift).tolist() == expected.shift.tolist()
    found = rows.search(kind.array(np.zeros((20, 3))), box=box)
    assert rows.needed == 19 and rows.status != 0 and not kind.host(found.lengths).any()
    with pytest.raises(abut.CapacityError, match="19"):
        rows.check()
    rows.search(kind.array(gas(50)), box=box)
    rows.check()
    with pytest.raises(abut.CapacityError, match="51"):
        rows.search(kind.array(gas(51)), box=box)


def test_one_call_takes_the_framework_s_memory(device_kind):
    def in_use():
        if device_kind.library == "torch":
            return device_kind.module.cuda.memory_allocated()
        return device_kind.module.get_default_memory_pool().used_bytes()

    x = device_kind.array(gas(5000))
    before = in_use()
    found = abut.pairs(x, 1.0)
    assert in_use() - before >= 8 * len(found) > 0
    del found
    assert in_use() == before
