"""The values of special functions on one core, by scipy.special and NumPy. Ours is the benchmark `special`.

Where SciPy has a function but not its logarithm, the function alone is timed.
"""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from figures import report
from numpy.typing import NDArray
from scipy import special

Column: TypeAlias = NDArray[np.float64]
Function: TypeAlias = Callable[..., Column]

ROWS = 1 << 16
# Each argument steps through its range by the square root of one of these.
PRIMES = [2, 3, 5]

SAME: dict[str, Function] = {
    "asin": np.arcsin,
    "acos": np.arccos,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "ndtri": special.ndtri,
    "erfinv": special.erfinv,
    "logit": special.logit,
    "trigamma": lambda x: special.zeta(2, x),
    "ln_beta": special.betaln,
    "exprel": special.exprel,
    "sinc": lambda x: special.sinc(x / np.pi),
}
EXPONENTIAL: dict[str, Function] = {
    "ln_poch": special.poch,
    "log_gammainc": special.gammainc,
    "log_gammaincc": special.gammaincc,
    "log_betainc": special.betainc,
    "log_stdtr": special.stdtr,
    "log_bessel_i": special.iv,
    "log_bessel_k": special.kv,
}


def nanoseconds(function: Function, columns: list[Column]) -> float:
    """The median processor time for a row in 9 calls, after one to warm up."""
    times = []
    for _ in range(10):
        start = time.thread_time_ns()
        function(*columns)
        times.append(time.thread_time_ns() - start)
    return statistics.median(times[1:]) / ROWS


def main() -> None:
    for line in (Path(__file__).parent / "special_cases.txt").read_text().splitlines():
        name, total, *bounds = line.split()
        function = (SAME | EXPONENTIAL).get(name)
        if function is None:
            continue
        ranges = [(float(low), float(high)) for low, high in zip(bounds[::2], bounds[1::2], strict=True)]
        counts = np.arange(1, ROWS + 1)
        columns = [
            low + (high - low) * (counts * np.sqrt(p) % 1) for (low, high), p in zip(ranges, PRIMES, strict=False)
        ]
        values = function(*columns)
        found = np.abs(values if name in SAME else np.log(values)).sum()
        assert abs(found / float(total) - 1) < 1e-9, f"{name}: {found}"
        report(f"{name}, scipy", nanoseconds(function, columns), "ns")


if __name__ == "__main__":
    main()
