"""Parquet files, a cluster on this machine, and the Weibull model of both. The tests and the benchmark share these."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask.dataframe
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import rowjet
import support
from distributed import Client, LocalCluster


@contextmanager
def cluster(workers: int, memory_limit: Any = None) -> Iterator[Client]:
    """Worker processes of one thread each. Everything listens on the loopback address only."""
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as local,
        Client(local) as client,
    ):
        yield client


def kill_a_worker(client: Any, after_seconds: float) -> tuple[Any, list[int]]:
    """A progress callback that kills a worker's process during the third pass, and the list that gains its id."""
    victim = min(client.run(os.getpid).values())
    killed: list[int] = []

    def progress(point: Any) -> None:
        if point.iterations == 1:
            killed.append(victim)
            threading.Timer(after_seconds, os.kill, [victim, signal.SIGKILL]).start()

    return progress, killed


def write_files(folder: Path, files: list[list[int]], noise_columns: int = 0) -> None:
    """A Parquet file for each list, with row groups of those lengths."""
    for number, groups in enumerate(files):
        columns = support.lifetimes(sum(groups), seed=number)
        noise = np.random.default_rng([number, 1]).normal(size=(noise_columns, sum(groups)))
        table = pa.table(columns | {f"noise{at}": column for at, column in enumerate(noise)})
        path = folder / f"{number:04}.parquet"
        with pyarrow.parquet.ParquetWriter(path, table.schema, compression="none", use_dictionary=False) as writer:
            for start, rows in zip(np.cumsum([0, *groups]), groups, strict=False):
                writer.write_table(table.slice(start, rows))


def read_row_groups(folder: Path) -> Any:
    return dask.dataframe.read_parquet(folder, split_row_groups=True)


def read_whole(folder: Path) -> Any:
    return pd.read_parquet(sorted(folder.glob("*.parquet")))


def weibull(frame: Any, device: Any = None) -> Any:
    """The same call serves pandas and Dask."""
    covariates = [name for name in frame.columns if name not in ("log_time", "event")]
    eta = rowjet.linear([1, *covariates])
    log_scale = rowjet.free(1 + len(covariates))
    return rowjet.weibull.model(frame, eta=eta, log_scale=log_scale, log_time="log_time", event="event", device=device)


def assert_same_fit(found: Any, expected: Any) -> None:
    assert found.converged and (found.passes, found.names) == (expected.passes, expected.names)
    for field in ("coefficients", "covariance", "log_likelihood"):
        support.assert_same_bits(getattr(found, field), getattr(expected, field))
