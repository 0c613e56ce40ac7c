"""A fit over more data than a worker can hold. It is for a release build."""

import os
from pathlib import Path
from typing import Any

import pytest
from clusters import assert_same_fit, cluster, kill_a_worker, read_row_groups, read_whole, weibull, write_files

pytestmark = pytest.mark.slow

# A worker takes about 300 MB before it has read anything, and Dask pauses one at 80% of its limit.
MEMORY_LIMIT = 650e6
GUESS = [1, 0.5, -0.25, *[0] * 32, -0.5]


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("parquet")
    write_files(folder, [[122_880, 122_880, 40_001 + 997 * number] for number in range(25)], noise_columns=32)
    assert sum(file.stat().st_size for file in folder.iterdir()) > 3 * MEMORY_LIMIT
    return folder


@pytest.fixture(scope="module")
def expected(folder: Path) -> Any:
    return weibull(read_whole(folder)).fit(guess=GUESS)


@pytest.mark.parametrize(("workers", "one_dies"), [(3, True), (2, False), (1, False)])
def test_the_fit_has_the_bits_of_one_process(folder: Path, expected: Any, workers: int, one_dies: bool) -> None:
    with cluster(workers, MEMORY_LIMIT) as client:
        before = set(client.run(os.getpid).values())
        progress, killed = kill_a_worker(client, 1.0) if one_dies else (False, [])
        assert_same_fit(weibull(read_row_groups(folder)).fit(guess=GUESS, progress=progress), expected)
        # No other worker was restarted for want of memory.
        assert before - set(client.run(os.getpid).values()) == set(killed) and len(killed) == one_dies
