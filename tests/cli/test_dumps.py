"""The command's dumps meet the conditions of LAMMPS's read_dump.

LAMMPS takes ids and types from 1, and on an open axis keeps only lower <= x < upper.
"""

from pathlib import Path

import numpy as np
import pytest
from command import listed_pairs, run, write


def xyz(comment, *rows):
    return f"{len(rows)}\n{comment}\n" + "".join(f"Ar {row}\n" for row in rows)


def dump(box, *rows):
    header = f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{len(rows)}\nITEM: BOX BOUNDS {box}\n"
    return header + "ITEM: ATOMS id type x y z\n" + "".join(f"{row}\n" for row in rows)


ROWS = ["0 0 0", "0.5 0 0", "4 3 2"]
IN_DUMP = ["1 1 0 0 0", "2 1 0.5 0 0", "3 1 4 3 2"]
PLANE = "x,y\n0,0\n0.5,0\n4,3\n"

# Each case has an input, its options, and the box that the dump must have.
BOXES = {
    "open": (xyz("", *ROWS), "--cutoff 1", "ff ff ff|-0.5 4.5|-0.5 3.5|-0.5 2.5"),
    "radii": (
        "x,y,z,radius\n0,0,0,0.25\n4,3,2,2\n",
        "--margin 1",
        "ff ff ff|-2.5 6.5|-2.5 5.5|-2.5 4.5",
    ),
    "small units": (
        xyz("", "0 0 0", "0.0625 0.0625 0.0625"),
        "--cutoff 0.03125",
        "ff ff ff" + 3 * "|-0.015625 0.078125",
    ),
    "no reach": (xyz("", *ROWS), "--cutoff 0", "ff ff ff|-0.5 4.5|-0.5 3.5|-0.5 2.5"),
    "one particle": (xyz("", "1 2 3"), "--cutoff 4", "ff ff ff|0.5 1.5|1.5 2.5|2.5 3.5"),
    "no particle": (xyz(""), "--cutoff 4", "ff ff ff" + 3 * "|-0.5 0.5"),
    "2D": (PLANE, "--cutoff 2", "ff ff ff|-1 5|-1 4|-0.5 0.5"),
    "2D, periodic": (PLANE, "--cutoff 2 --box 8,9", "pp pp ff|0 8|0 9|-0.5 0.5"),
    "2D, tilted": (PLANE, "--cutoff 2 --box 8,0,2,9", "xy xz yz pp pp ff|0 10 2|0 9 0|-0.5 0.5 0"),
    "slab": (xyz("", *ROWS), "--cutoff 1 --box 8,9", "pp pp ff|0 8|0 9|-0.5 2.5"),
    "inside": (xyz("", *ROWS), "--cutoff 1 --box 5 --periodic x", "pp ff ff|0 5|0 5|0 5"),
    "on and beyond the upper bound": (
        dump("pp ss fs\n0 3\n0 3\n-1 1", *IN_DUMP),
        "--cutoff 1",
        "pp ff ff|0 3|0 3.5|-1 2.5",
    ),
    "below the lower bound": (
        dump("ff pp pp\n1 9\n0 8\n0 8", *IN_DUMP),
        "--cutoff 1",
        "ff pp pp|-0.5 9|0 8|0 8",
    ),
    "tilted slab": (
        xyz('Lattice="8 0 0 2 8 0 1 -1 2" pbc="T T F"', *ROWS),
        "--cutoff 1",
        "xy xz yz pp pp ff|0 11 2|-1 8 1|0 2.5 -1",
    ),
    "open across a tilt": (
        xyz('Lattice="0 0 0 2 4 0 1 -2 8" pbc="F T T"', *ROWS, "0 3 0"),
        "--cutoff 1",
        "xy xz yz ff pp pp|-2 5.5 2|-2 4 1|0 8 -2",
    ),
    "not yet sheared": (
        dump("xy xz yz pp pp pp\n0 8 0\n0 8 0\n0 8 0", *IN_DUMP),
        "--cutoff 1",
        "xy xz yz pp pp pp|0 8 0|0 8 0|0 8 0",
    ),
}


def written(content, options):
    """Returns the notes, the lines of the box, and the fields of each particle."""
    done = run("pairs", write("input", content), *options.split(), "-o", "out.dump")
    lines = Path("out.dump").read_text().partition("BOX BOUNDS ")[2].splitlines()
    return done.stderr, lines[:4], [line.split() for line in lines[5:]]


@pytest.mark.parametrize("case", BOXES)
def test_the_box_holds_every_particle(case):
    content, options, box = BOXES[case]
    assert "|".join(written(content, options)[1]) == box


@pytest.mark.parametrize("offset", [1e17, -1e17, 1e150])
@pytest.mark.parametrize("cutoff", [0, 1e-6])
def test_huge_coordinates_are_strictly_inside(offset, cutoff):
    rows = [f"{offset} 0 {offset}", f"{offset} {offset} {np.nextafter(offset, 0)}"]
    _, box, fields = written(xyz("", *rows), f"--cutoff {cutoff * abs(offset)}")
    lower, upper = np.loadtxt(box[1:]).T
    positions = np.array([row[3:6] for row in fields], dtype=float)
    assert (lower < positions).all()
    assert (positions < upper).all()


def test_only_a_dump_numbers_the_rows_from_1():
    notes, _, fields = written(2 * xyz("", *ROWS), "--cutoff 1 --periodic none -o out.xyz")
    assert [row[0] for row in fields[:3] + fields[-3:]] == 2 * ["1", "2", "3"]
    assert notes.count("note:") == notes.count("numbers the particles from 1") == 1
    assert [row.split()[-1] for row in Path("out.xyz").read_text().splitlines()[2:5]] == [*"012"]
    assert (0, 0, 1, 0, 0, 0) in listed_pairs("input", "--cutoff", 1, "-o", "out.dump")
    assert run("pairs", "input", "--cutoff", 1, "--box", 9, "-o", "out.xyz").stderr == ""


@pytest.mark.parametrize("number", [0, -3, 2**31, 2**31 - 1, 1])
@pytest.mark.parametrize("name", ["id", "type"])
def test_the_files_own_numbers_are_kept(name, number):
    table = f"{name},x,y,z\n5,0,0,0\n{number},1,1,1\n"
    column = ["id", "type"].index(name)
    notes, _, fields = written(table, "--cutoff 1")
    assert [row[column] for row in fields] == ["5", str(number)]
    assert (f"keeps the file's {name}s" in notes) == (number in (0, -3, 2**31))
    notes, _, fields = written(table, f"--cutoff 1 --columns {name}=none")
    assert [row[:2] for row in fields] == [["1", "1"], ["2", "1"]]
    assert "keeps" not in notes


def test_a_general_triclinic_box_gets_a_note():
    notes, box, _ = written(xyz('Lattice="0 5 5 5 0 5 5 5 0"', *ROWS), "--cutoff 1")
    assert box == ["abc origin pp pp pp", "0 5 5 0", "5 0 5 0", "5 5 0 0"]
    assert "general triclinic" in notes
