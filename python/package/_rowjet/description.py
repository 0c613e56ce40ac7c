"""What a program says about itself: `rowjet_runtime::by_name`, as Python values."""

import keyword
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from ._native import Method as NativeMethod


@dataclass(frozen=True)
class Parameter:
    """An argument of a method, or one field of a tuple, struct or enum that is an argument."""

    name: str
    element: str
    """The type of its numbers, as Rust names it."""
    dims: list[int]
    """The dimensions of one row's value, or of one entry of a table."""
    kind: str
    """One of uniform, row, updated, slice, table and offsets."""
    axes: str
    """Which axes of a block it varies over: all, rows, columns or none."""
    variants: list[tuple[str, int]]
    variables: list[int]
    """The positions of its numbers among the program's variables."""


@dataclass(frozen=True)
class Field:
    """One array of a method's results."""

    name: str
    element: str
    dims: list[int]
    kind: str
    """What its first axes run over: batch, summed, offsets or records."""
    entries: list[list[int]] | None
    """For a block of derivatives, the indices of the entry in each column."""
    has_outputs: bool
    """Whether the first of those indices says which output is differentiated."""
    rank: int | None
    """How many of those indices are variables. Chosen partials have no rank."""
    tensor_shape: list[int] | None
    by: list[str]
    """For a derivative by argument, the arguments that it is by."""

    @cached_property
    def columns(self) -> dict[tuple[int, ...], int]:
        """The column of each entry."""
        return {tuple(entry): column for column, entry in enumerate(self.entries or [])}


@dataclass(frozen=True)
class Method:
    """One thing that can be computed from a program's arguments, for one element type."""

    name: str
    path: str
    summary: str
    element: str | None
    parameters: list[Parameter]
    fields: list[Field]
    can_reduce: bool
    can_count: bool
    takes_directions: bool
    takes_control: bool
    vector_element: str | None
    native: NativeMethod


@dataclass(frozen=True)
class ProgramDescription:
    """A function with `#[row]`."""

    name: str
    docs: str
    variables: list[str]
    outputs: list[str]
    why_not_a_model: str | None
    methods: dict[str, list[Method]]
    """Each method for each of the program's types, starting with the default type."""

    @classmethod
    def from_rust(cls, fields: dict[str, Any]) -> Self:
        methods: dict[str, list[Method]] = {}
        for method in sorted(fields["methods"], key=lambda method: method["element"] != "f64"):
            method["parameters"] = [Parameter(**parameter) for parameter in method["parameters"]]
            method["fields"] = [Field(**field) for field in method["fields"]]
            methods.setdefault(method["name"], []).append(Method(**method))
        fields["methods"] = methods
        return cls(**fields)


def python_names(declared: list[str], ours: Iterable[str] = ()) -> list[str]:
    """What Python calls some declared names, and then some of rowjet's that stand beside them.

    A keyword, or one of ours that the declaration has taken, gains underscores until it is free. The type stubs follow
    the same rule.
    """
    taken = set(declared)

    def free(name: str) -> str:
        while name in taken or keyword.iskeyword(name):
            name += "_"
        taken.add(name)
        return name

    return [free(name) if keyword.iskeyword(name) else name for name in declared] + [free(name) for name in ours]
