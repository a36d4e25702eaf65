"""Each way of writing one frame as a dump, XYZ or .npy gives the same pairs."""

import gzip
import io
from dataclasses import replace

import numpy as np
import pytest
from command import (
    assert_same_pairs,
    brute_force,
    brute_force_all,
    column,
    dump_of,
    listed_pairs,
    random_frame,
    run,
    write,
)

ORIGIN = np.array([-2.0, 1.0, 0.5])
TILTED = np.array([[6.0, 0, 0], [1.5, 7, 0], [-2, -1, 8]])
BOXES = {
    "orthogonal": (np.diag([6.0, 7, 8]), "", "-2 4\n1 8\n0.5 8.5"),
    "restricted": (TILTED, "xy xz yz ", "-4 5.5 1.5\n0 8 -2\n0.5 8.5 -1"),
    "general": (TILTED[::-1], "abc origin ", "-2 -1 8 -2\n1.5 7 0 1\n6 0 0 0.5"),
}


def lines_of(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def by_row(frame, **members):
    return replace(frame, ids=np.arange(len(frame.ids)), **members)


@pytest.mark.parametrize("box", BOXES)
@pytest.mark.parametrize("style", ["", "s", "u", "su"])
def test_every_box_and_coordinate_style(box, style):
    vectors, words, bounds = BOXES[box]
    frame = random_frame(1, box=vectors, periodic=(True, False, True))
    if "u" in style:
        frame.positions[::3] += vectors[0]
    scaled = frame.positions @ np.linalg.inv(vectors)
    z, x, y = (scaled if "s" in style else frame.positions + ORIGIN).T[[2, 0, 1]]
    rows = zip(z, 2 * frame.radii, x, ["Si"] * len(x), frame.ids, y, strict=True)
    text = (
        "ITEM: UNITS\nsi\nITEM: TIME\n0.5\nITEM: TIMESTEP\n7\nITEM: NUMBER OF ATOMS\n120\n"
        f"ITEM: BOX BOUNDS {words}pp fs pp\n{bounds}\nITEM: SOMETHING NEW\n1 2\n"
        f"ITEM: ATOMS z{style} diameter x{style} element id y{style}\n{lines_of(rows)}"
    )
    assert_same_pairs(listed_pairs(write("dump.run_5000", text)), brute_force(frame, images=2))


def test_a_dump_with_no_z_has_no_images_along_it():
    frame = random_frame(2, 60, box=np.diag([6, 7, 0.25]), periodic=(True, True, True))
    write("flat.dump", frame.as_dump().replace("x y z", "x y vx"))
    frame.positions[:, 2], frame.periodic = 0, (True, True, False)
    assert_same_pairs(listed_pairs("flat.dump"), brute_force(frame))


def test_a_flat_dump_with_a_z_column_gets_a_note():
    frame = random_frame(2, 60, box=np.diag([6, 7, 0.25]), periodic=(True, True, True))
    assert run("pairs", write("thin.dump", frame.as_dump())).stderr == ""
    frame.positions[:, 2] = 0
    assert "--columns z=none" in run("pairs", write("flat.dump", frame.as_dump())).stderr


def test_a_dump_with_no_boundary_flags_is_periodic_and_says_so():
    frame = random_frame(3, periodic=(True, True, True))
    done = run("pairs", write("old.dump", frame.as_dump().replace(" pp pp pp", "")))
    assert column(done, "pairs") == [len(brute_force(frame))]
    assert "no boundary flags" in done.stderr


@pytest.mark.parametrize(
    "comment",
    [
        'Lattice="6 0 0 0 7 0 0 0 8" pbc="T T F" {}',
        'note="pbc=F \\" Lattice=1" on {} pbc = [T, True, false] lattice=[[6,0,0],[0,7,0],[0,0,8]]',
        "Lattice={{6 7 8}}\t{}  pbc='T T F'",
    ],
)
def test_extended_xyz(comment):
    frame = random_frame(4)
    properties = "Properties=species:S:1:forces:R:4:id:I:1:pos:R:3:radius:R:1:Z:I:1"
    rows = (["H", 1, 2, 3, 4, *row, 1] for row in frame.rows())
    text = f" 120\n{comment.format(properties)}\n{lines_of(rows)}\n"
    assert_same_pairs(listed_pairs(write("run.xyz", 2 * text)), brute_force_all([frame] * 2))


def test_plain_xyz_is_open_and_ignores_further_columns():
    frame = random_frame(5, periodic=(False, False, False))
    write("run", "120\nAtoms. Timestep: 35\n" + lines_of(frame.rows()))
    assert column(run("pairs", "run", "--cutoff", 1), "timestep") == [35]
    assert_same_pairs(listed_pairs("run", "--cutoff", 1), brute_force(by_row(frame), cutoff=1))
    assert_same_pairs(listed_pairs("run", "--columns", "id=1,radius=5"), brute_force(frame))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", "<i2", ">i8", "u1"])
def test_npy(dtype, order):
    frame = random_frame(6, periodic=(False, False, False))
    table = np.column_stack([frame.positions - (0 if dtype == "u1" else 3), frame.radii + 0.5])
    table = table.astype(dtype, order=order)
    np.save("points.npy", table)
    frame = by_row(frame, positions=table[:, :3].astype(float), radii=table[:, 3].astype(float))
    assert_same_pairs(listed_pairs("points.npy"), brute_force(frame))


def test_npy_frames_stacked_or_saved_in_turn():
    frames = [random_frame(seed) for seed in range(3)]
    tables = [np.column_stack([frame.ids, frame.radii, frame.positions]) for frame in frames]
    saved = io.BytesIO()
    np.save(saved, np.stack(tables[:2]))
    np.lib.format.write_array(saved, tables[2], version=(3, 0))
    options = ["--columns", "id,radius,x,y,z", "--box", "6,7,8", "--periodic", "xy"]
    assert_same_pairs(listed_pairs("-", *options, input=saved.getvalue()), brute_force_all(frames))


@pytest.mark.parametrize(
    ("options", "box", "periodic"),
    [
        (["--periodic", "none"], np.diag([6, 7, 8]), (False, False, False)),
        (["--periodic", "z"], np.diag([6, 7, 8]), (False, False, True)),
        (["--box", "7"], 7 * np.eye(3), (True, True, True)),
        (["--box", "6,7.5"], np.diag([6, 7.5, 0]), (True, True, False)),
        (["--box", "6 0 0 1.5 7 0 -2 -1 8", "--periodic", "y,z"], TILTED, (False, True, True)),
    ],
)
def test_flags_override_the_box(options, box, periodic):
    frame = random_frame(7)
    found = listed_pairs(write("run.dump", frame.as_dump()), *options)
    assert_same_pairs(found, brute_force(replace(frame, box=box, periodic=periodic), images=2))


FRAMES = [random_frame(seed, 30, timestep=seed) for seed in range(12)]


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: gzip.compress(text[:999].encode()) + gzip.compress(text[999:].encode()),
        lambda text: gzip.compress(text.encode()) + bytes(600),
        lambda text: ("\ufeff# \U0001f600 \ud800\n" + text).encode("utf-16-le", "surrogatepass"),
        lambda text: text.replace("\n", " \r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(("\ufeff" + text).encode("utf-16-be")),
    ],
)
def test_encodings_from_a_file_and_from_a_pipe(encode):
    content, expected = encode(dump_of(FRAMES)), brute_force_all(FRAMES)
    assert_same_pairs(listed_pairs(write("run", content)), expected)
    assert_same_pairs(listed_pairs("-", input=content), expected)


def test_files_are_read_in_numeric_order():
    names = sorted(write(f"run2_{50 * f.timestep}.dump", f.as_dump()) for f in FRAMES)
    last = write("a_last.dump", replace(FRAMES[0], timestep=99).as_dump())
    done = run("pairs", *names, last)
    assert (column(done, "timestep"), done.stderr) == ([*range(12), 99], "")
    done = run("pairs", *names, "--keep-order")
    assert column(done, "timestep")[:3] == [0, 2, 3]
    assert "the timestep goes back" in done.stderr


def test_fractions_in_file_names_get_a_note():
    names = [write(f"t{time}.dump", FRAMES[0].as_dump()) for time in (0.25, 0.5)]
    assert "--keep-order" in run("pairs", *names).stderr


@pytest.mark.parametrize(
    ("frames", "expected"),
    [("2:9:3", [2, 5, 8]), ("::5", [0, 5, 10]), ("10:", [10, 11]), (":2", [0, 1]), ("7", [7])],
)
def test_frames_count_through_all_the_files(frames, expected):
    names = write("1.dump", dump_of(FRAMES[:4])), write("2.dump", dump_of(FRAMES[4:]))
    done = run("pairs", *names, "--frames", frames)
    assert column(done, "frame") == column(done, "timestep") == expected


def test_a_large_frame_is_parsed_in_chunks():
    frame = random_frame(8, 30000, box=np.diag([40.0, 40, 40]), periodic=(False, False, False))
    rows = [",".join(row) + "\n" * (1 + (k % 1000 == 0)) for k, row in enumerate(frame.rows())]
    write("big.csv", "id,x,y,z,r\n" + "".join(rows))
    whole = listed_pairs(write("big.dump", frame.as_dump()), "--threads", 1)
    assert len(whole) > 10000
    assert listed_pairs("big.csv", "--threads", 4) == whole
    rows[29500] = rows[20500] = "1,2,x,4,5\n"
    write("big.csv", "id,x,y,z,r\n" + "".join(rows))
    assert "big.csv:20523: y" in run("pairs", "big.csv", "--threads", 4, status=1).stderr
