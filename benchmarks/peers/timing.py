"""Times the peers that are called from Python, and checks their totals.

Each runs in a worker process, so that one that takes minutes on a scene can be stopped.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import importlib.metadata
import itertools
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from runner import scenes, workloads
from runner.outcome import UNAVAILABLE, Outcome

# A Step builds and searches once, waits for the result, and returns the number of pairs.
Step = Callable[[], int]
# A Settings function returns a Step for each setting that is worth trying on a scene. That of a
# peer with full lists also takes whether the list is full. That of a peer with whole steps takes
# the output, and whether a step builds the grid.
Settings = Callable[..., dict[str, Step]]

TIMEOUT_SECONDS = 60  # A case that takes longer than this is stopped.
ENOUGH_SECONDS = 1.0  # No more steps are taken after this long.


@dataclass(frozen=True)
class Peer:
    distribution: str
    function: str  # This names its Settings function, as module.name.
    tolerance: float = 0  # A float32 peer's total may be wrong by this fraction.
    whole_steps: int = 0  # If this is not 0, a Step makes so many whole steps, and no list.
    full_lists: bool = False
    periodic: bool = False  # In a periodic box it gives shifts too.


PEERS = {
    "scipy": Peer("scipy", "peers.on_cpu.scipy"),
    "scipy-tuned": Peer("scipy", "peers.on_cpu.scipy_tuned"),
    "vesin": Peer("vesin", "peers.on_cpu.vesin"),
    "vesin-cuda": Peer("vesin", "peers.on_gpu.vesin", full_lists=True, periodic=True),
    "nvalchemi": Peer(
        "nvalchemi-toolkit-ops", "peers.nvalchemi.cell_lists", 1e-6, full_lists=True, periodic=True
    ),
    "matscipy-cuda": Peer("matscipy-neighbours", "peers.on_gpu.matscipy"),
    "warp": Peer("warp-lang", "peers.warp_grid.warp", tolerance=1e-6, full_lists=True),
    "warp-step": Peer("warp-lang", "peers.warp_steps.steps", tolerance=1e-5, whole_steps=10),
}


def _method(case: str) -> str:
    return case.partition("/")[0]


def runs(case: str) -> bool:
    return _method(case) in PEERS


def _time(step: Step, repetitions: int) -> tuple[float, int]:
    seconds: list[float] = []
    while len(seconds) < repetitions and sum(seconds) < ENOUGH_SECONDS:
        start = time.perf_counter()
        pairs = step()
        seconds.append(time.perf_counter() - start)
    return 1e3 * statistics.median(seconds), pairs


def _load(peer: Peer) -> Settings:
    # vesin imports PyTorch if it can, which takes seconds.
    if peer.distribution == "vesin":
        sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    # It also takes the first library named like NVRTC, and CuPy would load its built-ins first.
    with contextlib.suppress(OSError):
        ctypes.CDLL(f"{os.environ.get('CUDA_PATH', '/usr/local/cuda')}/lib64/libnvrtc.so")
    module, _, name = peer.function.rpartition(".")
    steps: Settings = getattr(importlib.import_module(module), name)
    return steps


def _can_list(peer: Peer, scene: workloads.Scene, output: list[str]) -> bool:
    if scene.radii is not None or output[0] not in ["half", "csr"][: 1 + peer.full_lists]:
        return False
    return not output[1:] if scene.box is None else peer.periodic and output[1:] == ["shifts"]


def _measure_here(case: str, repetitions: int) -> Outcome:
    method, name, *output = case.split("/")
    peer, scene = PEERS[method], workloads.make(name)
    try:
        version = importlib.metadata.version(peer.distribution)
        if peer.whole_steps:
            steps = _load(peer)(scene, output[0], "built" not in output)
        elif not _can_list(peer, scene, output):
            return Outcome(note=f"{UNAVAILABLE}this peer has no such list")
        elif peer.full_lists:
            steps = _load(peer)(scene, output[0] == "csr")
        else:
            steps = _load(peer)(scene)
    except ImportError as error:
        return Outcome(note=f"{UNAVAILABLE}{error}")
    (ms, pairs), setting = min((_time(step, repetitions), key) for key, step in steps.items())
    expected = scenes.total(name, scene)
    if abs(pairs - expected) > peer.tolerance * expected:
        return Outcome(note=f"{pairs} pairs were found, not {expected}", failed=True)
    notes = [version, setting, "" if pairs == expected else f"{pairs - expected:+} pairs"]
    counters = {"particles": float(len(scene.xyz)), "pairs": float(pairs)}
    return Outcome(ms / (peer.whole_steps or 1), ", ".join(filter(None, notes)), counters=counters)


def measure(cases: list[str], repetitions: int) -> dict[str, Outcome]:
    """A peer that gives up or runs out of time has no figure, which is not a failure."""
    outcomes = {}
    for _, of_one_peer in itertools.groupby(sorted(cases, key=_method), key=_method):
        waiting = list(of_one_peer)
        while waiting:
            with multiprocessing.get_context("spawn").Pool(1) as worker:
                try:
                    while waiting:
                        case = waiting.pop(0)
                        task = worker.apply_async(_measure_here, (case, repetitions or 21))
                        outcomes[case] = task.get(TIMEOUT_SECONDS)
                except multiprocessing.TimeoutError:
                    outcomes[case] = Outcome(note=f"stopped after {TIMEOUT_SECONDS} s")
                except (RuntimeError, MemoryError) as error:
                    outcomes[case] = Outcome(note=f"gave up: {str(error)[:200]}")
                except Exception as error:  # If a peer's API has changed, the others still run.
                    outcomes[case] = Outcome(note=repr(error)[:200], failed=True)
    return outcomes
