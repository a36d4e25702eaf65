"""Bad usage and bad files get a clear error."""

import gzip
import io
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import ABUT, ROOT, column, command_line, dump_of, random_frame, rows_of, run, write

FRAMES = [random_frame(seed, 4, timestep=seed, box=1.5 * np.eye(3)) for seed in range(3)]
DUMP = dump_of(FRAMES)
XYZ = "2\n{}\nH 0 0 0\nH 0 0 1\n"


def npy_of(array):
    saved = io.BytesIO()
    np.save(saved, array)
    return saved.getvalue()


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "a --cutoff",
        "a --cutoff 1,5",
        "a --cutoff -1",
        "a --cutoff nan",
        "a --cutoff 1 --radius 1",
        "a --cutof 1",
        "a --backend gpu",
        "a --threads 0",
        "a --frames 5:2",
        "a --frames -1",
        "a --frames ::0",
        "a --box 1,2,3,4,5",
        "a --box 0",
        "a --box 1,2 --periodic xyz",
        "a --periodic w",
        "a --columns x,y,mass",
        "a --columns x=1",
        "a --columns x,ys",
        "a -o pairs.txt",
        "a -o",
        "a -q",
        "a --join=yes",
        "a --cutoff O=1",
        "a --cutoff O-H=1,2",
        "a --cutoff O-H=-1",
        "a --cutoff O-H=1 --radius 1",
        "a --types=",
        "a --types O,,H",
        "a --types " + ",".join(map(str, range(65))),
    ],
)
def test_bad_usage_is_status_2(arguments):
    done = run("pairs", *arguments.split(), status=2)
    assert done.stdout == ""
    assert "abut pairs --help" in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "pairs a --cutoff=1 --output=out.csv",
        "--CutOff 1 -O out.csv pairs a",
        "-o=out.csv --cutoff 5 --cutoff 1 -- pairs -a",
        "pairs -oout.csv --margin -1 --cutoff 2 a",
    ],
)
def test_each_spelling_of_the_options(arguments):
    for name in "a", "-a":
        write(name, "x,y\n0,0\n0.5,0\n2,0\n")
    strict = os.environ | {"POSIXLY_CORRECT": "1"}
    subprocess.run([ABUT, *arguments.split()], env=strict, check=True, capture_output=True)
    assert [row["distance"] for row in rows_of(Path("out.csv").read_text(), ",")] == ["0.5"]


@pytest.mark.parametrize("name", ["pairs", "events", "stats", "info"])
def test_each_command_has_help_with_examples(name):
    assert f"Examples:\n  abut {name}" in run(name, "--help").stdout


def test_info():
    lines = subprocess.check_output([ABUT, "info"], text=True).splitlines()
    info = dict(line.split("\t") for line in lines)
    assert subprocess.check_output([ABUT, "--version"], text=True) == f"abut {info['version']}\n"
    assert "cpu" in info["backends"].split()
    assert info["instruction_set"] in {"portable", "avx2", "avx512"}
    assert ("no_gpu_because" in info) == (info["gpus"] == "0")
    if info["gpus"] == "0":
        done = run("pairs", write("run.dump", DUMP), "--backend", "cuda", status=1)
        assert "cuda" in done.stderr.lower()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "bad: the file is empty"),
        (DUMP.replace("ATOMS\n4", "ATOMS\nfour"), "bad:4: expected the number of particles"),
        (DUMP.replace("ATOMS\n4", "ATOMS\n5", 1), "bad:14: another frame starts here, after 4"),
        (DUMP.replace("ATOMS\n4", "ATOMS\n3", 1), "bad:13: expected 'ITEM:' after as many rows"),
        (DUMP.replace("ATOMS\n4", "ATOMS\n3000000000"), "bad:4: 3000000000 particles are more"),
        (DUMP.replace("OF ATOMS", "OF ENTRIES"), "bad:3: this is a local or grid dump"),
        (DUMP.replace("pp pp ff", "pp pf ff"), "bad:5: expected three boundary flags"),
        (DUMP.replace("1.5 0.0 0.0 0", "1.5 0"), "bad:6: expected a box vector"),
        (DUMP.replace("1.5 0.0 0.0 0", "0 0 0 0"), "bad:1: frame 0: "),
        (DUMP.replace("x y z", "x y zs"), "bad:9: the coordinates are of mixed kinds"),
        (DUMP.replace("radius", "radius vx"), "bad:10: the row has 5 columns where 6"),
        (DUMP[:-30] + DUMP, "bad:39: another frame starts here"),
        (XYZ.format('Lattice="1 2 3 4"'), "bad:2: Lattice is '1 2 3 4'"),
        (XYZ.format('pbc="T T"'), "bad:2: pbc is 'T T'"),
        (XYZ.format('pbc="T T T"'), "bad:1: periodic axes need a box"),
        (XYZ.format("Properties=species:S:1:pos:R"), "bad:2: Properties is"),
        (XYZ.format("").replace("1\n", "1e999\n"), "bad:4: z (column 4) is '1e999'"),
        (XYZ.format("").replace("1\n", "\x1b[2J\n"), "bad:4: z (column 4) is '?[2J'"),
        (npy_of(np.zeros(6)), "shape must be"),
        (npy_of(np.zeros((3, 50))), "transpose it"),
        (npy_of(np.zeros((5, 3), complex)), "must hold float32"),
        (npy_of(np.zeros((3, 5, 2)).T), "Fortran order"),
        (npy_of(np.array([[0, 0], [0, np.nan]])), "frame 0, row 1: y is nan"),
        (gzip.compress(DUMP.encode())[:-8] + bytes(8), "the gzip data is damaged"),
        (b"\x28\xb5\x2f\xfd\x00", "zstdcat"),
        (bytes(100), "the file is binary"),
    ],
)
def test_a_bad_file_gives_its_name_line_and_cause(content, message):
    write("kept.csv", "precious")
    done = run("pairs", write("bad", content), "--cutoff", 1, "-o", "kept.csv", status=1)
    assert message in done.stderr
    assert {path.name for path in Path().iterdir()} == {"bad", "kept.csv"}
    assert Path("kept.csv").read_text() == "precious"


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        (
            "a.gro",
            "Two\n    1\n    1SOL     OW    1   0.126   1.624   1.679\n 1.8 1.8 1.8\n",
            "GRO",
        ),
        ("a", "REMARK\nATOM      1  N   ALA A   1  1.1  6.1  -6.5  1.00  0.00  N\nEND\n", "PDB"),
        ("a", "title\n\n1 atoms\n0.0 9.5 xlo xhi\n\nAtoms\n\n1 1 0 0 0\n", "LAMMPS data"),
        ("a", "Si\n1.0\n5 0 0\n0 5 0\n0 0 5\nSi\n1\nDirect\n0 0 0\n", "VASP"),
        ("a", b"T\0\0\0CORD\n\0\0\0", "DCD"),
        ("a", gzip.compress(b"\0\0\0TCORD\0\0\0\r"), "DCD"),
        ("a", b"\0\0\x07\xcb\0\0\0\n", "XTC"),
        ("a", b"\xdf\x65" * 4 + bytes(8), "GSD"),
        ("a", b"\x89HDF\r\n\x1a\n", "HDF5"),
    ],
)
def test_another_format_is_named_with_its_recipe(name, content, kind):
    message = run("pairs", write(name, content), "--cutoff", 1, status=1).stderr
    assert kind in message
    assert "'Reading other formats' in docs/recipes.md" in message


def test_a_table_is_not_mistaken_for_another_format():
    assert column(run("pairs", write("a.gro", "0 0\n0 1\n"), "--cutoff", 2), "pairs") == [1]
    assert "no radius" in run("pairs", write("a", "# 0 9 xlo xhi\n0 0\n"), status=1).stderr


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,y,z\n0,0,0\n", "--types 1 --cutoff 1", "no type or element column"),
        ("type,element,x,y\n1,O,0,0\n", "--cutoff 1-O=1", "a:2: this particle is both '1' and 'O'"),
        ("x,y,z\n0,0,0\n", "--cutoff 1 --wall floor.stl", "give --radius and no --cutoff"),
        ("x,y,r\n0,0,1\n", "--wall floor.stl", "the particles are 2D"),
        (DUMP, "--wall floor.stl --wall none.stl", "none.stl: "),
        (DUMP, "--wall cut.stl", "cut.stl:"),
    ],
)
def test_what_types_and_walls_need(content, options, message):
    floor = (ROOT / "examples/data/floor.stl").read_text()
    write("floor.stl", floor)
    write("cut.stl", floor[:100])
    assert message in run("pairs", write("a", content), *options.split(), status=1).stderr


def test_a_missing_file_is_found_before_any_work():
    done = run("pairs", write("1.dump", DUMP), "2.dump", status=1)
    assert (done.stdout, done.stderr) == (
        "",
        "abut: 2.dump: cannot open: No such file or directory\n",
    )


def test_selecting_no_frame_is_an_error():
    assert "last frame is 2" in run("pairs", write("a", DUMP), "--frames", "3:", status=1).stderr


def test_max_pairs_stops_a_runaway_search():
    assert "a:1: frame 0: " in run("pairs", write("a", DUMP), "--max-pairs", 1, status=1).stderr


def test_a_cut_anywhere_in_a_frame_keeps_the_frames_before_it():
    run("pairs", write("whole.dump", DUMP), "--frames", ":2", "-o", "whole.csv")
    assert {row["frame"] for row in rows_of(Path("whole.csv").read_text(), ",")} == {"0", "1"}
    for end in range(len(dump_of(FRAMES[:2])) + 1, DUMP.rindex(" ") + 2, 3):
        done = run("pairs", write("cut.dump", DUMP[:end]), "-o", "cut.csv", status=1)
        assert re.match(r"abut: cut.dump:\d+: .*cut off.*holds the 2 whole frames", done.stderr)
        assert column(done, "frame") == [0, 1]
        assert Path("cut.csv").read_text() == Path("whole.csv").read_text()
        Path("cut.csv").unlink()


def test_a_cut_in_the_last_number_gets_a_note():
    assert "cut.dump:39: note: " in run("pairs", write("cut.dump", DUMP[:-4])).stderr


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(DUMP.encode(), compresslevel=0)[:-15],
        (3 * XYZ.format(""))[:-8],
        npy_of(np.zeros((3, 5, 3)))[:-1],
    ],
)
def test_other_formats_cut_off(content):
    done = run("pairs", write("cut", content), "--cutoff", 1, status=1)
    assert column(done, "frame") == [0, 1]
    assert "cut off" in done.stderr


@pytest.mark.parametrize(
    "content",
    [
        DUMP.replace("ATOMS\n4", "ATOMS\n2000000000", 1).encode(),
        XYZ.format("").replace("2", "2000000000").encode() + XYZ.format("").encode(),
        npy_of(np.zeros((5, 3))).replace(b"(5, 3), }" + b" " * 9, b"(2000000000, 3), }"),
    ],
)
def test_two_billion_particles_are_refused_without_memory_for_them(content):
    # Sanitizers cannot start under a cap on the address space, so they get one of their own.
    is_sanitized = re.search(rb"__[at]san_init", Path(ABUT).read_bytes())
    cap = "export ASAN_OPTIONS=max_allocation_size_mb=100" if is_sanitized else "ulimit -v 1000000"
    line = command_line("pairs", write("huge", content), "--cutoff", 1, "--threads", 2)
    done = subprocess.run(["sh", "-c", f'{cap}; exec "$@"', "sh", *line], capture_output=True)
    assert done.returncode == 1
    assert b"2000000000 particles" in done.stderr


def test_a_failure_does_not_wait_for_a_pipe_to_end():
    with subprocess.Popen(
        command_line("pairs", "-", "--threads", 4), stdin=subprocess.PIPE
    ) as abut:
        abut.stdin.write((DUMP + DUMP.replace("radius", "radius vx")).encode())
        abut.stdin.flush()
        assert abut.wait(timeout=30) == 1
