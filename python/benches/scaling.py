"""Times a Weibull fit over Parquet files on more and more workers, and checks its bits. See docs/dask.md."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from clusters import assert_same_fit, cluster, read_row_groups, read_whole, weibull, write_files

COVARIATES = 32
# The true coefficients, from which a fit takes few passes.
GUESS = [1, 0.5, -0.25, *[0] * (COVARIATES - 2), -0.5]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    doubling = [2**power for power in range((os.cpu_count() or 1).bit_length())]
    parser.add_argument("--workers", type=int, nargs="+", default=doubling, help="default: 1, 2, 4 and on to the cores")
    parser.add_argument("--files", type=int, default=32, help="each has three row groups, and about 90 MB")
    parser.add_argument("--memory-limit", default="650MB", help="of each worker")
    parser.add_argument("--device", default="off", choices=["off", "auto", "required"])
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [[122_880, 122_880, 80_001 + 97 * number] for number in range(options.files)]
        write_files(folder, files, noise_columns=COVARIATES - 2)
        print(f"rows\t{sum(map(sum, files))}\t")
        print(f"files\t{sum(file.stat().st_size for file in folder.iterdir()) / 1e9:.3f}\tGB")
        expected = weibull(read_whole(folder), "off").fit(guess=GUESS)
        for workers in options.workers:
            with cluster(workers, options.memory_limit):
                model = weibull(read_row_groups(folder), options.device)
                start = time.perf_counter()
                solution = model.fit(guess=GUESS)
                seconds = time.perf_counter() - start
            assert_same_fit(solution, expected)
            print(f"a pass on {workers} workers\t{seconds / solution.passes:.3f}\ts", flush=True)


if __name__ == "__main__":
    main()
