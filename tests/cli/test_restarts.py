"""Runs that were killed and restarted, or split by processor, read as the whole run does."""

import gzip
from dataclasses import replace

import pytest
from command import (
    assert_same_pairs,
    brute_force_all,
    column,
    dump_of,
    listed_pairs,
    random_frame,
    run,
    write,
)

FRAMES = [random_frame(seed, 60, timestep=500 * seed) for seed in range(4)]
SMALL = [random_frame(seed, 2, timestep=seed) for seed in range(3)]


def test_a_run_may_be_killed_at_any_byte():
    first, cut, rest = SMALL[0].as_dump(), SMALL[1].as_dump(), dump_of(SMALL[1:])
    whole = run("pairs", write("whole", first + rest), "--cutoff", 5).stdout
    for end in range(1, len(cut)):
        done = run(
            "pairs", write("a", first + cut[:end] + rest), "--cutoff", 5, "--skip-cut-frames"
        )
        assert done.stdout == whole, cut[:end]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (dump_of(SMALL[:2])[:-30], dump_of(SMALL[1:])),
        (dump_of(SMALL[:2])[:-140], dump_of(SMALL[1:])),
        ("2\n\nH 0 0 0\nH 0 0 1\n2\n\nH 0 0 0\n", 2 * "2\n\nH 0 0 0\nH 0 0 1\n"),
    ],
)
@pytest.mark.parametrize("files", [["both"], ["1", "2"]])
def test_the_refusal_names_the_option_that_reads_on(first, second, files):
    write("1", first), write("2", second), write("both", first + second)
    options = [*files, "--cutoff", 2, "--columns", "radius=none"]
    done = run("pairs", *options, status=1)
    assert column(done, "frame") == [0]
    assert "--skip-cut-frames" in done.stderr
    done = run("pairs", *options, "--skip-cut-frames")
    assert (column(done, "frame"), column(done, "particles")) == ([0, 1, 2], [2, 2, 2])
    assert done.stderr.count("a cut frame is skipped") == 1


def test_cut_files_are_skipped_wherever_they_are():
    write("1", gzip.compress(dump_of(FRAMES[:2]).encode(), compresslevel=0)[:-50])
    write("2", "")
    write("3", dump_of(FRAMES[1:])[:-3])
    found = listed_pairs("1", "2", "3", "--skip-cut-frames")
    assert_same_pairs(found, brute_force_all(FRAMES[:3]))
    assert "no frame is whole" in run("pairs", "2", "--skip-cut-frames", status=1).stderr


def part(frame, processor):
    """Processor 1 has no particles."""
    own = [slice(25), slice(0), slice(25, None)][processor]
    return replace(
        frame, ids=frame.ids[own], positions=frame.positions[own], radii=frame.radii[own]
    )


def write_parts(pattern):
    files = {}
    for frame in FRAMES:
        for processor in range(3):
            name = pattern.replace("%", str(processor)).replace("*", str(frame.timestep))
            files[name] = files.get(name, "") + part(frame, processor).as_dump()
    return [write(name, files[name]) for name in sorted(files)]


@pytest.mark.parametrize("pattern", ["dump.%", "dump.%.*", "dump.*.%"])
def test_parts_are_joined_by_their_timesteps(pattern):
    names = write_parts(pattern)
    assert_same_pairs(listed_pairs(*names, "--join"), brute_force_all(FRAMES))
    done = run("events", *names, "--join", "--frames", "1::2")
    whole = run("events", write("whole", dump_of(FRAMES)), "--frames", "1::2")
    assert (done.stdout, done.stderr) == (whole.stdout, "")
    assert "give --join" in run("pairs", *names).stderr


def test_a_missing_part_gets_a_note():
    assert "is one missing?" in run("pairs", *write_parts("dump.*.%")[:-1], "--join").stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("\n500\n", "\n600\n"), "dump.2:45: this frame has timestep 600"),
        (lambda text: text.replace("x y z", "y x z"), "dump.2:1: the box or the columns differ"),
        (lambda text: text.replace("radius\n", "radius\nx"), "dump.2:10: id (column 1)"),
        (lambda text: text.rpartition("ITEM: TIMESTEP")[0], "dump.2:132: the frame is cut off"),
        (lambda text: "x,y,z\n0,0,0\n", "dump.2: --join takes only dumps"),
    ],
)
def test_a_bad_part_is_named(change, message):
    names = write_parts("dump.%")
    write("dump.2", change(dump_of(part(frame, 2) for frame in FRAMES)))
    assert message in run("pairs", *names, "--join", status=1).stderr


def parts_of(processor, *numbers):
    return dump_of(part(FRAMES[number], processor) for number in numbers)


@pytest.mark.parametrize("behind", [0, 2])
def test_parts_of_different_runs_are_never_joined(behind):
    killed = random_frame(9, 60, timestep=1000)
    for k in (0, 2):
        ahead = "" if k == behind else part(killed, k).as_dump()
        write(f"d.{k}", parts_of(k, 0, 1) + ahead + parts_of(k, 2, 3))
    done = run("pairs", "d.0", "d.2", "--join", status=1)
    assert done.stdout == run("pairs", write("whole", dump_of(FRAMES[:2]))).stdout
    assert "timestep 1000 more often" in done.stderr and "--skip-cut-frames" in done.stderr


@pytest.mark.parametrize("cut", [0, 2])
@pytest.mark.parametrize("size", [0, 9, 17, 40, 400])
@pytest.mark.parametrize("restarted", [(), (1, 2, 3), (2, 3)])
def test_a_cut_part_drops_its_frame_from_every_file(cut, size, restarted):
    for k in (0, 2):
        killed = part(random_frame(9, 60, timestep=1000), k).as_dump()[: size if k == cut else None]
        write(f"d.{k}", parts_of(k, 0, 1) + killed + parts_of(k, *restarted))
    done = run("pairs", "d.0", "d.2", "--join", "--skip-cut-frames")
    whole = write("whole", dump_of(FRAMES[k] for k in (0, 1, *restarted)))
    assert done.stdout == run("pairs", whole).stdout
    assert "no whole part for this frame, of timestep 1000" in done.stderr
    assert "give --join" not in done.stderr


@pytest.mark.parametrize("text", ["", "ITEM: TIMESTEP\n", "ITEM: TIMESTEP\n10"])
def test_a_part_with_no_timestep_drops_its_frame(text):
    names = write_parts("dump.*.%")
    write("dump.1000.2", text)
    assert column(run("pairs", *names, "--join", status=1), "timestep") == [0, 500]
    done = run("pairs", *names, "--join", "--skip-cut-frames")
    assert column(done, "timestep") == [0, 500, 1500]
    done = run("pairs", *names, "--join", "--skip-cut-frames", "--frames", 2)
    assert column(done, "timestep") == [1500]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("long short --join", 1, "this file has fewer frames"),
        ("long ./long --join", 2, "are the same file"),
        ("twice", 0, "goes back or repeats here, as after a restart"),
        ("back", 0, "goes back or repeats here, as after a restart"),
        ("w.xyz --cutoff O-H=1.2,H-O=2", 2, "one distance for each pair"),
        ("w.xyz --cutoff O-H=1.2 --types O", 0, "'H' has a cutoff, but --types leaves out"),
        ("long binary.stl", 1, "put --wall before it"),
        ("long --wall w.xyz", 1, "takes an ASCII or binary STL file"),
    ],
)
def test_a_message_names_the_cause(arguments, status, message):
    write("long", parts_of(0, 0, 1)), write("short", parts_of(2, 0))
    write("twice", parts_of(0, 1, 1)), write("back", parts_of(0, 1, 0))
    write("w.xyz", "2\n\nO 0 0 0\nH 0 0 1\n"), write("binary.stl", bytes(84))
    assert message in run("pairs", *arguments.split(), status=status).stderr
