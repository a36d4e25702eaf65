"""The fixture `kind` runs a test with each array library and back end that is available."""

import importlib
import os
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import abut

QUICK = os.environ.get("ABUT_TEST_QUICK") == "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=3 if QUICK else 40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@cache
def why_no_gpu():
    try:
        abut.Grid("cuda")
    except abut.UnavailableError as error:
        return str(error)
    return None


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and why_no_gpu():
        pytest.skip(why_no_gpu())
    if QUICK and item.path.name == "test_exceptions.py":
        pytest.skip("repeating every call many times is too slow under a sanitizer")


def pytest_sessionfinish(session, exitstatus):
    """CTest shows a run in which everything was skipped as skipped."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and "passed" not in outcomes:
        session.exitstatus = 77


@dataclass(frozen=True)
class Kind:
    library: str
    backend: str

    @property
    def module(self):
        return importlib.import_module(self.library)

    def array(self, value):
        value = np.array(value)
        if self.library == "torch":
            return self.module.from_numpy(value).to(self.backend)
        return self.module.asarray(value)

    def host(self, array):
        """Returns a NumPy copy of an array, which must be of this kind."""
        if self.library == "torch":
            assert array.device.type == self.backend
            return array.cpu().numpy().copy()
        assert isinstance(array, self.module.ndarray)
        return array.get() if self.library == "cupy" else array.copy()

    def address(self, array):
        if self.library == "torch":
            return array.data_ptr()
        return array.data.ptr if self.library == "cupy" else array.ctypes.data

    def rows(self, *columns):
        return [tuple(row) for row in np.column_stack([self.host(c) for c in columns]).tolist()]

    def grid(self):
        return abut.Grid(self.backend)


def parameter(library, backend):
    marks = [pytest.mark.gpu] if backend == "cuda" else []
    return pytest.param(Kind(library, backend), id=f"{library}-{backend}", marks=marks)


ON_DEVICE = [parameter("cupy", "cuda"), parameter("torch", "cuda")]
ON_HOST = [parameter("numpy", "cpu"), parameter("torch", "cpu"), parameter("numpy", "cuda")]


def available(request):
    pytest.importorskip(request.param.library)
    return request.param


kind = pytest.fixture(available, name="kind", params=ON_HOST + ON_DEVICE)
# These arrays lie in their back end's own memory, as history and arrays to reorder must.
native_kind = pytest.fixture(available, name="native_kind", params=ON_HOST[:2] + ON_DEVICE)
device_kind = pytest.fixture(available, name="device_kind", params=ON_DEVICE)
