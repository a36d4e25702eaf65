#!/usr/bin/env python3
"""Draws a frame of the pour's dump, with each grain coloured by its number of contacts."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

Array = NDArray[np.float64]

WIDTH = 1600  # The image has this many pixels before the figure scales it down.
TURN, TILT = np.radians(25), np.radians(20)
LIGHT = np.array([-0.4, 0.55, 0.73])  # This direction is in camera coordinates.
MAX_CONTACTS = 8
MARGIN = 1.5  # The image reaches this many of the largest radius beyond the centres.


def read_frame(path: Path, index: int) -> Array:
    """Returns rows of x, y, z, radius and contacts."""
    frame = path.read_text().split("ITEM: TIMESTEP")[1:][index]
    rows = frame.partition("ITEM: ATOMS")[2].splitlines()[1:]
    return np.loadtxt(rows, usecols=range(2, 7), ndmin=2)


def to_camera(xyz: Array) -> Array:
    """Returns camera coordinates: rightwards, upwards and towards the eye."""
    right = np.array([np.cos(TURN), np.sin(TURN), 0])
    eye = np.array([np.sin(TURN) * np.cos(TILT), -np.cos(TURN) * np.cos(TILT), np.sin(TILT)])
    seen: Array = xyz @ np.array([right, np.cross(eye, right), eye]).T
    return seen


def render(centres: Array, radii: Array, colours: Array) -> Array:
    """Draws shaded spheres with a depth buffer. The image's first row is at the bottom."""
    margin = MARGIN * radii.max()
    low, high = centres.min(axis=0) - margin, centres.max(axis=0) + margin
    scale = WIDTH / (high[0] - low[0])
    depth = np.full((int(scale * (high[1] - low[1])), WIDTH), -np.inf)
    image = np.ones((*depth.shape, 3))
    for (x, y, z), r, colour in zip(scale * (centres - low), scale * radii, colours, strict=True):
        patch = np.s_[int(y - r) : int(y + r) + 2, int(x - r) : int(x + r) + 2]
        rows, columns = np.mgrid[patch]
        u, v = (columns - x) / r, (rows - y) / r
        w = np.sqrt(np.maximum(1 - u * u - v * v, 0))
        seen = (w > 0) & (z + r * w > depth[patch])
        lit = np.maximum(np.stack([u, v, w], axis=-1)[seen] @ LIGHT, 0)[:, None]
        depth[patch][seen] = (z + r * w)[seen]
        image[patch][seen] = np.minimum(colour * (0.4 + 0.65 * lit) + 0.25 * lit**30, 1)
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--frame", type=int, default=-1, help="from 0; default: the last")
    parser.add_argument("--cut", action="store_true", help="leave out the nearest quarter")
    arguments = parser.parse_args()

    grains = read_frame(arguments.dump, arguments.frame)
    if arguments.cut:
        x, y = (grains[:, :2] - np.median(grains[:, :2], axis=0)).T
        grains = grains[(x < 0) | (y > 0)]
    steps = BoundaryNorm(np.arange(MAX_CONTACTS + 2) - 0.5, 256, clip=True)
    scale = ScalarMappable(steps, colormaps["plasma"])
    image = render(to_camera(grains[:, :3]), grains[:, 3], scale.to_rgba(grains[:, 4])[:, :3])

    figure = Figure(figsize=(9, 8 * len(image) / WIDTH), layout="constrained")
    axes = figure.subplots()
    axes.imshow(image, origin="lower")
    axes.set_axis_off()
    bar = figure.colorbar(scale, ax=axes, shrink=0.7, label="contacts")
    labels = [*map(str, range(MAX_CONTACTS)), f"{MAX_CONTACTS}+"]
    bar.set_ticks(range(MAX_CONTACTS + 1), labels=labels)
    bar.minorticks_off()
    figure.savefig(arguments.picture, dpi=100)


if __name__ == "__main__":
    main()
