"""What every module has beside its programs."""

from .bindings import Binding, fixed, free, indexed, linear
from .calls import rademacher
from .devices import Device, Placement, devices
from .errors import ArgumentError, DeviceError, DtypeError, Error, FitError, OutOfMemoryError, RefusedError
from .fitting import Penalty, Progress, Solution, penalty, ridge
from .models import Model
from .parts import Part
from .programs import Program
from .results import Results

__all__ = [
    "ArgumentError",
    "Binding",
    "Device",
    "DeviceError",
    "DtypeError",
    "Error",
    "FitError",
    "Model",
    "OutOfMemoryError",
    "Part",
    "Penalty",
    "Placement",
    "Program",
    "Progress",
    "RefusedError",
    "Results",
    "Solution",
    "devices",
    "fixed",
    "free",
    "indexed",
    "linear",
    "penalty",
    "rademacher",
    "ridge",
]
