"""Each builtin as mpmath defines it, and where to sample it."""

import math
import random
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

from mpmath import mp, mpf

from mathlib.fit import Real


@dataclass(frozen=True)
class Format:
    """A floating-point type: its significant bits, and the exponents of its least and just past its largest number."""

    name: str
    bits: int
    bottom: int
    top: int

    def round(self, x: Real) -> float:
        """The nearest number of this type, subnormal or infinite as the case may be."""
        x = mpf(x)
        if not mp.isfinite(x) or x == 0:
            return float(x)
        if mp.mag(x) < self.bottom - 2 or mp.mag(x) > self.top:
            return int(mp.sign(x)) * (0.0 if abs(x) < 1 else math.inf)
        step = max(int(mp.mag(x)) - self.bits, self.bottom)
        nearest = mp.ldexp(mp.nint(mp.ldexp(x, -step)), step)
        return math.copysign(math.inf if abs(nearest) >= mp.ldexp(1, self.top) else float(nearest), mp.sign(x))

    def spell(self, x: float) -> str:
        """The shortest decimal that reads back as x."""
        if self.bits == 24 and math.isfinite(x):
            candidates = (float(f"{x:.{digits}e}") for digits in range(9))
            x = next(c for c in candidates if abs(c) < 3.40282356e38 and struct.pack("f", c) == struct.pack("f", x))
        return repr(x).removesuffix(".0").replace("e+", "e")


F64 = Format("f64", 53, -1074, 1024)
F32 = Format("f32", 24, -149, 128)

Sampler: TypeAlias = Callable[[random.Random, Format], list[Real]]


@dataclass(frozen=True)
class Function:
    """`variables` is how many leading arguments it is differentiated by. `domain` holds where it is smooth and real."""

    value: Callable[..., Real]
    samplers: list[Sampler]
    edges: tuple[tuple[float, ...], ...] = ()
    variables: int = 1
    domain: Callable[..., bool] = lambda *_: True


def between(low: float, high: float) -> Sampler:
    return lambda rng, _: [rng.uniform(low, high)]


def binades(low: float = -math.inf, high: float = math.inf, signs: tuple[int, ...] = (1, -1)) -> Sampler:
    """Magnitudes from 2^low to 2^high, by default all that the type has."""

    def sample(rng: random.Random, kind: Format) -> list[Real]:
        exponent = math.floor(rng.uniform(max(low, kind.bottom), min(high, kind.top)))
        return [rng.choice(signs) * mp.ldexp(rng.uniform(1, 2), exponent)]

    return sample


def near(centre: Callable[[random.Random], Real]) -> Sampler:
    return lambda rng, kind: [centre(rng) * (1 + rng.choice((1, -1)) * mpf(2) ** -rng.uniform(2, kind.bits))]


def by_result(inverse: Callable[[float], Real], signs: tuple[int, ...] = (1,)) -> Sampler:
    """Arguments as a function of the logarithm of a number of the type: anywhere, or close to under- or overflow."""

    def sample(rng: random.Random, kind: Format) -> list[Real]:
        ranges = [
            (kind.bottom, kind.top),
            (kind.bottom - 2, kind.bottom + kind.bits + 20),
            (kind.top - 3, kind.top + 2),
        ]
        return [rng.choice(signs) * inverse(rng.uniform(*rng.choice(ranges)) * math.log(2))]

    return sample


def both(first: Sampler, second: Sampler) -> Sampler:
    return lambda rng, kind: first(rng, kind) + second(rng, kind)


def related(first: Sampler, other: Sampler, combine: Callable[[Real, Real], Real]) -> Sampler:
    """A pair whose second member is a function of the first and of another draw."""

    def sample(rng: random.Random, kind: Format) -> list[Real]:
        x = mpf(kind.round(first(rng, kind)[0]))
        return [x, combine(x, mpf(other(rng, kind)[0]))]

    return sample


def whole(low: int, high: int) -> Sampler:
    return lambda rng, _: [rng.randint(low, high)]


def erfc(x: Real) -> Real:
    if abs(x) < 1000:
        return mp.erfc(x)
    return 2 if x < 0 else mp.exp(-x * x) * erfcx(x)


def erfcx(x: Real) -> Real:
    if x < 1000:
        return mp.exp(x * x) * erfc(x)
    return mp.hyp2f0(0.5, 1, -1 / (x * x)) / (x * mp.sqrt(mp.pi))


def ndtr(x: Real) -> Real:
    return erfc(-x / mp.sqrt(2)) / 2


def ln_gamma(x: Real) -> Real:
    return mp.re(mp.loggamma(x))


def digamma(x: Real) -> Real:
    return mp.digamma(x) if x > 0 else mp.digamma(1 - x) - mp.pi * mp.cospi(x) / mp.sinpi(x)


def softplus(x: Real) -> Real:
    return max(x, 0) + mp.log1p(mp.exp(-abs(x)))


def ndtri(p: Real) -> Real:
    if p > 0.5:
        return -ndtri(1 - p)
    if p > 0.01:
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)
    # Newton's method on ln Φ, which is concave, from the left.
    x = -mp.sqrt(-2 * mp.log(p))
    step = mpf(1)
    while abs(step) > mp.ldexp(1, -mp.prec // 2 - 8):
        tail = ndtr(x)
        step = mp.log(tail / p) * tail / mp.npdf(x)
        x -= step
    return x


def erfinv(x: Real) -> Real:
    return mp.erfinv(x) if abs(x) < 0.9 else -mp.sign(x) * ndtri((1 - abs(x)) / 2) / mp.sqrt(2)


def trigamma(x: Real) -> Real:
    return mp.psi(1, x) if x > 0 else (mp.pi / mp.sinpi(x)) ** 2 - mp.psi(1, 1 - x)


def spread(*numbers: Real) -> int:
    """How many bits can cancel among terms of these sizes and 1."""
    sizes = [0, *(int(mp.mag(x)) for x in numbers if x)]
    return max(sizes) - min(sizes)


def ln_poch(x: Real, d: Real) -> Real:
    with mp.extraprec(spread(x, d)):
        return mp.loggamma(x + d) - mp.loggamma(x)


def ln_beta(a: Real, b: Real) -> Real:
    return mp.loggamma(min(a, b)) - ln_poch(max(a, b), min(a, b))


def log1m_exp(x: Real) -> Real:
    return mp.log(-mp.expm1(x)) if x > -1 else mp.log1p(-mp.exp(x))


def log_ndtr_diff(lo: Real, hi: Real) -> Real:
    if lo + hi < 0:
        return log_ndtr_diff(-hi, -lo)
    with mp.extraprec(spread(hi, hi - lo)):
        return mp.log1p(-ndtr(lo) - ndtr(-hi)) if lo < -1 else mp.log(ndtr(-lo) - ndtr(-hi))


def exponent_for(x: Real, logarithm: Real) -> Real:
    return logarithm / mp.log(abs(x)) if abs(x) != 1 else logarithm


def negative_zero(function: Callable[[Real], Real], bracket: Callable[[int], tuple[Real, Real]], last: int) -> Sampler:
    root = cache(lambda n: mp.findroot(function, bracket(n), solver="bisect", verify=False))
    return near(lambda rng: root(rng.randint(2, last)))


ANY = binades()
POSITIVE = binades(signs=(1,))
MODERATE = binades(-12, 12)
EXPONENT = by_result(lambda logarithm: logarithm, (1, -1))
EXPONENTIAL = [between(-1.1, 1.1), between(-45, 45), EXPONENT, binades(high=12)]
LOGARITHM = [between(0.3, 3), between(0.68, 0.73), between(1.38, 1.45), near(lambda _: 1), POSITIVE]
CIRCULAR = [between(-7, 7), binades(-30, 60), ANY, near(lambda rng: rng.randint(1, 10**4) * mp.pi / 2)]
LOGISTIC = [between(-2, 2), between(-45, 45), EXPONENT, ANY]
ERROR = [between(-1.5, 1.5), between(-7, 7), by_result(lambda v: mp.sqrt(abs(v)), (1, -1)), binades(-20, 40), ANY]
NORMAL = [between(-2, 2), between(-9, 9), by_result(lambda v: mp.sqrt(2 * abs(v)), (1, -1)), binades(-20, 70), ANY]
GAMMA = [between(0, 4), between(3, 30), between(-4, 0), between(-40, 0), binades(-20, 52), POSITIVE, binades(high=0)]
POLES = near(lambda rng: -rng.randint(1, 30))
PLANE = [both(between(-3, 3), between(-3, 3)), both(ANY, ANY), related(ANY, binades(-3, 3), lambda x, k: x * k)]
UNIT = [between(-1, 1), between(0.45, 0.55), binades(high=0), near(lambda rng: rng.choice((1, -1)))]
PROBABILITY = [between(0, 1), between(0, 0.15), near(lambda _: 0.5), near(lambda _: 1), binades(high=0, signs=(1,))]
SHAPE = binades(-60, 60, (1,))
SHAPES = [
    both(between(0, 5), between(0, 5)),
    both(between(0, 40), between(0, 40)),
    both(whole(1, 9), whole(1, 9)),
    both(SHAPE, between(0, 5)),
    both(SHAPE, SHAPE),
    related(SHAPE, between(0, 2), lambda x, k: x * k),
]
# The double closest to a multiple of π/2, and the first multiples.
QUARTER_TURNS = ((6381956970095103 * 2.0**797,), (math.pi / 2,), (math.pi,), (1e22,), (2.0**54,), (0.0,))

FUNCTIONS = {
    "sqrt": Function(mp.sqrt, [between(0, 4), POSITIVE]),
    "recip": Function(lambda x: 1 / x, [between(-4, 4), ANY]),
    "cbrt": Function(lambda x: mp.sign(x) * mp.cbrt(abs(x)), [between(-9, 9), ANY], ((27.0,), (-0.125,))),
    "exp": Function(mp.exp, EXPONENTIAL, ((0.0,),)),
    "exp2": Function(lambda x: 2**x, [*EXPONENTIAL, by_result(lambda v: v / mp.ln2)], ((0.0,), (10.0,))),
    "exp_m1": Function(mp.expm1, EXPONENTIAL, ((0.0,), (-40.0,))),
    "ln": Function(mp.log, LOGARITHM, ((1.0,),)),
    "ln_1p": Function(
        mp.log1p, [between(-1, 3), between(-0.32, 0.45), binades(high=0), binades(0, 70, (1,)), POSITIVE]
    ),
    "log2": Function(lambda x: mp.log(x) / mp.ln2, LOGARITHM),
    "log10": Function(mp.log10, LOGARITHM),
    "sin": Function(mp.sin, CIRCULAR, QUARTER_TURNS),
    "cos": Function(mp.cos, CIRCULAR, QUARTER_TURNS),
    "tan": Function(mp.tan, CIRCULAR, QUARTER_TURNS),
    "atan": Function(mp.atan, [between(-3, 3), binades(-30, 70), ANY], ((0.0,), (1.0,), (1e60,), (1e200,))),
    "sinh": Function(mp.sinh, [between(-3, 3), *EXPONENTIAL], ((0.0,),)),
    "cosh": Function(mp.cosh, [between(-3, 3), *EXPONENTIAL], ((0.0,),)),
    "tanh": Function(mp.tanh, [*LOGISTIC, by_result(lambda v: v / 2, (1, -1))], ((0.0,), (20.0,))),
    "sigmoid": Function(lambda x: 1 / (1 + mp.exp(-x)), LOGISTIC, ((0.0,), (40.0,))),
    "softplus": Function(softplus, LOGISTIC, ((0.0,), (-800.0,))),
    "erf": Function(lambda x: mp.erf(x) if abs(x) < 1000 else mp.sign(x), ERROR, ((0.0,), (1.0,))),
    "erfc": Function(erfc, ERROR, ((0.0,),)),
    "erfcx": Function(erfcx, ERROR, ((0.0,), (1e5,))),
    "ndtr": Function(ndtr, NORMAL, ((0.0,),)),
    "log_ndtr": Function(
        lambda x: mp.log(ndtr(x)) if x < 0 else mp.log1p(-ndtr(-x)), NORMAL, ((0.0,), (-40.0,), (-1e5,), (12.0,))
    ),
    "ln_gamma": Function(
        ln_gamma,
        [
            *GAMMA,
            POLES,
            near(lambda rng: rng.randint(1, 2)),
            negative_zero(ln_gamma, lambda n: (-n - 0.5, -n - mpf(1e-30)), 17),
        ],
        ((0.5,), (-0.5,), (1.0,), (2.0,), (3.0,), (-1000.5,), (2e305,)),
    ),
    "digamma": Function(
        digamma,
        [
            *GAMMA,
            POLES,
            near(lambda _: 1.4616321449683623),
            negative_zero(digamma, lambda n: (0.01 - n**3, 0.6 - n**3), 40),
        ],
        ((0.5,), (-0.5,), (1.0,), (3.0,), (-1000.5,)),
    ),
    "powi": Function(
        lambda x, n: x ** int(n),
        [
            both(between(-3, 3), whole(-5, 5)),
            both(between(-3, 3), whole(-40, 40)),
            both(ANY, whole(-6, 6)),
            related(binades(-40, 40), EXPONENT, lambda x, v: mp.nint(exponent_for(x, v))),
        ],
        ((-1.0, -(2.0**31)), (1.0000001, -(2.0**31)), (-1.0000001, 2.0**31 - 1)),
    ),
    "powf": Function(
        mp.power,
        [
            both(between(0, 4), between(-6, 6)),
            related(between(0.6, 1.5), EXPONENT, exponent_for),
            related(near(lambda _: 1), EXPONENT, exponent_for),
            related(POSITIVE, EXPONENT, exponent_for),
            both(binades(-60, 60, (1,)), binades(-70, 0)),
            both(between(0, 4), whole(-3, 5)),
        ],
        ((2.0, 0.0), (2.0, 0.5), (1.0, 2.5)),
        variables=2,
    ),
    "atan2": Function(mp.atan2, PLANE, ((0.0, 2.0), (1.0, 0.0), (1.0, 1.0), (1e-250, 1e-50)), variables=2),
    "hypot": Function(mp.hypot, PLANE, ((0.0, 2.0), (3.0, 4.0), (1e-50, 1e-250), (1e-300, 0.0)), variables=2),
    "log_add_exp": Function(
        lambda a, b: max(a, b) + softplus(-abs(a - b)),
        [
            both(between(-3, 3), between(-3, 3)),
            both(binades(high=0), EXPONENT),
            both(binades(-70, 6), between(-50, 0)),
            related(MODERATE, binades(-50, 9), lambda a, gap: a + gap),
            both(ANY, ANY),
        ],
        ((0.0, 0.0), (5.0, 5.0), (-800.0, -801.0)),
        variables=2,
    ),
    "xlogy": Function(
        lambda x, y: x * mp.log(y),
        [both(between(-9, 9), between(0, 4)), both(MODERATE, near(lambda _: 1)), both(ANY, POSITIVE)],
        ((0.0, 2.0), (0.0, 1e-200), (1e-300, 1e-150)),
        variables=2,
    ),
    "asin": Function(mp.asin, UNIT, ((0.0,), (0.5,)), domain=lambda x: abs(x) < 1),
    "acos": Function(mp.acos, UNIT, ((0.0,), (-0.5,)), domain=lambda x: abs(x) < 1),
    "atanh": Function(mp.atanh, UNIT, ((0.0,),), domain=lambda x: abs(x) < 1),
    "asinh": Function(mp.asinh, [between(-1, 1), between(-9, 9), binades(-30, 40), ANY], ((0.0,),)),
    "acosh": Function(
        mp.acosh, [between(1, 3), near(lambda _: 1), binades(0, 40, (1,)), POSITIVE], domain=lambda x: x > 1
    ),
    "log": Function(
        lambda x, base: mp.log(x) / mp.log(base),
        [both(between(0, 9), between(0, 9)), both(near(lambda _: 1), near(lambda _: 1)), both(SHAPE, SHAPE)],
        ((8.0, 2.0), (1.0, 10.0)),
        variables=2,
        domain=lambda _, base: base != 1,
    ),
    "ndtri": Function(ndtri, PROBABILITY, ((0.5,),), domain=lambda p: 0 < p < 1),
    "erfinv": Function(erfinv, [*UNIT, between(0.8, 0.9)], ((0.0,),), domain=lambda x: abs(x) < 1),
    "logit": Function(lambda p: mp.log(p / (1 - p)), PROBABILITY, ((0.5,), (0.25,)), domain=lambda p: 0 < p < 1),
    "trigamma": Function(trigamma, [*GAMMA, POLES], ((1.0,), (-0.5,)), domain=lambda x: x > 0 or x % 1 != 0),
    "exprel": Function(
        lambda x: mp.expm1(x) / x if x else mpf(1), [between(-3, 3), *EXPONENTIAL], ((0.0,), (715.0,), (-1e30,))
    ),
    "ln_1p_rel": Function(
        lambda x: mp.log1p(x) / x if x else mpf(1),
        [between(-1, 3), between(-0.5, 1.3), near(lambda _: -1), binades(high=0), binades(0, 70, (1,)), POSITIVE],
        ((0.0,),),
        domain=lambda x: x > -1,
    ),
    "sinc": Function(mp.sinc, [between(-3, 3), *CIRCULAR], QUARTER_TURNS),
    "log1m_exp": Function(log1m_exp, [between(-2, 0), between(-45, 0), EXPONENT, ANY], domain=lambda x: x < 0),
    "log_diff_exp": Function(
        lambda a, b: a + log1m_exp(b - a),
        [
            both(between(-3, 3), between(-3, 3)),
            both(binades(high=0), EXPONENT),
            both(binades(-70, 6), between(-50, 0)),
            related(MODERATE, binades(-50, 9, (1,)), lambda a, gap: a - gap),
            both(ANY, ANY),
        ],
        ((-800.0, -801.0),),
        variables=2,
        domain=lambda a, b: a > b,
    ),
    "ln_beta": Function(
        ln_beta, SHAPES, ((1.0, 1.0), (0.5, 1e300), (1e15, 1e15)), variables=2, domain=lambda a, b: min(a, b) > 0
    ),
    "ln_poch": Function(
        ln_poch,
        [*SHAPES, both(between(0, 9), binades(-60, 0)), related(SHAPE, between(-1, 0), lambda x, k: x * k)],
        ((1.0, 0.0), (1e300, 1e-10), (1e-200, 2.0), (2.0, 1e200)),
        variables=2,
        domain=lambda x, d: x > 0 and x + d > 0,
    ),
    "log_ndtr_diff": Function(
        log_ndtr_diff,
        [
            both(between(-3, 3), between(-3, 3)),
            both(between(-36, 36), between(-36, 36)),
            related(between(-2, 2), between(0, 2), lambda lo, width: lo + width),
            related(between(-40, 40), binades(-40, 3, (1,)), lambda lo, width: lo + width),
            related(binades(0, 22), between(0, 9), lambda lo, fall: lo + fall / abs(lo)),
            both(binades(-20, 30), binades(-20, 30)),
        ],
        ((-1.0, 1.0), (0.0, 1.0), (-1e9, 3.0), (1e5, 1e9)),
        variables=2,
        domain=lambda lo, hi: lo < hi,
    ),
}
