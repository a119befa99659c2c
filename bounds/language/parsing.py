"""Reading a typed formula, a condition or a claim. The text goes through a grammar, and is never run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple

import sympy as sp

from bounds.language.building import BigO as BigO
from bounds.language.building import Builder, ClaimBuilder, every_tree, hidden_constants
from bounds.language.building import SoftO as SoftO
from bounds.language.factor_order import in_order_of_factors
from bounds.language.latex_input import lost_backslash
from bounds.language.spelling import latex_name
from bounds.language.symbols import canonical, identity, symbol
from bounds.language.syntax.brackets import grouped
from bounds.language.syntax.cursor import Context
from bounds.language.syntax.grammar import read_tree
from bounds.language.syntax.macros import expanded
from bounds.language.syntax.names import as_one_name
from bounds.language.syntax.remarks import without_remark
from bounds.language.syntax.tokens import Token, Tokens, Unreadable, split, tokens
from bounds.language.syntax.tree import Tree
from bounds.language.syntax.verbatim import RELATIONS, quoted, unknown, verbatim

LONGEST_TEXT = 1000
LONGEST_WITH_MACROS = 20_000

_INEQUALITIES = {"<": sp.Lt, ">": sp.Gt, "<=": sp.Le, ">=": sp.Ge}


class Link(NamedTuple):
    """One relation of a claim, exactly as typed: nothing in its sides is cancelled or simplified.

    Attributes:
        sign: One of <, <=, >, >=, ==, !=, <~, >~, <~~, >~~ and ~~.
        text: The part of the text that states it.
    """

    left: sp.Expr
    sign: str
    right: sp.Expr
    text: str


class Reading(NamedTuple):
    """A typed bound.

    Attributes:
        expr: The formula, or the right side of a pasted inequality.
        left: The left side of that, in LaTeX.
        relation: How the left side stands to the right.
        typed: For LaTeX, how each name was written, in the order of the text.
        factor_order: The same names, in the order in which they stand in products.
    """

    expr: sp.Expr
    left: str = ""
    relation: Literal["<=", ">=", "="] = "<="
    typed: tuple[tuple[str, str], ...] = ()
    factor_order: tuple[str, ...] = ()


def read(text: str) -> sp.Expr:
    """The expression that `text` stands for."""
    with _opened(text) as (source, items):
        _one_side_only(items)
        (tree,) = read_trees([items], source)
        return Builder([tree], source).value(tree)


def read_function(head: str, body: str) -> sp.Lambda | None:
    """The function that `N(x)` and `1/x` define. None if the arguments are not different plain names."""
    with _opened(head) as (source, items):
        pieces = split(items[-1].items, ",", ";")[0] if items[-1].is_group("(") else []
        found = [as_one_name(piece, Context(source, read_tree)) for piece in pieces]
        names = [name.text for name in found if name is not None]
    if not names or len(set(names)) < len(pieces):
        return None
    # Unlike other symbols, an argument may be negative.
    arguments = {canonical(name): sp.Dummy(name, real=True) for name in names}
    with _opened(body) as (source, items):
        (tree,) = read_trees([items], source, symbols=names)
        builder = Builder([tree], source)
        builder.indices = {
            part.name: arguments[canonical(part.name)]
            for part in every_tree(tree)
            if part.kind == "name" and canonical(part.name) in arguments
        }
        return sp.Lambda(tuple(arguments.values()), builder.value(tree))


def read_bound(text: str, symbols: Iterable[str] = (), functions: Iterable[str] = ()) -> Reading:
    """A formula, or in LaTeX also a whole inequality. `symbols` and `functions` settle what a name is."""
    with _opened(text) as (source, items):
        (*left, right), signs = split(items, *RELATIONS)
        if len(signs) != 1 or not signs[0].latex or signs[0].text in ("!=", "~~") or not left[0]:
            _one_side_only(items)
        (tree,) = read_trees([right], source, symbols, functions)
        sign = signs[0].text if signs else "<="
        if "~" in sign:
            tree = replace(tree, kind="order", name="tildeO" if "~~" in sign else "O", parts=(tree,))
        builder = Builder([tree], source)
        expr = builder.value(tree)
        names = builder.spellings.values() if any(item.latex for item in items) else ()
        typed = tuple((name, latex_name(name, as_typed=True)) for name in names)
        relation: Literal["<=", ">=", "="] = "<=" if "<" in sign else ">=" if ">" in sign else "="
        if (relation == "=" or not signs) and _bounds_from_below(tree, expr):
            relation = ">="
        return Reading(
            expr, verbatim(left[0]) if signs else "", relation, typed, in_order_of_factors(names, tree)
        )


def _bounds_from_below(tree: Tree, expr: sp.Expr) -> bool:
    """Whether every order in a formula is an Ω that adds to it, as in `1/2 + Omega(1/n)`."""
    orders = [part for part in every_tree(tree) if part.kind == "order"]
    if not orders or not all(order.name.endswith("Omega") for order in orders):
        return False
    slopes = [expr.diff(symbol(name)) for name in hidden_constants(expr)]
    return not any(slope.could_extract_minus_sign() for slope in slopes)


def read_relations(text: str) -> tuple[sp.Rel, ...]:
    """The inequalities that `text` stands for, such as `r > d/2` or `1 < r < d`."""
    with _opened(text) as (source, items):
        sides, signs = _chain(items, source)
        for sign in signs:
            if sign.text not in _INEQUALITIES:
                typed = source[sign.start : sign.end]
                raise Unreadable(
                    sign.start, f"a condition is an inequality, with <, <=, > or >=; got {typed}."
                )
        trees = read_trees(sides, source)
        pairs = pairwise(map(Builder(trees, source).value, trees))
        return tuple(
            _INEQUALITIES[sign.text](*pair, evaluate=False) for sign, pair in zip(signs, pairs, strict=True)
        )


def read_claim(text: str) -> tuple[Link, ...]:
    """The links of a claim or a chain, such as `a <= b <~ c`."""
    with _opened(text) as (source, items):
        return links(*_chain(items, source), source)


def links(sides: list[Tokens], signs: list[Token], source: str) -> tuple[Link, ...]:
    """The links of a chain whose tokens stand in `source`. Raises `Unreadable`."""
    trees = read_trees(sides, source, has_signs=True)
    values = list(map(ClaimBuilder(trees, source).value, trees))
    stated = [quoted(source[left[0].start : right[-1].end]) for left, right in pairwise(sides)]
    return tuple(
        Link(left, "==" if sign.text == "=" else sign.text, right, words)
        for sign, (left, right), words in zip(signs, pairwise(values), stated, strict=True)
    )


def read_trees(
    sides: list[Tokens],
    source: str,
    symbols: Iterable[str] = (),
    functions: Iterable[str] = (),
    has_signs: bool = False,
) -> list[Tree]:
    """The trees of the sides of one text."""
    declared = [
        frozenset(map(identity, [given] if isinstance(given, str) else given))
        for given in (symbols, functions)
    ]
    context = Context(source, read_tree, declared[0], declared[1], has_signs)
    whole = Token("group", "{", 0, len(source))
    trees = [context.tree(side, whole) for side in sides]
    if context.called or context.doubts:
        # Whether a name is a function may show only further on, so the text is read again with that known.
        context.called -= context.alone
        context.doubts.clear()
        trees = [context.tree(side, whole) for side in sides]
    if context.doubts:
        raise context.doubts[0]
    parts = [part for tree in trees for part in every_tree(tree)]
    numbers = {identity(part.name) for part in parts if part.kind == "name"} - {
        identity(part.name) for part in parts if part.kind == "over"
    }
    for call in parts:
        if call.kind == "call" and identity(call.name) in numbers:
            raise Unreadable(
                call.start, f"{call.name} stands both for a number and for a function. Rename one of them."
            )
    return trees


def _chain(items: Tokens, source: str) -> tuple[list[Tokens], list[Token]]:
    sides, signs = split(items, *RELATIONS)
    if not signs:
        raise Unreadable(len(source), "it ends too early; an inequality sign is missing.")
    for side, sign in zip(sides, signs, strict=False):
        if not side:
            raise Unreadable(sign.start, f"'{source[sign.start : sign.end]}' cannot stand here.")
    return sides, signs


def _one_side_only(items: Tokens) -> None:
    for sign in split(items, *RELATIONS)[1]:
        raise Unreadable(sign.start, f"'{sign.text}' cannot stand here. Give one side only.")


@contextmanager
def _opened(text: str) -> Iterator[tuple[str, Tokens]]:
    """The text with its macros written out, and its tokens. A refusal within gets its place pointed at."""
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"A formula is text such as 'm^(-1/3) log(m)'; got {text!r}.")
    source = text[: LONGEST_WITH_MACROS + 1]
    try:
        if (lost := lost_backslash(source)) is not None:
            remedy = "Write r'...' in Python, and single quotes in TOML."
            raise Unreadable(lost, f"a backslash was read as an escape. {remedy}")
        if "\\" in source:
            written_out = expanded(source)
            source = source if written_out == source else written_out.strip()
        if len(text) > LONGEST_WITH_MACROS or len(source) > LONGEST_TEXT:
            raise Unreadable(LONGEST_TEXT, f"a formula may have {LONGEST_TEXT} characters at most.")
        # A formula that was all macros, such as \nsamples, is LaTeX even if no backslash is left.
        flat = tokens(source, latex="\\" in text and "\\" not in source)
        for environment in split(flat, r"\begin")[1]:
            raise unknown(environment)
        yield source, without_remark(grouped(flat, len(source)))[0]
    except Unreadable as error:
        raise ValueError(_pointed(source, error)) from None


def _pointed(text: str, error: Unreadable) -> str:
    start = max(0, error.position - 60)
    excerpt = text[start : error.position + 40]
    shown = "".join(" " if sign.isspace() else sign if sign.isprintable() else "?" for sign in excerpt)
    pointer = " " * (error.position - start) + "^"
    return f"Cannot read the formula at column {error.position + 1}: {error.reason}\n  {shown}\n  {pointer}"
