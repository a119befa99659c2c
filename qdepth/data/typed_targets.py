"""A target from a typed formula and the ranges of its variables (docs/approximation.md)."""

import re
from collections.abc import Sequence

import sympy

import approx
from bounds.language.constants import in_digits
from bounds.language.parsing import read, read_function

_RANGE = "Write a variable and its two ends, as in --on x=0:1, --on x,y=-pi:pi or --on x1..x10=0:1."
_SIGNS = {"<": sympy.Lt, "<=": sympy.Le, "≤": sympy.Le, ">": sympy.Gt, ">=": sympy.Ge, "≥": sympy.Ge}
MAX_VARIABLES = 200


def typed_target(text: str, ranges: Sequence[str]) -> approx.Target:
    """The target of formulas that `;` separates. Its inputs are in the order of `ranges`."""
    domain: dict[str, tuple[float, float]] = {}
    for entry in ranges:
        names, equals, ends = entry.partition("=")
        if not equals or ends.count(":") != 1:
            raise ValueError(f"Cannot read the range {entry!r}. {_RANGE}")
        low, high = map(_end, ends.split(":"))
        for name in _names(names):
            if name in domain:
                raise ValueError(f"{name} is given two ranges.")
            domain[name] = low, high
    # A backslash and a semicolon are a space in LaTeX.
    formulas = [_cases(part, list(domain)) for part in re.split(r"(?<!\\);", text.rstrip("; "))]
    return approx.as_target(formulas, domain)


def _names(text: str) -> list[str]:
    names = []
    for part in map(str.strip, text.split(",")):
        if run := re.fullmatch(r"(\D+)(\d{1,4})\.\.\1?(\d{1,4})", part):
            names += [f"{run[1]}{k}" for k in range(int(run[2]), int(run[3]) + 1)]
        else:
            names.append(part)
    if not 0 < len(names) <= MAX_VARIABLES:
        raise ValueError(f"{text!r} names {len(names)} variables; the command takes 1 to {MAX_VARIABLES}.")
    return names


def _end(text: str) -> float:
    number = with_constants(read(text)) if text.strip() else None
    if number is None or not (number.is_number and number.is_finite):
        raise ValueError(f"The end {text!r} of a range is not a finite number. {_RANGE}")
    return float(number)


def _cases(text: str, names: list[str]) -> sympy.Expr:
    """A formula, or `a if condition else b`, where b may have cases again."""
    *cases, last = re.split(r"\belse\b", text)
    pairs = [re.split(r"\bif\b", case) for case in cases]
    if any(len(pair) != 2 for pair in pairs) or re.search(r"\bif\b", last):
        raise ValueError('Write cases as "sin(x) if x < 1 else x if x < 2 else 0".')
    read_cases = [(_formula(value, names), _condition(condition, names)) for value, condition in pairs]
    return sympy.Piecewise(*read_cases, (_formula(last, names), True))


def _condition(text: str, names: list[str]) -> sympy.logic.boolalg.Boolean:
    """Chains of inequalities, joined by `and` and `or`."""
    for word, joined in (("or", sympy.Or), ("and", sympy.And)):
        if len(parts := re.split(rf"\b{word}\b", text)) > 1:
            return joined(*(_condition(part, names) for part in parts))
    pieces = re.split("([<>]=?|[≤≥])", text)
    if len(pieces) < 3:
        raise ValueError(f"The condition {text.strip()!r} needs one of <, <=, > and >=.")
    sides = [_formula(side, names) for side in pieces[::2]]
    return sympy.And(*(_SIGNS[sign](*sides[k : k + 2]) for k, sign in enumerate(pieces[1::2])))


def _formula(text: str, names: list[str]) -> sympy.Expr:
    # The symbols of a bound are positive, so that |x| would be read as x. A function's arguments are not.
    function = read_function(f"f({','.join(names)})", text.strip())
    if function is None:
        raise ValueError(f"{', '.join(names)} are not different names of variables. {_RANGE}")
    named = {own: sympy.Symbol(name, real=True) for own, name in zip(function.variables, names, strict=True)}
    formula = with_constants(function.expr).xreplace(named)
    if unknown := sorted(map(str, formula.free_symbols - set(named.values()))):
        product = " Write a product with a space, as in x y." * (len(unknown[0]) > 1)
        raise ValueError(
            f"The formula uses {unknown[0]}, which has no range. Add --on {unknown[0]}=0:1.{product}"
        )
    return formula


def with_constants(formula: sympy.Expr) -> sympy.Expr:
    """The formula in sympy's own numbers. An e that is no variable is Euler's number."""
    return in_digits(formula).xreplace({e: sympy.E for e in formula.free_symbols if str(e) == "e"})
