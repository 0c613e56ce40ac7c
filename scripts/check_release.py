"""Checks rowjet as a user would get it. See docs/testing.md."""

import argparse
import hashlib
import os
import re
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from check_hosts import mpi, r_package
from check_python import dask, wheels
from workspace import ROOT, files, metadata, output, published

CHECKS = ["features", "cudarc", "frozen", "special", "emulated", "platforms", "semver", "git", "package"]
# What every package must hold.
PAPERS = ["LICENSE-APACHE", "LICENSE-MIT", "README.md"]

# The release that every later one must stay compatible with, and the crate that was written against it.
RELEASE = "b9ae259"
FROZEN = ROOT / "tests/release-0.1"
FROZEN_SHA256 = "fcfb6cac7e211c678fa3de5279ce81013af00e3a6cff5df0ed9f530d89da018d"
# rowjet-abi and rowjet-templates have no stable interface, and the tool cannot read rowjet-macros. rowjet-c, rowjet-python
# and rowjet-python-build belong here as soon as `RELEASE` is one that has them.
STABLE_CRATES = ["rowjet", "rowjet-codegen", "rowjet-fit", "rowjet-math", "rowjet-runtime"]
# Each version reads the rustdoc output of only a few toolchains. This one reads that of Rust 1.95.
SEMVER_VERSION = "0.51.0"

# Cargo's flags for running under qemu-user: on x86-64 without FMA or AVX, and on AArch64.
NEHALEM = ["--config=target.x86_64-unknown-linux-gnu.runner='qemu-x86_64 -cpu Nehalem'"]
AARCH64 = [
    "--target=aarch64-unknown-linux-gnu",
    "--config=target.aarch64-unknown-linux-gnu.linker='aarch64-linux-gnu-gcc'",
    "--config=target.aarch64-unknown-linux-gnu.runner='qemu-aarch64 -L /usr/aarch64-linux-gnu'",
]
# What an emulator runs of `rowjet-conformance`. The rest only tests the generator, on hundreds of programs.
EMULATED_TARGETS = ["cases", "contract", "declared", "random", "shipped"]
NOT_EMULATED = ["branches::", "storage::", "values_are_the_same_at_every_order"]
PLATFORMS = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"]

BESIDE_CUDARC = """
[package]
name = "beside-cudarc"
edition = "2024"

[lib]
path = "lib.rs"

[dependencies]
cudarc = {{ version = "0.19", default-features = false, features = {features} }}
rowjet-runtime = {{ path = '{runtime}', default-features = false, features = ["cuda-any-version"] }}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    known: dict[str, Callable[[], None]] = {
        "features": without_cuda,
        "cudarc": beside_cudarc,
        "frozen": frozen,
        "special": special,
        "emulated": emulated,
        "platforms": platforms,
        "semver": lambda: semver(options.package or STABLE_CRATES),
        "git": from_git,
        "package": from_packages,
        "r": r_package,
        "mpi": mpi,
        "python": wheels,
        "dask": dask,
        "costs": costs,
    }
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(known)}; the default is those up to package")
    parser.add_argument("--package", action="append", choices=STABLE_CRATES, help="have semver check only these")
    options = parser.parse_args()
    checks = options.checks or CHECKS
    if unknown := set(checks) - set(known):
        parser.error(f"there is no check called {unknown.pop()}")
    # Other people's crates are then built once.
    os.environ.update(CARGO_TARGET_DIR=metadata()["target_directory"], CARGO_PROFILE_DEV_DEBUG="line-tables-only")
    os.environ.update(CARGO_INCREMENTAL="0", INSTA_UPDATE="no")
    for check in checks:
        known[check]()
        print(f"ok: {check}", flush=True)


def outside(check: Callable[[Path, Path], None]) -> Callable[[], None]:
    """Gives a check a clone of the last commit, and an empty folder."""

    def run() -> None:
        with tempfile.TemporaryDirectory() as clone, tempfile.TemporaryDirectory() as folder:
            output("git", "clone", "--quiet", ROOT, clone)
            check(Path(clone), Path(folder))

    return run


def frozen() -> None:
    """The frozen crate is as it was written, and `cargo test` runs all of it."""
    folder = FROZEN.relative_to(ROOT)
    if frozen_digest() != FROZEN_SHA256:
        sys.exit(f"error: {folder} has changed, and must never be edited; restore it and keep the old interface")

    workspace = metadata()
    defaults = [package for package in workspace["packages"] if package["id"] in workspace["workspace_default_members"]]
    tested = {Path(target["src_path"]) for package in defaults for target in package["targets"] if target["test"]}
    for test in ("tests/main.rs", "command-line/main.rs"):
        if FROZEN / test not in tested:
            sys.exit(f"error: `cargo test` does not run {folder / test}; restore its entry in Cargo.toml")


def frozen_digest() -> str:
    """The SHA-256 of a listing of each file's own SHA-256 and name."""
    named = {file.relative_to(FROZEN).as_posix(): file for file in files(str(FROZEN))}
    listing = "".join(f"{hashlib.sha256(named[name].read_bytes()).hexdigest()}  {name}\n" for name in sorted(named))
    return hashlib.sha256(listing.encode()).hexdigest()


def semver(crates: list[str]) -> None:
    """cargo-semver-checks finds no breaking change since the release."""
    tool = "cargo-semver-checks"
    root = Path(os.environ["CARGO_TARGET_DIR"], "semver-tools")
    if not (program := shutil.which(tool)):
        # cargo does nothing if this version is there already.
        cargo(ROOT, "install", "--locked", "--root", root, f"{tool}@{SEMVER_VERSION}")
        program = str(root / "bin" / tool)
    # Going by the version numbers, a step from 0.1 to 0.2 would be allowed to break anything.
    flags = [f"--baseline-rev={RELEASE}", "--release-type=minor", *(f"--package={name}" for name in crates)]
    print("$", tool, "semver-checks", *flags, flush=True)
    if subprocess.run([program, "semver-checks", *flags], cwd=ROOT, check=False).returncode:
        sys.exit(f"error: {tool} could not show that the interface of {RELEASE} is kept")


@outside
def from_git(clone: Path, folder: Path) -> None:
    crate = downstream(clone, folder, f'git = "{clone.as_uri()}"')
    use(crate, "--git", clone.as_uri(), "rowjet")


@outside
def from_packages(clone: Path, folder: Path) -> None:
    packages = published()
    cargo(clone, "package", "--no-verify", *(f"--package={package['name']}" for package in packages))
    unpacked = {package["name"]: folder / f"{package['name']}-{package['version']}" for package in packages}
    for name, path in unpacked.items():
        with tarfile.open(Path(os.environ["CARGO_TARGET_DIR"], f"package/{path.name}.crate")) as archive:
            archive.extractall(folder, filter="data")
        if missing := [paper for paper in PAPERS if not (path / paper).is_file()]:
            sys.exit(f"error: the package of {name} lacks {', '.join(missing)}")
        if stray := [it.name for it in path.iterdir() if it.name in ("tests", "benches", "snapshots", "scripts")]:
            sys.exit(f"error: the package of {name} holds {', '.join(stray)}")

    # The packages stand in for crates.io.
    (folder / ".cargo").mkdir()
    patches = "".join(f"{name} = {{ path = '{path}' }}\n" for name, path in unpacked.items())
    (folder / ".cargo/config.toml").write_text(f"[patch.crates-io]\n{patches}")
    crate = downstream(clone, folder, f'version = "{packages[0]["version"]}"')
    use(crate, "--path", unpacked["rowjet"])

    used = output("cargo", "tree", "--prefix=none", "--edges=no-dev", cwd=unpacked["rowjet"]).split()
    for name in unpacked.keys() - used:
        cargo(unpacked[name], "check")


def special() -> None:
    flags = ["--locked", "--package=rowjet-test-features", "--no-default-features", "--features=cuda,special"]
    cargo(ROOT, "clippy", *flags, "--test=special", "--bench=special", "--", "-Dwarnings")
    cargo(ROOT, "test", *flags, "--test=special")
    if "ROWJET_REFERENCE_DATA" in os.environ:
        cargo(ROOT, "test", *flags, "--test=special", "--", "--ignored", "lung::")


def emulated() -> None:
    """Other processors pass the conformance tests and give this one's bits."""
    digests = ["cargo", "--quiet", "run", "--locked", "--package=rowjet-test-portable"]
    expected = output(*digests).splitlines()
    conformance = ["--locked", "--package=rowjet-conformance", *(f"--test={target}" for target in EMULATED_TARGETS)]
    for name, flags in [("Nehalem", NEHALEM), ("AArch64", AARCH64)]:
        lines = output(*digests, *flags).splitlines()
        if different := [line for line, wanted in zip(lines, expected, strict=True) if line != wanted]:
            sys.exit("\n".join([f"error: {name} gives other bits in", *different]))
        print(f"{name}: all {len(lines)} digests agree", flush=True)
        cargo(ROOT, "test", *conformance, *flags, "--", *(f"--skip={name}" for name in NOT_EMULATED))
    runtime = ["--locked", "--package=rowjet-runtime", "--no-default-features", "--lib"]
    cargo(ROOT, "test", *runtime, *AARCH64, "--", "kernel::", "reduce::")


def platforms() -> None:
    """The published libraries compile for Windows and macOS. Nothing is linked or run."""
    packages = [f"--package={package['name']}" for package in published()]
    cargo(ROOT, "check", "--locked", "--lib", *packages, *(f"--target={target}" for target in PLATFORMS))


def without_cuda() -> None:
    # A Python module always has the GPU path.
    names = [package["name"] for package in published() if package["name"] != "rowjet-python"]
    flags = ["--no-default-features", *(f"--package={name}" for name in names)]
    # The generator has little to do here, so optimising it would take longer than it saves.
    check = ["check", "--locked", "--config=profile.dev.package.rowjet-codegen.opt-level=0", *flags]
    cargo(ROOT, *check)
    cargo(ROOT, *check, "--features=rowjet/flexible")
    if "cudarc" in output("cargo", "tree", "--edges=no-dev", *flags):
        sys.exit("error: cudarc is built even without the cuda feature")


def beside_cudarc() -> None:
    """The runtime compiles in a crate that has made its own choice of cudarc's CUDA version and linking."""
    for features in (["cuda-11080", "dynamic-loading"], ["cuda-12040", "dynamic-linking"]):
        with tempfile.TemporaryDirectory() as folder:
            crate = Path(folder)
            shutil.copy(ROOT / "Cargo.lock", crate)
            (crate / "Cargo.toml").write_text(BESIDE_CUDARC.format(runtime=ROOT / "runtime", features=features))
            (crate / "lib.rs").write_text(
                "pub fn on(context: std::sync::Arc<cudarc::driver::CudaContext>) -> Option<rowjet_runtime::Device> {\n"
                "    rowjet_runtime::Device::from_stream(context.default_stream()).ok()\n}\n"
            )
            cargo(crate, "check")


@outside
def costs(clone: Path, folder: Path) -> None:
    """Release builds from nothing. The limits are for 2 idle cores."""
    crate = clone / "examples/downstream"
    shutil.copy(clone / "Cargo.lock", crate)
    cargo(clone, "fetch")
    cargo(crate, "fetch")
    within = [timed("examples/downstream, from clean", 90, crate, folder / "downstream")]
    for declaration in crate.glob("programs/*.rs"):
        declaration.write_text(declaration.read_text().replace("1.0", "1.5"))
    within.append(timed("examples/downstream, after an edit to its declaration", 10, crate, folder / "downstream"))
    within.append(timed("rowjet, from clean", 300, clone, folder / "rowjet", "--package=rowjet"))
    if not all(within):
        sys.exit("error: a build is over its limit")


def timed(name: str, limit: float, crate: Path, target: Path, *flags: str) -> bool:
    def processor() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start, used = time.monotonic(), processor()
    cargo(crate, "build", "--release", f"--target-dir={target}", *flags)
    seconds = time.monotonic() - start
    print(f"{name}: {seconds:.1f} s, limit {limit} s; {processor() - used:.1f} s of CPU time", flush=True)
    return seconds < limit


def downstream(clone: Path, folder: Path, source: str) -> Path:
    """A copy of the README's crate that takes rowjet from another source, and its other crates afresh."""
    crate = folder / "downstream"
    shutil.copytree(clone / "examples/downstream", crate, ignore=shutil.ignore_patterns("Cargo.lock"))
    manifest = crate / "Cargo.toml"
    manifest.write_text(re.sub(r'path = "[^"]*"', source, manifest.read_text()))
    return crate


def use(crate: Path, *source: str | Path) -> None:
    """Runs and tests the crate, installs the command line, and has that read the crate's declaration."""
    cargo(crate, "run")
    cargo(crate, "test")
    cargo(crate, "install", "--debug", "--root", crate.parent, *source)
    if "hessian 3 of 3" not in (report := output(crate.parent / "bin/rowjet", "check", crate / "programs")):
        sys.exit(f"error: the installed command printed\n{report}")


def cargo(folder: Path, *arguments: str | Path) -> None:
    print("$ cargo", *arguments, flush=True)
    if subprocess.run(["cargo", "--quiet", *arguments], cwd=folder, check=False).returncode:
        sys.exit(f"error: that failed in {folder}")


if __name__ == "__main__":
    main()
