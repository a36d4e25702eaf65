"""Generates the standard scenes that every speed figure is quoted on, and their variants.

A scene is named KIND-COUNT[-VARIANT], as in granular-1e6 or liquid-1e6-periodic.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating[Any]]
Random = np.random.Generator

BALL = 4.0 / 3.0 * np.pi


@dataclass(frozen=True)
class Scene:
    xyz: Reals  # The (n, 3) positions are float32 in random order, unless a variant changes that.
    cutoff: float  # With radii, this is the largest contact distance.
    side: float = float("inf")  # If this is finite, the points lie in [0, side)^3.
    radii: Reals | None = None
    box: Reals | None = None  # The rows are the periodic box's vectors.
    triangles: Reals | None = None  # The walls are (m, 3, 3), in float32.


def _uniform(rng: Random, n: int, side: float) -> Reals:
    xyz = (rng.random((n, 3)) * side).astype(np.float32)
    inside: Reals = np.minimum(xyz, np.nextafter(np.float32(side), np.float32(0)))
    return inside


def _with_neighbours(rng: Random, n: int, cutoff: float, mean: float) -> Scene:
    side = float(np.float32(cutoff * (n * BALL / mean) ** (1 / 3)))
    return Scene(_uniform(rng, n, side), cutoff, side)


def _sparse(rng: Random, n: int) -> Scene:
    """Makes unit spheres, 100,000 to a volume of 1000^3, so that almost every cell is empty."""
    side = float(np.float32(1000.0 * (n / 1e5) ** (1 / 3)))
    return Scene(_uniform(rng, n, side), 2.0, side)


def _cluster(rng: Random, n: int) -> Scene:
    """Makes a Plummer sphere, which has a dense core and a very long tail."""
    r = (rng.random(n).clip(1e-12, 1 - 1e-12) ** (-2 / 3) - 1) ** -0.5
    d = rng.normal(size=(n, 3))
    xyz = d / np.linalg.norm(d, axis=1, keepdims=True) * r[:, None]
    return Scene(xyz.astype(np.float32), float(np.float32((200.0 / n) ** (1 / 3))))


def _graded(rng: Random, n: int) -> Scene:
    """Makes radii from 0.5 to 50, with equal volume in each factor of two, filling 50% of space."""
    radii = (0.5 * (1 - rng.random(n) * (1 - 100.0**-3)) ** (-1 / 3)).astype(np.float32)
    side = float(np.float32((BALL * (radii.astype(np.float64) ** 3).sum() / 0.5) ** (1 / 3)))
    return Scene(_uniform(rng, n, side), 2 * float(radii.max()), side, radii)


def _sheet(rng: Random, n: int) -> Scene:
    """Makes a sheet one cutoff thick, with the density of `granular`."""
    width = (n * BALL / 6) ** 0.5
    return Scene((rng.random((n, 3)) * (width, width, 1)).astype(np.float32), 1.0)


def _pipe(rng: Random, n: int) -> Scene:
    """Makes a column along z, four cutoffs square, with the density of `granular`."""
    return Scene((rng.random((n, 3)) * (4, 4, n * BALL / 6 / 16)).astype(np.float32), 1.0)


def _lattice(rng: Random, n: int) -> Scene:
    """Makes spheres that touch by the last bit of a float64, so that float32 decides no pair."""
    edge = int(np.ceil(n ** (1 / 3) - 1e-9))
    xyz = np.column_stack(np.unravel_index(rng.permutation(n), (edge, edge, edge)))
    return Scene(xyz.astype(np.float32), float(np.nextafter(1.0, 2.0)))


def _packing(rng: Random, shape: tuple[int, int, int]) -> Scene:
    """Makes a shaken face-centred lattice, whose grains have 6 contacts each."""
    sites, spacing = np.indices(shape).reshape(3, -1).T, 0.5**0.5
    sites = rng.permutation(sites[sites.sum(axis=1) % 2 == 0])
    xyz = (sites * spacing + 0.05 * rng.random(sites.shape)).astype(np.float32)
    radii = rng.uniform(0.48, 0.52, len(sites)).astype(np.float32)
    return Scene(xyz, 1.04, shape[0] * spacing, radii)


def _bed(rng: Random, n: int) -> Scene:
    edge = 2 * round((n / 4) ** (1 / 3))
    return _packing(rng, (edge, edge, edge))


def _drum_mesh(size: float, around: int, along: int) -> Reals:
    """Makes a closed drum about the y axis, whose radius and length are both `size`."""
    turn = 2 * np.pi * (np.arange(around + 1) % around) / around
    axis = np.linspace(0, size, along + 1)[:, None, None] * [0, 1, 0]
    v = size * np.column_stack([np.cos(turn), 0 * turn, np.sin(turn)]) + axis
    a, b, c, d = v[:-1, :-1], v[:-1, 1:], v[1:, 1:], v[1:, :-1]
    ends = [(axis[e] + 0 * v[e, 1:], v[e, :-1], v[e, 1:]) for e in (0, -1)]
    corners = [(a, b, c), (a, c, d), *ends]
    return np.concatenate([np.stack(t, -2).reshape(-1, 3, 3) for t in corners]).astype(np.float32)


def _drum(rng: Random, n: int, around: int, along: int) -> Scene:
    """Fills the lower half of a drum with about n grains like those of `bed`, in cell order."""
    size, spacing = (n / (2**0.5 * np.pi / 2)) ** (1 / 3), 0.5**0.5
    k = int(size * 2**0.5)
    grains = _packing(rng, (2 * k + 1, k + 1, k + 1))
    assert grains.radii is not None
    xyz, radii = grains.xyz.astype(np.float64) - [k * spacing, 0, size], grains.radii
    room, far = size * np.cos(np.pi / around) - 0.9 * radii, np.hypot(xyz[:, 0], xyz[:, 2])
    xyz[:, ::2] *= np.minimum(1, room / far)[:, None]  # The outermost layer rests on the wall.
    xyz[:, 1] = xyz[:, 1].clip(0.98 * radii, size - 0.98 * radii)
    inside = far < room + 0.7
    kept = xyz[inside].astype(np.float32)
    order, mesh = np.lexsort(np.floor(kept).T), _drum_mesh(size, around, along)
    return Scene(kept[order], 1.04, radii=radii[inside][order], triangles=mesh)


KINDS: dict[str, Callable[[Random, int], Scene]] = {
    "sparse": _sparse,
    "granular": lambda rng, n: _with_neighbours(rng, n, 1.0, 6.0),  # This is typical of DEM.
    "fluid": lambda rng, n: _with_neighbours(rng, n, 1.0, 33.0),  # This is typical of SPH.
    # A Lennard-Jones liquid of density 0.8442, with cutoff 2.5 and skin 0.3, has 78 neighbours.
    "liquid": lambda rng, n: _with_neighbours(rng, n, 2.8, 0.8442 * BALL * 2.8**3),
    "cluster": _cluster,
    "graded": _graded,
    "bed": _bed,
    "drum": lambda rng, n: _drum(rng, n, 96, 1),  # Its 384 slivers are what a CAD program makes.
    "finedrum": lambda rng, n: _drum(rng, n, 1024, 160),  # It has 329,728 triangles.
    "sheet": _sheet,
    "pipe": _pipe,
    "lattice": _lattice,
}


def _in_box(scene: Scene, shape: Reals) -> Scene:
    if not np.isfinite(scene.side):
        raise ValueError("only a scene that fills a cube can be made periodic")
    x, y, z = scene.xyz.astype(np.float64).T[:, :, None]
    # A matrix product would round differently from one BLAS to another.
    xyz = x * shape[0] + y * shape[1] + z * shape[2]
    return replace(scene, xyz=xyz.astype(np.float32), box=scene.side * shape)


def _float64(scene: Scene, offset: float) -> Scene:
    radii = None if scene.radii is None else scene.radii.astype(np.float64)
    return replace(scene, xyz=scene.xyz.astype(np.float64) + offset, radii=radii)


def _outlier(scene: Scene) -> Scene:
    xyz = scene.xyz.copy()
    xyz[len(xyz) // 2] = 1e9
    return replace(scene, xyz=xyz)


def _typical_reach(scene: Scene) -> float:
    return scene.cutoff if scene.radii is None else 2 * float(np.median(scene.radii))


def _moved(scene: Scene) -> Scene:
    """Moves the particles by one time step, which changes about one contact in a hundred."""
    step = np.random.default_rng(2).uniform(-0.01, 0.01, scene.xyz.shape) * _typical_reach(scene)
    return replace(scene, xyz=(scene.xyz + step).astype(np.float32))


def _ordered(scene: Scene) -> Scene:
    """Sorts the particles into cell order, as a running simulator keeps them."""
    order = np.lexsort(np.floor(scene.xyz / _typical_reach(scene)).T)
    radii = None if scene.radii is None else scene.radii[order]
    return replace(scene, xyz=scene.xyz[order], radii=radii)


VARIANTS: dict[str, Callable[[Scene], Scene]] = {
    "periodic": lambda scene: _in_box(scene, np.eye(3)),
    "triclinic": lambda scene: _in_box(scene, np.array([[1, 0, 0], [0.3, 1, 0], [0.2, -0.25, 1]])),
    "float64": lambda scene: _float64(scene, 0.0),
    "offset": lambda scene: _float64(scene, 1e9),
    "outlier": _outlier,
    "moved": _moved,
    "ordered": _ordered,
}


def structures(count: int, atoms: int) -> tuple[Reals, NDArray[np.int64], Reals]:
    """Makes periodic cubes at 0.08 atoms a cubic angstrom, for a cutoff of 6.

    It returns the positions, each atom's system, and the cubes' sides.
    """
    rng = np.random.default_rng(1)
    sizes = rng.integers(atoms * 4 // 5, atoms * 6 // 5 + 1, count)
    sides = ((sizes / 0.08) ** (1 / 3)).astype(np.float32)
    parts = [_uniform(rng, size, side) for size, side in zip(sizes, sides, strict=True)]
    return np.concatenate(parts), np.repeat(np.arange(count), sizes), sides


def make(name: str) -> Scene:
    try:
        kind, count, *variants = name.split("-")
        steps = [VARIANTS[variant] for variant in variants]
        maker, n = KINDS[kind], int(float(count))
    except (KeyError, ValueError):
        raise ValueError(
            f"{name!r} is not KIND-COUNT[-VARIANT], with a kind of {', '.join(KINDS)} "
            f"and a variant of {', '.join(VARIANTS)}"
        ) from None
    scene = maker(np.random.default_rng(1), n)
    for step in steps:
        scene = step(scene)
    return scene
