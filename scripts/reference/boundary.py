"""Between a program's values and the flat fields that its kernels take and give."""

from decimal import Decimal
from typing import Any

from .jets import constant
from .machine import INTEGERS, Tree

Fields = list[list[Any]]


def exactly(text: str) -> Decimal:
    return Decimal(float(text))


def arguments(names: list[str], types: list[Tree], texts: list[list[str]]) -> dict[str, Any]:
    """The value of each parameter. The records start empty, and have no fields among the arguments."""
    unread = [list(numbers) for numbers in texts]
    values: dict[str, Any] = {}
    for name, ty in zip(names, types, strict=True):
        if ty[0] == "records":
            values[name] = ()
        else:
            values[name] = read(ty, unread)
            unread = unread[width(ty) :]
    return values


def fields_of(ty: Tree, value: Any) -> Fields:
    fields: Fields = [[] for _ in range(width(ty))]
    write(ty, value, fields)
    return fields


def width(ty: Tree) -> int:
    """How many fields a type has once its tuples and structs are split."""
    return 1 if ty[0] == "scalar" else sum(map(width, ty[1])) if ty[0] == "parts" else width(ty[1])


def read(ty: Tree, fields: list[list[str]]) -> Any:
    if ty[0] == "scalar":
        text = fields[0].pop(0)
        return int(text) if ty[1] in INTEGERS else constant(exactly(text))
    if ty[0] == "parts":
        return tuple(read(part, fields[sum(map(width, ty[1][:at])) :]) for at, part in enumerate(ty[1]))
    entries: list[Any] = []
    while len(entries) < ty[2] if ty[0] == "array" else fields[0]:
        entries.append(read(ty[1], fields))
    return tuple(entries)


def write(ty: Tree, value: Any, fields: list[list[Any]]) -> None:
    if ty[0] == "scalar":
        fields[0].append(value)
    elif ty[0] == "parts":
        for at, part in enumerate(ty[1]):
            write(part, value[at], fields[sum(map(width, ty[1][:at])) :])
    else:
        for element in value:
            write(ty[1], element, fields)
