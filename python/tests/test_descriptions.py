"""Docstrings, signatures and type stubs."""

import ast
import importlib
import inspect
import pydoc
import shutil
import subprocess
import sys
from pathlib import Path

import kinds
import pytest


def test_help_shows_the_declaration() -> None:
    text = pydoc.plain(pydoc.render_doc(kinds.bowl))
    assert 'A "bowl" with a \\ in its docs.' in text
    assert "order2(data=None, *, x, log_scale, target, out=None, device=None)" in text
    assert "log_scale: One float64 for the whole batch." in text
    assert "Identity = 0, Square = 4" in kinds.linked.order0.__doc__


@pytest.mark.parametrize("package", ["kinds", "mortality", "rowjet"])
def test_the_stubs_have_each_program_and_signature(package: str) -> None:
    module = importlib.import_module(package)
    [path] = Path(module.__path__[0]).glob("*.pyi")
    statements = ast.parse(path.read_text()).body
    classes = {it.name: it for it in statements if isinstance(it, ast.ClassDef)}
    for program in module.programs.values():
        name = type(program).__name__
        assert getattr(module, name) is program
        stub = classes[f"_rj_program_{name}"]
        assert ast.get_docstring(stub, clean=False) == program.description.docs
        declared = {
            it.name: [argument.arg for argument in it.args.args + it.args.kwonlyargs]
            for it in stub.body
            if isinstance(it, ast.FunctionDef)
        }
        functions = {key: getattr(program, key) for key, it in vars(type(program)).items() if type(it) is staticmethod}
        assert declared == {key: list(inspect.signature(function).parameters) for key, function in functions.items()}
        for method, [first, *_] in program.description.methods.items():
            fields = {ast.unparse(it.target) for it in classes[f"_rj_{method}_of_{name}"].body if hasattr(it, "target")}
            assert fields == {field.name for field in first.fields} | {"placement"}


USER = """
import mortality, numpy as np
out = mortality.gompertz.order2(eta=np.zeros(2), growth=0.1, time=[1, 2], died=True)
total: float = out.value.sum() + out.hessian(0, 1)[0]
model = mortality.gompertz.model(eta=mortality.free(0), growth=mortality.free(1), time=[1.0], died=True)
error: mortality.Error | None = None
stop: int = model.fit().stop
mortality.gompertz.order2(eta=0, growth=0, time=0, dead=True)
mortality.gompertz.order3
"""


def test_mypy_finds_a_users_mistakes_and_none_in_the_package(tmp_path: Path) -> None:
    (tmp_path / "user.py").write_text(USER)
    package = importlib.import_module("rowjet").__path__[0]
    command = [sys.executable, "-m", "mypy", "--config-file", Path(__file__).parents[1] / "pyproject.toml"]
    shutil.copytree(package, tmp_path / "rowjet", ignore=shutil.ignore_patterns("*.so"))
    checked = subprocess.run([*command, "user.py", "rowjet"], cwd=tmp_path, capture_output=True, text=True, check=False)
    places = {line.partition(": error:")[0] for line in checked.stdout.splitlines() if ": error:" in line}
    assert places == {"user.py:7", "user.py:8", "user.py:9"}, checked.stdout + checked.stderr
