"""A program as a `torch.autograd.Function`.

The backward pass of order k multiplies the cotangents by the derivatives of order k + 1. Those are a function of the
same kind, so PyTorch can differentiate as often as the program's `order` allows.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch

from .calls import Caller
from .description import Field, Method, Parameter
from .errors import ArgumentError, fault
from .operands import Converter
from .programs import Program
from .results import arrays_of

_FLOATS = ("f64", "f32", "f16", "bf16")


def apply(program: Program, data: Any, values: list[Any]) -> Any:
    """The program's result: a tensor, or a tuple with one for each field."""
    converter = Converter(program.description.name, data)
    parameters = program.description.methods["order0"][0].parameters
    named = zip(parameters, values, strict=True)
    return function_of(program).apply(*(it if own.variants else converter.column(own.name, it) for own, it in named))


@cache
def function_of(program: Program, order: int = 0) -> Any:
    """The function whose result is the program's, or else its block of derivatives of this order."""
    description = program.description
    parameters = description.methods["order0"][0].parameters
    fields = description.methods[f"order{order}"][0].fields
    if any(parameter.kind == "updated" for parameter in parameters) or any(it.kind == "records" for it in fields):
        raise ArgumentError(f"`{description.name}` updates an argument or pushes records, which autograd cannot follow")

    class Function(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
        @staticmethod
        def forward(ctx: Any, *values: Any) -> Any:
            if len(values) != len(parameters):
                names = ", ".join(parameter.name for parameter in parameters)
                raise TypeError(f"{description.name} takes {names}, and was given {len(values)} values")
            ctx.constants = [None if torch.is_tensor(value) else value for value in values]
            ctx.save_for_backward(*(value if torch.is_tensor(value) else None for value in values))
            results = _run(program, f"order{order}", values)
            if order > 0:
                return results[-1]
            ctx.mark_non_differentiable(*(result for result in results if not result.is_floating_point()))
            return results[0] if len(results) == 1 else tuple(results)

        @staticmethod
        def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
            saved = zip(ctx.saved_tensors, ctx.constants, strict=True)
            values = [constant if tensor is None else tensor for tensor, constant in saved]
            for parameter, is_needed in zip(parameters, ctx.needs_input_grad, strict=True):
                if is_needed and not parameter.variables:
                    cause = "requires a gradient, and is not in the program's `wrt`"
                    raise fault(description.name, parameter.name, "InvalidArgument", cause)
            products = _products(program, order, values, cotangents)
            needs = zip(parameters, values, ctx.needs_input_grad, strict=True)
            return tuple(
                _like(products[own.name], own, value) if is_needed else None for own, value, is_needed in needs
            )

    Function.__name__ = Function.__qualname__ = f"{description.name}_order{order}"
    Function.__doc__ = description.docs
    return Function


@cache
def _caller(program: Program, method: str) -> Caller:
    return Caller(program.description.methods[method])


def _run(program: Program, method: str, values: Sequence[Any]) -> list[Any]:
    detached = [value.detach() if torch.is_tensor(value) else value for value in values]
    return [torch.as_tensor(array) for array in arrays_of(_caller(program, method).run(None, detached, {})).values()]


def _products(program: Program, order: int, values: list[Any], cotangents: Sequence[Any]) -> dict[str, Any]:
    """For each argument in `wrt`, the cotangents times the derivative by it, in every row."""
    methods = {name: instances[0] for name, instances in program.description.methods.items()}
    fields = methods[f"order{order}"].fields[-1:] if order > 0 else methods["order0"].fields
    floats = [(field, it) for field, it in zip(fields, cotangents, strict=True) if field.element in _FLOATS]
    higher = methods.get(f"order{order + 1}")
    has_block = higher is not None and higher.fields[-1].entries is not None
    if order == 0 and "vector_jacobian" in methods and not (has_block and torch.is_grad_enabled()):
        results = _Final.apply(program, *values, *(cotangent for _, cotangent in floats))
        return {
            field.by[0]: it for field, it in zip(methods["vector_jacobian"].fields, results, strict=True) if field.by
        }
    if higher is None or not has_block:
        remedy = "contract(jacobian)" if order == 0 else f"order = {order + 1}"
        raise _not_declared(program, f"declare `{remedy}`")
    return _through_block(program, higher, function_of(program, order + 1).apply(*values), floats)


def _through_block(program: Program, higher: Method, block: Any, floats: list[tuple[Field, Any]]) -> dict[str, Any]:
    batch = block.shape[:-1]
    field = higher.fields[-1]
    first_variable = int(field.has_outputs)
    weights = torch.cat([it.reshape(*batch, it.shape[len(batch) :].numel()) for _, it in floats], dim=-1)
    # The entry that each of the weights is for. A result's own numbers are entries with no variable.
    entries = floats[0][0].entries
    if entries is None:
        entries = [[output] * first_variable for output in range(weights.shape[-1])]

    def by_variable(variable: int) -> Any:
        raised = ((*entry[:first_variable], *sorted([*entry[first_variable:], variable])) for entry in entries)
        pairs = [(weight, field.columns[entry]) for weight, entry in enumerate(raised) if entry in field.columns]
        return (weights[..., [weight for weight, _ in pairs]] * block[..., [column for _, column in pairs]]).sum(-1)

    return {
        parameter.name: torch.stack(list(map(by_variable, parameter.variables)), -1).reshape((*batch, *parameter.dims))
        for parameter in higher.parameters
        if parameter.variables
    }


def _like(product: Any, parameter: Parameter, value: Any) -> Any:
    """Sums a product over the axes along which its argument was broadcast."""
    if parameter.axes == "rows":
        product = product.sum(1)
    return product.sum_to_size(value.shape).to(value)


class _Final(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """A program's `vector_jacobian`, which has no derivative."""

    @staticmethod
    def forward(ctx: Any, program: Program, *values: Any) -> Any:
        ctx.program = program
        return tuple(_run(program, "vector_jacobian", values))

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        raise _not_declared(ctx.program, "its `vector_jacobian` cannot be differentiated again")


def _not_declared(program: Program, remedy: str) -> Exception:
    return ArgumentError(
        f"`{program.description.name}` lacks a derivative that autograd needs: {remedy}", "UnknownName"
    )
