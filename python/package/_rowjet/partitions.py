"""Dividing a model's Dask collections into partitions of the same rows."""

from dataclasses import dataclass
from typing import Any

import dask
import numpy as np

from .bindings import Binding, map_data
from .description import Parameter
from .errors import fault
from .models import Recipe
from .operands import Converter, column_names, is_column_list, missing_column


@dataclass(frozen=True)
class Slot:
    """Stands for a collection's partition, in a recipe that all partitions share."""

    position: int
    argument: str


def divide(recipe: Recipe, data: Any) -> tuple[Recipe, list[list[Any]]]:
    """The recipe with a `Slot` for each collection, and for each partition its data and then a value for each slot."""
    kernel = recipe.program.description.name
    collections: list[tuple[Slot, Any]] = []
    columns: dict[str, str] = {}

    def replace(parameter: Parameter, piece: Any, row_axes: int) -> Any:
        is_shared = parameter.kind == "uniform" or (parameter.kind == "table" and not parameter.variables)
        if hasattr(piece, "__dask_graph__"):
            if is_shared:
                raise fault(kernel, parameter.name, "InvalidArgument", "is shared by all rows, so compute it first")
            known = next((slot for slot, collection in collections if collection is piece), None)
            if known is None:
                collections.append((known := Slot(len(collections), parameter.name), piece))
            return known
        if isinstance(piece, str) or is_column_list(piece):
            names = [piece] if isinstance(piece, str) else piece
            variants = dict(parameter.variants)
            named = {name: parameter.name for name in names if isinstance(name, str) and name not in variants}
            if named and is_shared and hasattr(data, "__dask_graph__"):
                cause = "is shared by all rows, and a partition has only some of a column; compute it first"
                raise fault(kernel, parameter.name, "InvalidArgument", cause)
            columns.update(named)
        elif not is_shared and len(np.shape(piece)) > row_axes:
            cause = "has rows in this process, beside Dask collections; make it a Dask array or a column too"
            raise fault(kernel, parameter.name, "InvalidArgument", cause)
        return piece

    values = []
    for parameter, value in zip(recipe.program.description.methods["order0"][0].parameters, recipe.values, strict=True):
        is_bound = bool(parameter.variables) or isinstance(value, Binding)
        row_axes = 0 if is_bound else len(parameter.dims) + (parameter.kind == "slice")
        values.append(map_data(value, lambda piece, own=parameter, axes=row_axes: replace(own, piece, axes)))  # type: ignore[misc]

    if not columns and not collections:
        raise fault(kernel, "data", "InvalidArgument", "is in partitions, and no argument names any of its columns")
    divided = [_data_partitions(kernel, data, columns, is_alone=not collections)] if data is not None else []
    arrays = _align([collection for _, collection in collections])
    divided += [_partitions(collection) for collection in arrays]
    for (slot, _), partitions in zip(reversed(collections), reversed(divided), strict=False):
        if len(partitions) != len(divided[0]):
            cause = f"has {len(partitions)} partitions, and the other data have {len(divided[0])}"
            raise fault(kernel, slot.argument, "InvalidArgument", cause)
    if data is None:
        divided.insert(0, [None] * len(divided[0]))
    return Recipe(recipe.program, values), [list(pieces) for pieces in zip(*divided, strict=True)]


def fill(recipe: Recipe, data: Any, pieces: list[Any]) -> Recipe:
    """The recipe of one partition."""
    lengths = [len(data)] if column_names(data) else []

    def replace(piece: Any) -> Any:
        if not isinstance(piece, Slot):
            return piece
        # Broadcasting would let a partition of one row pass.
        lengths.append(pieces[piece.position].shape[0])
        if lengths[-1] != lengths[0]:
            cause = f"has a partition of {lengths[-1]} rows, where the other data have {lengths[0]}"
            raise fault(recipe.program.description.name, piece.argument, "InvalidArgument", cause)
        return pieces[piece.position]

    return Recipe(recipe.program, [map_data(value, replace) for value in recipe.values])


def _data_partitions(kernel: str, data: Any, columns: dict[str, str], is_alone: bool) -> list[Any]:
    if isinstance(data, list | tuple) and data:
        return list(data)
    if not hasattr(data, "__dask_graph__") or not column_names(data):
        cause = "must be a Dask data frame, or a list of delayed data frames or dictionaries"
        raise fault(kernel, "data", "WrongElement", cause)
    for column, argument in columns.items():
        if column not in column_names(data):
            raise Converter(kernel).fault(argument, missing_column(column))
    # Optimising reads only these columns, and may join partitions, so it is for a frame that nothing must line up with.
    return list(data[list(columns)].to_delayed(optimize_graph=is_alone))


def _align(collections: list[Any]) -> list[Any]:
    """Gives each array whole rows in its chunks, and the rows of the first if those are known."""
    row_chunks = None
    aligned = []
    for collection in collections:
        if hasattr(collection, "rechunk"):
            chunks: dict[int, Any] = dict.fromkeys(range(1, collection.ndim), -1)
            if row_chunks is None:
                row_chunks = collection.chunks[0]
            elif sum(row_chunks) == collection.shape[0]:
                chunks[0] = row_chunks
            collection = collection.rechunk(chunks) if chunks else collection
        aligned.append(collection)
    return aligned


def _partitions(collection: Any) -> list[Any]:
    if not hasattr(collection, "to_delayed"):
        return [dask.delayed(collection)]
    # Collections that come from one source then share the tasks that read it.
    partitions = collection.to_delayed(optimize_graph=False)
    return list(partitions.ravel() if isinstance(partitions, np.ndarray) else partitions)
