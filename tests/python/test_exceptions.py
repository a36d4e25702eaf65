"""After an exception at any point of a call, repeating the call gives the right answer."""

import collections
import contextlib
import dataclasses
import dis
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import abut
from brute import gas

PACKAGE = str(Path(abut.__file__).parent)


class Injected(BaseException):
    """Stands for KeyboardInterrupt, which would end the whole run if a test let it escape."""


def bytecodes_of(call, stop_at=None):
    """Lists the package's bytecodes as `call` runs them, and raises before `stop_at`.

    Each is named by its function, its offset, and the number of times that it has run before.
    """
    seen, runs, caller = [], collections.Counter(), sys._getframe()

    def trace(frame, event, _):
        code = frame.f_code
        if not code.co_filename.startswith(PACKAGE):
            return None
        frame.f_trace_opcodes = True
        if event != "opcode":
            return trace
        # With the outermost return the call is complete. Python runs no signal handler there.
        if (
            frame.f_back.f_back is caller
            and dis.opname[code.co_code[frame.f_lasti]] == "RETURN_VALUE"
        ):
            return trace
        place = ((code.co_filename, code.co_qualname, code.co_firstlineno), frame.f_lasti)
        seen.append((*place, runs[place]))
        runs[place] += 1
        if seen[-1] == stop_at:
            raise Injected
        return trace

    caller.f_trace_opcodes = True  # Python 3.12 needs to see this before the trace starts.
    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(earlier)
    return seen


def plain(value):
    """Returns any of the package's outputs as lists that can be compared."""
    if isinstance(value, abut.Ticket):
        return plain(value.wait())
    if dataclasses.is_dataclass(value):
        return {name: plain(member) for name, member in vars(value).items() if name != "_result"}
    if isinstance(value, tuple):
        return [plain(member) for member in value]
    if isinstance(value, dict):
        return value["pairs"]  # The statistics also count the memory, which may differ.
    return value.tolist() if hasattr(value, "tolist") else value


class Simulation:
    """Runs a second step, in which contacts begin, end, change slots and change direction."""

    def __init__(self, kind):
        self.kind, self.grid = kind, kind.grid()
        self.tracker = abut.Tracker(self.grid, touching=True)
        self.first = kind.array(gas(24))
        ids = np.random.default_rng(1).permutation(24)
        self.x, self.ids = kind.array((gas(24) + gas(24, 1) / 8)[ids]), kind.array(ids)
        self.grid.build(self.first, 1.0, margin=0.2)
        found = self.grid.pairs(sorted=True, touching=True)
        self.tracker.update(found)
        self.state = self.tracker.save()
        self.rows = kind.array(np.arange(2.0 * len(found)).reshape(-1, 2) + 1)
        self.answers = {}

    def calls(self):
        grid, tracker, answers, backend = self.grid, self.tracker, self.answers, self.kind.backend
        return {
            "restore": lambda: tracker.restore(self.state),
            "build": lambda: grid.build(self.x, radii=0.5, margin=0.4, ids=self.ids),
            "pairs": lambda: grid.pairs(sorted=True, touching=True, margin=0.3),
            "refresh": lambda: grid.refresh(answers["pairs"], self.x, radii=0.55, ids=self.ids),
            "update": lambda: tracker.update(answers["pairs"]),
            "carry": lambda: tracker.carry(self.rows, signed=1),
            "read events": lambda: tracker.readback(),
            "save": lambda: tracker.save(),
            "readback": lambda: grid.readback(answers["pairs"]),
            "wait": lambda: answers["readback"].wait(),
            "ready": lambda: answers["readback"].ready(),
            "update again": lambda: tracker.update(answers["pairs"]),
            "neighbours": lambda: grid.neighbours(sorted=True),
            "counts": lambda: grid.counts(queries=self.first, query_radii=0.5),
            "order": lambda: grid.order(),
            "statistics": lambda: grid.statistics(),
            "new tracker": lambda: abut.Tracker(grid).save(),
            "once": lambda: abut.pairs(self.x, 1.0, box=4, sorted=True, backend=backend),
        }

    def prepare(self, *names):
        calls = self.calls()
        for name in names:
            self.answers[name] = calls[name]()

    def run(self, *names):
        self.prepare(*names)
        answers = {name: plain(self.answers[name]) for name in names}
        if "order" in answers:
            answers["order"].sort()  # The order within a cell is unspecified.
        return answers


STEP = ["restore", "build", "pairs", "refresh", "update", "carry", "read events", "save"]
STEP += ["readback", "wait", "ready", "update again"]
OTHERS = ["neighbours", "counts", "order", "statistics", "new tracker", "once"]


def injections(call, prepare, backend="cpu", modules=""):
    """Yields once for each bytecode that `call` runs, having interrupted it there.

    Of a bytecode that runs many times, the first and the last are taken. On CUDA, where each
    call waits for a GPU that other tests share, only a dozen are taken, evenly spaced.
    With `modules`, only those in files whose names start with one of them are taken.
    """
    for _ in range(2):  # The first run may take a longer path, to set something up.
        prepare()
        seen = bytecodes_of(call)
    last_run = {(code, offset): run for code, offset, run in seen}
    points = [point for point in seen if point[2] in (0, last_run[point[:2]])]
    points = [point for point in points if Path(point[0][0]).name.startswith(modules)]
    assert points
    if backend == "cuda":
        points = points[:: -(len(points) // 12 + 1)]
    for point in points:
        prepare()
        with pytest.raises(Injected):
            bytecodes_of(call, point)
        yield point


@pytest.mark.parametrize("name", STEP + OTHERS)
def test_a_call_is_repeated(kind, name):
    if name == "order" and (kind.library, kind.backend) == ("numpy", "cuda"):
        pytest.skip("a CUDA grid has its order on the device")
    names = STEP if name in STEP else ["build", name]
    before, after = names[: names.index(name)], names[names.index(name) :][:4]
    undisturbed, simulation = Simulation(kind), Simulation(kind)
    undisturbed.run(*before)
    expected = undisturbed.run(*after)
    for point in injections(
        simulation.calls()[name], lambda: simulation.prepare(*before), kind.backend
    ):
        assert simulation.run(*after) == expected, point


def test_the_step_has_every_kind_of_event(kind):
    answers = Simulation(kind).run(*STEP)
    events, again = answers["update"], answers["update again"]
    assert events["begun"] and events["ended"] and set(events["sign"]) == {-1, 0, 1}
    slots = [n if i != j else -1 for n, (i, j) in enumerate(answers["save"])]
    assert again["previous"] == slots and again["begun"] == again["ended"] == []


def test_a_failed_update_is_as_if_never_made(kind):
    """The caller may go on with a checkpoint or a new list, and need not repeat the call."""
    simulation, later = Simulation(kind), ["build", "pairs", "update", "carry"]
    expected = Simulation(kind).run(*later)
    points = injections(
        simulation.calls()["update"], lambda: simulation.prepare(*STEP[:4]), kind.backend
    )
    for n, point in enumerate(points):
        with pytest.raises(abut.InputError, match="successful update"):
            simulation.run("carry")
        if n % 2:
            np.testing.assert_array_equal(simulation.tracker.save(), simulation.state)
        assert simulation.run(*later) == expected, point


def test_a_failed_update_of_walls_is_as_if_never_made(kind):
    tracker = abut.WallTracker(abut.Walls([abut.Plane((0, 0, 1), (0, 0, 1))], kind.backend))
    tracker.update(kind.array(gas(24)), 0.5, sorted=True)
    state, x = tracker.save(), kind.array(gas(24) + gas(24, 1) / 8)

    def update():
        return tracker.update(x, 0.5, sorted=True)

    expected = plain(update())
    assert expected[1]["begun"] and expected[1]["ended"] and max(expected[1]["previous"]) >= 0
    points = injections(
        lambda: tracker.update(x, 0.5, sorted=True), lambda: tracker.restore(state), kind.backend
    )
    for point in points:
        assert plain(update()) == expected, point


def test_the_repetition_fails_too(kind):
    simulation = Simulation(kind)
    update = simulation.calls()["update"]
    expected = Simulation(kind).run(*STEP[:6])
    simulation.prepare(*STEP[:4])
    last = bytecodes_of(update)[-1]

    def fail_at_the_end():
        simulation.prepare("restore")
        with pytest.raises(Injected):
            bytecodes_of(update, last)

    for point in injections(update, fail_at_the_end, kind.backend):
        assert simulation.run("update", "carry").items() <= expected.items(), point


def test_a_build_that_is_not_repeated_is_whole_or_absent(kind):
    simulation = Simulation(kind)
    grid, build = simulation.grid, simulation.calls()["build"]

    def build_another():
        grid.build(simulation.first, 2.0)

    def count():
        return len(grid.pairs(margin=-0.1))  # The rest of the reach is the build's.

    build()
    whole = count()
    build_another()
    absent = count()
    assert (
        {count() for _ in injections(build, build_another, kind.backend)}
        == {whole, absent}
        != {whole}
    )


def test_the_grid_is_left_unlocked():
    grid = abut.Grid()
    grid.build(gas(24), 1.0)
    expected = grid.counts().tolist()
    for _ in injections(lambda: grid.counts(), lambda: None):
        counts = []
        thread = threading.Thread(target=lambda to=counts: to.extend(grid.counts()), daemon=True)
        thread.start()
        thread.join(60)
        assert counts == expected


def test_real_signals(kind):
    """A handler raises at whatever moment its timer gives it, as that of Ctrl-C does."""
    simulation, rng = Simulation(kind), np.random.default_rng(0)
    expected = simulation.run(*STEP[:6])
    tracker, found = simulation.tracker, simulation.answers["pairs"]
    start = time.perf_counter()
    tracker.update(found)
    duration = time.perf_counter() - start

    def interrupt(*_):
        raise Injected

    earlier = signal.signal(signal.SIGALRM, interrupt)
    try:
        for delay in rng.uniform(1e-6, 1.2 * duration, 300 if kind.backend == "cpu" else 30):
            simulation.prepare("restore")
            events = None
            with contextlib.suppress(Injected):
                signal.setitimer(signal.ITIMER_REAL, delay)
                events = tracker.update(found)
                for _ in range(60_000):
                    time.sleep(0.001)
                pytest.fail("the exception was swallowed")
            assert plain(events or tracker.update(found)) == expected["update"]
            assert simulation.run("carry")["carry"] == expected["carry"]
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


class VerletRun:
    """Runs steps of a `VerletList`, in which contacts begin, end, turn round and leave the list."""

    def __init__(self, kind):
        self.kind, self.grid = kind, kind.grid()
        self.ids = np.random.default_rng(1).permutation(24)
        self.x = (gas(24) + gas(24, 1) / 2)[self.ids]

    def start(self):
        self.skin = abut.VerletList(
            self.grid, history=2, signed=1, events=True, touching=True, sorted=True
        )
        self.update(gas(24), np.arange(24))
        self.skin.track()
        self.held = self.skin.history
        self.held[...] = self.kind.array(np.arange(2.0 * len(self.held)).reshape(-1, 2) + 1)
        self.state = self.skin.save()

    def update(self, x, ids):
        return self.skin.update(self.kind.array(x), 1.0, margin=0.2, ids=self.kind.array(ids))

    def calls(self):
        return {
            "rebuild": lambda: self.update(self.x, self.ids),
            "history": lambda: self.skin.history,
            "track": lambda: self.skin.track(),
            "refresh": lambda: self.update(self.x + gas(24, 2) / 55, self.ids),
            "assign": lambda: setattr(self.skin, "history", 5.0),
            "track again": lambda: self.skin.track(),
            "save": lambda: self.skin.save(),
            "restore": lambda: self.skin.restore(*self.state),
            "go on": lambda: self.update(self.x, self.ids),
            "last track": lambda: self.skin.track(),
            "last history": lambda: self.skin.history,
        }

    def run(self, *names):
        calls = self.calls()
        return {name: plain(calls[name]()) for name in names}

    def prepare(self, *names):
        self.start()
        self.run(*names)


VERLET = list(VerletRun.calls(None))


def verlet_injections(call, prepare, backend):
    """Leaves out the conversion of arguments, which has no state and is interrupted above."""
    return injections(call, prepare, backend, modules=("_verlet", "_history", "_tracker"))


def test_the_verlet_run_has_every_kind_of_event(native_kind):
    run = VerletRun(native_kind)
    run.start()
    answers = run.run(*VERLET[:6])
    assert answers["track"]["begun"] and {slot < 0 for slot in answers["track"]["ended"]} == {0, 1}
    assert {np.sign(row[0]) for row in answers["history"]} == {-1, 0, 1}
    assert answers["track again"]["ended"] and run.skin.rebuilds == 2


@pytest.mark.parametrize("name", VERLET[:-2])
def test_a_verlet_call_is_repeated(native_kind, name):
    before, after = VERLET[: VERLET.index(name)], VERLET[VERLET.index(name) :][:4]
    run = VerletRun(native_kind)
    run.prepare(*before)
    expected = run.run(*after), run.skin.rebuilds
    for point in verlet_injections(
        run.calls()[name], lambda: run.prepare(*before), native_kind.backend
    ):
        assert (run.run(*after), run.skin.rebuilds) == expected, point


def test_the_events_of_a_failed_track_come_with_the_next(native_kind):
    """The caller goes on to a rebuild instead of repeating the call, and that call may fail too."""
    run, backend = VerletRun(native_kind), native_kind.backend

    def go_on():
        run.update(run.x[::-1], run.ids[::-1])
        events = run.skin.track()
        return plain(events.begun), sorted(map(sorted, plain(events.ended_ids))), run.run("history")

    run.prepare("rebuild")
    expected, track = go_on(), run.calls()["track"]
    for point in verlet_injections(track, lambda: run.prepare("rebuild"), backend):
        assert go_on() == expected, point

    run.prepare("rebuild")
    last = bytecodes_of(track)[-1]

    def fail_at_the_end():
        run.prepare("rebuild")
        with pytest.raises(Injected):
            bytecodes_of(track, last)

    for point in verlet_injections(track, fail_at_the_end, backend):
        assert go_on() == expected, point


def test_a_write_after_a_failed_rebuild_is_kept_or_refused(native_kind):
    run, outcomes = VerletRun(native_kind), set()
    for point in verlet_injections(run.calls()["rebuild"], run.start, native_kind.backend):
        try:
            run.held[:, 1] = 77
            run.run("rebuild")
        except ValueError:
            outcomes.add("refused")
        else:
            assert set(plain(run.skin.history[:, 1])) == {0, 77}, point
            outcomes.add("kept")
    assert outcomes == {"kept", "refused"}


def test_a_repeated_reorder_moves_the_rows_once(native_kind):
    kind, grid = native_kind, native_kind.grid()
    arrays = []

    def build():
        arrays[:] = kind.array(gas(100)), kind.array(np.arange(100))
        grid.build(arrays[0], 1.0)

    def reorder():
        grid.reorder(*arrays)

    for point in injections(reorder, build, kind.backend):
        order = kind.host(grid.order())
        reorder()
        assert plain(tuple(arrays)) == [gas(100)[order].tolist(), order.tolist()], point


SHORT_OF_MEMORY = """
import itertools, resource
import numpy as np
import abut

def step(attempt):
    x, grid = np.random.default_rng(0).random((10_000, 3)) * 15, abut.Grid(threads=1)
    tracker = abut.Tracker(grid)
    grid.build(x[:5000], 1.0)
    tracker.update(grid.pairs(sorted=True))
    rows = np.tile(tracker.save(), 4)
    attempt(lambda: grid.build(x, 1.0))
    found = attempt(lambda: grid.pairs(sorted=True, distances=True))
    attempt(lambda: grid.refresh(found, x + 0.01))
    events = attempt(lambda: tracker.update(found))
    skin = abut.VerletList(abut.Grid(threads=1), history=4, events=True, touching=True, sorted=True)
    skin.update(x[:5000], 1.0)
    skin.track()
    skin.history += np.arange(len(skin.history))[:, None]
    return [
        attempt(lambda: skin.update(x[::-1] * 1.1, 1.0, ids=np.arange(10_000)[::-1])).j,
        attempt(lambda: skin.history), attempt(skin.track).ended_ids, *attempt(skin.save),
        found.j, found.distance, *vars(events).values(),
        attempt(lambda: tracker.carry(rows)),
        attempt(lambda: tracker.readback()).wait().begun_ids,
        attempt(lambda: grid.readback(found)).wait().distance,
        attempt(tracker.save),
    ]

def with_rising_memory_limit(call):
    limits = resource.getrlimit(resource.RLIMIT_AS)
    for room in itertools.count(2**16, 2**16):
        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + room, limits[1]))
        try:
            return call()
        except MemoryError as error:
            failures.add(isinstance(error, abut.Error))
        finally:
            resource.setrlimit(resource.RLIMIT_AS, limits)

failures = set()
for right, got in zip(step(lambda call: call()), step(with_rising_memory_limit), strict=True):
    np.testing.assert_array_equal(got, right)
assert failures == {True, False}, "allocations must fail both in the library and in NumPy"
"""


def test_allocations_fail():
    # With this threshold glibc keeps no large block in reserve, so each needs new address space.
    environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": "16384"}
    subprocess.run(
        [sys.executable, "-c", SHORT_OF_MEMORY], env=environment, check=True, timeout=120
    )
