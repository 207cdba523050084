"""Warp's runtime: initialisation, recorded kernel launches and CUDA graphs."""

import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import warp as wp

from hideseek.core.garbage_collection import pause_garbage_collection

Launch = Callable[[], None]

STDERR_DESCRIPTOR = 2
_MODULE_LOCK = threading.RLock()  # several threads may build environments, and so load the same Warp module


@cache
def _initialize_warp() -> None:
    """Initialise Warp silently. Its native library otherwise warns on every machine that has no CUDA driver."""
    wp.config.log_level = max(wp.config.log_level, wp.LOG_WARNING)
    saved_stderr = os.dup(STDERR_DESCRIPTOR)
    try:
        with Path(os.devnull).open("w") as null_device:
            os.dup2(null_device.fileno(), STDERR_DESCRIPTOR)
        wp.init()
    finally:
        os.dup2(saved_stderr, STDERR_DESCRIPTOR)
        os.close(saved_stderr)


def get_device(name: str) -> wp.Device:
    """Return the Warp device for "cpu" or "cuda:<index>"."""
    with _MODULE_LOCK:
        _initialize_warp()
    return wp.get_device(name)


def is_asynchronous(device: wp.Device) -> bool:
    """Whether the host runs ahead of `device`, so that reading a result means waiting for it."""
    return bool(device.is_cuda)


def get_dtype(struct: Any) -> np.dtype[Any]:
    """Return the NumPy structured type with the memory layout of a Warp struct."""
    return np.dtype(struct.numpy_dtype())


def build_struct(struct: Any, **fields: Any) -> Any:
    """Return an instance of a Warp struct with these field values, for use as a kernel argument."""
    instance = struct()
    for name, value in fields.items():
        setattr(instance, name, value)
    return instance


def create_view(base: wp.array, offset: int, dtype: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> wp.array:
    """Return an array of `dtype` over the memory of `base`, which it keeps alive. `offset` and `strides` are bytes."""
    view = wp.array(ptr=base.ptr + offset, dtype=dtype, shape=shape, strides=strides, device=base.device)
    view.base_array = base
    return view


def record_launch(kernel: Any, shape: int | tuple[int, ...], arguments: Sequence[Any], device: wp.Device) -> Launch:
    """Bind `kernel` to its arguments, and return a function that launches it."""
    with _MODULE_LOCK:
        command = wp.launch(kernel, shape, arguments, device=device, record_cmd=True)
    if device.is_cuda:
        return command.launch
    # `command.launch` packs the arguments anew each time, which makes a step of one world a fifth slower.
    bounds, *values = command.params
    fields = [(f"argument_{index}", type(value)) for index, value in enumerate(values)]
    packed = type("Arguments", (ctypes.Structure,), {"_fields_": fields})(*values)
    packed.command = command  # keeps the arrays and the compiled module alive
    return partial(command.hooks.forward, ctypes.byref(bounds), ctypes.byref(packed))


def capture_on_cuda(function: Launch, device: wp.Device) -> Launch:
    """On CUDA, return a function that replays `function` as a graph on Warp's current stream. Otherwise `function`."""
    if not device.is_cuda:
        return function

    @cache
    def capture_graph() -> Any:
        with (
            pause_garbage_collection(),
            wp.ScopedStream(wp.Stream(device)),
            wp.ScopedCapture(force_module_load=False) as capture,
        ):
            function()
        return capture.graph

    return lambda: wp.capture_launch(capture_graph(), stream=device.stream)
