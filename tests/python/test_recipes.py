"""The functions of docs/recipes.md give known answers, and read what other libraries write."""

import re
from pathlib import Path

import numpy as np
import pytest

import abut

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
BLOCKS = {
    re.search(r"^def (\w+)", block, flags=re.M)[1]: block
    for block in re.findall(r"```python\n(.*?)```", PAGE, flags=re.S)
}

# The first two atoms are 1 apart through the tilted face, and the third is alone.
BOX = np.array([[10.0, 0, 0], [3, 12, 0], [2, 1, 14]])
ATOMS = np.array([[1, 1, 0.5], [3, 2, 13.5], [6, 6, 6]])


def recipe(name):
    for module in re.findall(r"^(?:import|from) (\w+)", BLOCKS[name], flags=re.M):
        pytest.importorskip(module)
    names = {}
    exec(BLOCKS[name], names)
    return names[name]


def distances(frames):
    return [abut.pairs(x, 2, box=box, distances=True).distance.tolist() for x, box in frames]


def test_every_recipe_is_tested():
    assert {f"test_{name}" for name in BLOCKS} <= set(globals())


def test_radial_distribution():
    rng = np.random.default_rng(0)
    gas = [(rng.random((2000, 3)) @ BOX, BOX) for _ in range(3)]
    r, g = recipe("radial_distribution")(gas, 6, bins=4)
    assert r.tolist() == [0.75, 2.25, 3.75, 5.25]
    np.testing.assert_allclose(g, 1, atol=0.02)


def test_clusters():
    labels, sizes = recipe("clusters")(ATOMS, BOX, 2)
    assert labels.tolist() == [0, 0, 1] and sizes.tolist() == [2, 1]
    assert recipe("clusters")(ATOMS, None, 2)[1].tolist() == [1, 1, 1]


def test_contact_lifetimes():
    left, right = [0.9, 0.9, 0.9, 2, 0.9, 2, 2], [2, 2, 0.9, 0.9, 2, 2, 0.9]
    frames = [([[-a, 0, 0], [0, 0, 0], [b, 0, 0]], None) for a, b in zip(left, right, strict=True)]
    assert recipe("contact_lifetimes")(frames, 0.5).tolist() == [3, 2, 1]


@pytest.mark.filterwarnings("ignore")  # MDAnalysis warns of all that these small files lack.
@pytest.mark.parametrize("suffix", ["dcd", "xtc", "trr", "ncdf"])
def test_mdanalysis_frames(suffix, tmp_path):
    frames = recipe("mdanalysis_frames")
    mda = pytest.importorskip("MDAnalysis")
    universe = mda.Universe.empty(3, trajectory=True)
    universe.add_TopologyAttr("names", ["OW", "OW", "NA"])
    universe.dimensions = mda.lib.mdamath.triclinic_box(*BOX)
    topology, trajectory = str(tmp_path / "start.gro"), str(tmp_path / f"run.{suffix}")
    universe.atoms.write(topology)
    with mda.Writer(trajectory, 3) as writer:
        for gap in (0, 0.5):
            universe.atoms.positions = ATOMS + np.outer([gap, 0, 0], [0, 0, 1])
            writer.write(universe.atoms)

    np.testing.assert_allclose(distances(frames(trajectory)), [[1], [1.5]], atol=1e-3)
    assert [len(x) for x, _ in frames(topology, trajectory, select="name OW")] == [2, 2]


@pytest.mark.parametrize(
    ("box", "positions"),
    [
        ([10, 12, 14, 3 / 12, 2 / 14, 1 / 14], ATOMS),
        ([10, 12, 0, 3 / 12, 0, 0], [[1, 0.5, 0], [4, 11.5, 0]]),
    ],
)
def test_gsd_frames(box, positions, tmp_path):
    frames = recipe("gsd_frames")
    hoomd = pytest.importorskip("gsd.hoomd")
    frame = hoomd.Frame()
    frame.configuration.box = box
    frame.particles.N, frame.particles.position = len(positions), positions
    with hoomd.open(tmp_path / "run.gsd", "w") as trajectory:
        for step in (0, 1):
            frame.configuration.step = step
            trajectory.append(frame)
    np.testing.assert_allclose(distances(frames(tmp_path / "run.gsd")), [[1], [1]], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options"),
    [("run.traj", {}), ("salt.cif", {}), ("POSCAR", {}), ("data", {"format": "lammps-data"})],
)
def test_ase_frames(name, options, tmp_path):
    frames = recipe("ase_frames")
    pytest.importorskip("ase").Atoms("O3", ATOMS, cell=BOX, pbc=True).write(
        tmp_path / name, **options
    )
    np.testing.assert_allclose(distances(frames(tmp_path / name, **options)), [[1]], atol=1e-4)


def test_write_xyz(tmp_path):
    recipe("write_xyz")(tmp_path / "run.xyz", [(ATOMS / 3, BOX), (ATOMS, None)])
    boxed, free = pytest.importorskip("ase.io").read(tmp_path / "run.xyz", ":")
    assert (boxed.positions == ATOMS / 3).all() and (boxed.cell[:] == BOX).all() and boxed.pbc.all()
    assert (free.positions == ATOMS).all() and not free.pbc.any()
    recipe("write_xyz")(tmp_path / "water.xyz", [(ATOMS, None)], ["O", "H", "H"])
    assert str(pytest.importorskip("ase.io").read(tmp_path / "water.xyz").symbols) == "OH2"
