"""Formulas in LaTeX, as a paper writes them and as `parse` reads them."""

import re
from collections.abc import Mapping, Sequence

import sympy as sp
from sympy.printing.latex import LatexPrinter as SympyPrinter

from bounds.language.constants import Held
from bounds.language.functions import BY_CLASS
from bounds.language.layout import (
    Root,
    evident_functions,
    exponent_digits,
    fraction,
    in_digits,
    in_full,
    is_divisor,
    is_word,
    joined,
    looks_exact,
    number,
    ordered_terms,
)
from bounds.language.operators import (
    OPERATORS,
    WORDS,
    Call,
    Extremum,
    outermost,
    term_and_conditions,
    uncounted,
)
from bounds.language.spelling import is_function_like, is_plain, latex_name, mentions
from bounds.language.symbols import PerStage, names

_COMMANDS = frozenset(
    [
        "exp",
        "log",
        "sin",
        "cos",
        "tan",
        "cot",
        "sec",
        "csc",
        "sinh",
        "cosh",
        "tanh",
        "coth",
        "arcsin",
        "arccos",
        "arctan",
        "Gamma",
    ]
)
_FENCES = {sp.Abs: ("|", "|"), sp.floor: (r"\lfloor ", r"\rfloor"), sp.ceiling: (r"\lceil ", r"\rceil")}
# A name of several letters would run into the factor beside it.
_WORD = re.compile(r"\\math(rm|it)\{\w\w+\}")
_RELATIONS = {"<=": r"\leq", ">=": r"\geq", "==": "=", "!=": r"\neq"}


class LatexPrinter(SympyPrinter):
    """Each method writes the sympy class that it is named after.

    Args:
        typed: The author's own LaTeX for some names, in the author's order.
        factor_order: The order in which names stand in a product.
    """

    printmethod = None

    def __init__(self, typed: Mapping[str, str], factor_order: Sequence[str]) -> None:
        super().__init__()
        self.typed = typed
        self.factor_order = factor_order
        self.outside: set[str] = set()

    def doprint(self, expr: sp.Basic) -> str:
        if expr.has(*OPERATORS) and expr.has(sp.Add):
            items = {item.base.name for item in expr.atoms(sp.Indexed)}
            self.outside = {name for name in names(expr) - items if not name.startswith(r"\#")}
        self.evident = evident_functions(expr)
        return super().doprint(expr)

    def _name(self, name: str) -> str:
        return self.typed.get(name) or latex_name(name)

    def _print_Symbol(self, name: sp.Symbol, style: str = "plain") -> str:
        return self._name(name.name)

    _print_Dummy = _print_Symbol

    def _print_Held(self, held: Held) -> str:
        if not in_full(held):
            return self._print_Rational(held)
        return self._bracketed(held.formula) if held.formula.is_Add else self._print(held.formula)

    def _print_Rational(self, value: sp.Expr) -> str:
        mantissa, _, exponent = _shortened(value).partition("e")
        if "/" in mantissa:
            return rf"{'-' if value < 0 else ''}\frac{{{abs(value.p)}}}{{{value.q}}}"
        if not exponent:
            return mantissa
        return ("" if mantissa == "1" else rf"{mantissa} \cdot ") + f"10^{{{int(exponent)}}}"

    _print_Float = _print_Rational

    def _print_Exp1(self, _: sp.Expr, exp: str | None = None) -> str:
        return r"\mathrm{e}"

    def _print_Pi(self, _: sp.Expr) -> str:
        return r"\pi"

    def _print_Infinity(self, _: sp.Expr) -> str:
        return r"\infty"

    def _print_NegativeInfinity(self, _: sp.Expr) -> str:
        return r"-\infty"

    def _bracketed(self, expr: sp.Expr) -> str:
        return rf"\left({self._print(expr)}\right)"

    def _print_Add(self, total: sp.Add, order: str | None = None) -> str:
        terms = ordered_terms(total)
        if self.typed:
            terms.sort(key=lambda term: (bool(term.could_extract_minus_sign()), self._first_typed(term)))
        return joined([self._print(term) for term in terms])

    def _first_typed(self, term: sp.Expr) -> list[int]:
        """A term that brings in a later name stood later. A number comes last."""
        order = list(self.typed)
        places = [order.index(found.name) for found in term.atoms(sp.Symbol, Call) if found.name in order]
        return sorted(places, reverse=True) or [len(order)]

    def _product(self, factors: list[sp.Expr], alone: bool) -> str:
        if alone and len(factors) == 1:
            return self._print(factors[0])
        line = previous = ""
        for place, factor in enumerate(factors, start=1):
            # A sum reaches to the end of its product.
            is_open = isinstance(factor, OPERATORS) and place < len(factors)
            word = (
                self._bracketed(factor) if factor.is_Add or factor.is_Mul or is_open else self._print(factor)
            )
            if line and word[0].isdigit():
                line += r" \cdot"
            elif line and (
                any(map(_WORD.match, (previous, word)))
                or (word.startswith(r"\left(") and _invites_an_argument(factors[place - 2], previous, factor))
            ):
                line += r" \,"
            line, previous = f"{line} {word}".lstrip(), word
        return line

    def _quotient(self, sign: str, above: list[sp.Expr], below: list[sp.Expr]) -> str:
        # What is tall reads better beside the fraction than on top of it.
        beside = [factor for factor in above if _is_tall(factor)] if below else []
        above = [factor for factor in above if factor not in beside] or [sp.S.One]
        if not below:
            return sign + self._product(above, alone=False)
        top, bottom = (self._product(side, alone=True) for side in (above, below))
        return f"{sign}\\frac{{{top}}}{{{bottom}}} {self._product(beside, alone=False)}".rstrip()

    def _print_Mul(self, product: sp.Expr) -> str:
        return self._quotient(*fraction([product], self.factor_order, is_set=True))

    def _print_Root(self, root: Root) -> str:
        sign, above, below = fraction(root.args, self.factor_order, is_set=True, is_radicand=True)
        return rf"\sqrt{{{self._quotient(sign, above, below)}}}"

    def _print_Pow(self, expr: sp.Pow) -> str:
        base, raised = expr.args
        if is_divisor(expr):
            return self._print_Mul(expr)
        if raised is sp.S.Half:
            return rf"\sqrt{{{self._print(base)}}}"
        is_short = raised.is_Rational and "e" not in exponent_digits(raised)
        exponent = exponent_digits(raised) if is_short else self._print(raised)
        if isinstance(base, sp.log):
            return self._print_Function(base, exponent)
        shown = self._print(base)
        if not (is_word(base) or isinstance(base, Call)) or (base.is_number and "^" in shown):
            return f"{self._bracketed(base)}^{{{exponent}}}"
        # In braces, a name can take a second superscript, and none that would pass for a label.
        has_superscript = re.search(r"[\^']", re.sub(r"[(\[].*[)\]]|\\\|.*\\\||\|.*\|", "", shown))
        is_a_word = re.fullmatch(r"\\pi.*|\\math(rm|it)\{\w+\}|\\text.*", exponent)
        is_an_acronym = re.fullmatch(r"[A-Z]( [A-Z])+", exponent) and re.search(r"[_{]", shown)
        is_like_a_label = (is_a_word or is_an_acronym) and (base.is_Symbol or base.is_Indexed)
        shown = f"{{{shown}}}" if has_superscript or is_like_a_label else shown
        return f"{shown}^{{{exponent}}}"

    def _arguments(self, arguments: tuple[sp.Expr, ...]) -> str:
        flat = ", ".join(map(self._in_line, arguments))
        return rf"\left({flat}\right)" if re.search(r"\\frac|\\left|\\sum|\\int|\^", flat) else f"({flat})"

    def _in_line(self, expr: sp.Expr) -> str:
        """The 2/δ of log(2/δ) stays in the line."""
        if not (expr.is_Mul or expr.is_Pow):
            return self._print(expr)
        sign, above, below = fraction([expr], self.factor_order, is_set=True)
        if len(below) == 1 and all(factor.is_Symbol or factor.is_Integer for factor in (*above, *below)):
            return f"{sign}{self._product(above, alone=False)}/{self._print(below[0])}"
        return self._print(expr)

    def _print_Function(self, call: sp.Expr, exp: str | None = None) -> str:
        if call.func in _FENCES:
            opening, closing = _FENCES[call.func]
            return rf"\left{opening}{self._print(call.args[0])}\right{closing}"
        if call.func not in BY_CLASS:
            # Braces do not show in print, and tell the parser that the brackets hold arguments.
            name, arguments = call.func.__name__, self._arguments(call.args)
            return self._name(name) + (
                arguments if name in self.evident else f"{{{self._bracketed(call.args[0])}}}"
            )
        words = BY_CLASS[call.func].names
        name = next((rf"\{name}" for name in words if name in _COMMANDS), rf"\operatorname{{{words[0]}}}")
        return name + ("" if exp is None else f"^{{{exp}}}") + self._arguments(call.args)

    _print_log = _print_Abs = _print_floor = _print_ceiling = _print_gamma = _print_Function

    def _print_ExpBase(self, call: sp.Expr, exp: str | None = None) -> str:
        return rf"\exp{self._bracketed(call.args[0])}"

    def _print_factorial(self, call: sp.Expr, exp: str | None = None) -> str:
        (inside,) = call.args
        return f"{self._print(inside) if is_word(inside) else self._bracketed(inside)}!"

    def _print_Indexed(self, item: sp.Indexed) -> str:
        name = item.base.name
        shown, indices = self._name(name), [self._print(index) for index in item.indices]
        is_held = all(index.is_Symbol and mentions(shown, self._print(index)) for index in item.indices)
        if indices == [shown] or (is_held and (not is_plain(name) or "_" in name)):
            return shown  # It is a member of a set, or its name holds the index, as that of a norm does.
        return (f"{{{shown}}}" if "_" in shown else shown) + f"_{{{','.join(indices)}}}"

    def _print_PerStage(self, listed: PerStage) -> str:
        index, *values = map(self._print, listed.args)
        return rf"\left({', '.join(values)}\right)_{{{index}}}"

    def _print_Sum(self, operator: sp.Expr) -> str:
        body, index, _, _ = outermost(operator)
        term, conditions = term_and_conditions(body)
        is_long = (
            term.is_Add
            or term.could_extract_minus_sign()
            or (isinstance(operator, sp.Product) and term.is_Mul)
        )
        # Where the index's letter stands in other terms too, only brackets show where the sum ends.
        is_reused = any(mentions(self._name(name), self._print(index)) for name in self.outside)
        shown = self._bracketed(term) if is_long or is_reused else self._print(term)
        return rf"\{WORDS[operator.func]}{self._range(operator, conditions)} {shown}"

    _print_Product = _print_Extremum = _print_Sum

    def _range(self, operator: sp.Expr, conditions: list[sp.Rel]) -> str:
        body, index, first, last = outermost(operator)
        letter, low, high = map(self._print, (index, first, last))
        where = rf" \colon {', '.join(map(self._print, conditions))}" if conditions else ""
        if isinstance(operator, Extremum) and not operator.is_whole:
            if last != sp.oo:
                return rf"_{{{low} \leq {letter} \leq {high}}}"
            return rf"_{{{letter} \in \mathbb{{R}}}}" if first == -sp.oo else f"_{{{letter} > {low}}}"
        if first == 1 and last == uncounted(index.name):
            return f"_{{{letter}{where}}}"
        is_bare = body.xreplace(dict.fromkeys(body.atoms(sp.Indexed), sp.Dummy())).has(index)
        if first == 1 and last.is_Symbol and re.fullmatch(r"\|[^|]+\|", high) and not is_bare:
            return rf"_{{{letter} \in {high[1:-1]}{where}}}"
        if isinstance(operator, Extremum):
            return rf"_{{{letter} = {low}, \dots, {high}{where}}}"
        return f"_{{{letter}={low}{where}}}^{{{high}}}"

    def _print_Integral(self, operator: sp.Expr) -> str:
        body, index, first, last = outermost(operator)
        shown = self._bracketed(body) if body.is_Add else self._print(body)
        variable, low, high = map(self._print, (index, first, last))
        return rf"\int_{{{low}}}^{{{high}}} {shown} \, \mathrm{{d}}{variable}"

    def _print_Relational(self, relation: sp.Rel) -> str:
        sign = _RELATIONS.get(relation.rel_op, relation.rel_op)
        return f"{self._print(relation.lhs)} {sign} {self._print(relation.rhs)}"


def _shortened(value: sp.Expr) -> str:
    """Six digits, unless they would look exact: 0.9999999 as the base of a power must not become 1."""
    if value.is_Rational:
        return in_digits(value)
    short = number(value)
    return in_digits(value) if looks_exact(short) else short


def _is_tall(factor: sp.Expr) -> bool:
    if isinstance(factor, Root):
        return bool(fraction(factor.args, is_set=True, is_radicand=True)[2])
    return isinstance(factor, OPERATORS)


def _invites_an_argument(factor: sp.Expr, shown: str, following: sp.Expr) -> bool:
    """Whether a bracket after this factor could pass for its argument, unless a space sets it off."""
    base = factor.as_base_exp()[0]
    if not (base.is_Symbol or base.is_Indexed):
        return False
    is_simple = following.is_Add or (following.is_Pow and not following.base.is_Function)
    return (
        not is_simple
        or is_function_like(shown)
        or "mathrm" in shown[:8]
        or not is_plain(getattr(base, "base", base).name)
    )
