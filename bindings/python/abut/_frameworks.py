"""Hides the differences between NumPy, CuPy and PyTorch. Only NumPy is imported up front."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._errors import argument_error

Array: TypeAlias = Any
"""An `Array` is a NumPy or CuPy array, or a PyTorch tensor."""

_DLPACK_HOST = (1, 3)  # These device types are pageable and pinned memory.
_DLPACK_CUDA = (2, 13)  # These device types are device and managed memory.
_NO_SYNCHRONISATION = -1  # DLPack takes this in place of a stream.


class Stream(NamedTuple):
    handle: int
    owner: Any
    """`owner` is the framework's own stream object, which keeps the stream alive."""

    def finish_before(self, later: "Stream") -> None:
        """Keeps work that is enqueued on `later` from overtaking this stream's."""
        if self.handle != later.handle and self.owner is not None:
            self.owner.synchronize()


DEFAULT_STREAM = Stream(0, None)
_NO_SCOPE = nullcontext()


@cache
def _name_of(dtype: "np.dtype[Any]") -> str:
    return dtype.name


@dataclass(frozen=True)
class NumPy:
    """Handles arrays in host memory. The other frameworks override what they do differently."""

    device: int | None = None
    """`device` is the CUDA device that holds the arrays, or None for host memory."""

    @cached_property
    def module(self) -> Any:
        return np

    def scope(self) -> AbstractContextManager[object]:
        """Makes the arrays' device current, if the framework needs that."""
        return _NO_SCOPE

    @cached_property
    def array_type(self) -> type:
        array_type: type = self.module.ndarray
        return array_type

    @cached_property
    def exporter(self) -> Callable[[Array], object] | None:
        """Gives a function that does what `export` does on the current stream, or None if the
        compiled module reads the arrays themselves."""
        return None

    def allocate(self, size: int) -> tuple[int, object]:
        """Returns the address of device memory for the current stream, and what owns it."""
        array = self.empty_of((size,), "uint8")
        return self.address(array), array

    def stream(self) -> Stream:
        return DEFAULT_STREAM

    def convert(self, value: object) -> Array:
        """Returns anything array-like as this framework's array, without a copy if it can."""
        if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
            raise argument_error("an array has masked entries; drop them, or mark them in `roles`")
        value_framework = framework_of(value)
        if value_framework.device is not None:
            raise argument_error(
                "an array is in device memory, but the positions are in host memory"
            )
        if isinstance(value_framework, PyTorch):
            value = value_framework.convert(value).numpy()
        elif not hasattr(value, "__array__") and hasattr(value, "__dlpack__"):
            value = np.from_dlpack(value)
        array = np.asarray(value)
        if array.dtype.isnative and array.flags.aligned:
            return array
        return array.astype(array.dtype.newbyteorder("="))

    def dtype(self, array: Array) -> str:
        """Returns NumPy's name for the array's type."""
        return _name_of(array.dtype)

    def cast(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype, copy=False)

    def strides(self, array: Array) -> tuple[int, ...]:
        return tuple(array.strides)

    def packed(self, array: Array) -> Array:
        return self.module.ascontiguousarray(array)

    def is_packed(self, array: Array) -> bool:
        return bool(array.flags.c_contiguous)

    def words(self, array: Array, dtype: str) -> Array:
        """Returns a flat view of a packed array's memory, as integers of `dtype`."""
        return array.reshape(-1).view(dtype)

    def address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def copy(self, array: Array) -> Array:
        return array.copy()

    def to_numpy(self, array: Array) -> Array:
        return array

    def empty(self, shape: tuple[int, ...], like: Array) -> Array:
        return self.module.empty(shape, dtype=like.dtype)

    def empty_of(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.module.empty(shape, dtype=dtype)

    def export(self, array: Array, stream: Stream) -> object:
        """Returns an object through which the compiled module can use `array` on `stream`."""
        if self.device is None:
            return array
        return array.__dlpack__(stream=stream.handle or 1)  # DLPack calls the default stream 1.

    def wrap_output(self, exported: Any) -> Array:
        """Wraps an array from the compiled module as this framework's array, without a copy."""
        return np.asarray(exported)


@dataclass(frozen=True)
class CuPy(NumPy):
    """Handles CuPy arrays, and the device arrays of any other library that supports DLPack."""

    @cached_property
    def module(self) -> Any:
        try:
            import cupy
        except ImportError as error:
            raise TypeError("device arrays other than PyTorch's need CuPy") from error
        return cupy

    def scope(self) -> AbstractContextManager[object]:
        scope: AbstractContextManager[object] = self.module.cuda.Device(self.device)
        return scope

    @cached_property
    def exporter(self) -> Callable[[Array], object]:
        return lambda array: array.__dlpack__(stream=_NO_SYNCHRONISATION)

    def wrap_output(self, exported: Any) -> Array:
        if exported.__dlpack_device__()[0] in _DLPACK_CUDA:
            return self.module.from_dlpack(exported)
        return self.convert(np.asarray(exported))

    def stream(self) -> Stream:
        current = self.module.cuda.get_current_stream()
        return Stream(current.ptr, current)

    def convert(self, value: object) -> Array:
        device = framework_of(value).device
        if device is None:
            return self.module.asarray(NUMPY.convert(value))
        if device != self.device:
            raise argument_error(f"an array is on device {device}, the positions on {self.device}")
        return value if isinstance(value, self.module.ndarray) else self.module.from_dlpack(value)

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def to_numpy(self, array: Array) -> Array:
        return array.get()


@dataclass(frozen=True)
class PyTorch(NumPy):
    @cached_property
    def module(self) -> Any:
        return sys.modules["torch"]

    @cached_property
    def array_type(self) -> type:
        array_type: type = self.module.Tensor
        return array_type

    @cached_property
    def exporter(self) -> Callable[[Array], object]:
        to_dlpack = self.module.utils.dlpack.to_dlpack
        return lambda array: to_dlpack(array.resolve_neg() if array.is_neg() else array)

    def wrap_output(self, exported: Any) -> Array:
        if exported.__dlpack_device__()[0] in _DLPACK_CUDA:
            return self.module.from_dlpack(exported.__dlpack__())  # A capsule orders no streams.
        array = self.module.from_numpy(np.asarray(exported))
        return array if self.device is None else array.to(self._name())

    def stream(self) -> Stream:
        if self.device is None:
            return DEFAULT_STREAM
        current = self.module.cuda.current_stream(self.device)
        return Stream(current.cuda_stream, current)

    def convert(self, value: Any) -> Array:
        if not isinstance(value, self.module.Tensor):
            if self.device is not None and framework_of(value).device is not None:
                value = self.module.from_dlpack(value)
            else:  # NumPy converts first, since PyTorch would round Python's floats to float32.
                value = self.module.from_numpy(np.require(NUMPY.convert(value), None, ["C", "W"]))
        return value.detach().resolve_neg().to(self._name())

    def _name(self) -> str:
        return "cpu" if self.device is None else f"cuda:{self.device}"

    def dtype(self, array: Array) -> str:
        return str(array.dtype).removeprefix("torch.")

    def cast(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self.module, dtype))

    def strides(self, array: Array) -> tuple[int, ...]:
        return tuple(array.stride())

    def packed(self, array: Array) -> Array:
        return array.contiguous()

    def is_packed(self, array: Array) -> bool:
        return bool(array.is_contiguous())

    def words(self, array: Array, dtype: str) -> Array:
        # A tensor of one element keeps its stride through a reshape, and `view` would refuse that.
        flat = array.detach().as_strided((array.numel(),), (1,))
        return flat.view(getattr(self.module, dtype))

    def address(self, array: Array) -> int:
        return int(array.data_ptr())

    def copy(self, array: Array) -> Array:
        return array.clone()

    def to_numpy(self, array: Array) -> Array:
        return array.cpu().numpy()

    def empty(self, shape: tuple[int, ...], like: Array) -> Array:
        return like.new_empty(shape)

    def empty_of(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.module.empty(shape, dtype=getattr(self.module, dtype), device=self._name())

    def export(self, array: Array, stream: Stream) -> object:
        # A pinned tensor reports CUDA host memory, but its NumPy view reports plain host memory.
        return array.numpy() if self.device is None else super().export(array, stream)


Framework: TypeAlias = NumPy
NUMPY = NumPy()
_cupy_on, _pytorch_on = cache(CuPy), cache(PyTorch)


def framework_of(value: Any) -> Framework:
    """Returns the framework and device of `value`, which the outputs then use too."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return NUMPY
    is_tensor = "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)
    if is_tensor and value.is_cuda:
        return _pytorch_on(value.get_device())
    kind, device = value.__dlpack_device__()
    if kind not in _DLPACK_HOST + _DLPACK_CUDA:
        raise argument_error("arrays must be in host memory or on a CUDA device")
    if is_tensor:
        return _pytorch_on(None)
    return NUMPY if kind in _DLPACK_HOST else _cupy_on(device)
