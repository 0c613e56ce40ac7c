"""Element types, and converting between them only where no value changes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import describe

Array: TypeAlias = NDArray[Any]

NAMES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "i32": "int32",
    "i64": "int64",
    "u8": "uint8",
    "u32": "uint32",
    "u64": "uint64",
    "usize": "uint64",
    "bool": "bool",
}
"""What NumPy and the other libraries call each of Rust's types."""

DTYPES = {element: np.dtype(name) for element, name in NAMES.items() if element != "bf16"}

# Every whole number up to this is a float64.
_GREATEST_SAFE_INTEGER = 2**53


class Unfit(Exception):
    """Why a value cannot be passed. The text follows the argument's name."""

    def __init__(self, kind: str, cause: str, **fields: Any) -> None:
        self.kind = kind
        self.cause = cause
        self.fields = fields


def dtype_of(element: str) -> np.dtype[Any]:
    if element == "bf16":
        import ml_dtypes

        bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    return DTYPES[element]


def name_of(dtype: Any) -> str:
    """The name of any library's dtype."""
    return str(getattr(dtype, "name", dtype)).removeprefix("torch.").lower()


def wrong_type(found: str, element: str, remedy: str = "convert it first") -> Unfit:
    expected = NAMES[element]
    return Unfit("WrongElement", f"holds {found}, but must hold {expected}; {remedy}", found=found, expected=expected)


def converted(array: Array, element: str, is_literal: bool) -> Array:
    """The array with an element type. It is copied only if it has another, or is not aligned.

    Integers and bools become any type that holds each of their values. Floats keep their width unless they are
    literals, which have none of their own.
    """
    dtype = dtype_of(element)
    if array.dtype == dtype or (element == "bool" and array.dtype == np.uint8):
        return array if array.flags.aligned else array.copy()
    if array.dtype.name == dtype.name or array.size == 0:
        return array.astype(dtype)
    if array.dtype == object:
        raise _not_numbers(array, element)
    is_float = dtype.kind not in "biu"
    if not (array.dtype.kind in "biu" or (array.dtype.kind == "f" and is_float and is_literal)):
        raise wrong_type(array.dtype.name, element)
    with np.errstate(all="ignore"):
        result = array.astype(dtype)
    changed = _changed(array, result)
    if changed.any():
        remedy = f"if rounding is meant, pass numpy.{dtype.name}(..)" if is_float else "it is out of range"
        found = array[changed].flat[0].item()
        cause = f"has the value {found!r}, which {dtype.name} cannot hold; {remedy}"
        raise Unfit("WrongElement", cause, found=array.dtype.name, expected=dtype.name)
    return result


def of_literal(value: Any) -> Array:
    """A Python number, or nested lists of them. NumPy alone would round long integers that stand among floats."""
    array = np.asarray(value)
    if array.dtype == np.float64 and array.ndim > 0:
        is_long = np.abs(array) >= _GREATEST_SAFE_INTEGER
        if is_long.any() and (np.asarray(value, dtype=object)[is_long] != array[is_long].astype(object)).any():
            raise Unfit("WrongElement", "mixes floats with an integer that float64 cannot hold")
    return array


def _not_numbers(objects: Array, element: str) -> Unfit:
    """Why NumPy found no type of numbers for some objects."""
    others = (describe(item) for item in objects.flat if not isinstance(item, int | float | np.number | np.bool_))
    what = next(others, "an integer of more than 64 bits")
    cause = f"{'has an item that is' if objects.ndim else 'is'} {what}, but must hold {NAMES[element]}"
    return Unfit("WrongElement", cause, found="object", expected=NAMES[element])


def _changed(before: Array, after: Array) -> Array:
    """Which values a conversion has changed."""
    if after.dtype.kind in "biu":
        return np.asarray(before != after)
    wide = after.astype(np.float64, copy=False)
    changed = np.asarray((before != wide) & ~np.isnan(wide))
    if before.dtype.kind in "iu":
        # NumPy compares these as floats, and Python exactly.
        is_long = np.abs(wide) >= _GREATEST_SAFE_INTEGER
        changed[is_long] = before[is_long].astype(object) != wide[is_long].astype(object)
    return changed
