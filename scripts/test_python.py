"""Builds the Python modules for debugging, lays them out as their wheels would, and runs pytest. See docs/testing.md.

Any arguments that it does not know go to pytest.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from workspace import ROOT, metadata, output

# For each package of cargo's, its Python package and the name of its extension module within that.
MODULES = {
    "rowjet-python-shipped": ("rowjet", "_programs"),
    "rowjet-test-python": ("kinds", "kinds"),
    "mortality": ("mortality", "mortality"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--package", action="append", choices=MODULES, help="build only these")
    options, for_pytest = parser.parse_known_args()
    site = Path(metadata()["target_directory"], "python")
    chosen = [f"--package={package}" for package in options.package or MODULES]
    build(["--lib", "--examples", *chosen], site)
    pytest = [sys.executable, "-m", "pytest", *for_pytest]
    os.environ.update(PYTHONPATH=str(site), ROWJET_PEER=str(site.parent / "debug/examples/peer"))
    sys.exit(subprocess.run(pytest, cwd=ROOT / "python", check=False).returncode)


def build(selection: list[str], site: Path) -> None:
    # As maturin does, this leaves Python's symbols to the interpreter.
    os.environ["PYO3_BUILD_EXTENSION_MODULE"] = "1"
    printed = output("cargo", "build", "--locked", "--message-format=json-render-diagnostics", *selection)
    names = {package["id"]: package["name"] for package in metadata()["packages"]}
    generated = {}
    for message in map(json.loads, printed.splitlines()):
        name = names.get(message.get("package_id"))
        if name not in MODULES:
            continue
        if message["reason"] == "build-script-executed":
            generated[name] = Path(message["out_dir"])
        elif "cdylib" in message["target"]["kind"] and not message["profile"]["test"]:
            install(site, *MODULES[name], generated[name], Path(message["filenames"][0]))


def install(site: Path, package: str, module: str, generated: Path, library: Path) -> None:
    folder = site / package
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(generated, folder, ignore=shutil.ignore_patterns("*.rs", "*.list"))
    (folder / f"{module}.abi3.so").symlink_to(library)
    if module == package:
        (folder / "__init__.py").write_text(f"from .{module} import *\n")
    else:
        shutil.copytree(ROOT / "python/src" / package, folder, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
