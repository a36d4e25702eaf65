"""Writes the scene files that harness/scene.c reads, and again if the workloads change."""

from __future__ import annotations

import os
import struct
import zlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from runner import totals, workloads

MAGIC = b"abutscn1"
STAMP = zlib.crc32(Path(workloads.__file__).read_bytes() + Path(totals.__file__).read_bytes())
# The header has the layout of scene_header in harness/scene.h.
HEADER = struct.Struct("=8s8q10d")


def _is_up_to_date(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        return file.read(16) == struct.pack("=8sq", MAGIC, STAMP)


def total(name: str, scene: workloads.Scene) -> int:
    name = name.replace("-ordered", "")  # The order of the particles changes no pair.
    return totals.KNOWN[name] if name in totals.KNOWN else totals.count(scene)


def _write(path: Path) -> None:
    scene = workloads.make(path.stem)
    box = np.zeros(9) if scene.box is None else scene.box.ravel()
    sizes = len(scene.xyz), total(path.stem, scene), scene.xyz.itemsize
    flags = scene.radii is not None, scene.box is not None
    mesh = scene.triangles
    walls = (0, 0) if mesh is None else (len(mesh), totals.drum_contacts(scene))
    partial = path.with_suffix(f".{os.getpid()}")
    with partial.open("wb") as file:
        file.write(HEADER.pack(MAGIC, STAMP, *sizes, *flags, *walls, scene.cutoff, *box))
        scene.xyz.tofile(file)
        if scene.radii is not None:
            scene.radii.tofile(file)
        if mesh is not None:
            mesh.tofile(file)
    partial.replace(path)


def ensure(directory: Path, names: Iterable[str]) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    paths = [directory / f"{name}.scene" for name in set(names)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(_write, [path for path in paths if not _is_up_to_date(path)]))
