"""Timing and reporting for the peers, as `benches/support/mod.rs` has them for the benchmarks."""

import statistics
import time
from collections.abc import Callable


def seconds(call: Callable[[], object], wait: Callable[[], object] = lambda: None) -> float:
    """One call. `wait` returns when the device is idle."""
    wait()
    start = time.perf_counter()
    call()
    wait()
    return time.perf_counter() - start


def median(call: Callable[[], object], wait: Callable[[], object] = lambda: None) -> float:
    """Median seconds of 9 calls, after one to warm up."""
    return statistics.median([seconds(call, wait) for _ in range(10)][1:])


def report(name: str, value: float, unit: str) -> None:
    """Prints one figure as `name<TAB>value<TAB>unit`."""
    print(f"{name}\t{value:.3f}\t{unit}", flush=True)
