"""The grammar of known functions, with or without brackets: `sqrt(x)`, `\\log_2 n`, `log 2m`."""

import re

import sympy as sp

from bounds.language.functions import BY_NAME
from bounds.language.syntax import names
from bounds.language.syntax.cursor import ambiguous
from bounds.language.syntax.reader import BRACKETS, OPERATORS, Reader, starts_a_factor
from bounds.language.syntax.tokens import SPACED, THIN, Token, Unreadable, split
from bounds.language.syntax.tree import Tree, applied, constant, inverse, product
from bounds.language.syntax.verbatim import letters_of, unknown


def read_function(reader: Reader) -> Tree:
    """A function with its base, its power and its arguments."""
    token = reader.take()
    if token.text == "sqrt" and token.latex:
        degree = reader.context.tree(reader.take().items, token) if reader.sees_group("[") else None
        exponent = constant("1/2", token) if degree is None else inverse(degree, degree)
        radicand = reader.argument() if reader.sees_group(*BRACKETS) else _unbracketed_root(reader, token)
        return applied(sp.Pow, token, reader.last, radicand, exponent)
    base = power = None
    while reader.sees("_", "^"):
        if reader.take().text == "^":
            power = reader.exponent()
        elif token.text == "log":
            base = reader.context.tree([reader.take()], token)
        else:
            raise unknown(reader.last)
    name = token.text
    if power is not None and f"a{name}" in BY_NAME and re.fullmatch(r"[({]?-1[)}]?", reader.source(power)):
        name, power = f"a{name}", None
    tree = _applied_function(reader, token, name)
    if base is not None:
        tree = applied(sp.Mul, token, tree, tree, inverse(token, applied(sp.log, token, token, base)))
    return tree if power is None else applied(sp.Pow, token, tree, tree, power)


def _unbracketed_root(reader: Reader, token: Token) -> Tree:
    following = reader.peek() or reader.take()
    if reader.source(token) != r"\sqrt":
        return _unbracketed(reader, token)
    return reader.atom() if following.kind == "command" else reader.context.tree([reader.take()], token)


def _applied_function(reader: Reader, token: Token, name: str) -> Tree:
    while (
        reader.sees_group("{")
        and len((braces := reader.items[reader.position]).items) == 1
        and braces.items[0].is_group(*BRACKETS)
    ):
        reader.items[reader.position] = braces.items[0]
    if reader.sees_group(*BRACKETS):
        bracket = reader.take()
        arguments = [reader.context.tree(piece, bracket) for piece in split(bracket.items, ",")[0]]
        if bracket.latex and bracket.text == "{" and reader.sees("^"):
            argument, power = reader.source(arguments[0], arguments[-1]), reader.peek(1) or bracket
            raise ambiguous(
                token,
                f"{name}({argument})^{reader.source(power)}",
                f"{name}({argument}^{reader.source(power)})",
            )
    else:
        arguments = [_unbracketed(reader, token)]
    arity = BY_NAME[name].arity if name in BY_NAME else 1
    if arity not in (None, len(arguments)):
        wanted = "one argument" if arity == 1 else f"{arity} arguments"
        raise Unreadable(token.start, f"{reader.source(token)} takes {wanted}; got {len(arguments)}.")
    if name == "sqrt":
        return applied(sp.Pow, token, reader.last, arguments[0], constant("1/2", token))
    return applied(BY_NAME[name].symbolic, token, reader.last, *arguments)


def _unbracketed(reader: Reader, token: Token) -> Tree:
    """`log m`, `log 2m` and `\\log KT`. The argument ends at the next function, sum or sign."""
    name = reader.source(token)
    if not starts_a_factor(reader.peek()):
        raise Unreadable(token.start, f"{name} needs an argument, as in {name}(x).")
    factors = [reader.factor()]
    is_counted = factors[0].kind == "number" and token.text != "sqrt"
    while starts_a_factor(following := reader.peek()) and following is not None:
        is_a_root = following.text == "sqrt" and following.kind == "function"
        if following.is_sign(*OPERATORS) or (
            following.kind == "function" and not (is_a_root and is_counted and len(factors) == 1)
        ):
            break
        is_simple = following.kind != "function" and not following.is_sign(r"\frac")
        after_a_number = is_counted and len(factors) == 1 and following.gap < THIN and is_simple
        is_joined = (
            following.latex
            and following.gap < SPACED
            and names.starts_a_name(following)
            and factors[-1].kind in ("name", "item")
        )
        near = reader.source(factors[0], factors[-1])
        factors.append(reader.factor())
        if not (after_a_number or is_joined):
            far = reader.source(following, reader.last)
            raise ambiguous(token, f"{name}({near} {far})", f"{name}({near}) {far}")
    return _before_a_slash(reader, token, factors) if reader.sees("/") else product(*factors)


def _before_a_slash(reader: Reader, token: Token, factors: list[Tree]) -> Tree:
    """log n/n divides the logarithm, and log 1/δ can only be log(1/δ). Authors mean either by log 2/δ."""
    argument, below = product(*factors), reader.peek(1)
    if below is None or below.kind == "function" or token.text not in ("log", "ln"):
        return argument
    if argument.kind == "number" and argument.name == "1":
        first = reader.position - 1
        return product(argument, reader.divisor(first, reader.take()))
    is_small = bool(letters_of([below]) & {"delta", "epsilon", "varepsilon", "eps"})
    is_doubtful = factors[0].kind == "number" or is_small or (below.latex and below.kind == "number")
    if (is_doubtful and not reader.items[reader.position - 1].is_group("{")) or is_small:
        name, above, under = reader.source(token), reader.source(argument), reader.source(below)
        raise ambiguous(token, f"{name}({above}/{under})", f"{name}({above})/{under}")
    return argument
