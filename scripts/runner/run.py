"""Runs this bundle's GPU tests, examples, benchmarks and peers. Exits with 1 if any fails or runs out of time."""

import argparse
import ctypes
import json
import math
import os
import shlex
import signal
import sys
import tarfile
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path

from jobs import Job, Outcome, Pool, Status
from stages import FIGURE, Stages

BUNDLE = Path(__file__).resolve().parent
STAGES = ["tests", "sanitizer", "benchmarks", "peers"]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("logs", type=Path, help="the folder for summary.txt, figures.tsv and a log of each stage")
    add("--stages", nargs="+", choices=STAGES, default=STAGES)
    add("--only", nargs="+", default=[], metavar="PATTERN", help="such as 'masks/*', 'bench/cg' or 'peer/*_torch'")
    add("--skip", nargs="+", default=[], metavar="PATTERN")
    add("--parts", nargs="+", default=[], metavar="NAME=WORDS", help="arguments of a benchmark or peer: 'cg=gpu ring'")
    add("--limit", type=float, default=120, metavar="SECONDS", help="for each item (default: 120)")
    add("--budget", type=float, default=math.inf, metavar="SECONDS", help="for each stage")
    add("--jobs", type=int, default=os.cpu_count(), help="test processes at once (default: one for each core)")
    add("--source", type=Path, default=Path(), help="the checkout (default: this folder)")
    add("--list", action="store_true", help="print the commands, and run none")
    options = parser.parse_args()
    if not (options.source / "Cargo.toml").is_file():
        parser.error(f"{options.source.resolve()} is not the checkout: name that with --source")
    if options.jobs < 1 or not all("=" in part for part in options.parts):
        parser.error("--jobs takes a positive number, and --parts takes NAME=WORDS")
    return options


def main() -> int:
    options = arguments()
    contents = json.loads((BUNDLE / "contents.json").read_text())
    plan = tomllib.loads((BUNDLE / "plan.toml").read_text())
    parts = dict(part.split("=", 1) for part in options.parts)
    with tempfile.TemporaryDirectory() as scratch:
        stages = Stages(contents, plan, Path(scratch), options.source.resolve(), options.only, options.skip, parts)
        jobs: dict[str, list[Job]] = {stage: list(getattr(stages, stage)()) for stage in options.stages}
        if not any(jobs.values()):
            sys.exit("error: nothing was chosen")
        if options.list:
            print("\n".join(f"{stage}: {shlex.join(job.command)}" for stage in jobs for job in jobs[stage]))
            return 0
        with tarfile.open(BUNDLE / "files.tar.xz") as archive:
            archive.extractall(scratch, filter="data")
        os.environ.update(ROWJET_REFERENCE_DATA=f"{scratch}/data", PYTHONUNBUFFERED="1")
        return run(jobs, options, f"commit {contents['commit']}, {gpu()}, {os.cpu_count()} cores")


def run(jobs: dict[str, list[Job]], options: argparse.Namespace, heading: str) -> int:
    print(heading, flush=True)
    options.logs.mkdir(parents=True, exist_ok=True)
    outcomes: list[Outcome] = []
    totals = []
    for stage, chosen in jobs.items():
        start = time.monotonic()
        pool = Pool(options.jobs, options.limit, options.budget)
        for number in [signal.SIGINT, signal.SIGTERM]:
            signal.signal(number, lambda *_, pool=pool: pool.stop())
        counts: Counter[Status] = Counter()
        for outcome in pool.run(chosen):
            record(outcome, stage, options.logs)
            outcomes.append(outcome)
            counts[outcome.status] += 1
        tally = ", ".join(f"{count} {status}" for status, count in counts.items()) or "nothing chosen"
        totals.append(f"{stage}: {tally}, in {time.monotonic() - start:.0f} s")
        options.budget = options.budget if pool.deadline else 0

    passed = all(outcome.status in (Status.OK, Status.PASSED_OVER) for outcome in outcomes)
    exceptions = [str(outcome) for outcome in outcomes if outcome.status != Status.OK]
    summary = "\n".join(["", *exceptions, heading, *totals, "PASSED" if passed else "FAILED"])
    append(options.logs / "summary.txt", summary)
    print(summary)
    return 0 if passed else 1


def record(outcome: Outcome, stage: str, logs: Path) -> None:
    """Written at once, so that a run that is cut short leaves what it had."""
    print(outcome, flush=True)
    append(logs / "summary.txt", str(outcome))
    append(logs / f"{stage}.log", f"## {outcome}\n$ {shlex.join(outcome.job.command)}\n{outcome.output}")
    for figure in FIGURE.findall(outcome.output) if stage in ("benchmarks", "peers") else []:
        append(logs / "figures.tsv", figure)


def append(path: Path, line: str) -> None:
    with path.open("a") as file:
        print(line, file=file)


def gpu() -> str:
    """The first GPU's name. Holding the driver open also spares each job the wait for it to start."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
        name = ctypes.create_string_buffer(256)
    except OSError:
        return "no CUDA driver"
    return "no GPU" if driver.cuInit(0) or driver.cuDeviceGetName(name, len(name), 0) else name.value.decode()


if __name__ == "__main__":
    sys.exit(main())
