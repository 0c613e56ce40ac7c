"""Builds a folder that runs every GPU test, example and benchmark on a machine without cargo. See docs/testing.md."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

from workspace import ROOT, Json, metadata, output

REASON = "needs a GPU"
FEATURES = "--features=rowjet/flexible,rowjet-test-features/special"
RUNNER = ROOT / "scripts/runner"
PEERS = ROOT / "benches/peers"
# Optimising these takes a third of the build, for CPU kernels that no GPU test runs.
UNOPTIMISED = ["rowjet-conformance", "rowjet-conformance-optimised"]
# `--quick` adds the other packages that hold generated code.
UNOPTIMISED_IF_QUICK = [
    "rowjet",
    "rowjet-model-examples",
    "rowjet-test-features",
    "rowjet-test-manual",
    "rowjet-release-0-1",
]
# These have no test that cargo can run on a GPU.
LEFT_OUT = [
    "lifetimes",
    "mortality",
    "rowjet-c",
    "rowjet-python*",
    "rowjet-test-machine-code",
    "rowjet-test-portable",
    "rowjet-test-python",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "bundle/gpu", help="default: bundle/gpu")
    parser.add_argument("--quick", action="store_true", help="optimise no CPU kernel, and build no peer")
    options = parser.parse_args()
    folder: Path = options.folder
    if folder.exists() and any(folder.iterdir()) and not (folder / "contents.json").exists():
        parser.error(f"{folder} holds something that is not a bundle")
    data = Path(os.environ.get("ROWJET_REFERENCE_DATA") or parser.error("ROWJET_REFERENCE_DATA is not set"))
    if not data.is_dir():
        parser.error(f"ROWJET_REFERENCE_DATA names no folder: {data}")

    programs = workspace_programs(options.quick) + ([] if options.quick else peer_programs())
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(RUNNER, folder, ignore=shutil.ignore_patterns("__pycache__"))
    scripts = [file for file in sorted(PEERS.iterdir()) if file.is_file()]
    contents = {
        "commit": output("git", "describe", "--always", "--dirty").strip(),
        "programs": programs,
        "peers": [script.name for script in scripts if is_peer(script)],
    }
    (folder / "contents.json").write_text(json.dumps(contents, indent=1))
    pack(folder / "files.tar.xz", programs, scripts, data)

    tests = [f"{program['name']}/{test}" for program in programs for test in program["tests"]]
    kinds = [program["kind"] for program in programs]
    print(
        f"{folder}: {sum(file.stat().st_size for file in folder.iterdir()) / 2**20:.1f} MiB, {len(tests)} tests,",
        f"{kinds.count('example')} examples, {kinds.count('bench')} benchmarks,",
        f"{kinds.count('peer') + len(contents['peers'])} peers",
    )
    for rule, patterns in tomllib.loads((RUNNER / "plan.toml").read_text())["tests"].items():
        for pattern in patterns:
            if not any(fnmatchcase(test, pattern) for test in tests):
                print(f"warning: no test matches {pattern}, under `{rule}` in plan.toml", file=sys.stderr)


def is_peer(script: Path) -> bool:
    return script.suffix == ".R" or (script.suffix == ".py" and "__main__" in script.read_text())


def is_example(target: Json) -> bool:
    return target["kind"] in (["example"], ["bin"]) and Path(target["src_path"]).is_relative_to(ROOT / "examples")


def workspace_programs(is_quick: bool) -> list[Json]:
    packages = [it for it in metadata()["packages"] if not any(fnmatchcase(it["name"], name) for name in LEFT_OUT)]
    targets = [target for package in packages for target in package["targets"]]
    chosen = [f"--{it['kind'][0]}={it['name']}" for it in targets if it["kind"] == ["bench"] or is_example(it)]
    chosen += [f"--exclude={name}" for name in LEFT_OUT]
    unoptimised = UNOPTIMISED + (UNOPTIMISED_IF_QUICK if is_quick else [])
    chosen += [f"--config=profile.release.package.{name}.opt-level=0" for name in unoptimised]
    programs = [described(artifact) for artifact in build(ROOT, "--workspace", "--tests", FEATURES, *chosen)]
    return [program for program in programs if program["kind"] in ("bench", "example") or program["tests"]]


def peer_programs() -> list[Json]:
    """The executables of the packages under benches/peers, which stand outside the workspace."""
    shared = f"--target-dir={metadata()['target_directory']}"
    built = [artifact for file in sorted(PEERS.glob("*/Cargo.toml")) for artifact in build(file.parent, shared)]
    return [described(artifact) | {"kind": "peer"} for artifact in built]


def build(folder: Path, *flags: str) -> list[Json]:
    messages = output("cargo", "build", "--release", "--message-format=json-render-diagnostics", *flags, cwd=folder)
    executables = [message for message in map(json.loads, messages.splitlines()) if message.get("executable")]
    # The tests of a procedural macro start only under cargo, which tells them where the compiler's libraries are.
    return [executable for executable in executables if executable["target"]["kind"] != ["proc-macro"]]


def described(artifact: Json) -> Json:
    kind = artifact["target"]["kind"][0]
    path = artifact["executable"]
    is_test = kind != "bench" and artifact["profile"]["test"]
    return {
        "name": artifact["target"]["name"],
        "kind": "test" if is_test else "example" if is_example(artifact["target"]) else kind,
        "file": Path(path).name,
        "built": path,
        "package": str(Path(artifact["manifest_path"]).parent.relative_to(ROOT)),
        "tests": gpu_tests(path) if is_test else [],
    }


def gpu_tests(executable: str) -> list[str]:
    """A listing leaves out the reasons. A run of only ignored tests prints them, and runs nothing."""
    ignored = re.findall(r"^(\S+): test$", output(executable, "--list", "--ignored"), re.MULTILINE)
    report = output(executable, "--exact", *ignored) if ignored else ""
    return sorted(re.findall(rf"^test (\S+) .*ignored, {REASON}", report, re.MULTILINE))


def pack(path: Path, programs: list[Json], scripts: list[Path], data: Path) -> None:
    # A higher preset takes several times as long, to save a fifth.
    with tarfile.open(path, "w:xz", preset=1, dereference=True) as archive, tempfile.TemporaryDirectory() as scratch:
        for program in programs:
            stripped = Path(scratch, program["file"])
            subprocess.run(["strip", "-o", stripped, program["built"]], check=True)
            archive.add(stripped, f"bin/{stripped.name}")
        for script in scripts:
            archive.add(script, f"peers/{script.name}")
        archive.add(data, "data")


if __name__ == "__main__":
    main()
