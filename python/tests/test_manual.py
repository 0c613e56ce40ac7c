"""Runs the Python blocks of the manual. Those of one page run in order, and share their variables."""

import re
from pathlib import Path
from typing import Any

import clusters
import dask
import pandas as pd
import pytest
import support

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
BLOCKS = {name: re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL) for name, text in PAGES.items()}


def run(name: str, *, with_torch: bool = False) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for number, block in enumerate(BLOCKS[name], 1):
        if with_torch or "import torch" not in block:
            exec(compile(block, f"{name}, Python block {number}", "exec"), variables)  # noqa: S102
    return variables


@pytest.mark.parametrize("name", sorted(name for name, blocks in BLOCKS.items() if blocks and name != "dask.md"))
def test_a_page_runs(name: str) -> None:
    run(name)


@pytest.mark.frameworks
@pytest.mark.parametrize("name", sorted(name for name, blocks in BLOCKS.items() if "import torch" in "".join(blocks)))
def test_a_page_runs_with_torch(name: str) -> None:
    run(name, with_torch=True)


def test_the_dask_page_fits(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "lifetimes").mkdir()
    pd.DataFrame(support.lifetimes(500)).to_parquet(tmp_path / "lifetimes/0.parquet", row_group_size=200)
    monkeypatch.chdir(tmp_path)
    # The page's `Client()` then joins this small cluster.
    with clusters.cluster(workers=1) as ours, dask.config.set({"scheduler-address": ours.scheduler.address}):
        variables = run("dask.md")
        variables["client"].close()
    assert variables["solution"].converged
