"""What is harmless is read, and whatever the command assumes is named in a note.

Most files here hold three particles that make 2 pairs if x is periodic, and 1 if it is not.
"""

import numpy as np
import pytest
from command import column, listed_pairs, run, write

POSITIONS = ["0.25 5 5", "9.75 5 5", "1.1 5 5"]
CUBE = 'Lattice="10 0 0 0 10 0 0 0 10"'
VECTORS = "VEC1 10 0 0\nVEC2 0 10 0\nVEC3 0 0 10\n"


def rows(pattern):
    return "".join(pattern.format(k + 1, position) + "\n" for k, position in enumerate(POSITIONS))


def xyz(comment):
    return f"3\n{comment}\n" + rows("C {1}")


def dump(flags="pp pp pp", bounds="0 10\n" * 3, names="id x y z", row="{} {}", step=0):
    header = f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n3\nITEM: BOX BOUNDS {flags}\n"
    return f"{header}{bounds}ITEM: ATOMS {names}\n{rows(row)}"


def times(heading, *values):
    return f"{heading} id x y z\n" + "".join(rows(f"{value} {{}} {{}}") for value in values)


TILTED = "0 11 1\n0 10 0\n0 10 0\n"
HARMLESS = {
    "a repeated column": (dump(names="id type type x y z", row="{} 1 1 {}"), [2]),
    "flags before tilts": (dump("pp pp pp xy xz yz", TILTED), [2]),
    "flags before vectors": (dump("pp pp pp abc origin", "10 0 0 0\n0 9 0 0\n0 0 9 0\n"), [2]),
    "tilts named but absent": (dump("pp pp pp xy xz yz"), [2]),
    "mixed wrapping": (dump(names="id xu yu z"), [2]),
    "mixed scaled wrapping": (
        dump(bounds="0 1\n" * 3, flags="ff ff ff", names="id xs ysu zs"),
        [1],
    ),
    "comments": (
        "# run\n" + dump() + "# leg 2\n" + dump(step=1).replace("ITEM: A", "#\nITEM: A") + "# end",
        [2, 2],
    ),
    "an empty value": (xyz(f'{CUBE} name= pbc="F T T"'), [1]),
    "an empty value before the box": (xyz(f"name=  {CUBE} a = b"), [2]),
    "rows of vectors": (2 * (xyz("") + VECTORS), [2, 2]),
    "one row of vectors": (xyz("") + "VEC1 10 0 0\n", [2]),
    "stated open space": (xyz('pbc="F F F"'), [1]),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_is_read_with_no_note(name):
    content, pairs = HARMLESS[name]
    done = run("pairs", write("a", content), "--cutoff", 1, "-o", "net.pvd")
    assert (column(done, "pairs"), done.stderr) == (pairs, "")


SUMMARY = "TimeStep [s];Np;Nbound\n0;3;0\n\nPos.x [m];Pos.y [m];Pos.z [m];Idp;\n"
NOTED = {
    "open XYZ": (xyz("water"), [1], "space is taken as open; --box"),
    "open table": (rows("{1}"), [1], "space is taken as open; --box"),
    "a cell in a comment": (xyz("# CELL(abc): 10 10 10"), [1], "10 10 10' may give a box"),
    "a box in a title": ("##PERIODIC:: 10 10 10\n" + rows("{1}"), [1], "10 10 10' may give a box"),
    "a lattice in a title": (xyz("copper, lattice = 3.61"), [1], "3.61' may give a box"),
    "other keys in a title": (xyz("pbc=yes properties = odd"), [1], "taken as open"),
    "a zero lattice": (xyz('Lattice="0 0 0 0 0 0 0 0 0"'), [1], "vector is zero"),
    "a zero vector": (xyz('Lattice="10 0 0 0 10 0 0 0 0"'), [2], "vector is zero"),
    "lines after the atoms": (2 * (xyz(CUBE) + "1.5 2.5 3.5 4.5\nCCC\n"), [2, 2], "4.5' follows"),
    "words after the flags": (dump("pp pp pp shifted"), [2], "'shifted' in this frame's header"),
    "words after the timestep": (dump(step="5 0.25"), [2], "'0.25' in this frame's header"),
    "an unknown item": ("ITEM: ENERGY\n1\n" + dump(), [2], "'ENERGY' in this frame's header"),
    "a repeated id": (dump(row="7 {1}"), [2], "'7' is the id of several"),
    "a summary": (SUMMARY + rows("{1} {0} ").replace(" ", ";"), [1], "taken as a summary"),
    "blocks": (rows("{1}") + "\n\n# t = 1\n20 0 0\n", [1], "blank lines divide"),
    "times": (times("Time", 0, 0.5, 1), [1, 1, 1], "divides the table"),
    "steps": (times("step", 10, 20), [1, 1], "divides the table"),
    "each particle's own time": ("time id x y z\n" + rows("{0} {0} {1}"), [1], "as one frame"),
    "times with no ids": (times("t", 0, 1).replace("id", "n"), [7], "--columns frame=NAME"),
    "names of particles": ("particle x y z\n" + rows("glass {1}"), [1], "numbered by row"),
    "clumps": ("particle x y z\n" + rows("4 {1}"), [1], "numbered by row"),
}


@pytest.mark.parametrize("name", NOTED)
def test_is_read_with_a_note(name):
    content, pairs, note = NOTED[name]
    done = run("pairs", write("a", content), "--cutoff", 1)
    assert column(done, "pairs") == pairs
    assert done.stderr.count(note) == 1


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (xyz("box 10 10 10"), "--box 10"),
        (xyz("water"), "--periodic none"),
        (times("time", 5), "--box 10"),
        ("time id x y z\n" + rows("{0} {0} {1}"), "--box 10 --columns frame=none"),
        ("x y z\n\n" + rows("{1}") + "\n\n", "--box 10"),
    ],
)
def test_nothing_is_left_to_assume(content, options):
    done = run("pairs", write("a", content), "--cutoff", 1, *options.split())
    assert done.stderr == ""
    assert done.stdout.splitlines()[1].startswith("0\tNaN\t3\t")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (dump("pp pp pp 3.0 0.0 0.0"), "a:5: '3.0 0.0 0.0' after the boundary flags may be tilts"),
        (dump("xy xz yz pp pp pp", TILTED, "id x yu z"), "do not make a position in a tilted box"),
        (xyz("") + "C 1 2 3\n", "a:6: expected the number of particles, but found 'C 1 2 3'; is"),
        ("id x y z x\n" + rows("{} {} 0.25"), "a:3: columns 2 and 5 have the same name but differ"),
        (rows("{1}") + "x y z\n" + rows("{1}"), "a:4: x (column 1) is 'x'"),
    ],
)
def test_what_would_be_misread_is_refused(content, message):
    assert message in run("pairs", write("a", content), "--cutoff", 1, status=1).stderr


def test_a_box_settles_numbers_after_the_flags():
    write("a", dump("pp pp pp 3.0 0.0 0.0"))
    assert column(run("pairs", "a", "--cutoff", 1, "--box", "10,0,0,3,10,0,0,0,10"), "pairs") == [2]


def test_a_column_named_particle_holds_the_ids():
    write(
        "a", "y,x,frame,particle\n5,0.25,0,0\n5,9,0,1\n5,1.1,0,2\n5,9,1,1\n5,1.1,1,2\n5,0.25,1,0\n"
    )
    assert run("events", "a", "--cutoff", 1).stdout.splitlines()[1:] == ["0\t0\tbegin\t0\t2"]


def test_long_frames_are_divided_by_their_steps_even_when_the_first_is_skipped():
    frame = "".join(f"STEP,{k},{k},0,0\n" for k in range(30000))
    write("a", "step,id,x,y,z\n" + "".join(frame.replace("STEP", step) for step in "258"))
    done = run("pairs", "a", "--cutoff", 1.5, "--frames", "1:")
    assert (column(done, "timestep"), column(done, "pairs")) == ([5, 8], [29999, 29999])


@pytest.mark.parametrize("stride", [1, -3, 2**40])
def test_one_repeated_id_is_found_among_many(stride):
    ids = np.random.default_rng(0).permutation(5000) * stride
    table = np.column_stack([ids, np.arange(5000), np.zeros(5000, int)])
    options = ["a.npy", "--columns", "id,x,y", "--cutoff", 1.5, "--periodic", "none"]
    np.save("a.npy", table)
    assert run("pairs", *options).stderr == ""
    table[4000, 0] = ids[17]
    np.save("a.npy", table)
    assert f"'{ids[17]}' is the id of several" in run("pairs", *options).stderr
    assert len(listed_pairs(*options)) == 4999


def test_events_of_a_flat_dump_name_the_cure():
    write("a", dump(bounds="0 10\n0 10\n4.5 5.5\n"))
    assert "give --columns z=none" in run("events", "a", "--cutoff", 1, status=1).stderr
    assert column(run("events", "a", "--cutoff", 1, "--columns", "z=none"), "i") == [1, 1]
