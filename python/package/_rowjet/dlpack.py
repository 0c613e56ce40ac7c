"""The arrays of PyTorch, CuPy and JAX, in and out with no copy."""

import sys
from typing import Any

import numpy as np

from .dtypes import NAMES, Unfit, dtype_of, name_of, wrong_type

# DLPack's numbers for kinds of memory.
_HOST = {1: "CPU", 3: "pinned"}
_GPU = {2: "CUDA", 13: "managed"}

# The legacy default stream, which calls run in. A producer makes it wait for the work that writes the array.
_DEFAULT_STREAM = 1
_VERSION = (1, 0)

_LIBRARIES = {"torch": "torch", "cupy": "cupy", "jax": "jax.numpy", "jaxlib": "jax.numpy"}
JAX = "jax.numpy"


def library_of(value: Any) -> str | None:
    """The module that has `from_dlpack` for arrays like this one, if it is one of the three."""
    packages = (base.__module__.partition(".")[0] for base in type(value).__mro__)
    return next((_LIBRARIES[package] for package in packages if package in _LIBRARIES), None)


def take(value: Any, element: str) -> tuple[Any, int | None]:
    """An operand for another library's array, and the ordinal of its GPU if it is on one."""
    found = name_of(getattr(value, "dtype", NAMES[element]))
    if getattr(value, "requires_grad", False):
        raise Unfit("InvalidArgument", "requires a gradient; use the program's `autograd`, or detach it")
    if hasattr(value, "resolve_neg"):
        # DLPack would drop a sign that PyTorch has not yet applied.
        value = value.resolve_neg()
    try:
        memory, ordinal = value.__dlpack_device__()
        if memory in _HOST and found != "bfloat16":
            return np.from_dlpack(value), None
        if memory not in _HOST | _GPU:
            raise Unfit("InvalidArgument", f"is on a device that is neither the host nor a CUDA GPU: {memory!r}")
        if found != NAMES[element] and (found, element) != ("uint8", "bool"):
            raise wrong_type(found, element)
        if memory in _HOST:
            return _capsule(value, None), None
        return _capsule(value, _DEFAULT_STREAM), ordinal
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Unfit("InvalidArgument", f"cannot be shared through DLPack: {error}") from error


def _capsule(value: Any, stream: int | None) -> Any:
    try:
        return value.__dlpack__(stream=stream, max_version=_VERSION)
    except TypeError:
        # This is how the protocol says to tell a producer from before version 1.
        return value.__dlpack__(stream=stream)


def give(array: Any, element: str, library: str | None) -> Any:
    """A new result as an array of the library that the arguments came from. CuPy has none on the host."""
    is_on_host = isinstance(array, np.ndarray)
    if is_on_host and element == "bf16":
        if library == "torch":
            return sys.modules[library].from_dlpack(array).view(sys.modules[library].bfloat16)
        array = array.view(dtype_of(element))
    if library is None or (is_on_host and library == "cupy"):
        return array
    module = sys.modules[library]
    taken = module.asarray(array) if is_on_host and library == JAX else module.from_dlpack(array)
    if name_of(taken.dtype) != NAMES[element]:
        raise Unfit("WrongElement", f"holds {NAMES[element]}, which JAX would narrow; turn on jax_enable_x64")
    return taken
