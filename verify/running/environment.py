"""The environment variables and the command line, as a trial's code reads them.

A variable that the code names is part of its snapshot. One whose name the code computes can only be seen
as it is read, and is then an input of the trial, as a file is.
"""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager

from verify.running.local_code import is_installed

READERS = {"environ", "getenv", "expandvars"}
PASS_READS_ON = ("os", "collections.abc", "posixpath", "ntpath")
"""The modules that read a variable on behalf of their caller."""
ALL_NAMES = "*"
"""This stands for the list of the variables' names."""


def named(words: Set[str]) -> dict[str, str]:
    """The variables among the words of some code, if that code reads the environment at all."""
    if words.isdisjoint(READERS):
        return {}
    return {name: os.environ[name] for name in _names() if name in words}


def spelt_out(words: Set[str]) -> frozenset[str] | None:
    """The words that could name a variable, or None if code with these words reads no variable."""
    return None if words.isdisjoint(READERS) else frozenset(filter(str.isidentifier, words))


def value_of(name: str) -> object:
    """A variable's value, or None if it is not set."""
    return _names() if name == ALL_NAMES else os.environ.get(name) if _counts(name) else None


def _names() -> list[str]:
    return sorted(filter(_counts, os.environ))


def _counts(name: str) -> bool:
    # The shell sets `_`, which in code is an unused name. The sweep itself sets the numbers of threads.
    return name != "_" and not name.endswith("_NUM_THREADS")


@contextmanager
def watching(note: Callable[[str], None]) -> Iterator[None]:
    """Inside the block, call `note` with the name of each variable that the user's own code reads."""

    def note_if_users(name: str) -> None:
        caller = sys._getframe(2)
        while caller.f_back and caller.f_globals.get("__name__") in PASS_READS_ON:
            caller = caller.f_back
        if not is_installed(caller.f_code.co_filename):
            note(name)

    plain = type(os.environ)

    class Watched(plain):  # type: ignore[misc, valid-type]
        def __getitem__(self, name: str) -> str:
            note_if_users(name)
            return super().__getitem__(name)

        def __iter__(self) -> Iterator[str]:
            note_if_users(ALL_NAMES)
            return super().__iter__()

    # The object must stay the same, since code may hold it as `from os import environ`.
    os.environ.__class__ = Watched
    try:
        yield
    finally:
        os.environ.__class__ = plain


def arguments(words: Set[str]) -> list[str] | None:
    """The command line, if code with these words reads it."""
    return None if words.isdisjoint({"argv", "parse_args", "parse_known_args"}) else list(sys.argv)


@contextmanager
def applied(variables: Mapping[str, str], command_line: Sequence[str] | None = None) -> Iterator[None]:
    """Set `variables` inside the block, and the command line if one is given."""
    own_command_line = sys.argv
    sys.argv = list(command_line or sys.argv)
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        sys.argv = own_command_line
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
