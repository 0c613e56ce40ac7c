"""What several tests use."""

import os
import subprocess
from typing import Any

import numpy as np


def assert_same_bits(found: Any, expected: Any) -> None:
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes(), f"{found} != {expected}"


def lifetimes(rows: int, seed: int = 1) -> dict[str, Any]:
    """Right-censored Weibull times, where ln T = 1 + 0.5 age - 0.25 treated + exp(-0.5) W."""
    random = np.random.default_rng(seed)
    age = random.normal(size=rows)
    treated = random.integers(0, 2, rows)
    log_time = 1 + 0.5 * age - 0.25 * treated + np.exp(-0.5) * np.log(random.exponential(size=rows))
    return {"age": age, "treated": treated, "log_time": np.minimum(log_time, 1.5), "event": log_time < 1.5}


def from_rust(task: str, columns: list[Any]) -> Any:
    """The numbers that `peer.rs` gives for some columns."""
    sent = np.array(columns, dtype=np.float64).tobytes()
    command = [os.environ["ROWJET_PEER"], task, str(len(columns))]
    return np.frombuffer(subprocess.run(command, input=sent, stdout=subprocess.PIPE, check=True).stdout)
