"""Calling one method of a program: choosing its type, converting its arguments, and wrapping its results."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import dlpack
from .description import Method, Parameter, python_names
from .devices import choose, whole_number
from .dtypes import NAMES, Unfit
from .errors import fault
from .operands import Converter
from .parts import Part
from .results import Layout, Results, arrays_of


@dataclass(frozen=True)
class Rademacher:
    """Directions of random signs."""

    seed: int
    count: int


def rademacher(seed: int, count: int) -> Rademacher:
    """So many vectors of random signs, as the `directions` of `taylor` or `laplacian`. The kernel makes them."""
    return Rademacher(whole_number("rademacher", "seed", seed), whole_number("rademacher", "count", count))


@dataclass
class _Options:
    """What the Rust half takes besides the arguments."""

    outputs: dict[str, Any] | None = None
    reduce: tuple[str, bool, bool] | None = None
    directions: Any = None
    rademacher: tuple[int, int] | None = None
    diagonal: Any = None
    resident: bool = False
    row_major: bool = False


class Keywords:
    """The keywords of one function: the program's own arguments, and then rowjet's options."""

    def __init__(self, kernel: str, parameters: list[Parameter], options: list[str]) -> None:
        self.kernel = kernel
        self.declared = [parameter.name for parameter in parameters]
        *names, self.data = python_names(self.declared, [*options, "data"])
        self.arguments = names[: len(parameters)]
        self.options = dict(zip(names[len(parameters) :], options, strict=True))
        """Each option's usual name, by the name that it has here."""

    def split(self, given: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """The value of each argument, and the options that were given."""
        if len(given) == len(self.arguments):
            try:
                return [given[name] for name in self.arguments], {}
            except KeyError:
                pass
        for name in given:
            if name not in self.arguments and name not in self.declared and name not in self.options:
                cause = f"is not an argument; the arguments are {', '.join(self.arguments)}"
                raise fault(self.kernel, name, "UnknownName", cause, known=self.arguments)
        values = []
        for name, declared in zip(self.arguments, self.declared, strict=True):
            if name not in given and declared not in given:
                raise fault(self.kernel, name, "MissingArgument", "is missing")
            values.append(given[name if name in given else declared])
        return values, {self.options[name]: value for name, value in given.items() if name in self.options}


class Caller:
    """Makes the calls of one method, in whichever of its types the arguments have."""

    def __init__(self, instances: list[Method]) -> None:
        self.instances = instances
        self.layouts = {method.element: Layout(method.fields) for method in instances}
        elements = zip(*([parameter.element for parameter in method.parameters] for method in instances), strict=True)
        self.generic = [position for position, types in enumerate(elements) if len(set(types)) > 1]
        """The positions of the arguments whose type is the program's type parameter."""

    def run(self, data: Any, values: list[Any], options: dict[str, Any]) -> Results:
        method, converter, operands = self._convert(data, values)
        layout = self.layouts[method.element]
        out = self._outputs(method, options["out"]) if options.get("out") is not None else None
        is_plain = not options and converter.gpu is None and converter.library is None
        native_options = None if is_plain else _options(method, converter, operands, options, out)
        device = choose(options.get("device"), converter.gpu)
        arrays, records, placement = method.native.run(device, operands, native_options)

        results = []
        new = iter(arrays)
        for field in method.fields:
            if out and field.name in out:
                # An array for records may have had room for more.
                results.append(out[field.name][:records] if field.kind == "records" else out[field.name])
                continue
            array = next(new)
            if converter.library or field.element == "bf16":
                try:
                    array = dlpack.give(array, field.element, converter.library)
                except Unfit as unfit:
                    raise converter.fault(field.name, unfit) from None
            results.append(array[()] if type(array) is np.ndarray and not array.ndim else array)
        return Results(layout, results, placement)

    def reduced(self, data: Any, values: list[Any], options: dict[str, Any]) -> Results:
        return self.run(data, values, {"reduce": "sum"} | options)

    def part(self, data: Any, values: list[Any], options: dict[str, Any]) -> Part:
        method, converter, operands = self._convert(data, values)
        first_row = whole_number(method.path, "first_row", options.get("first_row"))
        native_options = _options(method, converter, operands, {"reduce": "sum"} | options, None)
        device = choose(options.get("device"), converter.gpu)
        part, placement = method.native.part(device, operands, native_options, first_row)
        return Part(part, self.layouts[method.element], placement)

    def count(self, data: Any, values: list[Any], options: dict[str, Any]) -> int:
        return self._count(data, values, options)[0]

    def any(self, data: Any, values: list[Any], options: dict[str, Any]) -> bool:
        return self.count(data, values, options) > 0

    def all(self, data: Any, values: list[Any], options: dict[str, Any]) -> bool:
        true_rows, rows, _ = self._count(data, values, options)
        return true_rows == rows

    def _count(self, data: Any, values: list[Any], options: dict[str, Any]) -> tuple[int, int, str]:
        method, converter, operands = self._convert(data, values)
        return method.native.count(choose(options.get("device"), converter.gpu), operands)

    def _convert(self, data: Any, values: list[Any]) -> tuple[Method, Converter, list[Any]]:
        method = self._instance(data, values) if self.generic else self.instances[0]
        converter = Converter(method.path, data)
        operands = [
            converter.write(parameter.name, value, parameter.element)
            if parameter.kind == "updated"
            else converter.read(parameter.name, value, parameter.element, parameter.variants)
            for parameter, value in zip(method.parameters, values, strict=True)
        ]
        return method, converter, operands

    def _instance(self, data: Any, values: list[Any]) -> Method:
        """That of the first array whose dtype is one of the listed types. Literals have a say only if there is none."""
        default = self.instances[0]
        by_dtype = {NAMES[method.element or "f64"]: method for method in self.instances}
        converter = Converter(default.path, data)
        named = [(default.parameters[at].name, values[at]) for at in self.generic]
        # A NumPy scalar has a dtype, but an array's comes first.
        for name, value in sorted(named, key=lambda pair: isinstance(pair[1], np.generic)):
            if (dtype := converter.dtype_name(name, value)) in by_dtype:
                return by_dtype[dtype]
        given = [converter.column(name, value) for name, value in named]
        if "int64" in by_dtype and all(map(_is_integer_literal, given)):
            return by_dtype["int64"]
        return default

    def _outputs(self, method: Method, out: Any) -> dict[str, Any]:
        """The caller's arrays, by the names of their fields in Rust."""
        if not isinstance(out, Mapping | Results):
            raise fault(method.path, "out", "WrongElement", "must be earlier results, or a dictionary of arrays")
        names = dict(zip(self.layouts[method.element].names, (field.name for field in method.fields), strict=True))
        arrays = out
        if isinstance(out, Results):
            # A result with no axis is a NumPy scalar, which cannot be written to.
            arrays = {name: array for name, array in arrays_of(out).items() if not isinstance(array, np.generic)}
        for name in arrays.keys() - names.keys():
            raise fault(method.path, name, "UnknownName", f"is not a result; the results are {', '.join(names)}")
        return {names[name]: array for name, array in arrays.items()}


def _is_integer_literal(value: Any) -> bool:
    return all(map(_is_integer_literal, value)) if isinstance(value, list | tuple) else isinstance(value, int)


def _options(
    method: Method, converter: Converter, operands: list[Any], given: dict[str, Any], out: dict[str, Any] | None
) -> _Options:
    options = _Options()
    if "reduce" in given:
        options.reduce = (str(given["reduce"]), bool(given.get("per_column")), bool(given.get("strict")))
    if isinstance(directions := given.get("directions"), Rademacher):
        options.rademacher = (directions.seed, directions.count)
    elif directions is not None:
        options.directions = converter.read("directions", directions, method.vector_element or "f64")
    if given.get("diagonal") is not None:
        options.diagonal = converter.read("diagonal", given["diagonal"], method.vector_element or "f64")
    if out:
        elements = {field.name: field.element for field in method.fields}
        options.outputs = {name: converter.write(name, array, elements[name]) for name, array in out.items()}
    options.resident = converter.gpu is not None and _can_stay_on_gpu(method, operands, options)
    # JAX takes no array with gaps between its columns.
    options.row_major = converter.library == dlpack.JAX
    return options


def _can_stay_on_gpu(method: Method, operands: list[Any], options: _Options) -> bool:
    """Stored results can. Sums can unless they are strict, or rows come from the host, whose sums end there."""
    if options.reduce is None and all(field.kind != "summed" for field in method.fields):
        return True
    has_host_rows = any(
        isinstance(operand, np.ndarray)
        and parameter.kind not in ("uniform", "table")
        and operand.size > math.prod(parameter.dims)
        for parameter, operand in zip(method.parameters, operands, strict=True)
    )
    is_strict = options.reduce is not None and options.reduce[2]
    return not has_host_rows and not is_strict
