"""Checks of the Python packages as a user would get them, for `check_release.py`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from workspace import ROOT, metadata, output

TEST_PACKAGES = ["dask[array,dataframe,distributed]", "maturin", "pytest", "scipy"]
EXAMPLE = "import mortality; assert mortality.gompertz.order0(eta=0, growth=0, time=2, died=False).value == 2"


def wheels() -> None:
    """The package works from a wheel and from a git URL, each in a new environment. So does the example's wheel."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python = environment(folder / "from a wheel")
        run(python, "-m", "pip", "wheel", "--quiet", "--no-deps", f"--wheel-dir={folder}", ROOT / "python")
        run(python.parent / "maturin", "build", f"--out={folder}", cwd=ROOT / "examples/python")
        run(python, "-m", "pip", "install", "--quiet", *folder.glob("*.whl"))
        run(python, "-c", EXAMPLE, cwd=folder)
        run(python, "-m", "pytest", "tests/test_shipped.py", cwd=ROOT / "python")
        run(python, "benches/calls.py", cwd=ROOT / "python")

        python = environment(folder / "from git")
        url = f"git+{ROOT.as_uri()}@{output('git', 'rev-parse', 'HEAD').strip()}#subdirectory=python"
        run(python, "-m", "pip", "install", "--quiet", url)
        run(python, "-m", "pytest", "tests/test_shipped.py", cwd=ROOT / "python")


def dask() -> None:
    """A fit over 2 GB of Parquet has the bits of one process on one, two and three small workers, one of which dies."""
    with tempfile.TemporaryDirectory() as name:
        python = environment(Path(name))
        run(python, "-m", "pip", "install", "--quiet", ROOT / "python")
        run(python, "-m", "pytest", "-m", "slow", "tests/test_large_data.py", cwd=ROOT / "python")


def environment(folder: Path) -> Path:
    """The interpreter of a new virtual environment. The tests will find the Rust program that they compare with."""
    # Otherwise the tests might import another copy of the package.
    os.environ.pop("PYTHONPATH", None)
    # As maturin does, this leaves Python's symbols to the interpreter, so no libpython is needed.
    os.environ["PYO3_BUILD_EXTENSION_MODULE"] = "1"
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/python", "-m", "pip", "install", "--quiet", *TEST_PACKAGES)
    run("cargo", "build", "--locked", "--release", "--package=rowjet-python-shipped", "--example=peer")
    os.environ["ROWJET_PEER"] = str(Path(metadata()["target_directory"], "release/examples/peer"))
    return folder / "bin/python"


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    print("$", *command, flush=True)
    if subprocess.run(command, cwd=cwd, check=False).returncode:
        sys.exit(f"error: {Path(command[0]).name} failed")
