"""Counts each scene's exact number of pairs without abut.

In benchmarks/, `python3 -m runner.totals SCENE...` counts the pairs again, and fails if a total
differs from the one kept here.
"""

from __future__ import annotations

import itertools
import sys

import numpy as np
from numpy.typing import NDArray

from runner import workloads
from runner.workloads import Reals, Scene

# These totals are kept because counting them takes from seconds to minutes.
KNOWN = {
    "sparse-1e5": 173,
    "sparse-1e6": 1_662,
    "granular-1e6": 2_964_074,
    "fluid-1e6": 16_133_272,
    "liquid-1e6": 37_661_807,
    "cluster-1e6": 18_390_117,
    "graded-1e6": 918_263,
    "bed-1e5": 278_980,
    "bed-1e6": 2_914_042,
    "drum-1e6": 3_044_653,
    "finedrum-1e6": 3_046_593,
    "granular-1e7": 29_817_275,
    "liquid-1e7": 382_758_710,
    "granular-1e6-periodic": 3_002_513,
    "granular-1e6-triclinic": 3_002_791,
    "granular-1e6-float64": 2_964_074,
    "granular-1e6-offset": 2_964_074,
    "granular-1e6-outlier": 2_964_070,
    "granular-1e6-moved": 2_963_935,
    "sheet-1e6": 1_870_276,
    "pipe-1e6": 2_459_648,
    "lattice-1e6": 2_970_000,
    "liquid-1e6-periodic": 38_811_468,
    "liquid-1e6-triclinic": 38_813_636,
    "liquid-1e6-float64": 37_661_807,
    "liquid-1e6-offset": 37_661_807,
    "liquid-1e6-outlier": 37_661_736,
}

BATCH = 200_000  # The candidates of this many particles are held at once.


def _shifts(scene: Scene) -> list[Reals]:
    """Returns the nearest images' shifts, which suffice since each scene lies inside its box."""
    if scene.box is None:
        return [np.zeros(3)]
    a, b, c = scene.box
    if 1 / np.linalg.norm(np.linalg.inv(scene.box), axis=0).max() <= scene.cutoff:
        raise ValueError("the periodic box must be wider than the cutoff")
    return [(u * a + v * b) + w * c for u, v, w in itertools.product((-1, 0, 1), repeat=3)]


def _batches(xyz: Reals, radii: Reals) -> list[NDArray[np.intp]]:
    """Returns slabs of particles with radii within a factor of two, to keep candidates few."""
    along_z = np.argsort(xyz[:, 2])
    size_classes = np.floor(np.log2(radii[along_z]))
    groups = [along_z[size_classes == c] for c in np.unique(size_classes)]
    return [group[k : k + BATCH] for group in groups for k in range(0, len(group), BATCH)]


def count(scene: Scene) -> int:
    """SciPy's tree finds generous candidates, and abut's pair rule, in NumPy, decides them."""
    from scipy.spatial import cKDTree

    xyz = scene.xyz.astype(np.float64)
    radii = np.full(len(xyz), scene.cutoff / 2) if scene.radii is None else scene.radii
    radii = radii.astype(np.float64)
    batches = _batches(xyz, radii)
    trees = [cKDTree(xyz[batch]) for batch in batches]
    entries = -len(xyz)  # Each particle will be found as its own neighbour.
    low, high = xyz.min(axis=0) - 2 * scene.cutoff, xyz.max(axis=0) + 2 * scene.cutoff
    for shift, batch in itertools.product(_shifts(scene), batches):
        seconds = batch[((xyz[batch] + shift > low) & (xyz[batch] + shift < high)).all(axis=1)]
        shifted = cKDTree(xyz[seconds] + shift)
        for firsts, tree in zip(batches, trees, strict=True):
            generous = 1.001 * (radii[firsts].max() + radii[batch].max())
            near = tree.sparse_distance_matrix(shifted, generous, output_type="ndarray")
            i, j = firsts[near["i"]], seconds[near["j"]]
            dx, dy, dz = ((xyz[j] - xyz[i]) + shift).T
            entries += int(
                np.count_nonzero(dx * dx + dy * dy + dz * dz < (radii[i] + radii[j]) ** 2)
            )
    return entries // 2


def main(names: list[str]) -> int:
    if not names:
        sys.exit(__doc__)
    wrong = False
    for name in names:
        found = count(workloads.make(name))
        kept = KNOWN.get(name, found)
        print(f'"{name}": {found:_},' + ("" if kept == found else f"  # not {kept:_}"), flush=True)
        wrong |= kept != found
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))


def drum_contacts(scene: Scene) -> int:
    """Counts the wall contacts of grains inside a drum: with its side, and with either end."""
    assert scene.triangles is not None and scene.radii is not None
    vertices, xyz = scene.triangles.reshape(-1, 3).astype(float), scene.xyz.astype(float)
    ring = np.unique(vertices[:, 0] + 1j * vertices[:, 2])
    ring = ring[ring != 0]
    ring, points = ring[np.argsort(np.angle(ring))], xyz[:, 0] + 1j * xyz[:, 2]
    facet = np.searchsorted(np.angle(ring), np.angle(points))
    start, edge = ring[facet - 1], ring[facet % len(ring)] - ring[facet - 1]
    distances = [
        ((points - start) / edge).imag * abs(edge),
        xyz[:, 1],
        vertices[:, 1].max() - xyz[:, 1],
    ]
    return int((np.array(distances) < scene.radii).sum())
