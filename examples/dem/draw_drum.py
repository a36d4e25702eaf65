#!/usr/bin/env python3
"""Draws a frame of the drum from one end, with each grain coloured by its speed."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from draw_heap import MARGIN, Array, render
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure


def read_block(path: Path, heading: str, columns: int) -> Array:
    """Returns the rows that follow a heading of a legacy VTK file, one for each point."""
    text = path.read_text()
    count = int(text.partition("POINTS ")[2].split()[0])
    rows = text.partition(heading)[2].splitlines()[1 : count + 1]
    return np.loadtxt(rows).reshape(count, columns)


def outline(vertices: Array) -> Array:
    """Returns the edges, in x and z, of the triangles that are not in the drum's flat ends."""
    triangles = vertices.reshape(-1, 3, 3)
    edges: Array = triangles[np.ptp(triangles[:, :, 1], axis=1) > 0][:, :, ::2]
    return edges


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("frame", type=int, help="from 1")
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()

    grains, drum = (
        arguments.folder / f"{name}_{arguments.frame:04}.vtk" for name in ("grains", "drum")
    )
    centres = read_block(grains, "POINTS", 3)[:, [0, 2, 1]] * [1, 1, -1]
    radii = read_block(grains, "LOOKUP_TABLE", 1)[:, 0]
    speeds = np.linalg.norm(read_block(grains, "VECTORS", 3), axis=1)
    image = render(centres, radii, colormaps["plasma"](speeds / np.quantile(speeds, 0.99))[:, :3])

    margin = MARGIN * radii.max()
    low, high = centres.min(axis=0) - margin, centres.max(axis=0) + margin
    figure = Figure(figsize=(6, 6), layout="constrained")
    axes = figure.subplots()
    axes.imshow(image, origin="lower", extent=(low[0], high[0], low[1], high[1]))
    edges = outline(read_block(drum, "POINTS", 3))
    axes.add_collection(LineCollection(list(edges), colors="0.25", linewidths=2.5))
    reach = 1.02 * np.abs(edges).max()
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach))
    axes.set_axis_off()
    figure.savefig(arguments.picture, dpi=90)


if __name__ == "__main__":
    main()
