"""The examples in docstrings print what they show. They may use the packages without importing them."""

import dataclasses
import doctest
import importlib
import inspect
import math
from pathlib import Path

import numpy as np
import pytest
import sympy

import approx
import bounds
import qdepth
import verify

ROOT = Path(__file__).resolve().parents[1]
SOURCES = [path for name in ("approx", "bounds", "verify", "qdepth") for path in (ROOT / name).rglob("*.py")]
MODULES = sorted(
    ".".join(p.relative_to(ROOT).with_suffix("").parts) for p in SOURCES if b">>> " in p.read_bytes()
)
NAMES = {"approx": approx, "bounds": bounds, "verify": verify, "math": math, "np": np, "sympy": sympy}


@pytest.mark.parametrize("module", MODULES)
def test_examples_print_what_the_docstring_shows(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert doctest.testmod(importlib.import_module(module), extraglobs=NAMES).failed == 0


@pytest.mark.parametrize("package", [approx, bounds, verify, qdepth], ids=lambda package: package.__name__)
def test_every_exported_function_and_class_documents_its_arguments_and_has_an_example(package):
    lacking = {}
    for name in package.__all__:
        value = getattr(package, name)
        if not (inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value))):
            continue
        text = value.__doc__ or ""
        needed = ["Examples:", ">>> "]
        if not inspect.isclass(value):
            signature = inspect.signature(value)
            needed += [f"{argument}:" for argument in signature.parameters]
            needed += [] if signature.return_annotation in (None, "None") else ["Returns:"]
        elif dataclasses.is_dataclass(value):
            # A field may be described by the class that it is inherited from.
            text += "".join(parent.__doc__ or "" for parent in value.__mro__[1:])
            needed += [f"{field.name}:" for field in dataclasses.fields(value) if field.name[0] != "_"]
        if missing := [part for part in needed if part not in text]:
            lacking[name] = missing

    assert lacking == {}
