"""The global settings of libraries that change a trial's numbers, and that a worker would not share."""

import importlib
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import Any, NamedTuple


class Setting(NamedTuple):
    """One setting of a library: its value on import, and how to read and change it."""

    default: object
    read: Callable[[ModuleType], object]
    write: Callable[[ModuleType, Any], object]


SETTINGS = {
    "torch": Setting(
        "float32",
        lambda torch: str(torch.get_default_dtype()).removeprefix("torch."),
        lambda torch, name: torch.set_default_dtype(getattr(torch, name)),
    ),
    "mpmath": Setting(53, lambda mpmath: mpmath.mp.prec, lambda mpmath, n: setattr(mpmath.mp, "prec", n)),
    "decimal": Setting(
        28,
        lambda decimal: decimal.getcontext().prec,
        lambda decimal, n: setattr(decimal.getcontext(), "prec", n),
    ),
    "bounds.statements.catalogue": Setting(
        {},
        lambda catalogue: catalogue.own_statements(),
        lambda catalogue, own: catalogue.replace_own_statements(own),
    ),
}


def current() -> dict[str, object]:
    """The settings that differ from their defaults, by library."""
    values = {name: SETTINGS[name].read(sys.modules[name]) for name in SETTINGS if name in sys.modules}
    return {name: value for name, value in values.items() if value != SETTINGS[name].default}


@contextmanager
def applied(values: Mapping[str, object]) -> Iterator[None]:
    """Use `values` inside the block. Whatever the block itself sets is undone too."""
    before = current()
    _change_to(values)
    try:
        yield
    finally:
        _change_to(before)


def _change_to(values: Mapping[str, object]) -> None:
    now = current()
    for name in now.keys() | values.keys():
        if now.get(name) != values.get(name):
            SETTINGS[name].write(importlib.import_module(name), values.get(name, SETTINGS[name].default))
