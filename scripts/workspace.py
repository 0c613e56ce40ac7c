"""What cargo knows of the checkout."""

import json
import subprocess
from pathlib import Path
from typing import Any, TypeAlias

ROOT = Path(__file__).resolve().parent.parent

Json: TypeAlias = dict[str, Any]


def output(*command: str | Path, cwd: Path = ROOT) -> str:
    """What a command prints. Its errors go to the terminal, and its failure is an exception."""
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def metadata(folder: Path = ROOT) -> Json:
    described: Json = json.loads(output("cargo", "metadata", "--no-deps", "--format-version=1", cwd=folder))
    return described


def published() -> list[Json]:
    """The packages that go to crates.io."""
    return [package for package in metadata()["packages"] if package["publish"] != []]


def files(*patterns: str) -> list[Path]:
    """The files that git does not ignore, committed or not."""
    listed = output("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns)
    return [ROOT / name for name in listed.split("\0") if (ROOT / name).is_file()]
