"""The catalogue: every statement by name. Ours and the user's come in through `register`."""

import importlib
import pkgutil
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from bounds.bound import Bound, parse
from bounds.statements import sources
from bounds.statements.statement import Statement
from bounds.values.formula import FormName

_FIRST_SOURCES = ("lin2023", "ji2022", "quoted", "derived")


@dataclass
class _Entry:
    name: str
    declared: Statement | Callable[[], Statement]
    built_in: bool = False

    @cached_property
    def statement(self) -> Statement:
        return self.declared if isinstance(self.declared, Statement) else self.declared()

    @cached_property
    def forms(self) -> dict[FormName, Bound]:
        return self.statement.forms(self.name)


_ENTRIES: dict[str, _Entry] = {}


def register(name: str, statement: Statement | Callable[[], Statement]) -> None:
    """Add a statement to the catalogue, so that its name serves wherever a bound is asked for.

    A statement replaces an earlier one of the same name and source, as when a notebook's cell is run again.
    Any other name that is taken is refused.

    Args:
        name: Letters, digits and underscores, starting with a letter.
        statement: The statement, or a function that gives it when it is first needed.

    Examples:
        >>> register("mine", Statement(source="Notes", left="R", printed="1/n"))
        >>> get("mine").evaluate(n=4)
        0.25
        >>> unregister("mine")
    """
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)):
        raise ValueError(f"A statement's name is a letter, then letters, digits or _; got {name!r}.")
    if not (isinstance(statement, Statement) or callable(statement)):
        raise ValueError(f"{name} must be a bounds.Statement; got {statement!r}.")
    entry = _Entry(name, statement)
    if isinstance(statement, Statement):
        entry.forms = statement.forms(name)  # A formula that cannot be read is refused here and now.
    if earlier := _ENTRIES.get(name):
        holder = earlier.statement.paper.short
        if earlier.built_in or holder != entry.statement.paper.short:
            raise ValueError(f"The name {name} is taken by a statement of {holder!r}. Choose another.")
    _ENTRIES[name] = entry


def unregister(name: str) -> None:
    """Take one of your own statements out of the catalogue.

    Args:
        name: The name that it was registered under.

    Examples:
        >>> register("mine", Statement(source="Notes", left="R", printed="1/n"))
        >>> unregister("mine")
        >>> "mine" in [bound.name for bound in catalogue()]
        False
    """
    if name not in _ENTRIES or _ENTRIES[name].built_in:
        raise ValueError(f"You have registered no statement {name!r}.")
    del _ENTRIES[name]


def registered() -> list[str]:
    """The names of the user's own statements."""
    return [name for name, entry in _ENTRIES.items() if not entry.built_in]


def own_statements() -> dict[str, Statement]:
    """The user's own statements, as a sweep sends them to its workers."""
    return {name: _ENTRIES[name].statement for name in registered()}


def declaration(bound: Bound) -> Statement | None:
    """The statement that a bound is a form of. A typed formula has none, even if it shares a name."""
    entry = _ENTRIES.get(bound.name)
    return entry.statement if entry and entry.statement.paper == bound.paper else None


def replace_own_statements(statements: Mapping[str, Statement]) -> None:
    """Make these the user's statements, in place of any others."""
    for name in registered():
        unregister(name)
    _ENTRIES.update({name: _Entry(name, statement) for name, statement in statements.items()})


def _loosely(name: str) -> str:
    return re.sub(r"[\s_.]", "", name).lower()


def _alike(name: str) -> list[str]:
    """The name itself, or else the names that differ from it in case and spacing only."""
    return [name] if name in _ENTRIES else [known for known in _ENTRIES if _loosely(known) == _loosely(name)]


def forms(name: str) -> dict[FormName, Bound]:
    """Each form of a statement: printed, printed and corrected, or derived.

    Args:
        name: Its name in the catalogue. Case and spacing do not matter.

    Returns:
        The bounds, by the name of the form. The last is the one that we hold to be right.

    Examples:
        >>> list(forms("Theorem 2"))
        ['printed', 'corrected']
    """
    matches = _alike(name)
    if len(matches) != 1:
        spelt = {_loosely(known): known for known in _ENTRIES}
        close = matches or [spelt[key] for key in get_close_matches(_loosely(name), spelt)]
        hint = f" Did you mean {' or '.join(close)}?" if close else ""
        raise ValueError(f"The catalogue has no statement {name!r}.{hint} `qdepth bound` lists them all.")
    return dict(_ENTRIES[matches[0]].forms)


def get(name: str, form: str | None = None) -> Bound:
    """A statement of the catalogue.

    Args:
        name: Its name. Case and spacing do not matter.
        form: "printed" for the source's form. By default it is the form that we hold to be right.

    Returns:
        That form, as a bound.

    Examples:
        >>> print(get("q_bound", form="printed"), get("q_bound"), sep=";  ")
        2 U;  U (T + 1 - t)
    """
    known = forms(name)
    if form is None or form == "corrected":
        return list(known.values())[-1]
    if form not in known:
        raise ValueError(f"{name} has no {form} form; it is {' and '.join(known)}.")
    return known[form]


def catalogue() -> list[Bound]:
    """Every statement, your own included.

    Returns:
        Each in its default form. Those of one source stand together.

    Examples:
        >>> "theorem2" in [bound.name for bound in catalogue()]
        True
    """
    found = [get(name) for name in _ENTRIES]
    papers = list(dict.fromkeys(bound.paper for bound in found))
    return sorted(found, key=lambda bound: papers.index(bound.paper))


def find(text: str, form: str | None = None, defined: Iterable[str] = ()) -> Bound:
    """The statement of exactly that name if there is one, and otherwise the formula that `text` spells.

    So `S` is a statement, while `s` and `(S)` are symbols. A lone word such as `Theorem 2` is no formula,
    and is looked up whatever its case.

    Args:
        text: A name or a formula.
        form: As for `get`.
        defined: The names that will get a value. With `e` among them, e is a symbol in LaTeX too, and with
            `N(x)`, N is a function.

    Returns:
        The bound.

    Examples:
        >>> find("Theorem 2").form, find("d/n").form
        ('corrected', 'typed')
    """
    text_alone = text.strip()
    is_word = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{3,}|[A-Za-z]{4,} \d+", text_alone)
    is_worded = re.match(r"[A-Za-z]{2,}\W*\w", text_alone) and _alike(text_alone)
    if text_alone in _ENTRIES or is_word or is_worded:
        return get(text_alone, form)
    if form == "printed":
        raise ValueError("A typed formula has no printed form; only the catalogue's statements do.")
    defined = list(defined)
    functions = [name.partition("(")[0] for name in defined if "(" in name]
    return parse(text, symbols=[name for name in defined if name == "e"], functions=functions)


def _register_built_in() -> None:
    others = [module.name for module in pkgutil.iter_modules(sources.__path__)]
    for source in dict.fromkeys([*_FIRST_SOURCES, *others]):
        for name, statement in importlib.import_module(f"{sources.__name__}.{source}").STATEMENTS.items():
            register(name, statement)
            _ENTRIES[name].built_in = True


_register_built_in()
