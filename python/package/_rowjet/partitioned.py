"""A model over the partitions of Dask collections.

Dask schedules everything, and computes a lost partition again. A task makes the model of one partition and gives a
partial result, which is joined with the others in a tree of tasks. No task keeps data, so they may exceed all memory.

A leaf of rows is summed in order, so it belongs to the partition that has its first row. The rows of a later partition
that lie in such a leaf, its *edge*, are cut out once and persisted.
"""

import bisect
import itertools
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial, wraps
from typing import Any

import dask
import numpy as np

from . import fitting
from ._native import devices, finish_pass, join
from .devices import Device, DeviceLike, Placement, choose, shared_device
from .errors import ArgumentError, Error, FitError, RefusedError
from .fitting import Solution
from .models import LocalModel, Model, Recipe, Vector
from .partitions import divide, fill

# `rowjet_runtime::model::LEAF_ROWS` and `MAX_WIDTH`.
LEAF_ROWS = 1024
MOST_DENSE_COEFFICIENTS = 4096

# The partial results that one task joins.
FAN_IN = 16

_PASSES = ("order0", "order1", "order2", "hessian_vector")


@dataclass(frozen=True)
class Summary:
    """What the model of one partition is like."""

    rows: int
    coefficients: int
    order: int
    labels: list[tuple[str, int, list[Any]]]


@dataclass(frozen=True)
class Request:
    """All that a pass sends to the workers."""

    name: str
    coefficients: Vector
    u: Vector
    total_rows: int
    device: DeviceLike


# Serialised sums and their placement, or the lowest row that was refused.
Outcome = tuple[bytes, str] | RefusedError


class PartitionedModel(Model):
    """A model whose passes run on Dask's current scheduler. Making it reads the data, and so does each pass."""

    def __init__(self, recipe: Recipe, data: Any, device: DeviceLike) -> None:
        self.program = recipe.program
        self._device = device
        shared, self._partitions = divide(recipe, data)
        # It may hold tables, so it is sent once.
        [self._recipe] = dask.persist(dask.delayed(shared, traverse=False))
        summaries = dask.compute(*(self._task(_summarise, number, number) for number in range(len(self._partitions))))
        first = summaries[0]
        for number, summary in enumerate(summaries):
            if replace(summary, rows=first.rows) != first:
                text = f"partitions 0 and {number} differ in their columns or categories; make the categories known"
                raise ArgumentError(f"{self.program.description.name}: {text}", "InvalidArgument", {"argument": "data"})
        self.coefficients = first.coefficients
        self.order = first.order
        self._labels = first.labels
        self._starts = [0, *itertools.accumulate(summary.rows for summary in summaries)]
        self.rows = self._starts[-1]
        has_edge = [
            number for number, summary in enumerate(summaries) if summary.rows and self._starts[number] % LEAF_ROWS
        ]
        edges = dask.persist(*(self._task(_edge, number, self._starts[number]) for number in has_edge))
        self._edges = dict(zip(has_edge, edges, strict=True))

    def _task(self, function: Any, number: int, *arguments: Any) -> Any:
        """Calls a function with the recipe, one partition and some more arguments."""
        return dask.delayed(function)(self._recipe, self._partitions[number], *arguments)

    def _edges_after(self, number: int) -> list[Any]:
        """Those that complete the leaf in which a partition ends."""
        end = self._starts[number + 1]
        later = range(number + 1, bisect.bisect_left(self._starts, end + -end % LEAF_ROWS))
        return [self._edges[other] for other in later if other in self._edges]

    def _evaluate(self, name: str, coefficients: Vector, u: Vector, device: DeviceLike) -> dict[str, Any]:
        if name not in _PASSES:
            raise ArgumentError(f"a model over partitions has no `{name}`; it has {', '.join(_PASSES)}", "UnknownName")
        request = Request(name, coefficients, u, self.rows, self._device if device is None else device)
        sent = dask.delayed(request, traverse=False)
        outcomes = [
            self._task(_part, number, sent, start, self._edges_after(number))
            for number, start in enumerate(self._starts[:-1])
        ]
        while len(outcomes) > 1:
            outcomes = [dask.delayed(_join)(outcomes[at : at + FAN_IN]) for at in range(0, len(outcomes), FAN_IN)]
        [outcome] = dask.compute(outcomes[0])
        if isinstance(outcome, RefusedError):
            raise outcome
        part, self._placement = outcome
        return finish_pass(name, part, self.rows) | {"placement": self._placement}

    def _fit(self, options: fitting.Options, device: DeviceLike) -> Solution:
        if options.method == "sparse":
            raise FitError("a fit over partitions has no method `sparse`; use `dense` or `products`", "Method")
        order1, order2, product = (partial(it, device=device) for it in (self.order1, self.order2, self.hessian_vector))
        is_dense = options.method == "auto" and self.coefficients <= MOST_DENSE_COEFFICIENTS
        if self.order >= 2 and (is_dense or options.method == "dense"):
            source: tuple[Any, ...] = (self.coefficients, order2)
        else:
            source = (self.coefficients, order1, product if self.order >= 2 else None)
        try:
            solution = fitting.solve(source, choose("off"), options)
        except FitError as error:
            if error.kind == "NotFinite":
                self._name_row_not_finite(np.zeros(self.coefficients) if options.guess is None else options.guess)
            raise
        solution.placement = Placement(self._placement)
        return solution

    def _name_row_not_finite(self, guess: Vector) -> None:
        found = dask.compute(*(self._task(_not_finite, number, guess) for number in range(len(self._partitions))))
        for start, fields in zip(self._starts, found, strict=False):
            if fields:
                fields["row"] += start
                place = "{program}: in row {row}, {cause}".format(**fields)
                text = f"the loss or its derivatives are not finite at the guess: {place}; check that row"
                raise FitError(text, "NotFiniteRow", fields) from None


def _task_function(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a panic in Rust an ordinary exception. Dask would wait for ever for a task that raised anything else."""

    @wraps(function)
    def run(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except BaseException as error:
            if type(error).__name__ == "PanicException":
                raise RuntimeError(f"rowjet panicked: {error}") from None
            raise

    return run


def _model(recipe: Recipe, partition: list[Any]) -> LocalModel:
    data, *pieces = partition
    return LocalModel(fill(recipe, data, pieces), data, shared_device(None, _workers_gpu(), 1))


@_task_function
def _summarise(recipe: Recipe, partition: list[Any], number: int) -> Summary:
    try:
        model = _model(recipe, partition)
    except Error as error:
        raise type(error)(f"in partition {number}: {error}", error.kind, error.fields | {"partition": number}) from None
    return Summary(model.rows, model.coefficients, model.order, model._labels)


@_task_function
def _edge(recipe: Recipe, partition: list[Any], first_row: int) -> bytes:
    return _model(recipe, partition).native.edge(first_row)


@_task_function
def _part(recipe: Recipe, partition: list[Any], request: Request, first_row: int, edges: list[bytes]) -> Outcome:
    model = _model(recipe, partition)
    device = choose(_workers_device(request.device))
    try:
        position = (first_row, request.total_rows, edges)
        # An array that has been sent may lie anywhere within its message, and a copy is aligned.
        return model.native.part(device, request.name, position, request.coefficients.copy(), request.u.copy())
    except RefusedError as refusal:
        # A task that raised would end the pass with whichever refusal came first.
        return refusal.with_traceback(None)


@_task_function
def _join(outcomes: list[Outcome]) -> Outcome:
    if refusals := [outcome for outcome in outcomes if isinstance(outcome, RefusedError)]:
        return min(refusals, key=lambda refusal: refusal.row)
    (first, placement), *others = (outcome for outcome in outcomes if isinstance(outcome, tuple))
    return join(first, [part for part, _ in others]), placement


@_task_function
def _not_finite(recipe: Recipe, partition: list[Any], coefficients: Vector) -> dict[str, Any] | None:
    model = _model(recipe, partition)
    return model.native.first_not_finite(model.device(None), coefficients.copy())


def _workers_device(device: DeviceLike) -> Device:
    """The worker's GPU if it has one that can run models, and one thread, since Dask runs a task on each core."""
    if isinstance(device, Device):
        return device
    gpu = _workers_gpu()
    if device is None and not os.environ.get("ROWJET_DEVICE") and _can_run_models(gpu):
        device = "required"
    return shared_device(device, gpu, 1)


def _workers_gpu() -> int:
    """The workers of a machine are numbered, and take its GPUs in turn."""
    try:
        name = sys.modules["distributed"].get_worker().name
    except (KeyError, ValueError):
        return 0
    count = _gpu_count()
    if not isinstance(name, int) or count < 2:
        return 0
    # dask-cuda shows each worker all GPUs in an order of its own, so the turn is taken in an order that all share.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")[:count]
    return visible.index(sorted(visible)[name % count]) if len(visible) == count else name % count


@cache
def _gpu_count() -> int:
    return devices()[1]


@cache
def _can_run_models(gpu: int) -> bool:
    return choose(shared_device("auto", gpu, 1)).has_gpu_compiler()
