"""Where calls may run, and where they ran."""

import numbers
import operator
import os
import sys
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

from ._native import Device as NativeDevice
from ._native import add_nvrtc_folder
from ._native import devices as native_devices
from .errors import describe, fault

Policy: TypeAlias = Literal["off", "auto", "required"]

# NVIDIA's wheel is then found even if its environment has not been activated.
for _folder in sys.path:
    if isinstance(_folder, str):
        add_nvrtc_folder(_folder)


@dataclass(frozen=True)
class Device:
    """The processor and, if the policy allows, one GPU. Any number of threads may use one at once.

    policy: "off" never uses a GPU, "required" always does, and "auto" does where that is faster or an array is there.
        The default is ROWJET_DEVICE, or else "auto".
    gpu: Which GPU, as CUDA counts them.
    threads: The most that a call uses. The default is RAYON_NUM_THREADS, or else one for each processor.
    cache_dir: Where compiled kernels are kept.
    scratch_limit: The most bytes that one row may have for its tapes and long arrays.
    """

    policy: Policy | None = None
    gpu: int = 0
    threads: int | None = None
    cache_dir: str | os.PathLike[str] | None = None
    scratch_limit: int | None = None

    def __post_init__(self) -> None:
        if self.policy not in (None, "off", "auto", "required"):
            raise fault("Device", "policy", "InvalidSetting", f"is {self.policy!r}, but must be off, auto or required")
        whole_number("Device", "gpu", self.gpu)
        for name in ("threads", "scratch_limit"):
            if getattr(self, name) is not None:
                whole_number("Device", name, getattr(self, name))
        if not isinstance(self.cache_dir, str | os.PathLike | None):
            raise fault("Device", "cache_dir", "WrongElement", f"is {describe(self.cache_dir)}, but must be a path")
        self._native: NativeDevice
        object.__setattr__(self, "_native", NativeDevice(**asdict(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, tuple(asdict(self).values())


DeviceLike: TypeAlias = Device | Policy | None


class Placement(str):
    """Where a call ran, as in "CPU (AVX2, 2 threads)"."""

    __slots__ = ()

    @property
    def is_gpu(self) -> bool:
        """Whether that was a GPU."""
        return self.startswith("GPU")


def devices() -> str:
    """What this machine has to run kernels on, and how to get what it lacks."""
    return native_devices()[0]


def choose(device: DeviceLike, gpu: int | None = None) -> NativeDevice:
    """The device that was passed, or else the one with that policy on the GPU that the arrays are on."""
    if device is None or isinstance(device, str):
        return shared_device(device, gpu or 0)._native
    if not isinstance(device, Device):
        cause = f"is {describe(device)}, but must be a Device or the name of a policy"
        raise fault("rowjet", "device", "WrongElement", cause)
    return device._native


@cache
def shared_device(policy: Policy | None, gpu: int, threads: int | None = None) -> Device:
    return Device(policy, gpu, threads)


def whole_number(kernel: str, name: str, value: Any) -> int:
    """An option that Rust takes as a 64-bit count or index."""
    try:
        if 0 <= (number := operator.index(value)) < 2**64:
            return number
    except TypeError:
        pass
    raise fault(kernel, name, "InvalidArgument", f"is {value!r}, but must be a whole number that is not negative")


def real_number(kernel: str, name: str, value: Any) -> float:
    """An option that Rust takes as an `f64`."""
    if not isinstance(value, numbers.Real):
        raise fault(kernel, name, "WrongElement", f"is {describe(value)}, but must be a number")
    return float(value)
