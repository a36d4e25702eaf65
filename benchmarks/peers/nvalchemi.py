"""Runs the cell list of NVIDIA's nvalchemi, in float32, on PyTorch tensors. Its rows are padded."""

from __future__ import annotations

import numpy as np
import torch
from nvalchemiops.torch.neighbors import cell_list

from peers.timing import Step
from runner.workloads import Scene

FIRST_WIDTH = 160  # The first search finds the width that the rows need.


def _preallocated(scene: Scene, full: bool, strategy: str) -> Step:
    n, low = len(scene.xyz), scene.xyz.min(axis=0)
    is_open = scene.box is None
    box = np.diag(scene.xyz.max(axis=0) - low + scene.cutoff) if is_open else scene.box
    arguments = {
        "positions": torch.tensor(scene.xyz - low * is_open, dtype=torch.float32, device="cuda"),
        "cutoff": scene.cutoff,
        "cell": torch.tensor(box, dtype=torch.float32, device="cuda")[None],
        "pbc": torch.full((3,), not is_open, device="cuda"),
        "half_fill": not full,
        "strategy": strategy,
    }
    lengths = cell_list(**arguments, max_neighbors=FIRST_WIDTH)[1]
    pairs, width = int(lengths.sum()) // (1 + full), int(lengths.max())
    arguments |= {
        "neighbor_matrix": lengths.new_empty((n, width)),
        "neighbor_matrix_shifts": lengths.new_empty((n, width, 3)),
        "num_neighbors": lengths,
    }

    def step() -> int:
        cell_list(**arguments, max_neighbors=width)
        torch.cuda.synchronize()
        return pairs

    step()
    return step


def cell_lists(scene: Scene, full: bool) -> dict[str, Step]:
    if not torch.cuda.is_available():
        raise RuntimeError("PyTorch found no GPU")
    return {name: _preallocated(scene, full, name) for name in ("auto", "atom_centric")}
