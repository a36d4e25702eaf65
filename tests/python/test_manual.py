"""The Python code in the manual runs, and the type stubs describe the compiled module."""

import ast
import doctest
import re
from pathlib import Path

import pytest

import abut

DOCS = Path(__file__).parents[2] / "docs"


def blocks_of(page):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text(), flags=re.S)
    assert blocks
    return blocks


@pytest.mark.parametrize(
    "block",
    [
        pytest.param(block, id=f"{page}-{n}", marks=[pytest.mark.gpu] if "cuda" in block else [])
        for page in ("../README", "python", "batches", "atomistic")
        for n, block in enumerate(blocks_of(page))
    ],
)
def test_block(block):
    for module in re.findall(r"^(?:import|from) (\w+)", block, flags=re.M):
        pytest.importorskip(module)
    assert "assert" in block
    exec(block, {})


def test_docstring():
    outcome = doctest.testmod(abut)
    assert outcome.attempted and not outcome.failed


def test_stubs():
    stubs = ast.parse(Path(abut.__file__).with_name("_native.pyi").read_text())
    described = {
        (kind.name, method.name): [argument.arg for argument in method.args.args]
        for kind in stubs.body
        if isinstance(kind, ast.ClassDef)
        for method in kind.body
        if isinstance(method, ast.FunctionDef) and not method.decorator_list
    }
    compiled = {
        (name, method): ["self", *re.findall(r"(\w+): ", function.__doc__)]
        for name, kind in vars(abut._native).items()
        if isinstance(kind, type)
        for method, function in vars(kind).items()
        if type(function).__name__ == "nb_method"
    }
    assert described == compiled != {}
