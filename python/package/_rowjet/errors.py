"""The exceptions. Each has the fields of the Rust error as attributes."""

from typing import TYPE_CHECKING, Any


class Error(Exception):
    """Any failure of rowjet's.

    `kind` is the name of the Rust variant, such as "Broadcast". Each of `fields` is also an attribute.
    """

    def __init__(self, text: str, kind: str = "", fields: dict[str, Any] | None = None) -> None:
        super().__init__(text)
        self.kind = kind
        self.fields = fields or {}
        vars(self).update(self.fields)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class RefusedError(Error, ValueError):
    """A row failed one of the program's checks. `row` is the lowest such row, and `message` what the check says."""

    kernel: str
    row: int
    message: str


class ArgumentError(Error, ValueError):
    """Something that was passed cannot be used. `argument` names it, where it is one argument."""


class DtypeError(ArgumentError, TypeError):
    """An argument is missing or unknown, or is not of a type that can be taken without changing a value."""


class DeviceError(Error, RuntimeError):
    """There is no GPU to use, or it failed."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the GPU is full."""


class FitError(Error, ValueError):
    """A fit cannot start, or its solution lacks what was asked for."""


_KINDS: dict[type[Error], str] = {
    RefusedError: "Refused",
    DtypeError: "WrongElement MissingArgument UnknownName",
    DeviceError: "NoGpu NoNvrtc NoPtx Compile GpuFault Driver ForeignArray UnsupportedCpuPath",
    OutOfMemoryError: "HostOutOfMemory GpuOutOfMemory ScratchLimit",
    FitError: "NotFinite NotFiniteRow NoCovariance NoCoefficients TooManyCoefficients Method",
}
_CLASSES = {kind: exception for exception, kinds in _KINDS.items() for kind in kinds.split()}

# The fields by which Rust's errors name what was passed, the most particular first.
_NAMING_FIELDS = ("argument", "table", "output", "operand", "second", "name")


def from_rust(variant: str | dict[str, Any], text: str, argument: str | None) -> Error:
    """The exception for a variant of a Rust error, as serde gives it."""
    kind, fields = split_variant(variant)
    if kind == "Runtime":
        return from_rust(variant["Runtime"], text, argument)  # type: ignore[index]
    exception = _CLASSES.get(kind, ArgumentError)
    if argument or issubclass(exception, ArgumentError):
        fields["argument"] = argument or next((fields[name] for name in _NAMING_FIELDS if name in fields), None)
    return exception(text, kind, fields)


def split_variant(variant: str | dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The name and the fields of a variant of a Rust enum."""
    if isinstance(variant, str):
        return variant, {}
    [(name, fields)] = variant.items()
    return name, fields if isinstance(fields, dict) else {}


def fault(kernel: str, argument: str, kind: str, cause: str, **fields: Any) -> Error:
    """The exception for an argument that is refused before it reaches Rust. `cause` follows the argument's name."""
    exception = _CLASSES.get(kind, ArgumentError)
    return exception(f"{kernel}: `{argument}` {cause}", kind, {"kernel": kernel, "argument": argument, **fields})


def describe(value: Any) -> str:
    """A value of the wrong type, for a message. Each wheel has its own classes, which users cannot tell by looking."""
    kind = type(value)
    package, is_of_rowjet, _ = kind.__module__.partition("._rowjet.")
    if is_of_rowjet and not __name__.startswith(f"{package}._rowjet."):
        return f"a {kind.__name__} of the package `{package}`, which no other package takes"
    return f"of type {kind.__name__}"
