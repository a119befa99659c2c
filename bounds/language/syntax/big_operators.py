"""The grammar of sums, products, integrals and extrema: their ranges, and how far their bodies reach."""

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from bounds.language.syntax import names, ranges
from bounds.language.syntax.cursor import ambiguous, inside
from bounds.language.syntax.reader import BRACKETS, Reader, starts_a_factor
from bounds.language.syntax.tokens import Token, Tokens, Unreadable, split, walk
from bounds.language.syntax.tree import Tree, constant
from bounds.language.syntax.verbatim import letters_of


def read_operator(reader: Reader) -> Tree:
    """A sum, a product, an integral or an extremum."""
    starts_the_term = reader.position == reader.term_start
    token = reader.take()
    # One command, such as \asymp, makes a whole text LaTeX, but leaves sum( ) a call.
    if (not token.latex or reader.source(token) in ("sum", "prod")) and reader.sees_group("("):
        return _operator_as_a_call(reader, token)
    if (bracket := reader.peek()) is not None and is_a_plain_range(bracket):
        span = ranges.plain_range(reader.take(), reader.context)
        body = reader.take() if reader.sees_group("(") else None
        return _within(reader, token, [span], lambda: reader.group(body) if body else reader.factor())
    scripts: dict[str, Token] = {}
    while reader.sees("_", "^"):
        sign = reader.take()
        scripts[sign.text] = reader.take()
    if token.text == r"\int":
        return _integral(reader, token, scripts)
    if "_" not in scripts:
        raise Unreadable(
            token.start, f"{reader.source(token)} needs an index, as in \\sum_{{i=1}}^n or sum[i=1..n](x)."
        )
    spans = ranges.latex_ranges(scripts["_"], scripts.get("^"), reader.context)
    is_closed = reader.sees_group(*BRACKETS) and not starts_a_factor(reader.peek(1))
    is_extremum = not token.is_sign(r"\sum", r"\prod")
    if is_extremum and starts_the_term and not is_closed and _later_terms_mention(reader, spans):
        return _within(reader, token, spans, reader.sum)
    tree = _within(reader, token, spans, reader.term)
    if token.text == r"\prod":
        _check_product_ends(reader, tree)
    reader.open_operators += [] if is_closed else [tree]
    return tree


def _within(reader: Reader, token: Token, spans: list[ranges.Range], read_body: Callable[[], Tree]) -> Tree:
    """The operator over each range in turn, on a body that is read with their indices in force."""
    before = dict(reader.context.indices)
    reader.context.indices |= {span.index: span.is_abstract for span in spans}
    tree = read_body()
    for span in reversed(spans):
        tree = ranges.over(token, span, tree, reader.context)
    reader.context.indices = before
    return tree


def _later_terms_mention(reader: Reader, spans: list[ranges.Range]) -> bool:
    """Whether an infimum must reach over the whole sum, since its variable goes on in it."""
    later = [item for piece in split(reader.rest, "+", "-")[0][1:] for item in piece]
    rebound = [
        inside(script)[0].text
        for operator, sign, script in zip(later, later[1:], later[2:], strict=False)
        if operator.kind in ("command", "function")
        and operator.text != r"\int"
        and sign.is_sign("_")
        and inside(script)
    ]
    return any(span.index in letters_of(later) and span.index not in rebound for span in spans)


def _check_product_ends(reader: Reader, tree: Tree) -> None:
    body = tree.parts[0]
    is_written_as_a_product = body.function is sp.Mul and not reader.source(body).startswith(r"\frac")
    if is_written_as_a_product and tree.name not in body.parts[-1].letters and tree.name in body.letters:
        last = reader.source(body.parts[-1])
        raise ambiguous(tree, f"that {last} stands in each factor", "that it follows the product")


def _operator_as_a_call(reader: Reader, token: Token) -> Tree:
    """sum(term, index, first, last)."""
    bracket = reader.take()
    pieces = split(bracket.items, ",")[0]
    word = token.text[1:]
    if len(pieces) != 4 or (index := names.as_one_name(pieces[1], reader.context)) is None:
        raise Unreadable(
            token.start, f"write {word}(term, index, first, last), such as {word}(1/t, t, 1, T)."
        )
    first, last = (ranges.limit(piece, bracket, reader.context) for piece in pieces[2:])
    if index.text in (first.name, last.name):
        raise Unreadable(token.start, f"the limits of this {word} hold its own index, {index.text}.")
    span = ranges.Range(index.text, first, last)
    return replace(
        _within(reader, token, [span], lambda: reader.context.tree(pieces[0], bracket)), end=bracket.end
    )


def _integral(reader: Reader, token: Token, scripts: dict[str, Token]) -> Tree:
    if len(scripts) != 2:
        raise Unreadable(token.start, r"an integral needs both limits, as in \int_0^1 x \, dx.")
    first, last = (ranges.limit(inside(scripts[sign]), token, reader.context) for sign in "_^")
    body, variable = _integrand(reader, token)
    span = ranges.Range(variable, first, last)
    tree = _within(
        reader, token, [span], lambda: reader.context.tree(body, token) if body else constant("1", token)
    )
    return replace(tree, end=reader.last.end)


def _integrand(reader: Reader, token: Token) -> tuple[Tokens, str]:
    """The tokens up to the differential, and its variable. A d may also be a factor, as in d x^2 dx."""
    rest = reader.rest
    if (
        len(rest) > 2
        and rest[0].is_sign(r"\frac")
        and _differentials(rest[1].items) == [0]
        and len(rest[1].items) == 2
    ):
        one = replace(rest[1], kind="number", text="1", items=())
        reader.position += 3
        return [rest[0], one, rest[2]], rest[1].items[1].text
    places = _differentials(rest)
    inner = sum(item.is_sign(r"\int") for item in walk(rest[: places[0]])) if places else 0
    final = [place for place in places if not (rest[place + 2 :] and starts_a_factor(rest[place + 2]))]
    if not places:
        raise Unreadable(token.start, "this integral lacks its differential, such as dx.")
    place = places[min(inner, len(places) - 1)] if inner else (final or places)[0]
    reader.position += place + 2
    return rest[:place], rest[place + 1].text


def _differentials(items: Tokens) -> list[int]:
    """Where a d stands before a letter that has no script."""
    return [
        place
        for place in range(len(items) - 1)
        if items[place].text == "d"
        and items[place + 1].kind == "word"
        and not (place and items[place - 1].is_sign("_", "^"))
        and not any(item.is_sign("_", "^") for item in items[place + 2 : place + 3])
    ]


def is_a_plain_range(token: Token) -> bool:
    """Whether it is a range such as `[t=1..T]`."""
    return token.is_group("[") and any(item.is_sign("..") for item in token.items)
