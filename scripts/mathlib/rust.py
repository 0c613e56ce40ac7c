"""Constants and polynomials, spelled in the declaration language."""

import struct

from mpmath import mp, mpf

from mathlib.fit import Fit, Real


def fitted(name: str, variable: str, meaning: str, fit: Fit, kind: str = "f64", *, careful: bool = False) -> str:
    """A function that evaluates the fit by Estrin's scheme: neighbouring terms pair up, and the variable squares.

    With `careful` the constant term is added last, so that it is rounded once and not at every level.
    """
    terms = [literal(c, kind) for c in fit.coefficients]
    first = terms.pop(0) if careful else None
    lines = []
    power, exponent = variable, 1
    for level in "abcde":
        paired = [f"{power}.mul_add({high}, {low})" for low, high in zip(terms[::2], terms[1::2], strict=False)]
        if len(terms) == 2:
            break
        names = [f"{level}{index}" for index in range(len(paired))]
        lines += [f"let {name} = {pair};" for name, pair in zip(names, paired, strict=True)]
        terms = names + terms[2 * len(paired) :]
        exponent *= 2
        lines.append(f"let {variable}{exponent} = {power} * {power};")
        power = f"{variable}{exponent}"
    else:
        raise ValueError(f"{name} has too many terms")
    error = "" if fit.error is None else f" Error {float(fit.error):.1e}."
    body = "\n".join([*lines, f"{variable}.mul_add({paired[0]}, {first})" if careful else paired[0]])
    return f"/// {meaning}.{error}\npub(crate) fn {name}({variable}: {kind}) -> {kind} {{\n{body}\n}}\n"


def constant(name: str, meaning: str, value: Real, kind: str = "f64") -> str:
    return f"/// {meaning}.\npub(crate) const {name}: {kind} = {literal(value, kind)};\n"


def table(name: str, meaning: str, values: list[Real]) -> str:
    entries = [f"{literal(value, 'f64')}," for value in values]
    rows = "".join(f"    {' '.join(entries[start : start + 4])}\n" for start in range(0, len(entries), 4))
    return f"/// {meaning}\npub(crate) const {name}: [f64; {len(values)}] = [\n{rows}];\n"


def literal(value: Real, kind: str) -> str:
    """The shortest decimal that reads back as the nearest number of the type."""
    with mp.workprec(53 if kind == "f64" else 24):
        nearest = float(+mpf(value))
    if kind == "f32":
        candidates = (float(f"{nearest:.{digits}e}") for digits in range(9))
        nearest = next(c for c in candidates if struct.pack("f", c) == struct.pack("f", nearest))
    return repr(nearest).replace("e+", "e").replace("e-0", "e-")
