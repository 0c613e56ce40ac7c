"""Making a program's functions, with their signatures and docstrings, from its description."""

import importlib
from collections.abc import Callable
from inspect import Parameter as SignatureParameter
from inspect import Signature
from typing import Any

from . import docstrings
from .calls import Caller, Keywords
from .description import Method, ProgramDescription
from .errors import ArgumentError
from .models import Recipe

# Takes the data frame, the value of each argument, and the options.
Body = Callable[[Any, list[Any], dict[str, Any]], Any]

_REQUIRED = SignatureParameter.empty
_REDUCTION = {"reduce": "sum", "per_column": False}


class Program:
    """A function that was declared with `#[row]`. It has a method for each thing that can be computed from it."""

    description: ProgramDescription
    """Its arguments and results, with their types and shapes."""

    @property
    def variables(self) -> list[str]:
        """What is differentiated by, in the order of a derivative's indices."""
        return list(self.description.variables)

    @property
    def outputs(self) -> list[str]:
        """The floats of the result. If there are several, a derivative's first index says which."""
        return list(self.description.outputs)

    def autograd_function(self) -> Any:
        """The program as a subclass of `torch.autograd.Function`, whose `apply` takes the arguments in order."""
        from .autograd import function_of

        return function_of(self)

    def __repr__(self) -> str:
        return f"<program {self.description.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _find, (type(self).__module__, type(self).__name__)


def _find(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def make_program(description: ProgramDescription, module: str, name: str) -> Program:
    """The one instance of a class that has the program's docstring and functions. `module` will hold it by `name`."""
    members = {"__doc__": docstrings.of_program(description), "__module__": module, "description": description}
    program: Program = type(name, (Program,), members)()
    for instances in description.methods.values():
        _add_calls(program, instances)

    def model(data: Any, values: list[Any], options: dict[str, Any]) -> Any:
        if cause := description.why_not_a_model:
            fields = {"program": description.name, "cause": cause}
            raise ArgumentError(f"`{description.name}` cannot be a model: {cause}", "NotAModel", fields)
        return Recipe(program, values).model(data, options.get("device"))

    def autograd(data: Any, values: list[Any], options: dict[str, Any]) -> Any:
        from .autograd import apply

        return apply(program, data, values)

    value = description.methods["order0"]
    _add(program, "model", value, model, {"device": None}, docstrings.MODEL)
    _add(program, "autograd", value, autograd, {}, docstrings.AUTOGRAD)
    return program


def _add_calls(program: Program, instances: list[Method]) -> None:
    """Adds the functions that run one method."""
    method = instances[0]
    caller = Caller(instances)

    def add(name: str, body: Body, options: dict[str, Any], text: str) -> None:
        _add(program, name, instances, body, {**options, "device": None}, text.format(method.summary))

    options: dict[str, Any] = {"directions": _REQUIRED} if method.takes_directions else {}
    options |= {"diagonal": None} if method.takes_control else {"out": None}
    add(method.name, caller.run, options, "Computes {} for every row.\n\n" + docstrings.of_results(method))
    if method.can_reduce:
        add(f"{method.name}_reduced", caller.reduced, {**_REDUCTION, "strict": False, "out": None}, docstrings.REDUCED)
        add(f"{method.name}_part", caller.part, {"first_row": _REQUIRED, **_REDUCTION}, docstrings.PART)
    if method.can_count:
        add("count", caller.count, {}, "Counts the rows that are true, without storing them.")
        add("any", caller.any, {}, "Whether any row is true.")
        add("all", caller.all, {}, "Whether every row is true.")


def _add(program: Program, name: str, instances: list[Method], body: Body, options: dict[str, Any], text: str) -> None:
    """Gives a program a function of a method's arguments and of some options, which come with their defaults."""
    owner = type(program)
    keywords = Keywords(f"{program.description.name}::{name}", instances[0].parameters, list(options))
    split = keywords.split

    def function(data: Any = None, /, **given: Any) -> Any:
        return body(given.pop(keywords.data, data), *split(given))

    defaults = dict.fromkeys(keywords.arguments, _REQUIRED) | dict(zip(keywords.options, options.values(), strict=True))
    parameters = [SignatureParameter(keywords.data, SignatureParameter.POSITIONAL_OR_KEYWORD, default=None)]
    parameters += [SignatureParameter(key, SignatureParameter.KEYWORD_ONLY, default=it) for key, it in defaults.items()]
    vars(function)["__signature__"] = Signature(parameters)
    function.__name__ = name
    function.__qualname__ = f"{owner.__name__}.{name}"
    function.__module__ = owner.__module__
    function.__doc__ = docstrings.of_function(text, program.description, instances, keywords)
    setattr(owner, name, staticmethod(function))
