"""Reading a typed formula. The text goes through a grammar, and is never run."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from itertools import accumulate

import sympy as sp
from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from bounds.algebra import apply, exact
from bounds.numeric import Undefined
from bounds.symbols import GREEK, canonical, spelled, symbol

LONGEST_TEXT = 1000
DEEPEST_BRACKETS = 20
DEEPEST_TREE = 150
DEEPEST_FUNCTIONS = 8

_FUNCTIONS = {
    **{name: getattr(sp, name) for name in ("log", "exp", "floor", "ceiling", "cot")},
    **{name + end: getattr(sp, name + end) for name in ("sin", "cos", "tan") for end in ("", "h")},
    **{prefix + name: getattr(sp, "a" + name) for name in ("sin", "cos", "tan") for prefix in ("a", "arc")},
    **{"ln": sp.log, "ceil": sp.ceiling, "abs": sp.Abs, "min": sp.Min, "max": sp.Max},
}
_RELATIONS = {"<": sp.Lt, ">": sp.Gt, "<=": sp.Le, ">=": sp.Ge, "≤": sp.Le, "≥": sp.Ge}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")


def read(text: str) -> sp.Expr:
    """The expression that `text` stands for."""
    return _Reader(text).read("formula")


def read_relation(text: str) -> sp.Rel:
    """The inequality that `text` stands for, such as `r > d/2`."""
    return _Reader(text).read("comparison")


@cache
def _parser(start: str) -> Lark:
    return Lark.open(
        "grammar.lark", __file__, parser="lalr", lexer="basic", start=start, propagate_positions=True
    )


class _Reader:
    """Turns the grammar's tree into sympy. Each method reads the rule that it is named after."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f"A formula is text such as 'm^(-1/3) log(m)'; got {text!r}.")
        raised = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda match: f"^({match[0].translate(_SUPERSCRIPTS)})", text)
        self.text = re.sub(r"\s", " ", raised)
        self.spellings: dict[str, str] = {}
        self.letters: set[str] = set()
        self.depth = 0

    def error(self, position: int, reason: str) -> ValueError:
        start = max(0, position - 60)
        shown = self.text[start : position + 40]
        pointer = " " * (position - start) + "^"
        return ValueError(
            f"Cannot read the formula at column {position + 1}: {reason}\n  {shown}\n  {pointer}"
        )

    def read(self, start: str) -> sp.Basic:
        depths = accumulate((c in "([{") - (c in ")]}") for c in self.text[:LONGEST_TEXT])
        if (
            deep := next((i for i, depth in enumerate(depths) if depth > DEEPEST_BRACKETS), None)
        ) is not None:
            raise self.error(deep, f"brackets may be nested {DEEPEST_BRACKETS} deep at most.")
        if len(self.text) > LONGEST_TEXT:
            raise self.error(LONGEST_TEXT, f"a formula may have {LONGEST_TEXT} characters at most.")
        try:
            tree = _parser(start).parse(self.text)
        except UnexpectedCharacters as error:
            hint = {"|": " Write abs(x) for |x|.", "=": " Give one side only."}.get(error.char, "")
            raise self.error(error.pos_in_stream, f"{error.char!r} is not part of a formula.{hint}") from None
        except UnexpectedToken as error:
            if error.token.type != "$END":
                raise self.error(error.token.start_pos, f"'{error.token}' cannot stand here.") from None
            lacking = "an inequality sign" if "RELATION" in error.accepts else "a term or a closing bracket"
            raise self.error(len(self.text), f"it ends too early; {lacking} is missing.") from None
        self.letters = {name.children[0] for name in tree.find_data("name") if len(name.children[0]) == 1}
        return self.value(tree)

    def source(self, first: Tree, last: Tree | None = None) -> str:
        return self.text[first.meta.start_pos : (last or first).meta.end_pos]

    def value(self, tree: Tree) -> sp.Expr:
        self.depth += 1
        if self.depth > DEEPEST_TREE:
            raise self.error(tree.meta.start_pos, "it is nested too deeply.")
        try:
            result = getattr(self, tree.data)(*tree.children)
        except Undefined as error:
            raise self.error(tree.meta.start_pos, f"this part has no value, as {error}.") from None
        self.depth -= 1
        return result

    def nested(self, at: Token, function: Callable[..., sp.Expr], *arguments: sp.Expr) -> sp.Expr:
        """sympy's questions about signs take time that is exponential in the height of a tower."""
        if max(map(_height, arguments)) >= DEEPEST_FUNCTIONS:
            raise self.error(
                at.start_pos, f"powers and functions may be nested {DEEPEST_FUNCTIONS} deep at most."
            )
        return apply(function, *arguments)

    def relation(self, left: Tree, sign: Token, right: Tree) -> sp.Rel:
        return _RELATIONS[sign](self.value(left), self.value(right), evaluate=False)

    def sum(self, first: Tree, *rest: Tree) -> sp.Expr:
        return apply(sp.Add, self.value(first), *map(self.sign, rest[::2], rest[1::2]))

    def sign(self, sign: Token, operand: Tree) -> sp.Expr:
        return self.value(operand) if sign == "+" else -self.value(operand)

    def times(self, left: Tree, _: Token, right: Tree) -> sp.Expr:
        return apply(sp.Mul, self.value(left), self.value(right))

    def over(self, left: Tree, slash: Token, right: Tree) -> sp.Expr:
        divisor = right
        while divisor.data == "sign":
            divisor = divisor.children[1]
        top, (first, *others) = self.source(left), self.factors(*divisor.children)
        if others:
            one, rest = self.source(*first[1:]), self.source(others[0][1], others[-1][2])
            reason = f"this could mean {top}/({one} {rest}) or ({top}/{one}) {rest}. It is ambiguous; add brackets."
            raise self.error(slash.start_pos, reason)
        # x^2/3 is usual, but nobody means (m^1)/2 by m^1/2.
        bare = re.search(r"(\^|\*\*) *([-−] *[\d.]+|1)$", top)
        if bare and divisor.children[0].data == "number":
            under, head = self.source(right), top[: bare.start()]
            reason = f"this could mean {head}^({bare[2]}/{under}) or ({top})/{under}. It is ambiguous; add brackets."
            raise self.error(slash.start_pos, reason)
        return self.fraction(left, right, first[0] if divisor is right else None)

    def fraction(self, top: Tree, bottom: Tree, divisor: sp.Expr | None = None) -> sp.Expr:
        divisor = self.value(bottom) if divisor is None else divisor
        return apply(sp.Mul, self.value(top), apply(sp.Pow, divisor, sp.S.NegativeOne))

    def chain(self, *items: Tree) -> sp.Expr:
        return apply(sp.Mul, *(factor for factor, _, _ in self.factors(*items)))

    def factors(self, *items: Tree) -> list[tuple[sp.Expr, Tree, Tree]]:
        """Each factor of a product without signs, with the first and last tree that it covers."""
        found: list[tuple[sp.Expr, Tree, Tree]] = []
        for item in reversed(items):
            if item.data == "function":
                found = self.unbracketed(item, found)
                continue
            if found and found[0][1].data == "number" and item.data == "number":
                raise self.error(
                    found[0][1].meta.start_pos, "two numbers follow each other; put * between them."
                )
            found.insert(0, (self.value(item), item, item))
        return found

    def unbracketed(
        self, head: Tree, rest: list[tuple[sp.Expr, Tree, Tree]]
    ) -> list[tuple[sp.Expr, Tree, Tree]]:
        """`log m`, `log 2m` and `log^2(m)`: a function takes one factor, or a number and one factor."""
        name, caret, exponent = head.children
        if not rest:
            raise self.error(name.start_pos, f"{name} needs an argument, as in {name}(x).")
        plain = 1
        while plain < len(rest) and rest[plain][1].data not in ("function", "call"):
            plain += 1
        taken = 1 if rest[0][1].data == "group" else min(plain, 2 if rest[0][1].data == "number" else 1)
        last = rest[taken - 1][2]
        if taken < plain and rest[0][1].data != "group":
            near, far = self.source(rest[0][1], last), self.source(rest[taken][1], rest[plain - 1][2])
            reason = f"this could mean {name}({near} {far}) or {name}({near}) {far}. It is ambiguous; add brackets."
            raise self.error(name.start_pos, reason)
        result = self.function(name, [apply(sp.Mul, *(factor for factor, _, _ in rest[:taken]))])
        if exponent is not None:
            result = self.nested(caret, sp.Pow, result, self.value(exponent))
        return [(result, head, last), *rest[taken:]]

    def call(self, name: Token, group: Tree) -> sp.Expr:
        return self.function(name, [self.value(argument) for argument in group.children])

    def function(self, token: Token, arguments: list[sp.Expr]) -> sp.Expr:
        name = re.sub(r"[\\_{}]", "", token).lower()
        if len(arguments) > 1 and name not in ("min", "max"):
            raise self.error(token.start_pos, f"{token} takes one argument; got {len(arguments)}.")
        if name in ("sqrt", "√"):
            return self.nested(token, sp.Pow, arguments[0], sp.S.Half)
        if name in _FUNCTIONS:
            return self.nested(token, _FUNCTIONS[name], *arguments)
        scale = apply(sp.Pow, apply(sp.log, sp.Integer(name.removeprefix("log"))), sp.S.NegativeOne)
        return self.nested(token, sp.log, arguments[0]) * scale

    def raised(self, base: Tree, caret: Token, exponent: Tree) -> sp.Expr:
        lower, upper = self.value(base), self.value(exponent)
        if base.data == "name" and lower.is_Mul:
            first, second = map(self.symbol, base.children[0][:2])
            return first * self.nested(caret, sp.Pow, second, upper)
        return self.nested(caret, sp.Pow, lower, upper)

    def group(self, inside: Tree, *others: Tree) -> sp.Expr:
        if others:
            reason = "a comma belongs in min and max only; a decimal point is a full stop."
            raise self.error(inside.meta.end_pos, reason)
        return self.value(inside)

    def number(self, digits: Token) -> sp.Expr:
        if re.search(r"[eE][-+]?\d{10}", digits):
            raise self.error(digits.start_pos, "this number is too large or too small to represent.")
        return exact(Decimal(str(digits)))

    def name(self, token: Token) -> sp.Expr:
        name = re.sub(r"[\\{} ]", "", spelled(token))
        if name == "pi":
            return sp.pi
        greek = canonical(re.split("[0-9_]|prime", name)[0]) in GREEK.values()
        if not name.isascii():
            raise self.error(token.start_pos, f"{token} looks like a Latin letter; use that.")
        if token[0] == "\\" and not greek:
            raise self.error(token.start_pos, f"{token} is not a known letter or function.")
        if re.fullmatch("[a-z][A-Z]", name):
            return self.symbol(name[0]) * self.symbol(name[1])
        if name.isalpha() and len(name) > 1 and not greek and "'" not in token:
            self.check_word(token)
        return self.symbol(name)

    def check_word(self, word: Token) -> None:
        """Refuse a run of letters that could be a product, or a function that we lack."""
        if self.text[word.end_pos :].startswith("("):
            known = ", ".join(sorted([*_FUNCTIONS, "sqrt"]))
            raise self.error(
                word.start_pos, f"{word} is not one of the functions {known}. For a product write *."
            )
        if call := re.fullmatch("(log|ln|sqrt)([a-zA-Z])", word):
            raise self.error(word.start_pos, f"write {call[1]}({call[2]}).")
        shared = [letter in self.letters for letter in word]
        if all(shared) or (len(word) == 2 and any(shared)):
            reason = f"{word} is ambiguous. Write {' '.join(word)} for a product, or {word[0]}_{word[1:]} for one name."
            raise self.error(word.start_pos, reason)

    def symbol(self, name: str) -> sp.Symbol:
        return symbol(self.spellings.setdefault(canonical(name), name))


def _height(expr: sp.Basic) -> int:
    return (not (expr.is_Add or expr.is_Mul)) + max(map(_height, expr.args)) if expr.args else 0
