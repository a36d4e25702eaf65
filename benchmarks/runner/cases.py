"""Lists every measurement, in named groups, with its target.

Targets in milliseconds are for an H100. docs/benchmarks.md says how a case is spelled.
"""

from __future__ import annotations

import itertools
import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    """Describes a case's time, or its ratio to the time of `against`, and the target for that."""

    case: str
    against: str | None = None
    at_most: float | None = None  # This bounds the time in ms, the ratio, or `counter`.
    speed_up: bool = False  # A speed-up is the inverse of the ratio.
    added: bool = False  # The target bounds the difference of the two times, and not their ratio.
    at_least: float | None = None
    counter: str | None = None


def faster(case: str, than: str, at_least: float | None = None) -> Measurement:
    return Measurement(case, than, speed_up=True, at_least=at_least)


GPU_TARGETS: dict[str, dict[str, float | None]] = {
    "sparse-1e5": {"half": 0.025, "counts": 0.035, "csr": None},
    "sparse-1e6": {"half": None, "counts": None, "csr": None},
    "granular-1e6": {"half": 0.105, "counts": 0.15, "csr": 0.27},
    "fluid-1e6": {"half": 0.175, "counts": 0.22, "csr": 0.45},
    "liquid-1e6": {"half": 0.27, "counts": 0.33, "csr": 0.75},
    "cluster-1e6": {"half": 0.28, "counts": 0.28, "csr": 0.55},
    "graded-1e6": {"half": 0.25, "counts": None, "csr": None},
    "granular-1e7": {"half": 1.15},
    "liquid-1e7": {"half": 3.3},
}
GPU_ORDERED_TARGETS = {
    "granular": [0.09, 0.17, 0.12],
    "fluid": [0.16, 0.29, 0.23],
    "liquid": [0.25, 0.54, 0.4],
}
EQUAL_RADII = ["sparse-1e5", "granular-1e6", "fluid-1e6", "liquid-1e6", "cluster-1e6"]
SCENES = [*EQUAL_RADII, "graded-1e6"]
OUTPUTS = ["half", "counts", "csr"]

BASELINE_COUNTS = ["1e4", "2e4", "5e4", "1e5", "2e5"]
BASELINES = {
    "CPU brute force": "brute-force/{}/counts",
    "CPU textbook hash": "textbook-hash/{}/counts",
    "GPU scan of every hash": "gpu-scan/{}/counts",
    "GPU with a CPU-built table": "gpu-table/{}/counts",
    "abut, CPU": "cpu/{}/counts",
    "abut, GPU, host to host": "cuda/{}/counts/time=round-trip/input=uploaded",
    "abut, GPU, on the device": "cuda/{}/counts",
}

# Each of these methods finds the half list, on one thread or on the device. abut comes last.
CPU_METHODS = {
    "SciPy": "scipy/{}/half",
    "SciPy, tuned": "scipy-tuned/{}/half",
    "nanoflann": "nanoflann/{}/half",
    "vesin": "vesin/{}/half",
    "abut": "cpu/{}/half/threads=1",
}
GPU_METHODS = {
    "matscipy-neighbours": "matscipy-cuda/{}/half",
    "vesin": "vesin-cuda/{}/half",
    "nvalchemi": "nvalchemi/{}/half",
    "Warp": "warp/{}/half",
    "abut": "cuda/{}/half",
}


def _hard_inputs(method: str, options: str = "") -> list[Measurement]:
    """Compares boxes, precisions, outliers, sorting and thin shapes with the plain scene."""

    def case(scene: str, output: str = "half") -> str:
        return f"{method}/{scene}/{output}{options}"

    limits = {"periodic": 1.25, "triclinic": 1.25, "float64": 1.5, "offset": 1.5, "outlier": 1.5}
    measurements = []
    for plain in ("granular-1e6", "liquid-1e6"):
        measurements += [
            Measurement(case(f"{plain}-{name}"), case(plain), by) for name, by in limits.items()
        ]
        measurements += [
            Measurement(case(plain, o) + "/sorted", case(plain, o), 3) for o in ("half", "csr")
        ]
    shapes = ["sheet-1e6", "pipe-1e6", "lattice-1e6"]
    return measurements + [Measurement(case(shape), case("granular-1e6"), 3) for shape in shapes]


def _filters(method: str, options: str, limit: float, exclusions: float) -> list[Measurement]:
    """Compares each filter with the list that it extends."""
    limits: dict[str, float | None] = dict.fromkeys(
        ["ghosts", "masks", "bodies", "owned", "types"], limit
    )
    limits |= {"exclusions": exclusions, "ids": exclusions, "tags": None}
    outputs = [*OUTPUTS, "csr/half"]
    return [
        Measurement(f"{plain}/filter={name}", plain, at_most)
        for plain in (f"{method}/liquid-1e6-ordered/{output}{options}" for output in outputs)
        for name, at_most in limits.items()
    ]


def _options(method: str, options: str, limits: dict[str, float]) -> list[Measurement]:
    """Compares a list with geometry, or from query points, with the list that it extends."""
    scenes = {"shifts": "-periodic", "distances": "", "vectors": "", "queries": ""}
    scenes |= {"distances32": "", "vectors32": ""}
    measurements = []
    for order in ("-ordered", ""):
        for name, box in scenes.items():
            for output in ["csr"] if name == "queries" else ["half", "csr"]:
                plain = f"{method}/liquid-1e6{order}{box}/{output}{options}"
                limit = limits.get(name) if order else None
                measurements.append(Measurement(f"{plain}/{name}", plain, limit))
    return measurements


def _in_cell_order(method: str, options: str, targets: dict[str, list[float]]) -> list[Measurement]:
    """Times each layout on particles in cell order. A scene's targets are for the first three."""
    outputs = ["half", "csr", "csr/padded=rows", "csr/padded=columns", "csr/half"]
    return [
        Measurement(f"{method}/{scene}-1e6-ordered/{output}{options}", at_most=target)
        for scene in ("granular", "fluid", "liquid")
        for output, target in itertools.zip_longest(outputs, targets.get(scene, []))
    ]


def _tracking(plain: str) -> list[Measurement]:
    tracked = f"{plain}/track=granular-1e6-moved"
    limits = {"": 2, "/ids": 2, "/ids/carry": None}
    return [Measurement(tracked + options, plain, limit) for options, limit in limits.items()]


def _memory(method: str) -> list[Measurement]:
    """A growing list's spare capacity cannot be told from working memory, so it has no target."""
    return [
        Measurement(
            f"{method}/{case}/memory/calls={calls}", at_most=limit, counter="bytes_per_particle"
        )
        for case in ("granular-1e6/half", "liquid-1e6/half", "liquid-1e6/csr", "graded-1e6/half")
        for calls, limit in (("reserved", 80), ("growing", None))
    ]


def _stages(method: str, options: str = "") -> list[Measurement]:
    cases = [f"{scene}/half" for scene in SCENES] + ["granular-1e6/csr", "liquid-1e6/csr"]
    return [Measurement(f"{method}/{case}{options}/stages") for case in cases]


def _transfers() -> list[Measurement]:
    trip, big = "cuda/sparse-1e5/counts/time=round-trip", "cuda/fluid-1e6/half/time="
    return [
        Measurement(f"{trip}/input=pinned", at_most=0.12),
        Measurement(f"{trip}/input=uploaded", at_most=0.12),
        Measurement(f"{trip}/input=host"),
        faster(f"{big}readback", f"{big}plain-copy", 0.85),
        faster(f"{big}readback/overlap", f"{big}plain-copy", 0.85),
    ]


def _threads() -> list[Measurement]:
    targets = {
        "cpu/granular-1e6/half": 8,
        "cpu/liquid-1e6/half": 11,
        "cpu/cluster-1e6/half": 8,
        "cpu-step/fluid-1e6-ordered/sph": None,
        "cpu-run/bed-1e6-ordered/dem": None,
    }
    return [
        faster(f"{case}/threads={threads}", f"{case}/threads=1", at_16 if threads == 16 else None)
        for case, at_16 in targets.items()
        for threads in (2, 4, 8, 16)
        if threads <= (os.cpu_count() or 1)
    ]


def _against_peers() -> list[Measurement]:
    measurements = [
        faster(f"cpu/{scene}/{output}/threads=1", f"scipy/{scene}/half", times)
        for scene in EQUAL_RADII
        for output, times in (("half", 30), ("csr", 15))
    ]
    measurements += [
        faster(f"cpu/{scene}/half/threads=1/calls=first", f"scipy/{scene}/half", 20)
        for scene in EQUAL_RADII
    ]
    return [*measurements, faster("cpu/graded-1e6/half/threads=1", "nanoflann/graded-1e6/half", 6)]


def _peer_ratios(methods: dict[str, str]) -> list[Measurement]:
    ours = methods["abut"]
    return [
        Measurement(peer.format(scene), ours.format(scene))
        for scene in SCENES
        for peer in methods.values()
        if peer != ours
    ]


def _lists_against_peers() -> list[Measurement]:
    """Compares half and full lists on the GPU with each peer's, in random order and cell order."""
    cases = [
        f"{scene}-1e6{order}/{output}"
        for scene in ("granular", "fluid", "liquid")
        for order in ("", "-ordered")
        for output in ("half", "csr")
    ]
    cases += [f"liquid-{count}-ordered-periodic/csr/shifts" for count in ("1e5", "1e6")]
    return [
        Measurement(f"{peer}/{case}", f"cuda/{case}")
        for case in cases
        for peer in ("warp", "vesin-cuda", "nvalchemi")
    ]


def _steps(method: str, ways: list[str], targets: dict[str, float]) -> list[Measurement]:
    """Times whole steps by each way, and then visits in harder scenes beside the plain one."""
    sph, pass_alone = f"{method}/fluid-1e6-ordered/sph", f"{method}/liquid-1e6-ordered/lj/built"
    steps = {"sph": sph, "lj": pass_alone, "sparse": f"{method}/granular-1e6-ordered/sph"}
    measurements = [
        Measurement(f"{case}/by={way}", at_most=targets.get(f"{name}/{way}"))
        for name, case in steps.items()
        for way in ways
    ]
    one_pass = pass_alone.removesuffix("/built")
    measurements += [
        faster(f"{case}/by={way}", f"{case}/by=csr", 1)
        for case in (one_pass, f"{one_pass}/queries")
        for way in ("visit", "rows")
        if way in ways
    ]
    limits = {"periodic": 1.15, "triclinic": None, "float64": None}
    measurements += [
        Measurement(case.replace("-ordered", f"-ordered-{name}"), case, limit)
        for case in (f"{sph}/built/by=visit", f"{pass_alone}/by=visit")
        for name, limit in limits.items()
    ]
    return measurements + [
        Measurement(f"{method}/{scene}-1e6-ordered/sph/by={way}")
        for scene in ("cluster", "graded")
        for way in ("visit", "iterator")
    ]


def _runs(method: str, targets: dict[str, float]) -> list[Measurement]:
    """Times DEM and MD steps with a Verlet list, beside the physics alone and the textbook."""
    dem, md = f"{method}/bed-1e6-ordered/dem", f"{method}/liquid-1e6-ordered-periodic/md"
    small = f"{method}/bed-1e5-ordered/dem"
    cases = {
        "dem": dem,
        "events": f"{dem}/events",
        "ids": f"{dem}/ids",
        "small": small,
        "rebuild": f"{dem}/part=rebuild",
    }
    measurements = [Measurement(case, at_most=targets.get(name)) for name, case in cases.items()]
    for name, case in (("dem", dem), ("md", md)):
        share = targets.get(f"{name}/share")
        measurements.append(Measurement(case, f"{case}/by=frozen", share, added=True))
    reorder = f"{dem}/part=reorder/ids"
    measurements += [faster(case, f"{case}/by=textbook", 1) for case in (dem, small, md)]
    return [*measurements, faster(reorder, f"{dem}/part=reorder/by=textbook")]


def _walls(method: str, targets: dict[str, tuple[float, float]]) -> list[Measurement]:
    """Times wall contacts from scratch, and what walls with history add to a DEM step."""
    measurements, on_gpu = [], method == "cuda"
    for scene, (alone, in_step) in targets.items():
        dem = f"{method}-run/{scene}-1e6/dem"
        grains = None if on_gpu else f"cpu/{scene}-1e6/half/threads=1"
        measurements += [
            Measurement(f"{dem}/part=walls", grains, alone),
            Measurement(f"{dem}/part=walls/sorted", f"{dem}/part=walls"),
            *(
                Measurement(f"{dem}/walls={way}", dem, in_step)
                for way in ["update", "beside"][: 1 + on_gpu]
            ),
        ]
    floor = f"{method}-run/bed-1e6-ordered/dem/part=walls/shape="
    million = f"{method}-run/finedrum-1e6/dem/part=prepare/shape=tripled"
    return [
        *measurements,
        Measurement(f"{floor}floor", f"{floor}plane", 1),
        Measurement(million, at_most=2000),
        Measurement(million, at_most=300, counter="bytes_per_triangle"),
    ]


GPU_RUN_TARGETS = {"dem": 0.3, "events": 0.34, "small": 0.045, "rebuild": 0.35, "md/share": 0.06}

WAYS = ["visit", "visit64", "iterator", "textbook", "csr"]

GROUPS: dict[str, list[Measurement]] = {
    "gpu-search": [
        Measurement(f"cuda/{scene}/{output}", at_most=target)
        for scene, targets in GPU_TARGETS.items()
        for output, target in targets.items()
    ],
    "gpu-ordered": [
        *_in_cell_order("cuda", "", GPU_ORDERED_TARGETS),
        Measurement("cuda/liquid-1e6-ordered-periodic/csr/shifts", at_most=1.4),
    ],
    "gpu-steps": _steps(
        "cuda-step", WAYS, {"sph/visit": 0.45, "sph/iterator": 1.4, "lj/visit": 0.45}
    ),
    "gpu-builds": [
        Measurement(f"cuda-step/fluid-1e6-ordered/sph/part=build/by={way}", at_most=target)
        for way, target in (("iterator", 0.038), ("visit", None), ("textbook", None))
    ],
    "gpu-runs": [
        *_runs("cuda-run", GPU_RUN_TARGETS),
        *(Measurement(f"cuda-run/bed-{n}-ordered/dem/uncaptured") for n in ("1e5", "1e6")),
    ],
    "gpu-walls": _walls("cuda", {"drum": (0.06, 1.1), "finedrum": (0.15, 1.15)}),
    "gpu-sorts": [
        Measurement(f"cuda/{scene}/half/sort={sort}", at_most=targets["half"])
        for scene, targets in GPU_TARGETS.items()
        for sort in ("radix", "counting")
    ],
    "gpu-calls": [
        Measurement(f"cuda/{scene}/half/calls={calls}", f"cuda/{scene}/half")
        for scene in ("sparse-1e5", "granular-1e6")
        for calls in ("reserved", "growing")
    ],
    "gpu-stages": _stages("cuda"),
    "gpu-transfers": _transfers(),
    "gpu-tracking": _tracking("cuda/granular-1e6/half"),
    "gpu-cliffs": _hard_inputs("cuda"),
    "gpu-filters": _filters("cuda", "", 1.3, 1.8),
    "gpu-options": _options("cuda", "", {"shifts": 2.3, "distances": 1.8, "queries": 1.5}),
    "gpu-memory": _memory("cuda"),
    "cpu-search": [Measurement(f"cpu/{scene}/{o}/threads=1") for scene in SCENES for o in OUTPUTS],
    "cpu-ordered": _in_cell_order("cpu", "/threads=1", {}),
    "cpu-steps": _steps("cpu-step", [*WAYS, "rows"], {}),
    "cpu-runs": _runs("cpu-run", {}),
    "cpu-walls": _walls("cpu", {"drum": (0.25, 1.1), "finedrum": (0.5, 1.15)}),
    "cpu-isas": [
        faster(f"{plain}/isa={isa}", f"{plain}/isa=portable")
        for plain in ("cpu/granular-1e6/half/threads=1", "cpu/liquid-1e6/half/threads=1")
        for isa in ("avx2", "avx512")
    ],
    "cpu-threads": _threads(),
    "cpu-small": [
        Measurement(f"cpu/granular-1e3/{output}", at_most=0.05 if output == "half" else None)
        for output in OUTPUTS
    ],
    "cpu-stages": _stages("cpu", "/threads=1") + _stages("cpu"),
    "cpu-tracking": _tracking("cpu/granular-1e6/half/threads=1"),
    "cpu-cliffs": _hard_inputs("cpu", "/threads=1"),
    "cpu-filters": _filters("cpu", "/threads=1", 1.5, 2),
    "cpu-options": _options("cpu", "/threads=1", {"shifts": 2, "distances": 2.5, "queries": 1.5}),
    "cpu-memory": _memory("cpu"),
    "compare-targets": _against_peers(),
    "compare-cpu": _peer_ratios(CPU_METHODS),
    "compare-gpu": _peer_ratios(GPU_METHODS),
    "compare-lists": _lists_against_peers(),
    "compare-treensearch": [
        faster(f"cpu/{case}/threads=1", f"treensearch/{case}", 3)
        for case in (f"{scene}-1e6-ordered/csr" for scene in ("granular", "fluid", "liquid"))
    ],
    "compare-steps": [
        faster("cuda-step/fluid-1e6-ordered/sph/by=visit", "warp-step/fluid-1e6-ordered/sph"),
        faster(
            "cuda-step/liquid-1e6-ordered/lj/built/by=visit",
            "warp-step/liquid-1e6-ordered/lj/built",
        ),
        faster("cuda-run/bed-1e6-ordered/dem", "warp-step/bed-1e6-ordered/dem"),
    ],
    "compare-ladder": [
        Measurement(pattern.format(f"sparse-{count}"))
        for count in BASELINE_COUNTS
        for pattern in BASELINES.values()
    ],
}


def select(word: str) -> dict[str, list[Measurement]]:
    """Returns the groups named `word` or `word-*`, or else the one case `word`."""
    if "/" in word:
        known = [
            measurement
            for group in GROUPS.values()
            for measurement in group
            if measurement.case == word
        ]
        return {"cases": known[:1] or [Measurement(word)]}
    groups = {name: group for name, group in GROUPS.items() if f"{name}-".startswith(f"{word}-")}
    if not groups:
        raise ValueError(f"{word!r} is neither a case nor one of the groups {', '.join(GROUPS)}")
    return groups
