"""Times a call on one row, and a call on a million rows beside the same call from Rust. See docs/python.md."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import rowjet

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import from_rust

ROW = {"q0": -0.6, "q1": 0.5, "qd": 1.1, "slope": 0.4, "weight": 1.0, "event": 1.0, "z": 0.3, "cov": 0.6}
ROUNDS = 5


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    forms: dict[str, Callable[[float], Any]] = {"floats": float, "arrays": np.atleast_1d, "lists": lambda it: [it]}
    for name, form in forms.items():
        row = {key: form(value) for key, value in ROW.items()}
        report(f"one row, of {name}", 1e6 * min(seconds(row, calls=200) for _ in range(100)), "us")

    random = np.random.default_rng(1)
    rows = {key: value * random.uniform(0.9, 1.1, 10**6) for key, value in ROW.items()}
    rows["event"] = random.integers(0, 2, 10**6).astype(float)
    python: list[float] = []
    rust: list[float] = []
    # Taken in turn, so that a change in the machine's load falls on both alike.
    for _ in range(ROUNDS):
        times = from_rust("time", list(rows.values()))
        rust += list(times)
        python += [seconds(rows, calls=1, device="off") for _ in times]
    for name, summary in (("least", min), ("median", statistics.median)):
        report(f"10^6 rows, Python, {name}", 1e3 * summary(python), "ms")
        report(f"10^6 rows, Rust, {name}", 1e3 * summary(rust), "ms")


def seconds(arguments: dict[str, Any], calls: int, **options: Any) -> float:
    """The mean time of some calls. Each allocates its results and frees them."""
    start = time.perf_counter()
    for _ in range(calls):
        rowjet.marginal_slope.order2(**arguments, scale=0.7, **options)
    return (time.perf_counter() - start) / calls


def report(name: str, value: float, unit: str) -> None:
    print(f"{name}\t{value:.3f}\t{unit}", flush=True)


if __name__ == "__main__":
    main()
