"""The jobs of each stage, and what counts as passing."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from jobs import Job, Status, Verdict

FIGURE = re.compile(r"^[^\t\n]+\t[^\t\n]+\t[^\t\n]+$", re.MULTILINE)
INTERPRETERS = {".py": sys.executable, ".R": "Rscript"}
NO_SUCH_COMMAND = 127
# Some tests provoke an error from the driver, and the runtime checks every call anyway. By default the sanitizers that
# run at once have 10 ports between them.
SANITIZER = ["compute-sanitizer", "--error-exitcode=9", "--report-api-errors=no", "--max-connections=128"]
# Tracking the device's heap makes `malloc` overflow a thread's default stack. Only rows in users' own kernels call it.
MEMCHECK = ["--check-device-heap", "no"]
# Tests that share a process share the cost of a CUDA context. The sanitizer runs one launch of a process at a time.
TESTS_IN_A_PROCESS = 8
SANITIZED_IN_A_PROCESS = 4


@dataclass
class Stages:
    contents: dict[str, Any]
    plan: dict[str, Any]
    unpacked: Path
    source: Path
    only: list[str]
    skip: list[str]
    # Arguments for benchmarks and peers, by name.
    parts: dict[str, str]

    def tests(self) -> Iterator[Job]:
        for program in self.programs("test"):
            for test in self.chosen(program, "large", without=["alone"]):
                yield self.test_job(program, [test])
        for program in self.programs("test"):
            for batch in batches(self.chosen(program, without=["large", "alone"]), TESTS_IN_A_PROCESS):
                yield self.test_job(program, batch)
            for test in self.chosen(program, "alone"):
                yield self.test_job(program, [test], alone=True)
        for program in self.programs("example"):
            if self.wanted(name := f"example/{program['name']}"):
                words = self.plan["examples"].get(program["name"], "").split()
                command = [self.executable(program), *(word.format(data=self.unpacked / "data") for word in words)]
                yield Job(name, command, exited_well, self.source, environment={"ROWJET_DEVICE": "required"})

    def sanitizer(self) -> Iterator[Job]:
        for tool in ["racecheck", "memcheck", "synccheck"]:
            left_out = ["large", "alone", "child_processes"] + (["no_shared_memory"] if tool != "memcheck" else [])
            for program in self.programs("test"):
                for batch in batches(self.chosen(program, without=left_out), SANITIZED_IN_A_PROCESS):
                    job = self.test_job(program, batch)
                    command = [*SANITIZER, f"--tool={tool}", *(MEMCHECK if tool == "memcheck" else []), *job.command]
                    # racecheck loses track of launches that come from several threads at once.
                    command += ["--test-threads=1"] if tool == "racecheck" else []
                    yield Job(f"{tool} {job.name}", command, partial(sanitized, batch), job.folder)

    def benchmarks(self) -> Iterator[Job]:
        return self.timed("bench", {program["name"]: [self.executable(program)] for program in self.programs("bench")})

    def peers(self) -> Iterator[Job]:
        paths = [self.unpacked / "peers" / name for name in self.contents["peers"]]
        # env has a status of its own for a missing interpreter.
        scripts = {path.stem: ["env", INTERPRETERS[path.suffix], str(path)] for path in paths}
        return self.timed("peer", scripts | {it["name"]: [self.executable(it)] for it in self.programs("peer")})

    def timed(self, kind: str, commands: dict[str, list[str]]) -> Iterator[Job]:
        for name, command in commands.items():
            if self.wanted(f"{kind}/{name}"):
                yield Job(f"{kind}/{name}", command + self.parts.get(name, "").split(), measured, self.source, True)

    def programs(self, kind: str) -> list[dict[str, Any]]:
        return [program for program in self.contents["programs"] if program["kind"] == kind]

    def executable(self, program: dict[str, Any]) -> str:
        return str(self.unpacked / "bin" / program["file"])

    def wanted(self, name: str) -> bool:
        return matches(name, self.only or ["*"]) and not matches(name, self.skip)

    def chosen(self, program: dict[str, Any], rule: str = "", *, without: list[str] | None = None) -> list[str]:
        """The program's wanted tests that are under `rule` of the plan, if one is given, and under none of `without`."""
        rules = self.plan["tests"]
        required = rules[rule] if rule else ["*"]
        refused = [it for other in without or [] for it in rules[other]]
        names = {f"{program['name']}/{test}": test for test in program["tests"]}
        return [names[it] for it in names if self.wanted(it) and matches(it, required) and not matches(it, refused)]

    def test_job(self, program: dict[str, Any], tests: list[str], alone: bool = False) -> Job:
        name = f"{program['name']}/{tests[0]}" + (f" and {len(tests) - 1} more" if tests[1:] else "")
        command = [self.executable(program), "--ignored", "--exact", *tests]
        return Job(name, command, partial(all_passed, tests), self.source / program["package"], alone)


def matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def batches(tests: list[str], most: int) -> list[list[str]]:
    """Dealt in turn, since neighbours tend to be alike in cost."""
    count = -(-len(tests) // most)
    return [tests[first::count] for first in range(count)]


def exited_well(code: int, output: str) -> Verdict:
    last = output.strip().rpartition("\n")[2][:200]
    return (Status.OK, "") if code == 0 else (Status.FAILED, f"exit status {code}: {last}")


def all_passed(tests: list[str], code: int, output: str) -> Verdict:
    if f"test result: ok. {len(tests)} passed" in output:
        return exited_well(code, output)
    unfinished = [test for test in tests if f"test {test} ... ok" not in output]
    return Status.FAILED, ", ".join(unfinished) if tests[1:] else f"exit status {code}"


def sanitized(tests: list[str], code: int, output: str) -> Verdict:
    # A warning of racecheck's leaves the exit status 0.
    summaries = re.findall(r"^=+ \w+ SUMMARY: (.*)", output, re.MULTILINE)
    if findings := [summary for summary in summaries if not summary.startswith("0 ")]:
        return Status.FAILED, findings[0]
    verdict = all_passed(tests, code, output)
    return verdict if summaries or verdict[0] != Status.OK else (Status.FAILED, "the sanitizer printed no summary")


def measured(code: int, output: str) -> Verdict:
    if code == NO_SUCH_COMMAND and output.startswith("env:"):
        return Status.PASSED_OVER, output.strip()
    if code and (missing := re.search(r"No module named .*|there is no package called .*", output)):
        return Status.PASSED_OVER, missing[0]
    if skipped := re.search(r"^(skipping|passing over) .*", output, re.MULTILINE):
        return Status.FAILED, skipped[0][:200]
    return exited_well(code, output) if code or FIGURE.search(output) else (Status.FAILED, "it printed no figure")
