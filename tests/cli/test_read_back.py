"""ASE and VTK read what the command writes."""

import xml.etree.ElementTree as ElementTree
from pathlib import Path

import ase.io
import numpy as np
import pytest
from command import ROOT, brute_force, column, contact_counts, dump_of, random_frame, run, write
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

BOXES = [
    np.diag([6.0, 7, 8]),
    np.array([[6.0, 0, 0], [1.5, 7, 0], [-2, -1, 8]]),
    np.array([[6.0, 1, 0.5], [1.5, 7, -1], [-2, -1, -8]]),
]
FRAMES = [random_frame(seed, 80, box=box, timestep=50 * seed) for seed, box in enumerate(BOXES)]


@pytest.mark.parametrize(
    ("name", "options", "contacts"),
    [("out.xyz", {}, "contacts"), ("out.dump", {"order": False}, "i_contacts")],
)
def test_ase_reads_the_particles(name, options, contacts):
    run("pairs", write("run.dump", dump_of(FRAMES)), "-o", name)
    for frame, atoms in zip(FRAMES, ase.io.read(name, ":", **options), strict=True):
        assert atoms.info["timestep"] == frame.timestep
        assert tuple(atoms.pbc) == frame.periodic
        np.testing.assert_allclose(atoms.cell[:], frame.box, atol=1e-14)
        np.testing.assert_array_equal(atoms.positions, frame.positions)
        counts = contact_counts(frame, brute_force(frame))
        np.testing.assert_array_equal(atoms.arrays[contacts], counts)


@pytest.mark.parametrize("name", ["out.xyz", "out.dump"])
@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("3\n\nO 0 0 0\nH 1 0 0\nOg 0 5 0\n", ["O", "H", "Og"]),
        ("3\n\nOW 0 0 0\nHW1 1 0 0\nHW2 0 5 0\n", None),
        ("x y type\n0 0 2\n1 0 1\n0 5 2\n", None),
    ],
)
def test_ase_reads_open_systems_whatever_their_names(name, text, symbols):
    run("pairs", write("in.txt", text), "--cutoff", 1.5, "-o", name)
    atoms = ase.io.read(name)
    assert atoms.positions.tolist() == [[0, 0, 0], [1, 0, 0], [0, 5, 0]]
    assert not atoms.pbc.any()
    assert symbols is None or atoms.get_chemical_symbols() == symbols


def test_ases_rows_of_cell_vectors_are_read():
    frame = FRAMES[1]
    atoms = ase.Atoms("Cu80", frame.positions, cell=frame.box, pbc=frame.periodic)
    ase.io.write("ase.xyz", [atoms, atoms], vec_cell=True)
    expected = len(brute_force(frame, cutoff=1.5))
    assert column(run("pairs", "ase.xyz", "--cutoff", 1.5), "pairs") == 2 * [expected]


def test_vtk_reads_wall_contacts_as_lines_to_the_wall():
    table = "id,x,y,z,radius\n7,1,2,0.25,0.5\n8,1.5,2,0.75,0.5\n9,51,-3,0.375,0.5\n"
    floor = ROOT / "examples/data/floor.stl"
    run("pairs", write("a.csv", table), "--box", "23,23", "--wall", floor, "-o", "net.vtp")
    reader = vtkXMLPolyDataReader()
    reader.SetFileName("net.vtp")
    reader.Update()
    network = reader.GetOutput()
    points = vtk_to_numpy(network.GetPoints().GetData())
    ends = vtk_to_numpy(network.GetLines().GetConnectivityArray()).reshape(-1, 2)
    expected = [[[1, 2, 0.25], [1, 2, 0]], [[5, 20, 0.375], [5, 20, 0]]]
    np.testing.assert_allclose(points[ends[1:]], expected, atol=1e-12)
    for data, name, values in [
        (network.GetCellData(), "wall", [-1, 0, 0]),
        (network.GetCellData(), "distance", [0.5**0.5, 0.25, 0.375]),
        (network.GetCellData(), "overlap", [1 - 0.5**0.5, 0.25, 0.125]),
        (network.GetPointData(), "id", [7, 8, 9, 7, 9]),
        (network.GetPointData(), "image", [0, 0, 0, 2, 2]),
        (network.GetPointData(), "radius", [0.5, 0.5, 0.5, 0, 0]),
    ]:
        np.testing.assert_allclose(vtk_to_numpy(data.GetArray(name)), values)


def test_what_ase_writes_is_read():
    frame = FRAMES[2]
    atoms = ase.Atoms("Cu80", frame.positions, cell=frame.box, pbc=frame.periodic)
    atoms.info = {"note": 'a "b" c', "stress": np.eye(3)}
    atoms.new_array("radius", frame.radii)
    ase.io.write("ase.xyz", [atoms, atoms])
    assert column(run("pairs", "ase.xyz"), "pairs") == 2 * [len(brute_force(frame))]


def read_vtp(path):
    reader = vtkXMLPolyDataReader()
    complaints = []
    reader.AddObserver("ErrorEvent", lambda *event: complaints.append(event))
    reader.SetFileName(str(path))
    reader.Update()
    assert not complaints
    return reader.GetOutput()


def check_network(network, frame):
    def at_points(name):
        return vtk_to_numpy(network.GetPointData().GetArray(name))

    pairs = brute_force(frame, images=4)
    points = vtk_to_numpy(network.GetPoints().GetData())
    lines = vtk_to_numpy(network.GetLines().GetConnectivityArray()).reshape(-1, 2)
    is_particle = at_points("image") == 0
    assert not is_particle.all()
    assert at_points("id")[is_particle].tolist() == frame.ids.tolist()
    assert at_points("radius")[is_particle].tolist() == frame.radii.tolist()
    assert at_points("contacts")[is_particle].tolist() == contact_counts(frame, pairs).tolist()
    assert np.abs(points[is_particle] @ np.linalg.inv(frame.box) - 0.5).max() < 1

    drawn = np.linalg.norm(points[lines[:, 1]] - points[lines[:, 0]], axis=1)
    distances = {key[1:3]: distance for key, (distance, _) in pairs.items()}
    ends = [tuple(sorted(pair)) for pair in at_points("id")[lines].tolist()]
    assert sorted(ends) == sorted(distances)
    np.testing.assert_allclose(drawn, [distances[pair] for pair in ends])
    np.testing.assert_allclose(drawn, vtk_to_numpy(network.GetCellData().GetArray("distance")))


def test_vtk_reads_the_network_and_no_line_crosses_the_box():
    frames = [random_frame(9, 80, box=box, timestep=50 * k) for k, box in enumerate(BOXES)]
    for frame in frames:
        frame.positions[::2] += 2 * frame.box[0] - frame.box[1]
    Path("view").mkdir()
    run("pairs", write("run.dump", dump_of(frames)), "-o", 'view/a&"<b>.pvd')
    entries = ElementTree.parse('view/a&"<b>.pvd').findall("Collection/DataSet")
    for frame, entry in zip(frames, entries, strict=True):
        assert float(entry.get("timestep")) == frame.timestep
        check_network(read_vtp(Path("view") / entry.get("file")), frame)


@pytest.mark.parametrize("count", [0, 1, 80])
def test_one_frame_goes_to_the_vtp_that_was_named(count):
    run("pairs", write("run.dump", random_frame(1, count).as_dump()), "-o", "net.vtp")
    assert {path.name for path in Path().iterdir()} == {"run.dump", "net.vtp", "net.pvd"}
    assert [e.get("file") for e in ElementTree.parse("net.pvd").iter("DataSet")] == ["net.vtp"]
    assert read_vtp("net.vtp").GetNumberOfPoints() >= count
