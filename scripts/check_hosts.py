"""Checks the examples that need R or MPI. check_release.py runs these. See docs/testing.md."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from workspace import ROOT, output


def r_package() -> None:
    """examples/r passes `R CMD check` with no note, against the library of examples/c."""
    require("R", "R and its package survival")
    output("cargo", "build", "--quiet", "--locked", "--package=lifetimes")
    built = Path(os.environ["CARGO_TARGET_DIR"], "debug")
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "lifetimes.h").write_text(output(built / "lifetimes-header"))
        for library in built.glob("liblifetimes.*"):
            (Path(folder) / library.name).symlink_to(library)
        output("R", "CMD", "build", ROOT / "examples/r", cwd=Path(folder))
        command = ["R", "CMD", "check", "--no-manual", *map(str, Path(folder).glob("*.tar.gz"))]
        # Without this, R asks CRAN for its list of packages.
        (Path(folder) / "profile").write_text("options(repos = character())\n")
        variables = {**os.environ, "LIFETIMES_DIR": folder, "R_PROFILE_USER": f"{folder}/profile"}
        report = subprocess.run(command, cwd=folder, env=variables, check=False, stdout=subprocess.PIPE, text=True)
    if "Status: OK" not in report.stdout:
        sys.exit(f"error: R CMD check printed\n{report.stdout}")


def mpi() -> None:
    """examples/mpi has the bits of one process on one, two and three ranks."""
    require("mpiexec", "MPICH or Open MPI, with its headers, and libclang")
    crate = ROOT / "examples/mpi"
    shutil.copy(ROOT / "Cargo.lock", crate)
    output("cargo", "fmt", "--check", cwd=crate)
    output("cargo", "build", "--quiet", cwd=crate)
    program = Path(os.environ["CARGO_TARGET_DIR"], "debug/fit-over-mpi")
    alone = output(program, "--alone")
    if "converged: true" not in alone:
        sys.exit(f"error: one process printed\n{alone}")
    for ranks in "123":
        if (together := output("mpiexec", "-n", ranks, program)) != alone:
            sys.exit(f"error: one process printed\n{alone}and {ranks} ranks printed\n{together}")


def require(program: str, what: str) -> None:
    if not shutil.which(program):
        sys.exit(f"error: `{program}` is not on PATH; install {what}")
