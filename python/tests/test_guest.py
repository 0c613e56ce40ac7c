"""Sharing a process with Python: threads, Ctrl-C and forks."""

import multiprocessing
import signal
import threading
from typing import Any

import kinds
import numpy as np
import pytest

# These rows would take days.
ENDLESS = {"x": np.broadcast_to(1.0, 2**40), "steps": 10_000}


@pytest.fixture(autouse=True)
def _ctrl_c_interrupts() -> None:
    # A shell starts a background job with Ctrl-C ignored, and the endless calls would then never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def test_another_thread_runs_during_a_call_and_ctrl_c_ends_it() -> None:
    # The timer can fire only if the call has released the interpreter.
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        kinds.spin.order0_reduced(**ENDLESS, device="off")
    assert kinds.spin.order0(x=0, steps=1).value == 1


def test_ctrl_c_ends_a_fit() -> None:
    model = kinds.bowl.model(x=[kinds.free(0), 0], log_scale=0, target=ENDLESS["x"][: 2**34])
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(device="off")


def total(rows: int) -> Any:
    return kinds.spin.order0_reduced(x=np.zeros(rows), steps=1, device=kinds.Device("off", threads=2)).value


def test_a_forked_child_can_call() -> None:
    assert total(300_000) == 300_000
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(total, [300_000]).get(60) == 300_000
