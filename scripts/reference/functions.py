"""The floating-point operations of the language, on jets. Derivatives of smooth functions are differences in mpmath."""

import operator
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from itertools import pairwise
from math import factorial
from typing import Any

import mpmath as mp

from .jets import Arithmetic, Jet, Term, Undecided, constant, nearest, negate

# The library's bound for special functions is 8 ulp, which is at most 16 units of roundoff.
LIBRARY_UNITS = 16
STEP_BITS = 100
OUTSIDE = Jet({}, "outside a domain")
ON_THE_EDGE = "next to a branch point"

SMOOTH: dict[str, Callable[[Any], Any]] = {
    "recip": lambda x: 1 / x,
    "sqrt": mp.sqrt,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "exp": mp.exp,
    "exp2": lambda x: mp.power(2, x),
    "exp_m1": mp.expm1,
    "ln": mp.log,
    "ln_1p": mp.log1p,
    "log2": lambda x: mp.log(x, 2),
    "log10": mp.log10,
    "sin": mp.sin,
    "cos": mp.cos,
    "tan": mp.tan,
    "atan": mp.atan,
    "asin": mp.asin,
    "acos": mp.acos,
    "asinh": mp.asinh,
    "acosh": mp.acosh,
    "atanh": mp.atanh,
    "sinh": mp.sinh,
    "cosh": mp.cosh,
    "tanh": mp.tanh,
    "erf": mp.erf,
    "erfc": mp.erfc,
    "erfcx": lambda x: mp.exp(x * x) * mp.erfc(x),
    "ndtr": mp.ncdf,
    "log_ndtr": lambda x: mp.log(mp.ncdf(x)),
    "ln_gamma": lambda x: mp.re(mp.loggamma(x)),
    "digamma": mp.digamma,
    "sigmoid": lambda x: 1 / (1 + mp.exp(-x)),
    "softplus": lambda x: mp.log1p(mp.exp(x)),
    "ndtri": lambda p: mp.sqrt(2) * mp.erfinv(2 * p - 1),
    "erfinv": mp.erfinv,
    "logit": lambda p: mp.log(p / (1 - p)),
    "trigamma": lambda x: mp.polygamma(1, x),
    "exprel": lambda x: mp.expm1(x) / x if x else mp.mpf(1),
    "ln_1p_rel": lambda x: mp.log1p(x) / x if x else mp.mpf(1),
    "sinc": mp.sinc,
    "log1m_exp": lambda x: mp.log(-mp.expm1(x)),
}
# These have a zero away from the origin, next to which the library bounds the absolute error.
ABSOLUTE = {"ln_gamma", "digamma"}
SINGULARITIES = {name: 0 for name in ("recip", "sqrt", "cbrt", "ln", "log2", "log10", *ABSOLUTE)} | {"ln_1p": -1}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
ROUNDINGS = {"floor": ROUND_FLOOR, "ceil": ROUND_CEILING, "round": ROUND_HALF_UP, "trunc": ROUND_DOWN}


def apply(on: Arithmetic, name: str, operands: list[Any]) -> Jet | bool:
    if name in COMPARISONS:
        return bool(COMPARISONS[name](order(*operands), 0))
    if name in ("is_nan", "is_finite"):
        operands[0].sound()
        return name == "is_finite"
    if name == "clamp":
        return extreme(on, extreme(on, operands[0], operands[1], 1), operands[2], -1)
    try:
        return number(on, name, *operands)
    except Undecided as undecided:
        return Jet({}, str(undecided))


def number(on: Arithmetic, name: str, a: Jet, *rest: Any) -> Jet:
    match name, rest:
        case "+", [b]:
            return on.add(a, b)
        # A number less itself and a number over itself are exact, whatever its own error.
        case "-", [b] if b is a:
            return on.add(a, negate(a)).sound().with_value(Decimal(0), 0.0)
        case "/", [b] if b is a:
            return on.multiply(a, smooth(on, "recip", a)).sound().with_value(Decimal(1), 0.0)
        case "-", [b]:
            return on.add(a, negate(b))
        case "*", [b]:
            return on.multiply(a, b)
        case "/", [b]:
            return on.multiply(a, smooth(on, "recip", b))
        case "neg", []:
            return negate(a)
        case "mul_add", [b, c]:
            return on.add(on.multiply(a, b), c)
        case "min" | "max", [b]:
            return extreme(on, a, b, 1 if name == "max" else -1)
        case "abs", []:
            side = order(a, constant(0))
            return constant(0) if side == 0 else a if side > 0 else negate(a)
        case "signum", []:
            return constant(sign(a))
        case "copysign", [b]:
            return number(on, "abs", a) if sign(b) > 0 else negate(number(on, "abs", a))
        case "floor" | "ceil" | "round" | "trunc", []:
            return constant(settled(a, lambda x: x.to_integral_value(ROUNDINGS[name])))
        case "fract", []:
            return number(on, "-", a, number(on, "trunc", a))
        case "%" | "rem_euclid", [b]:
            quotient = number(on, "trunc" if name == "%" else "floor", number(on, "/", a, b).sound())
            return number(on, "-", a, on.multiply(quotient, b)) if quotient.value else a
        case "log", [b]:
            return number(on, "/", smooth(on, "ln", a), smooth(on, "ln", b))
        case "ln_poch", [d]:
            return number(on, "-", smooth(on, "ln_gamma", on.add(a, d)), smooth(on, "ln_gamma", a))
        case "ln_beta", [b]:
            return number(on, "-", smooth(on, "ln_gamma", b), number(on, "ln_poch", a, b))
        case "log_diff_exp", [b]:
            return on.add(a, smooth(on, "log1m_exp", number(on, "-", b, a)))
        case "log_ndtr_diff", [b]:
            return smooth(on, "ln", number(on, "-", smooth(on, "ndtr", b), smooth(on, "ndtr", a)))
        case "powi", [n]:
            base = a if n >= 0 else smooth(on, "recip", a)
            power = constant(1)
            for _ in range(abs(n)):
                power = on.multiply(power, base)
            return power
        case "powf", [b]:
            return smooth(on, "exp", on.multiply(b, smooth(on, "ln", a)))
        case "hypot", [b]:
            return smooth(on, "sqrt", on.add(on.multiply(a, a), on.multiply(b, b)))
        case "atan2", [b]:
            return angle(on, a, b)
        case "xlogy", [b]:
            product = on.multiply(a, smooth(on, "ln", b)).sound()
            # Where x is zero the result is +0, whatever the sign of the logarithm.
            return product.with_value(Decimal(0), product.error if a.error else 0.0) if a.value == 0 else product
        case "log_add_exp", [b]:
            high, low = (a, b) if a.value > b.value else (b, a)
            return on.add(high, smooth(on, "softplus", on.add(low, negate(high))))
    return smooth(on, name, a)


def order(a: Jet, b: Jet) -> int:
    """The sign of a - b, if rounding cannot change it."""
    gap = a.value - b.value
    error = a.error + b.error
    if a is not b and error and abs(gap) <= 2 * error:
        raise Undecided(ON_THE_EDGE)
    return (gap > 0) - (gap < 0)


def sign(a: Jet) -> int:
    order(a, constant(0))
    return -1 if a.value.is_signed() else 1


def settled(a: Jet, step: Callable[[Decimal], Decimal]) -> Decimal:
    """A step function of `a`, if it has one value wherever `a` may be."""
    margin = Decimal(2 * a.error)
    if margin and step(a.value - margin) != step(a.value + margin):
        raise Undecided(ON_THE_EDGE)
    return step(a.value)


def extreme(on: Arithmetic, a: Jet, b: Jet, wanted: int) -> Jet:
    """The larger or the smaller. At a tie, each side has half."""
    try:
        side = order(a, b)
    except Undecided as undecided:
        return Jet({}, str(undecided))
    if side == 0 and a is not b:
        return on.multiply(on.add(a, b), constant(0.5)).with_value(a.value, 0.0)
    return b if side == -wanted else a


def angle(on: Arithmetic, y: Jet, x: Jet) -> Jet:
    with mp.workdps(60):
        pi = Decimal(str(+mp.pi))
    if abs(y.value) > abs(x.value):
        turn = sign(y) * pi / 2
        rest = negate(smooth(on, "atan", number(on, "/", x, y)))
    else:
        turn = sign(y) * pi if x.value < 0 else Decimal(0)
        rest = smooth(on, "atan", number(on, "/", y, x))
    return on.add(constant(turn), rest)


def smooth(on: Arithmetic, name: str, a: Jet) -> Jet:
    if a.spoiled:
        return a
    x = a.value
    degree = on.order if len(a.terms) > 1 else 0
    if name == "sqrt" and x == 0 and a.error == 0 and degree == 0:
        return a
    reach = float(x - SINGULARITIES[name]) if name in SINGULARITIES else 1.0
    if reach == 0 or (reach < 0 and name not in ("recip", "cbrt")):
        return OUTSIDE
    # The bound is of first order, so it needs the argument's error to be small on the scale of the function.
    reach = abs(float(mp.cos(float(x)))) if name == "tan" else abs(reach)
    if a.error > reach / 100:
        return Jet({}, "ill-conditioned")
    if name in ("exp", "exp2", "exp_m1", "sinh", "cosh", "erfcx") and abs(x) > 1e4:
        return Jet({}, "near overflow")
    slopes = derivatives(SMOOTH[name], x, degree + 2, min(reach, 1.0))
    unit = LIBRARY_UNITS * on.form.unit
    series = []
    for k in range(degree + 1):
        size, slope, curvature = (abs(float(derivative)) for derivative in slopes[k : k + 3])
        # A derivative may cancel next to a zero of its own: it is held to what a few ulp of the argument would do.
        shift = a.error + (unit * abs(float(x)) if k else 0.0) + 2.0 ** (10 - STEP_BITS) * min(reach, 1.0)
        error = unit * (size + (name in ABSOLUTE)) + shift * (slope + shift * curvature) + on.form.tiny
        series.append(Term(slopes[k] / factorial(k), size / factorial(k), error / factorial(k)))
    result = on.compose(series, a)
    # A correctly rounded operation is exact when it can be.
    if name in ("recip", "sqrt") and not a.error and not result.spoiled:
        exact = 1 / x if name == "recip" else x.sqrt()
        return result.with_value(exact, 0.0 if nearest(exact, on.form) == exact else result.error)
    return result


def derivatives(function: Callable[[Any], Any], x: Decimal, highest: int, scale: float) -> list[Decimal]:
    """Forward differences, with enough bits that only the length of the step shows."""
    with mp.workprec(250 + STEP_BITS * highest):
        step = mp.ldexp(scale, -STEP_BITS)
        values = [function(mp.mpf(str(x)) + k * step) for k in range(highest + 1)]
        found = []
        while values:
            found.append(Decimal(0) if abs(values[0]) < 1e-300 else Decimal(mp.nstr(values[0], 60)))
            values = [(b - a) / step for a, b in pairwise(values)]
    return found
