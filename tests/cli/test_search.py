"""These tests compare the command's answers with brute force, on every back end."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from command import (
    ROOT,
    Frame,
    assert_same_pairs,
    brute_force,
    brute_force_all,
    column,
    contact_counts,
    dump_of,
    listed_pairs,
    random_frame,
    rows_of,
    run,
    write,
)

TILTED = np.array([[6.0, 0.5, 0.0], [1.0, 7.0, -0.5], [0.0, 1.0, 8.0]])
FRAMES = [
    random_frame(seed, count, timestep=10 * seed, box=TILTED)
    for seed, count in enumerate([0, 150, 1, 90, 200, 0, 40] * 3)
]


@pytest.mark.parametrize(
    ("options", "reach"),
    [
        ([], {}),
        (["--cutoff", 1.25], {"cutoff": 1.25}),
        (["--radius", 0.5, "--margin", -0.125], {"cutoff": 1.0, "margin": -0.125}),
    ],
)
def test_pairs_are_those_of_brute_force(options, reach):
    found = listed_pairs(write("run.dump", dump_of(FRAMES)), *options, "--threads", 4)
    assert_same_pairs(found, brute_force_all(FRAMES, **reach))


def test_the_summary_keeps_the_order_of_the_frames():
    rows = rows_of(run("pairs", write("run.dump", dump_of(FRAMES)), "--threads", 7).stdout)
    for number, (frame, row) in enumerate(zip(FRAMES, rows, strict=True)):
        pairs = brute_force(frame)
        counts = contact_counts(frame, pairs)
        assert row == {
            "frame": str(number),
            "timestep": str(frame.timestep),
            "particles": str(len(counts)),
            "pairs": str(len(pairs)),
            "mean_coordination": f"{counts.sum() / max(len(counts), 1):.6f}",
            "max_coordination": str(counts.max(initial=0)),
            "isolated": str(np.sum(counts == 0)),
        }


def replay(frames):
    events, before = [], set()
    for number, frame in enumerate(frames):
        now = {key[1:3] for key in brute_force(frame)}
        for word, pairs in (("end", before - now), ("begin", now - before)):
            events += [(number, frame.timestep, word, *pair) for pair in sorted(pairs)]
        before = now
    assert {"begin", "end"} == {event[2] for event in events}
    return events


def printed_events(done):
    rows = (row.values() for row in rows_of(done.stdout))
    return [(int(n), int(step), word, int(i), int(j)) for n, step, word, i, j in rows]


def test_events_follow_ids_through_shuffles_losses_and_wrapping():
    random, start = np.random.default_rng(1), random_frame(1, 200)
    frames = []
    for step in range(40):
        start.positions += random.normal(0, 0.05, start.positions.shape)
        kept = random.permutation(200)[: 0 if step == 20 else 190]
        wrapped = start.positions[kept] % start.box.diagonal()
        frames.append(Frame(start.ids[kept] + 2**40, wrapped, start.radii[kept], timestep=5 * step))
    expected = replay(frames)
    write("run.dump", dump_of(frames))
    assert printed_events(run("events", "run.dump", "--threads", 5)) == expected

    summary = run("events", "run.dump", "-o", "events.npy", "-o", "network.pvd")
    assert np.load("events.npy").tolist() == expected
    for name, word in (("begun", "begin"), ("ended", "end")):
        counts = np.bincount([event[0] for event in expected if event[2] == word], minlength=40)
        assert column(summary, name) == counts.tolist()


def read_pour(path):
    for text in path.read_text().split("ITEM: TIMESTEP\n")[1:]:
        lines = text.splitlines()
        names = lines[7].split()[2:]
        table = np.array([line.split() for line in lines[8:]], float).reshape(-1, len(names))
        yield Frame(
            ids=table[:, names.index("id")].astype(int),
            positions=table[:, [names.index(axis) for axis in "xyz"]],
            radii=table[:, names.index("radius")],
            box=np.diag(np.diff(np.loadtxt(lines[4:7])).ravel()),
            periodic=tuple(flag == "pp" for flag in lines[3].split()[3:]),
            timestep=int(lines[0]),
        )


def test_events_of_the_dem_example_agree_with_a_replay():
    path = ROOT / "examples/data/pour.dump"
    assert printed_events(run("events", path)) == replay(read_pour(path))


# ---- Types ----

ELEMENTS = np.array(["O", "H", "Ca", "CA"])


def typed_dump(frames):
    """A particle's type is 1 + its id modulo 4, and gives its element."""
    lines = dump_of(frames).replace("z radius", "z radius type element").splitlines()
    for k, words in enumerate(map(str.split, lines)):
        if len(words) == 5 and words[0].isdigit():
            lines[k] += f" {int(words[0]) % 4 + 1} {ELEMENTS[int(words[0]) % 4]}"
    return "\n".join(lines) + "\n"


def only(frame, kinds):
    kept = np.isin(frame.ids % 4, kinds)
    return replace(
        frame, ids=frame.ids[kept], positions=frame.positions[kept], radii=frame.radii[kept]
    )


@pytest.mark.parametrize(("names", "kinds"), [("O,Ca", [0, 2]), ("2", [1]), ("CA,1.0", [0, 3])])
def test_only_the_selected_types_are_searched(names, kinds):
    write("run.dump", typed_dump(FRAMES))
    selected = [only(frame, kinds) for frame in FRAMES]
    assert_same_pairs(listed_pairs("run.dump", "--types", names), brute_force_all(selected))
    assert printed_events(run("events", "run.dump", "--types", names)) == replay(selected)
    counts = column(run("pairs", "run.dump", "--types", names), "particles")
    assert counts == [len(frame.ids) for frame in selected]


@pytest.mark.parametrize(
    ("options", "listed", "other", "margin"),
    [
        ("--cutoff O-O=1.5,H-O=0.75", {(0, 0): 1.5, (0, 1): 0.75}, 0, 0),
        ("--cutoff 1:3=1.25 --margin 0.25", {(0, 2): 1.25}, 0, 0.25),
        ("--cutoff H-H=0 --cutoff 1 --cutoff Ca-CA=2", {(1, 1): 0, (2, 3): 2}, 1, 0),
        ("--types 1,2 --cutoff O-H=1.5,O-Ca=1", {(0, 1): 1.5}, 0, 0),
    ],
)
def test_each_pair_of_types_has_its_cutoff(options, listed, other, margin):
    table = np.full((4, 4), float(other))
    for (a, b), cutoff in listed.items():
        table[a, b] = table[b, a] = cutoff
    expected = {}
    for key, (distance, _) in brute_force_all(FRAMES, cutoff=2.5).items():
        cutoff = table[key[1] % 4, key[2] % 4]
        if cutoff and distance < cutoff + margin:
            expected[key] = (distance, cutoff - distance)
    found = listed_pairs(write("run.dump", typed_dump(FRAMES)), *options.split(), "--threads", 3)
    assert_same_pairs(found, expected)


def test_selected_particles_with_no_ids_keep_the_numbers_of_their_rows():
    rows = np.array([[2, 0, 0, 0], [1, 0, 0, 0.5], [2, 0, 0, 1], [1, 0, 0, 1.25]])
    np.save("a.npy", rows)
    np.savetxt("a.txt", rows)
    for name in "a.npy", "a.txt":
        options = [name, "--columns", "type,x,y,z", "--types", 1, "--cutoff", 1]
        assert listed_pairs(*options, "-o", "a.dump") == {(0, 1, 3, 0, 0, 0): (0.75, 0.25)}
        assert [line[0] for line in Path("a.dump").read_text().splitlines()[-2:]] == ["2", "4"]
        assert run("events", *options).stdout.endswith("begin\t1\t3\n")


def test_a_name_that_no_particle_has_gets_a_note():
    done = run("pairs", ROOT / "examples/data/water.xyz", "--types", "O,h", "--cutoff", 3.5)
    assert column(done, "particles") == [27]
    assert (
        done.stderr
        == "abut: note: 'h' is the type or element of no particle; letter case matters\n"
    )


# ---- Walls ----

# Each wall is a rectangle with a corner and two sides. No particle can touch both, and the second
# crosses a periodic face.
RECTANGLES = np.array(
    [[[0.5, 1, 1], [4, 0, 0], [0, 4, 0]], [[4, 2, 4], [2.5, 0, 1.25], [0, 3, 0]]], dtype=float
)


def wall_options():
    """Writes the first wall as ASCII STL and the second as binary, each in 32 triangles."""
    meshes = []
    for corner, u, v in RECTANGLES:
        cells = itertools.product(range(4), range(4), [(0, 1), (1, 0)])
        steps = np.array([[(a, b), (a + c, b + d), (a + 1, b + 1)] for a, b, (c, d) in cells])
        meshes.append(corner + steps / 4 @ np.array([u, v]))
    loops = ("".join(f"vertex {x} {y} {z}\n" for x, y, z in triangle) for triangle in meshes[0])
    facets = "".join(f"facet normal 0 0 1\nouter loop\n{loop}endloop\nendfacet\n" for loop in loops)
    binary = b"".join(bytes(12) + mesh.astype("<f4").tobytes() + bytes(2) for mesh in meshes[1])
    write("0.stl", f"solid\n{facets}endsolid\n")
    write("1.stl", bytes(80) + (32).to_bytes(4, "little") + binary)
    return ["--wall", "0.stl", "--wall", "1.stl"]


def touched_walls(frame, radius=None, margin=0.0):
    """Maps each (id, wall) to its distance, overlap, shift and normal."""
    contacts = {}
    radii = frame.radii if radius is None else np.full_like(frame.radii, radius)
    for wall, (corner, *sides) in enumerate(RECTANGLES):
        for shift in itertools.product(range(-2, 3), range(-2, 3), [0]):
            away = frame.positions - corner - np.array(shift) @ frame.box
            away -= sum(
                np.outer(np.clip(away @ side / (side @ side), 0, 1), side) for side in sides
            )
            distances = np.linalg.norm(away, axis=1)
            for k in np.flatnonzero(distances < radii + margin):
                values = (distances[k], radii[k] - distances[k], *shift, *away[k] / distances[k])
                contacts[int(frame.ids[k]), wall] = values
    return contacts


@pytest.mark.parametrize("reach", [{}, {"radius": 0.5}, {"margin": 0.125}, {"cutoff": 1.5}])
def test_wall_contacts_are_those_of_brute_force(reach):
    options = [write("run.dump", dump_of(FRAMES)), *(f"--{k}={v}" for k, v in reach.items())]
    done = run("pairs", *options, *wall_options(), "-o", "a.npy", "-o", "a.csv", "--threads", 4)
    records = np.load("a.npy")
    assert np.genfromtxt("a.csv", delimiter=",", names=True).tolist() == records.tolist()
    reach = {name: value for name, value in reach.items() if name != "cutoff"}
    expected = [touched_walls(frame, **reach) for frame in FRAMES]
    assert column(done, "wall_contacts") == list(map(len, expected))
    walls = records[records["wall"] >= 0]
    assert set(walls["j"]) == {-1}
    assert set(walls["triangle"]) <= set(range(32))
    assert_same_pairs(
        {(*row[:2], row[8]): row[3:8] + row[10:] for row in walls.tolist()},
        {(n, *key): values for n, found in enumerate(expected) for key, values in found.items()},
    )

    pairs = records[records["wall"] < 0].tolist()
    assert {(*row[:3], *row[5:8]): row[3:5] for row in pairs} == listed_pairs(*options)
    for number, i, j, distance, *rest in pairs[::20]:
        frame = FRAMES[number]
        first, second = (frame.positions[frame.ids == name][0] for name in (i, j))
        apart = first - second - np.array(rest[1:4]) @ frame.box
        np.testing.assert_allclose(rest[6:], apart / distance, atol=1e-12)


def test_wall_events_follow_ids_and_normals():
    random, start = np.random.default_rng(2), random_frame(2, 200)
    frames, expected, before = [], [], {}
    for step in range(30):
        start.positions += random.normal(0, 0.05, start.positions.shape)
        kept = random.permutation(200)[: 0 if step == 20 else 195]
        frames.append(
            Frame(start.ids[kept], start.positions[kept], start.radii[kept], timestep=step)
        )
        now = {key: values[-3:] for key, values in touched_walls(frames[-1]).items()}
        lasting = {
            key
            for key in now.keys() & before.keys()
            if np.dot(now[key], before[key]) > np.cos(np.radians(28))
        }
        for word, keys in ("end", before.keys() - lasting), ("begin", now.keys() - lasting):
            expected += [(step, step, word, i, -1, wall) for i, wall in sorted(keys)]
        before = now
    write("run.dump", dump_of(frames))
    done = run("events", "run.dump", *wall_options(), "-o", "events.npy", "--threads", 4)
    events = np.load("events.npy").tolist()
    assert [event for event in events if event[5] >= 0] == expected
    assert [event[:5] for event in events if event[5] < 0] == replay(frames)
    for name, word in (("wall_begun", "begin"), ("wall_ended", "end")):
        counts = np.bincount([event[0] for event in expected if event[2] == word], minlength=30)
        assert column(done, name) == counts.tolist()


def test_only_selected_particles_touch_walls_and_an_untouched_wall_gets_a_note():
    write("a.csv", "type,x,y,z,r\n1,1,2,1.25,0.5\n2,2,2,1.25,0.5\n1,5,3,4.5,0.5\n")
    done = run("events", "a.csv", "--types", 2, *wall_options())
    assert done.stdout.splitlines()[1:] == ["0\tNaN\tbegin\t1\t-1\t0"]
    assert "1.stl: note: no particle touches" in done.stderr
    assert "0.stl" not in done.stderr


# ---- Failures and statistics ----


def test_a_failed_search_names_its_line_and_stops_after_the_frames_before_it():
    frames = [random_frame(seed, 20) for seed in range(12)]
    frames[5].ids[7] = frames[5].ids[3]
    done = run(
        "events", write("run.dump", dump_of(frames)), "-o", "e.csv", "--threads", 4, status=1
    )
    assert column(done, "frame") == [0, 1, 2, 3, 4]
    first_row = 5 * 29 + 10
    assert any(f"run.dump:{first_row + row}: frame 5: " in done.stderr for row in (3, 7))


def test_stats_describe_the_hash():
    frame = random_frame(2, 400)
    done = run("stats", write("run.dump", frame.as_dump()))
    values = {row["statistic"]: float(row["value"]) for row in rows_of(done.stdout)}
    assert values["particles"] == 400
    assert values["pairs"] == len(brute_force(frame))
    histogram = [value for name, value in values.items() if name.startswith("buckets_with_")]
    assert sum(histogram) == values["occupied_buckets"]
    assert "Occupancy over 1 frame" in done.stderr
    assert "Advice" not in done.stderr
