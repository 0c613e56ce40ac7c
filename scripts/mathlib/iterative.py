"""The iterative special functions in mpmath's arithmetic, and seeded points at which to test them.

Each reference is smooth in its arguments to some 80 digits, so that differences give its fourth derivatives.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from random import Random

from mpmath import mp

Point = tuple[float, ...]
Near = Callable[..., mp.mpf]

DIGITS = 150
# Above this shape, series and fractions are too slow, and a density is nearly normal.
LARGE = 2000
FRACTION_TOLERANCE = 1e-85


@dataclass(frozen=True)
class Function:
    sample: Callable[[Random], Point]
    # Given a point, the function in its neighbourhood.
    near: Callable[..., Near]
    # The unit of each argument, in which partials of one order are compared.
    units: Callable[..., Point]
    # The least size against which the value's error is judged.
    least_size: Callable[..., float] = lambda *_: 1e-30


@cache
def gauss_rule(points: int) -> list[tuple[mp.mpf, mp.mpf]]:
    positions, weights = mp.gauss_quadrature(points, "legendre01")
    return list(zip(positions, weights, strict=True))


def ln_falling_integral(exponent: Near, width: mp.mpf) -> mp.mpf:
    """ln of the integral of exp(exponent(s)) from 0, in the direction of `width`, until it has faded."""
    top = exponent(0)
    total = mp.mpf(0)
    done = 0
    while exponent(done * width) > top - 60:
        total += mp.fsum(weight * mp.exp(exponent((done + s) * width) - top) for s, weight in gauss_rule(24))
        done += 1
    return top + mp.log(total * abs(width))


def falling_width(slope: float, curvature: float) -> mp.mpf:
    return mp.mpf(1) / (abs(slope) / 24 + mp.sqrt(curvature) / 6)


def wanted_tail(ln_tail: mp.mpf, is_wanted: bool) -> mp.mpf:
    if is_wanted:
        return ln_tail
    return mp.log1p(-mp.exp(ln_tail)) if ln_tail > -1e4 else mp.mpf(0)


def fraction(first: mp.mpf, terms: Callable[[int], tuple[mp.mpf, mp.mpf]]) -> mp.mpf:
    """first + a1/(b1 + a2/(b2 + ...)), by Lentz's method."""
    value = forward = first
    backward = mp.mpf(0)
    m = 0
    while m < 2 or abs(forward * backward - 1) > FRACTION_TOLERANCE:
        m += 1
        a, b = terms(m)
        backward = 1 / (b + a * backward)
        forward = b + a / forward
        value *= forward * backward
    return value


def gamma_near(a0: float, x0: float, wants_lower: bool) -> Near:
    is_lower = x0 < max(a0, 60)

    def function(a: mp.mpf, x: mp.mpf) -> mp.mpf:
        ln_edge = a * mp.log(x) - x - mp.loggamma(a)
        if a0 > LARGE:
            width = falling_width(a0 - x0, x0) * (-1 if is_lower else 1)
            ln_factor = ln_falling_integral(lambda s: a * s - x * mp.expm1(s), width)
        elif is_lower:
            ln_factor = mp.log(mp.hyp1f1(1, a + 1, x) / a)
        else:
            ln_factor = -mp.log(fraction(x - a + 1, lambda m: (m * (a - m), x - a + 1 + 2 * m)))
        return wanted_tail(ln_edge + ln_factor, is_lower == wants_lower)

    return function


def ln_lower_beta(a: mp.mpf, b: mp.mpf, x: mp.mpf) -> mp.mpf:
    def terms(n: int) -> tuple[mp.mpf, mp.mpf]:
        m = n // 2
        top = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
        return top * x / ((a + n - 1) * (a + n)), mp.mpf(1)

    return ln_beta_edge(a, b, x) - mp.log(a * fraction(mp.mpf(1), terms))


def ln_beta_edge(a: mp.mpf, b: mp.mpf, x: mp.mpf) -> mp.mpf:
    return a * mp.log(x) + b * mp.log1p(-x) + mp.loggamma(a + b) - mp.loggamma(a) - mp.loggamma(b)


def beta_near(a0: mp.mpf, b0: mp.mpf, x0: mp.mpf) -> Near:
    if min(a0, b0) > LARGE:
        slope = a0 - (a0 + b0) * x0
        width = falling_width(slope, (a0 + b0) * x0 * (1 - x0)) * (-1 if slope > 0 else 1)

        def large(a: mp.mpf, b: mp.mpf, x: mp.mpf) -> mp.mpf:
            ln_factor = ln_falling_integral(lambda s: a * s - (a + b) * mp.log(1 - x + x * mp.exp(s)), width)
            return wanted_tail(ln_beta_edge(a, b, x) + ln_factor, slope > 0)

        return large
    # The fraction of the smaller shape's tail is the quicker, well past the mean.
    reach = min(a0, b0) + 30
    is_lower = x0 < min(0.5, reach / b0) if a0 < b0 else 1 - x0 > min(0.5, reach / a0)
    if min(a0, b0) > 30:
        is_lower = x0 < a0 / (a0 + b0)
    if is_lower:
        return ln_lower_beta
    return lambda a, b, x: wanted_tail(ln_lower_beta(b, a, 1 - x), False)


def student_near(df0: mp.mpf, t0: mp.mpf) -> Near:
    def centre(df: mp.mpf, t: mp.mpf) -> mp.mpf:
        constant = mp.exp(mp.loggamma((df + 1) / 2) - mp.loggamma(df / 2)) / mp.sqrt(mp.pi * df)
        return mp.log(0.5 + t * constant * mp.hyp2f1(0.5, (df + 1) / 2, 1.5, -t * t / df))

    def tail(df: mp.mpf, t: mp.mpf) -> mp.mpf:
        return wanted_tail(ln_lower_beta(df / 2, mp.mpf(0.5), df / (df + t * t)) - mp.log(2), t0 < 0)

    return centre if t0 * t0 < min(df0 / 2, 60) else tail


def ln_peak_integral(exponent: Near, peak: mp.mpf, curvature: mp.mpf) -> mp.mpf:
    """ln of the integral of exp(exponent), which is nearly a normal density, by the trapezoidal rule."""
    step = 0.45 / mp.sqrt(curvature)
    top = exponent(peak)
    return top + mp.log(step * mp.fsum(mp.exp(exponent(peak + k * step) - top) for k in range(-32, 33)))


def bessel_i_near(nu0: mp.mpf, x0: mp.mpf) -> Near:
    if nu0 < 300:
        return lambda nu, x: mp.log(mp.besseli(nu, x, maxterms=10**6))
    # Poisson's integral, DLMF 10.32.2.
    cosine = x0 / (nu0 + mp.hypot(nu0, x0))
    curvature = x0 * cosine + 2 * nu0 / (1 - cosine**2)

    def function(nu: mp.mpf, x: mp.mpf) -> mp.mpf:
        integral = ln_peak_integral(lambda t: x * mp.cos(t) + 2 * nu * mp.log(mp.sin(t)), mp.acos(cosine), curvature)
        return nu * mp.log(x / 2) - mp.log(mp.pi) / 2 - mp.loggamma(nu + 0.5) + integral

    return function


def bessel_k_near(nu0: mp.mpf, x0: mp.mpf) -> Near:
    radius = mp.hypot(nu0, x0)
    if radius > 100:
        peak = mp.asinh(nu0 / x0)
        return lambda nu, x: ln_peak_integral(lambda t: nu * t - x * mp.cosh(t), peak, radius) - mp.log(2)

    def function(nu: mp.mpf, x: mp.mpf) -> mp.mpf:
        with mp.workdps(2 * DIGITS + int(x0)):
            # The formula has a removable singularity at a whole order.
            nu += mp.mpf(10) ** (20 - DIGITS)
            return mp.log(mp.pi / 2 * (mp.besseli(-nu, x) - mp.besseli(nu, x)) / mp.sinpi(nu))

    return function


def bivariate_normal(x: mp.mpf, y: mp.mpf, rho: mp.mpf) -> mp.mpf:
    """Plackett's integral of the density over the correlation, from -1. It runs along u = atanh(correlation)."""

    def exponent(u: mp.mpf) -> mp.mpf:
        growth = mp.exp(2 * u)
        squares = (x + y) ** 2 * (1 + 1 / growth) + (x - y) ** 2 * (1 + growth)
        return u - mp.log(1 + growth) - squares / 8

    with mp.workdps(70):
        start = mp.atanh(rho)
        # The exponent is concave, so its peak is found by trisection.
        low, high = mp.mpf(-40), start
        for _ in range(60):
            third = (high - low) / 3
            low, high = (low + third, high) if exponent(low + third) < exponent(high - third) else (low, high - third)
        top = exponent(high)
        total = mp.mpf(0)
        for direction, limit in [(-1, mp.inf), (1, start - high)]:
            done = mp.mpf(0)
            while done < limit and exponent(high + direction * done) > top - 140:
                here = high + direction * done
                width = min(mp.mpf(1), limit - done)
                while exponent(here) - exponent(here + direction * width) > 25:
                    width /= 2
                heights = (w * mp.exp(exponent(here + direction * width * s) - top) for s, w in gauss_rule(40))
                total += width * mp.fsum(heights)
                done += width
    return max(0, mp.ncdf(min(x, y)) - mp.ncdf(-max(x, y))) + mp.exp(top) * total / mp.pi


def bivariate_near(x0: mp.mpf, y0: mp.mpf, rho0: mp.mpf) -> Near:
    is_most = min(x0, y0) > 0
    outside = mp.ncdf(-x0) + mp.ncdf(-y0) - bivariate_normal(-x0, -y0, rho0) if is_most else 0
    start = 1 - outside if is_most else bivariate_normal(x0, y0, rho0)

    def function(x1: mp.mpf, y1: mp.mpf, rho1: mp.mpf) -> mp.mpf:
        """Adds the integral of the gradient, which has a closed form, along the very short line from the point."""
        change = mp.mpf(0)
        for s, weight in gauss_rule(5):
            x, y, rho = (old + s * (new - old) for old, new in [(x0, x1), (y0, y1), (rho0, rho1)])
            sd = mp.sqrt(1 - rho * rho)
            by_x = mp.npdf(x) * mp.ncdf((y - rho * x) / sd) if x1 != x0 else 0
            by_y = mp.npdf(y) * mp.ncdf((x - rho * y) / sd) if y1 != y0 else 0
            by_rho = mp.npdf(x) * mp.npdf((y - rho * x) / sd) / sd
            change += weight * (by_x * (x1 - x0) + by_y * (y1 - y0) + by_rho * (rho1 - rho0))
        return mp.log1p(change - outside) if is_most else mp.log(start + change)

    return function


def log_uniform(rng: Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def shape(rng: Random) -> float:
    whole = float(rng.randint(1, 6))
    ordinary = log_uniform(rng, 0.05, 50)
    return rng.choice([whole, ordinary, ordinary, log_uniform(rng, 10, 1e4), log_uniform(rng, 1e-10, 1e15)])


def spread(rng: Random) -> float:
    """A number of deviations from a centre."""
    return rng.gauss(0, rng.choice([0.3, 1, 2, 8]))


def gamma_point(rng: Random) -> Point:
    a = shape(rng)
    central = max(a, 0.5) * math.exp(spread(rng) / math.sqrt(max(a, 1)))
    return a, rng.choice([central, central, central, a * log_uniform(rng, 1e-3, 1e3), log_uniform(rng, 1e-30, 1e30)])


def beta_point(rng: Random) -> Point:
    a = shape(rng)
    b = shape(rng)
    central = max(a, 0.5) / max(b, 0.5) * math.exp(spread(rng) / math.sqrt(max(min(a, b), 1)))
    odds = rng.choice([central, central, central, log_uniform(rng, 0.01, 100), log_uniform(rng, 1e-30, 1e15)])
    return a, b, min(odds / (1 + odds), 1 - 2**-53)


def student_point(rng: Random) -> Point:
    far = rng.choice([-1, 1]) * log_uniform(rng, 1e-10, 1e30)
    return max(shape(rng), 1e-3), rng.choice([spread(rng), spread(rng), spread(rng), rng.uniform(-3, 3), far])


def bessel_point(rng: Random) -> Point:
    nu = rng.choice([0.0, shape(rng), shape(rng), shape(rng), rng.uniform(0, 40)])
    wide = log_uniform(rng, 1e-30, 1e30)
    return nu, rng.choice(
        [rng.uniform(0, 40), log_uniform(rng, 1e-3, 1e3), max(nu, 1) * log_uniform(rng, 0.1, 10), wide]
    )


def bivariate_point(rng: Random) -> Point:
    extreme = rng.choice([-1, 1]) * (1 - log_uniform(rng, 1e-8, 0.1))
    x = spread(rng)
    y = rng.choice([spread(rng), spread(rng), rng.choice([-x, x]) + spread(rng) / 10])
    return x, y, rng.choice([rng.uniform(-1, 1), rng.uniform(-1, 1), extreme])


def bessel_units(nu: float, x: float) -> Point:
    return max(nu, 1), x


FUNCTIONS = {
    "log_gammainc": Function(gamma_point, lambda a, x: gamma_near(a, x, True), lambda a, x: (a, x)),
    "log_gammaincc": Function(gamma_point, lambda a, x: gamma_near(a, x, False), lambda a, x: (a, x)),
    "log_betainc": Function(beta_point, beta_near, lambda a, b, x: (a, b, min(x, 1 - x))),
    "log_stdtr": Function(student_point, student_near, lambda df, t: (df, max(abs(t), min(1, math.sqrt(df))))),
    "log_bessel_i": Function(bessel_point, bessel_i_near, bessel_units, lambda nu, _: max(nu, 1)),
    "log_bessel_k": Function(bessel_point, bessel_k_near, bessel_units, lambda nu, _: max(nu, 1)),
    "log_ndtr2": Function(
        bivariate_point, bivariate_near, lambda x, y, rho: (max(abs(x), 1), max(abs(y), 1), 1 - abs(rho))
    ),
}
