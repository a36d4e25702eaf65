"""Each table, saved as people do, gives the clean file's pairs or a message with the cause."""

import os
import subprocess

import pytest
from command import column, listed_pairs, run, write

CLEAN = "id,x,y,z,radius\n0,0.5,0.25,-1.5,0.5\n1,1.25,0.25,-1.5,0.5\n2,1200.125,0,0,0.75\n"
HEADER, ROWS = CLEAN.split("\n", 1)
BARE = "0.5 0.25 -1.5 0.5\n1.25 0.25 -1.5 0.5\n1200.125 0 0 0.75\n"
PAIRS = {(0, 0, 1, 0, 0, 0): (0.75, 0.25)}


def each_row(change, text=CLEAN):
    return "".join(",".join(change(line.split(","))) + "\n" for line in text.splitlines())


SAME = {
    "upper case": CLEAN.upper(),
    "reversed columns": each_row(reversed),
    "ParaView": '"Id","Points:0","Points:1","Points:2","Radius"\n' + ROWS,
    "ParaView's spreadsheet": "Point ID,Points_0,Points_1,Points_2,radius\n" + ROWS,
    "OVITO": "Particle Identifier,Position.X,Position.Y,Position.Z,Radius\n" + ROWS,
    "units": "id,x (µm),y (µm),z [µm],radius (µm)\n" + ROWS,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no final line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", " \t  "),
    "padded": CLEAN.replace(",", " , "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": each_row(lambda row: (f'"{c.replace(".", ",")}"' for c in row)),
    "text with commas": each_row(lambda row: ['"a, ""b"""', *row]),
    "empty columns": each_row(lambda row: ["", *row, "", ""]),
    "titles": f"x and y of run 5\nSaved,2024,12,24\n,,,,\nsep=,\n{CLEAN}",
    "a year as the title": f"2024\n{CLEAN}",
    "comments": f"# x y\n{HEADER}\n% z\n{ROWS}#3,0,0,0,9\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "ids as reals": CLEAN.replace("\n1,", "\n1.0,"),
    "diameters": "x y z diameter\n" + BARE.replace("0.5\n", "1\n"),
    "numpy.savetxt": "# x y z r\n" + BARE,
    "no headings": "# run 5\n" + BARE.replace("\n", " # note\n"),
}


@pytest.mark.parametrize("name", SAME)
def test_gives_the_clean_result(name):
    assert listed_pairs(write("table.csv", SAME[name])) == PAIRS


REFUSED = [
    (CLEAN.replace("1.25", "NaN"), "3: x (column 2) is 'NaN', not a finite number"),
    (CLEAN.replace("1.25", ""), "3: x (column 2) is empty"),
    (CLEAN.replace("\n1,", "\n#N/A,"), "3: id (column 1) is '#N/A'"),
    (CLEAN.replace("0.75", "-1"), "4: radius (column 5) is '-1', which is negative"),
    (CLEAN.replace("1200", "1,200"), "4: the row has 6 columns where 5 are expected; is there"),
    (CLEAN.replace("1200.125", '"1,200.125"'), "no thousands separators"),
    (CLEAN.replace("1200.125", '"1,200"'), "decimal mark is a point"),
    (CLEAN.replace("1.25", '"1.25'), "3: a quote is not closed"),
    (CLEAN.replace("id", "name") + "Total,1,2,3,4\n", "5: the row marked 'Total'"),
    (f"{HEADER}\n,m,m,m,m\n{ROWS}", "2: id (column 1) is empty; if ',m,m,m,m' is units"),
    (CLEAN.replace("-", "\u2212"), "typographic"),
    ("x\ty\tz\tr\n1,250\t3\t4\t1\n", "--decimal comma"),
    ("x;y;z;r\n1.250;3;4;1\n", "--decimal point"),
    ("x (m),y (m),z (m),r (mm)\n1,2,3,4\n", "different units"),
    ("x,y,z,Z,r\n1,2,3,4,5\n", "2: columns 3 and 4 have the same name but differ"),
    ("x,y,z,r,g,b\n1,2,3,255,0,0\n", "no radius or diameter column"),
    ("east,north,up,r\n1,2,3,4\n", "1: no columns are named x and y"),
    ("1 0.5 0.5 0.5\n2 0.5 0.5 0.5\n", "the first may be an id"),
    ("0.5 n/a n/a 1\n" + BARE, "1: y (column 2) is 'n/a'"),
    ("0.5 n/a n/a n/a\n" + BARE, "1: this is neither headings nor a row"),
    (ROWS, "5 columns with no names"),
    ("0,1,2,3\n" + BARE.replace(" ", ","), "1: this may be the columns' numbers"),
    ("frame,x,y,r\n1,0,0,1\n0,0,0,1\n", "3: the frame or timestep decreases"),
    ("Dear all,\nsee below.\n", "neither headings such as x,y,z nor rows"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED)
def test_names_the_cause(text, message):
    done = run("pairs", write("table.csv", text), status=1)
    assert done.stderr.startswith("abut: table.csv:")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("n,east,north,up,size\n" + ROWS, ["--columns", "x=East,y=north,z=up,radius=size"]),
        ("n,east,north,up,size\n" + ROWS, ["--columns", "-,x,y,z,radius"]),
        (ROWS, ["--columns", "radius=5,x=2,y=3,z=4,id=1"]),
        ("x,y,z,Z,r\n0,0,0,1,0.5\n0,0,0.75,8,0.5\n", ["--columns", "z=z"]),
        ("x,y,z,r\n0,0,0,0.5\n0,0.75,9,0.5\n", ["--columns", "z=none"]),
        ("x\ty\tz\n1,250\t0\t0\n2\t0\t0\n", ["--decimal", "comma", "--radius", 0.5]),
        ("x,y,z,r\n0,0,0,\n0,0,0.75,\n", ["--cutoff", 1]),
        ("3\n" + BARE, ["--input-format", "table"]),
    ],
)
def test_flags_decide_what_the_file_does_not(text, options):
    assert listed_pairs(write("table.txt", text), *options) == PAIRS


def test_a_frame_column_divides_a_table():
    write("run.csv", "TimeStep,x,y,z\n5,0,0,0\n5,0,0,0.5\n\n7,0,0,0\n9,0,0,0\n9,0,0,3\n# end\n")
    done = run("pairs", "run.csv", "--cutoff", 1)
    assert column(done, "timestep") == [5, 7, 9]
    assert (column(done, "particles"), column(done, "pairs")) == ([2, 1, 2], [1, 0, 0])


def test_headings_alone_are_an_empty_frame():
    assert column(run("pairs", write("none.csv", HEADER)), "particles") == [0]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("x,y,height,r\n0,0,0,1\n", "taken as 2D"),
        ("colour,x,y,z,r\n#ff0000,0,0,0,1\n", "look like rows"),
        (BARE, "taken as x,y,z,radius"),
    ],
)
def test_an_assumption_gets_a_note(text, note):
    assert note in run("pairs", write("table.csv", text)).stderr


def test_no_locale_changes_a_number():
    german = {**os.environ, "LC_ALL": "de_DE", "LOCPATH": os.getcwd()}
    make_locale = "localedef -i de_DE -f ISO-8859-1 ./de_DE; locale decimal_point"
    if subprocess.run(make_locale, shell=True, env=german, capture_output=True).stdout != b",\n":
        pytest.skip("no locale with a decimal comma could be made")
    done = run("pairs", write("table.csv", CLEAN), "-o", "pairs.csv", env=german)
    assert "\t0.666667\t" in done.stdout
    with open("pairs.csv") as pairs:
        assert pairs.readlines()[1] == "0,0,1,0.75,0.25,0,0,0\n"


def test_a_fractional_time_goes_to_the_files_and_is_no_timestep():
    write("t.csv", "time,id,x,y,z\n0,1,0,0,0\n0,2,0,0,5\n0.25,1,0,0,0\n")
    done = run("pairs", "t.csv", "--cutoff", 1, "-o", "t.pvd", "-o", "t.xyz", "-o", "t.dump")
    assert done.stdout.count("NaN") == 2
    for name, text in {"pvd": 'timestep="0.25"', "xyz": "Time=0.25", "dump": "TIME\n0.25"}.items():
        with open(f"t.{name}") as file:
            assert text in file.read()
