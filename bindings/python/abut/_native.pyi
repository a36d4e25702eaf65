from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar, final

from ._frameworks import Stream
from ._grid import BuildState
from ._reorder import Reorder

_Record = TypeVar("_Record")
_Returned = TypeVar("_Returned")

version: str
constants: dict[str, int]

@final
class Particles: ...

def read_particles(
    positions: object,
    given: Mapping[str, Any],
    array_type: type | None,
    exporter: Callable[[Any], object] | None,
    device: int,
) -> Particles | None: ...

@final
class Reach:
    def __init__(self, kind: int, cutoff: float, margin: float, cutoffs: bytes) -> None: ...

@final
class Grid:
    device: int
    stream: Stream
    built: BuildState
    count: int
    latest_reorder: Reorder | None
    def __init__(
        self,
        backend: int,
        device: int,
        threads: int,
        cell_size: float,
        table_size: int,
        timed: bool,
        stream: Stream,
        built: BuildState,
        allocate: Callable[[int], tuple[int, object]] | None,
    ) -> None: ...
    def locked(self, work: Callable[[], _Returned]) -> _Returned: ...
    def set_stream(self, address: int, stream: Stream) -> None: ...
    def build(self, particles: Particles, reach: Reach, built: BuildState) -> None: ...
    def search(
        self,
        result: Result,
        reach: Reach | None,
        queries: Particles | None,
        max_pairs: int,
        ghosts: int,
        on_main_thread: bool,
    ) -> None: ...
    def refresh(self, particles: Particles, result: Result, on_host: bool) -> bool: ...
    def update(
        self,
        particles: Particles,
        reach: Reach,
        built: BuildState,
        result: Result,
        tracker: Tracker[Any] | None,
        max_pairs: int,
        ghosts: int,
        on_main_thread: bool,
    ) -> None: ...
    def reorder(self, arrays: Sequence[Any], record: Reorder) -> None: ...
    def reserve(self, particles: Particles, reach: Reach, result: Result) -> None: ...
    def enqueue(self, particles: Particles, reach: Reach, result: Result) -> dict[str, Any]: ...
    def order(self) -> Any: ...
    def statistics(self, on_main_thread: bool) -> dict[str, float]: ...

@final
class Result:
    stream: Stream
    def __init__(
        self, grid: Grid, layout: int, flags: int, fields: int, width: int, filler: int
    ) -> None: ...
    def is_from(self, grid: Grid) -> bool: ...
    def check(self) -> None: ...
    def arrays(self, on_host: bool) -> dict[str, Any]: ...

@final
class Tracker(Generic[_Record]):
    stream: Stream
    slots: int
    slots_before: int
    update: _Record | None
    def __init__(
        self, grid: Grid, flags: int, row_bytes: int, signed_count: int, type: int
    ) -> None: ...
    def track(self, grid: Grid, result: Result, update: _Record) -> None: ...
    def events(self, on_host: bool) -> dict[str, Any]: ...
    def history(self) -> Any: ...
    def contacts(self) -> Any: ...
    def alias_history(self, rows: Any, owner: object) -> Any: ...
    def carry(self, previous: Any, current: Any, row_bytes: int, signed_count: int) -> None: ...
    def save(self, ids: Any) -> None: ...
    def restore(self, ids: Any) -> None: ...

@final
class Wall:
    @staticmethod
    def mesh(vertices: Any, triangles: Any) -> Wall: ...
    @staticmethod
    def analytic(
        kind: int, point: Sequence[float], direction: Sequence[float], radius: float
    ) -> Wall: ...

@final
class Walls:
    def __init__(
        self, grid: Grid, walls: Sequence[Wall], categories: Any, masks: Any, feature_angle: float
    ) -> None: ...
    def search(
        self,
        grid: Grid,
        particles: Particles,
        poses: Any,
        margin: float,
        result: Result,
        tracker: Tracker[_Record] | None,
        update: _Record | None,
    ) -> None: ...

def save_wall_contacts(tracker: Tracker[Any], rows: Any) -> None: ...
def restore_wall_contacts(tracker: Tracker[Any], rows: Any) -> None: ...

@final
class Ticket:
    def __init__(self, grid: Grid, for_events: bool) -> None: ...
    def read_pairs(self, result: Result) -> None: ...
    def read_events(self, tracker: Tracker[Any]) -> None: ...
    def ready(self) -> bool: ...
    def pairs(self) -> dict[str, Any]: ...
    def events(self) -> dict[str, Any]: ...
