"""A fit over more data than the workers can hold. It is for a release build."""

import os
from pathlib import Path

import pytest
from clusters import assert_same_fit, cluster, kill_a_worker, read_row_groups, read_whole, weibull, write_files


@pytest.mark.slow
def test_data_far_larger_than_the_workers_memory(tmp_path: Path) -> None:
    memory_limit = 450e6
    write_files(tmp_path, [[122_880, 122_880, 40_001 + 997 * number] for number in range(50)], noise_columns=32)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) > 3 * 3 * memory_limit
    guess = [1, 0.5, -0.25, *[0] * 32, -0.5]
    expected = weibull(read_whole(tmp_path)).fit(guess=guess)
    for workers in (1, 2, 3):
        with cluster(workers, memory_limit) as client:
            before = set(client.run(os.getpid).values())
            progress, killed = kill_a_worker(client, 1.0) if workers == 3 else (False, [])
            assert_same_fit(weibull(read_row_groups(tmp_path)).fit(guess=guess, progress=progress), expected)
            # No other worker was restarted for want of memory.
            assert before - set(client.run(os.getpid).values()) == set(killed)
