"""Runs commands against the clock, and keeps what they print."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias


class Status(StrEnum):
    OK = "ok"
    FAILED = "FAILED"
    LATE = "OUT OF TIME"
    PASSED_OVER = "passed over"


# A status and its cause.
Verdict: TypeAlias = tuple[Status, str]


@dataclass
class Job:
    name: str
    command: list[str]
    # From the exit status and the output.
    judge: Callable[[int, str], Verdict]
    folder: Path
    alone: bool = False
    environment: dict[str, str] = field(default_factory=dict)


@dataclass
class Outcome:
    job: Job
    status: Status
    cause: str
    seconds: float
    output: str

    def __str__(self) -> str:
        return f"{self.status:11} {self.seconds:5.1f} s  {self.job.name}" + (f": {self.cause}" if self.cause else "")


class Pool:
    def __init__(self, workers: int, limit: float, budget: float) -> None:
        """`limit` is the seconds that one job may take, and `budget` those that all may."""
        self.workers, self.limit, self.deadline = workers, limit, time.monotonic() + budget
        self.running: set[int] = set()

    def run(self, jobs: list[Job]) -> Iterator[Outcome]:
        """Each outcome as it comes. The jobs that run alone are last."""
        for alone, workers in [(False, self.workers), (True, 1)]:
            with ThreadPoolExecutor(workers) as threads:
                for done in as_completed([threads.submit(self.one, job) for job in jobs if job.alone == alone]):
                    yield done.result()

    def stop(self) -> None:
        """Ends the running jobs, and starts no more."""
        self.deadline = 0
        for group in list(self.running):
            kill(group)

    def one(self, job: Job) -> Outcome:
        start = time.monotonic()
        if start >= self.deadline:
            return Outcome(job, Status.LATE, "not started", 0, "")
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                environment = os.environ | job.environment
                process = subprocess.Popen(
                    job.command, cwd=job.folder, env=environment, stdout=log, stderr=log, process_group=0
                )
            except OSError as error:
                return Outcome(job, Status.FAILED, str(error), 0, "")
            self.running.add(process.pid)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(min(self.limit, self.deadline - start))
            late = process.returncode is None or self.deadline == 0
            kill(process.pid)
            self.running.remove(process.pid)
            code = process.wait()
            log.seek(0)
            output = log.read()
        status, cause = job.judge(code, output)
        return Outcome(job, Status.LATE if late else status, cause, time.monotonic() - start, output)


def kill(group: int) -> None:
    """Ends a job and whatever it started."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
