"""Tests threads, forked workers and CUDA streams."""

import multiprocessing
import subprocess
import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import abut
from abut import _native
from abut._frameworks import framework_of
from abut._particles import native_particles
from brute import gas, half, within


def test_the_gil_is_released():
    """With no switching by time, this thread can run only while the other waits in the library."""
    grid, reach = abut.Grid(threads=1)._native, _native.Reach(0, 1.0, 0.0, b"")
    positions = gas(300_000)
    particles = native_particles(framework_of(positions), positions, {})
    noticed, gave_up = threading.Event(), threading.Event()

    def build_until_noticed():
        for _ in range(200):
            grid.build(particles, reach, grid.built)
            if noticed.is_set():
                return
        gave_up.set()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=build_until_noticed)
        worker.start()
        noticed.set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert not gave_up.is_set()


def other_thread_runs_during_destruction():
    """With no switching by time, the other thread can run only during a destructor."""
    grids, go, ran = [abut.Grid() for _ in range(200)], threading.Event(), []
    x = gas(5000)
    for grid in grids:
        grid.build(x, 1.0)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=lambda: ran.append(go.wait()))
        worker.start()
        go.set()
        deadline = time.monotonic() + 0.2
        while time.monotonic() < deadline:  # The other thread wakes, and waits for the GIL.
            pass
        while grids and not ran:
            grids.pop()
        ran_in_time = bool(ran)
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    return ran_in_time


def test_a_handle_is_destroyed_without_the_gil():
    """A busy machine may not schedule the other thread in time, so it has many chances."""
    assert any(other_thread_runs_during_destruction() for _ in range(30))


def test_threads_share_a_grid(kind):
    x, grid = gas(400), kind.grid()
    grid.build(kind.array(x), 1.0)
    cutoffs = np.linspace(0.3, 1.0, 24)
    with ThreadPoolExecutor(4) as pool:
        lists = list(pool.map(lambda cutoff: grid.pairs(cutoff, sorted=True), cutoffs))
    for cutoff, found in zip(cutoffs, lists, strict=True):
        assert kind.rows(found.i, found.j) == half(within(x, cutoff))


def test_threads_step_and_drop_each_others_results(kind):
    x, grid = gas(200), kind.grid()
    grid.build(kind.array(x), 1.0)
    tracker, expected, shared = abut.Tracker(grid), half(within(x, 1.0)), [None]

    def step(_):
        shared[0] = found = grid.pairs(sorted=True)
        copy = grid.readback(found).wait()
        assert list(zip(copy.i, copy.j, strict=True)) == expected
        return len(tracker.update(found).begun)

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(step, range(200))) == [0] * 199 + [len(expected)]


def test_threads_share_a_verlet_list(native_kind):
    """Some updates reverse the particles. No contact begins twice, and none ends."""
    kind, x, ids = native_kind, gas(200), np.arange(200)
    skin = abut.VerletList(kind.grid(), history=1, events=True, touching=True)
    skin.update(kind.array(x), 1.0, ids=kind.array(ids))
    skin.history = 3.0

    def step(n):
        order = ids[:: 1 if n % 3 else -1]
        skin.update(kind.array(x[order]), 1.0, ids=kind.array(order))
        events = skin.track()
        return len(events.begun), len(events.ended), skin.save()[1].sum()

    with ThreadPoolExecutor(4) as pool:
        steps = sorted(pool.map(step, range(100)))
    count = len(half(within(x, 1.0)))
    assert steps == [(0, 0, 3 * count)] * 99 + [(count, 0, 3 * count)]


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_the_import_leaves_the_gil_off():
    script = "import sys, abut; sys.exit(sys._is_gil_enabled())"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_a_call_within_a_call_is_refused():
    grid = abut.Grid()

    class Positions:
        def __array__(self, dtype=None, copy=None):
            return grid.order()

    with pytest.raises(abut.InputError, match="already in a call"):
        grid.build(Positions(), 1.0)


DAEMONS = """
import sys, threading, time
import numpy as np
import abut

backend = sys.argv[1]
x, grid = np.random.default_rng(0).random((2000, 3)) * 10, abut.Grid(backend, threads=1)
grid.build(x, 1.0)
tracker = abut.Tracker(grid)

def fail():
    try:
        abut.pairs(x[:3], -1.0)
    except abut.InputError:
        pass

def loop(work, started):
    while True:
        work()
        started.set()

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)

for work in 2 * [
    lambda: abut.pairs(x, 1.0, backend=backend, threads=2),
    lambda: tracker.update(grid.pairs()),
    lambda: grid.readback(grid.pairs()).wait(),
    fail,
]:
    started = threading.Event()
    threading.Thread(target=loop, args=(work, started), daemon=True).start()
    started.wait()
sys.modules["slow_exit"] = SlowExit()  # Each thread gets time to find that Python is finalizing.
"""


@pytest.mark.parametrize("backend", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_python_exits_while_daemon_threads_are_in_calls(backend):
    ended = subprocess.run(
        [sys.executable, "-c", DAEMONS, backend], capture_output=True, text=True, timeout=120
    )
    assert (ended.returncode, ended.stderr) == (0, "")


def search_with_threads(seed):
    return abut.pairs(gas(100_000, seed), 1.0, sorted=True, threads=2)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_worker_forked_after_threads_have_run():
    expected = [search_with_threads(seed) for seed in range(3)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        lists = pool.map_async(search_with_threads, range(3)).get(timeout=60)
    for found, wanted in zip(lists, expected, strict=True):
        assert np.array_equal(found.i, wanted.i) and np.array_equal(found.j, wanted.j)


def new_stream(kind):
    """Returns a context whose current stream is one that the default stream does not wait for."""
    cuda = kind.module.cuda
    return cuda.stream(cuda.Stream()) if kind.library == "torch" else cuda.Stream(non_blocking=True)


def keep_busy(kind):
    cycles = 100_000_000
    if kind.library == "torch":
        kind.module.cuda._sleep(cycles)
        return
    source = f"for (long long start = clock64(); clock64() - start < {cycles};) {{}}"
    kind.module.RawKernel(f'extern "C" __global__ void spin() {{ {source} }}', "spin")(
        (1,), (1,), ()
    )


def test_work_follows_the_current_stream(device_kind):
    kind, grid = device_kind, device_kind.grid()
    for seed in range(4):  # The first step allocates, which would hide a race by synchronising.
        x = gas(500, seed)
        with new_stream(kind):
            source, late = kind.array(x), kind.array(np.zeros_like(x))
            grid.build(source, 1.0)
            grid.pairs(sorted=True)
            keep_busy(kind)
            late += source
            grid.build(late, 1.0)
            found = grid.pairs(sorted=True)
            assert kind.rows(found.i, found.j) == half(within(x, 1.0))


def test_a_dropped_result_is_not_overwritten_under_a_kernel(device_kind):
    kind, grid, x = device_kind, device_kind.grid(), gas(500)
    first, second = kind.array(x), kind.array(gas(500, 1))
    kind.host(second)  # Both arrays have arrived before other streams read them.
    with new_stream(kind):
        grid.build(first, 1.0)
        found = grid.pairs(sorted=True)
        i, j = found.i + 0, found.j + 0
        keep_busy(kind)
        i[:], j[:] = found.i, found.j
        del found
        with new_stream(kind):
            grid.build(second, 1.0)
            grid.pairs(sorted=True)
        assert kind.rows(i, j) == half(within(x, 1.0))


def test_device_arrays_choose_the_gpu(device_kind):
    x = device_kind.array(gas(100))
    assert device_kind.host(abut.counts(x, 1.0)).sum() == within(gas(100), 1.0).sum()
    with pytest.raises(abut.InputError, match="cuda"):
        abut.Grid("cpu").build(x, 1.0)
    with pytest.raises(abut.InputError, match="device memory"):
        abut.pairs(gas(100), radii=x[:, 0])
