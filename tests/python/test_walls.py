"""Tests walls from Python. The C tests hold the wall rule against a brute force."""

import pickle

import numpy as np
import pytest

import abut
from brute import gas

CORNERS = np.array([[0.0, 0, 0], [2, 0, 0], [2, 2, 0], [0, 2, 0]])
HALVES = [[0, 1, 2], [0, 2, 3]]
SQUARE = abut.Mesh(CORNERS, HALVES)
FLOOR = abut.Plane((0, 0, 0), (0, 0, 5))
STILL = np.eye(3, 4)


@pytest.mark.parametrize(
    "mesh",
    [
        SQUARE,
        abut.Mesh(CORNERS[HALVES]),
        abut.Mesh(CORNERS[HALVES].reshape(6, 3).astype(np.float32)),
        abut.Mesh(np.asfortranarray(CORNERS), np.array(HALVES, np.uint64)),
        abut.Mesh(CORNERS.astype(int).tolist(), HALVES),
    ],
)
def test_a_square(kind, mesh):
    x = kind.array([[1, 1, 0.375], [2.6, 1, 0.1], [2.24, 1, 0.32], [0.5, 1, -0.375]])
    found = abut.Walls([mesh], kind.backend).contacts(x, 0.5, sorted=True, barycentric=True)
    assert kind.rows(found.i, found.wall, found.triangle) == [(0, 0, 0), (2, 0, 0), (3, 0, 1)]
    np.testing.assert_allclose(kind.host(found.normal), [[0, 0, 1], [0.6, 0, 0.8], [0, 0, -1]])
    np.testing.assert_allclose(kind.host(found.overlap), [0.125, 0.1, 0.125])
    np.testing.assert_allclose(kind.host(found.point), [[1, 1, 0], [2, 1, 0], [0.5, 1, 0]])
    np.testing.assert_allclose(kind.host(found.barycentric)[2], [0.5, 0.25, 0.25])
    assert len(found) == 3 and found.shift is None


def test_a_plane_and_a_cylinder_against_their_formulas(kind):
    x, radii = gas(2000), np.random.default_rng(1).uniform(0.1, 0.4, 2000)
    walls = abut.Walls(
        [abut.Plane((0, 0, 3), (0, 0, 1)), abut.Cylinder((4, 4, 0), (0, 0, 2), 2.5)], kind.backend
    )
    gaps = abs(np.column_stack([x[:, 2] - 3, np.hypot(x[:, 0] - 4, x[:, 1] - 4) - 2.5]))
    kept = gaps.max(axis=1) > 0.5  # In the corner one wall can limit the other's overlap.
    x, radii, gaps = x[kept], radii[kept], gaps[kept]
    for search in (walls.contacts, walls.near):
        found = search(kind.array(x), kind.array(radii), margin=0.1, touching=True)
        i, wall = kind.host(found.i), kind.host(found.wall)
        expected = np.argwhere(gaps < radii[:, None] + 0.1).tolist()
        assert sorted(np.column_stack([i, wall]).tolist()) == expected and len(expected) > 99
        np.testing.assert_allclose(kind.host(found.overlap), radii[i] - gaps[i, wall], atol=1e-12)
        assert (kind.host(found.touching) == (gaps[i, wall] < radii[i])).all()


def test_near_lists_both_sides_of_a_seam(kind):
    found = abut.Walls([SQUARE], kind.backend).near(kind.array([[1.25, 1, 0.25]]), 0.5)
    assert sorted(kind.host(found.triangle)) == [0, 1]


def test_poses_on_the_host_or_beside_the_particles(kind):
    upright = [[[0.0, 0, 1, 7], [0, 1, 0, 0], [-1, 0, 0, 0]]]
    walls = abut.Walls([SQUARE], kind.backend)
    for poses in (upright, kind.array(upright), kind.array(np.float32(upright))):
        found = walls.contacts(kind.array([[7.25, 1, -0.5]]), 0.5, poses=poses, local_points=True)
        assert kind.rows(found.normal, found.local_point) == [(1, 0, 0, 0.5, 1, 0)]


def test_boxes_roles_and_masks(kind):
    walls = abut.Walls([SQUARE], kind.backend, categories=[2])
    x = kind.array([[9.0, 1, 0.25]] * 5)
    filters = {"roles": [0, abut.Role.INACTIVE, 0, 0, 0], "masks": [2, 2, 1, 3, 2], "owned": 4}
    found = walls.contacts(x, 0.5, box=4, shifts=True, sorted=True, **filters)
    assert kind.rows(found.i, found.shift) == [(0, 2, 0, 0), (3, 2, 0, 0)]


def test_nothing_to_find(kind):
    for walls in ([], [abut.Mesh([])], [abut.Mesh(CORNERS, [])], [SQUARE]):
        tracker = abut.WallTracker(abut.Walls(walls, kind.backend))
        for x in (np.empty((0, 3)), [[0, 0, 9.0]]):
            found, events = tracker.update(kind.array(x), 0.5)
            assert kind.host(found.normal).shape == (0, 3) and not len(events.begun)
            assert tracker.carry(kind.array(np.empty((0, 3)))).shape == (0, 3)
        tracker.restore(tracker.save())


def test_contacts_outlive_later_searches_and_can_be_read_back(kind):
    walls = abut.Walls([FLOOR], kind.backend)
    first = walls.contacts(kind.array([[0, 0, 0.25]]), 0.5)
    ticket = walls.readback(first)
    walls.contacts(kind.array([[0, 0, 0.125]]), 0.5)
    del walls
    assert kind.host(first.overlap).tolist() == [0.25]
    assert pickle.loads(pickle.dumps(ticket.wait())).overlap.tolist() == [0.25]


def test_history_follows_ids_across_a_seam_and_a_checkpoint(kind):
    walls = abut.Walls([SQUARE, abut.Plane((-1, 0, 0), (1, 0, 0))], kind.backend)
    tracker = abut.WallTracker(walls, touching=True)
    options = {"margin": 0.5, "sorted": True}
    x = kind.array([[1.5, 0.5, 0.4], [-0.75, 9, 9], [1, 1, 0.75]])
    found, events = tracker.update(x, 0.5, ids=[10, 20, 30], **options)
    assert kind.rows(events.begun_ids) == [(10, 0), (20, 1)] and len(found) == 3
    assert kind.rows(tracker.carry(kind.array(np.empty((0, 2))))) == [(0, 0)] * 3
    saved = tracker.save()
    assert saved["wall"].tolist() == [0, 1, -1] and saved["normal"][1].tolist() == [1, 0, 0]

    restored = abut.WallTracker(walls, touching=True)
    restored.restore(saved[::-1])
    x = kind.array([[1, 1, 0.4], [0.5, 1.5, 0.4], [5.0, 9, 9]])
    for one, rows in ((tracker, [1.0, 2, 3]), (restored, [3.0, 2, 1])):
        found, events = one.update(x, 0.5, ids=[30, 10, 20], **options)
        assert kind.rows(events.begun_ids, events.ended_ids) == [(30, 0, 20, 1)]
        assert kind.host(one.carry(kind.array(rows))).tolist() == [0, 1]
        assert one.carry(np.array(rows)).tolist() == [0, 1]
        assert one.readback().wait().ended_ids.tolist() == [[20, 1]]


@pytest.mark.parametrize(
    ("walls", "options", "words"),
    [
        ([FLOOR, abut.Mesh(CORNERS, [[0, 1, 4]])], {}, "wall 1: triangle 0 names vertex 4"),
        ([abut.Mesh(CORNERS * [1, np.nan, 1], HALVES)], {}, "vertex 0, of triangle 0, is NaN"),
        ([abut.Mesh(CORNERS)], {}, "triangle 1 names vertex 4"),
        ([abut.Mesh(CORNERS[:, :2], HALVES)], {}, r"vertices must have shape \(n, 3\)"),
        ([abut.Mesh(CORNERS, [[0, 1, 2, 3]])], {}, r"triangles must have shape \(n, 3\)"),
        ([abut.Plane((0, 0), (0, 1))], {}, r"point must have shape \(3,\)"),
        ([abut.Cylinder((0, 0, 0), (0, 0, 0), 1)], {}, "axis is zero"),
        ([FLOOR], {"masks": [1, 2]}, r"masks must have shape \(1,\)"),
        ([FLOOR], {"feature_angle": 0}, "feature angle"),
    ],
)
def test_bad_walls(walls, options, words):
    with pytest.raises(abut.InputError, match=words):
        abut.Walls(walls, **options)


def test_bad_input_loses_no_history(kind):
    tracker = abut.WallTracker(abut.Walls([SQUARE, FLOOR], kind.backend))
    x = kind.array([[5, 5, 0.25]])
    tracker.update(x, 0.5)
    for positions, radii, options, words in [
        (x, 0.5, {"poses": [STILL, 2 * STILL]}, "rigid"),
        (x, 0.5, {"poses": [np.eye(4)] * 2}, r"\(2, 3, 4\)"),
        (x, None, {}, "radii"),
        (x[:, :2], 0.5, {}, "2D"),
        (x * np.nan, 0.5, {}, "NaN"),
    ]:
        with pytest.raises(abut.InputError, match=words):
            tracker.update(positions, radii, **options)
    with pytest.raises(abut.InputError, match="what `save` gave"):
        tracker.restore(np.zeros((1, 2), int))
    with pytest.raises(TypeError, match="each wall"):
        abut.Walls([CORNERS])
    assert kind.host(tracker.update(x, 0.5)[1].previous).tolist() == [0]
