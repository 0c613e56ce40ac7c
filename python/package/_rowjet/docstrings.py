"""Docstrings from descriptions."""

from .calls import Keywords
from .description import Field, Method, Parameter, ProgramDescription, python_names
from .dtypes import NAMES

REDUCED = "Reduces {} over the rows, without storing them."
PART = "Reduces {} over some rows of a larger whole. The parts join with `+`, to the bits of the whole."
MODEL = """The total over the rows as a function of coefficients, to be evaluated or fitted.

Each argument that is differentiated by takes `linear`, `indexed`, `free` or `fixed`, or a sum of them, and an array of
variables takes a list. If the data are Dask collections, each pass runs over their partitions."""
AUTOGRAD = "The value for every row as PyTorch tensors, which can be differentiated as far as the program is declared."

_OPTIONS = {
    "device": 'A Device, or the policy "off", "auto" or "required".',
    "out": "Arrays for some results to be written to: a dictionary, or earlier results.",
    "reduce": '"sum", "min" or "max".',
    "per_column": "Whether to reduce only along the first axis of the batch.",
    "strict": "Whether to add in order, as a plain loop does, and not in the fixed tree.",
    "first_row": "The number in the whole of the first of these rows.",
    "directions": "An array of shape [directions, variables], or `rademacher(seed, count)`.",
    "diagonal": "A guess at the Hessian's diagonal, as a control variate.",
}

_PASSED = {
    "uniform": "One {} for the whole batch.",
    "row": "One {} for each {unit}.",
    "updated": "One {} for each {unit}, updated in place.",
    "slice": "A slice of {} for each {unit}, along the last axis.",
    "table": "A table of {} that all rows share.",
    "offsets": "Where the entries of each {unit} start, and where the last ends.",
}
_UNITS = {"rows": "row of the block", "columns": "column of the block"}
_FIRST_AXES = {"batch": ["batch.."], "summed": [], "offsets": ["rows + 1"], "records": ["records"]}


def of_program(program: ProgramDescription) -> str:
    paragraphs = [program.docs or f"The row program `{program.name}`."]
    if program.variables:
        paragraphs.append(f"Variables: {', '.join(program.variables)}.")
    return "\n\n".join(paragraphs)


def of_function(text: str, program: ProgramDescription, instances: list[Method], keywords: Keywords) -> str:
    summary, _, rest = text.partition("\n\n")
    lines = [f"{keywords.data}: A data frame or a dictionary. An argument that is a string names one of its columns."]
    for position, name in enumerate(keywords.arguments):
        lines.append(f"{name}: {_parameter([method.parameters[position] for method in instances])}")
    lines += [f"{name}: {_OPTIONS[option]}" for name, option in keywords.options.items()]
    return "\n\n".join(filter(None, [summary, of_program(program), _section("Args", lines), rest]))


def of_results(method: Method) -> str:
    *names, placement = python_names([field.name for field in method.fields], ["placement"])
    lines = [f"{name}: {_field(field)}" for name, field in zip(names, method.fields, strict=True)]
    return _section("Returns", [*lines, f"{placement}: Where it ran."])


def _section(title: str, lines: list[str]) -> str:
    return "\n    ".join([f"{title}:", *lines])


def _parameter(instances: list[Parameter]) -> str:
    parameter = instances[0]
    value = " or ".join(dict.fromkeys(NAMES[instance.element] for instance in instances))
    if parameter.dims:
        value += f" array of shape {parameter.dims}"
    text = _PASSED[parameter.kind].format(value, unit=_UNITS.get(parameter.axes, "row"))
    if parameter.variants and parameter.element != "bool":
        text += f" Its variants, by name or number: {', '.join(f'{name} = {at}' for name, at in parameter.variants)}."
    return text


def _field(field: Field) -> str:
    dims = [str(dim or ("0" if field.entries is not None else "len")) for dim in field.dims]
    text = f"Shape [{', '.join(_FIRST_AXES[field.kind] + dims)}]."
    if field.by:
        text += f" By {' and '.join(field.by)}{', summed over all rows' if field.kind == 'summed' else ''}."
    if field.rank is not None:
        indices = ["output"] * field.has_outputs + list("ijkl"[: field.rank])
        text += f" `{field.name}({', '.join(indices)})` is one entry, and `dense_{field.name}()` is them all."
    return text
