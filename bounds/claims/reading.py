"""Claims as users type them: `prove`."""

from collections.abc import Iterable, Set
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from bounds.claims.basis import solver
from bounds.claims.basis.terms import renamed
from bounds.claims.opaque import UNCHECKED, StandIns, is_stand_in
from bounds.claims.question import Question, Relation, posed
from bounds.claims.relations import prove_relation
from bounds.claims.results import Proof, Status
from bounds.language import printing
from bounds.language.parsing import BigO, Link, SoftO, read_claim
from bounds.language.symbols import canonical, free_symbols

Names = Iterable[str] | str
_LATEX = {"<=": r"\le", ">=": r"\ge", "==": "=", "!=": r"\ne", "<~": r"\lesssim", ">~": r"\gtrsim"}
_LATEX |= {"<~~": r"\lessapprox", ">~~": r"\gtrapprox", "~~": r"\asymp", "<": "<", ">": ">"}


def prove(
    claim: str,
    assume: Names = (),
    integers: Names = (),
    constant_may_depend_on: Names = (),
    *,
    reals: Names = (),
    for_large: Names = (),
) -> Proof:
    """Prove or refute an inequality, or each link of a chain.

    "Up to logarithms" hides any power of 1 + Σ |log x|. There x runs over the positive symbols, and over the
    arguments of the claim's own logarithms that hold no exponential. A sum is 0 if its last index is below
    its first. A claim with an infinite sum, an integral, an expectation, a norm or an undefined function is
    proved if it holds whatever their values are, and is otherwise `not checked`.

    Args:
        claim: Text or LaTeX with `<=`, `<`, `>=`, `>`, `==`, `!=`, `<~` (up to a constant), `<~~` (up to
            logarithms), `O(...)`, `\\tilde O(...)` or `\\asymp`.
        assume: Hypotheses, such as `"0 < delta < 1"`. They may be chains, equations, or hold up to a
            constant.
        integers: The symbols that are whole numbers.
        constant_may_depend_on: The symbols on which a hidden constant or a threshold may depend.
        reals: The symbols that may be zero or negative. All others are positive.
        for_large: The symbols that need only be beyond some threshold.

    Returns:
        The answer, with its `status`, `reason`, `counterexample` and `constant`.

    Examples:
        >>> result = prove("sqrt(d/n) + d/n <~ sqrt(d/n)", assume=["d <= n"])
        >>> print(result.status, result.constant)
        proved 2
    """
    solver.warm_up()
    reading = _Reading.of(claim, assume, integers, constant_may_depend_on, reals, for_large)
    steps = []
    for link, latex in zip(reading.links, reading.latex, strict=True):
        relation = _without_big_o(link)
        answer = prove_relation(
            *relation, reading.hypotheses, constant_may_depend_on=reading.fixed, for_large=reading.growing
        )
        sides = sp.Tuple(
            link.left, link.right, *(side for one, _, other in reading.hypotheses for side in (one, other))
        )
        if not answer and any(is_stand_in(found.name) for found in free_symbols(sides)):
            answer = Proof(Status.NOT_CHECKED, UNCHECKED)
        note = " Here e is Euler's number." if reading.has_euler else ""
        steps.append(replace(answer, claim=link.text, reason=answer.reason + note, latex=latex))
    return steps[0] if len(steps) == 1 else Proof.of_steps(tuple(steps), claim)


def prove_link(
    link: Link,
    given: list[Link],
    *,
    integers: Set[str],
    reals: Set[str],
    fixed: Set[str],
    large: Set[str],
    effort: float,
    extras: bool,
) -> Proof:
    """As `prove`, for a relation and hypotheses that have been read already."""
    scope = _Scope([link, *given], sorted(integers), sorted(reals))
    named, growing = scope.symbols(sorted(fixed)), scope.symbols(sorted(large))
    hypotheses = [relation for each in given for relation in _hypotheses(scope.typed(each), named)]
    relation = _without_big_o(scope.typed(link))
    answer = prove_relation(
        *relation, hypotheses, constant_may_depend_on=named, for_large=growing, effort=effort, extras=extras
    )
    return replace(answer, claim=link.text)


def questions(
    claim: str, assume: Names = (), integers: Names = (), fixed: Names = (), *, reals: Names = ()
) -> list[Question]:
    """What `prove` would ask about each link, or about both directions of one."""
    reading = _Reading.of(claim, assume, integers, fixed, reals, ())
    return [
        posed((left, direction, right), reading.hypotheses, reading.fixed)
        for left, sign, right in map(_without_big_o, reading.links)
        for direction in (("<~", ">~") if sign == "~~" else (sign,))
    ]


class _Reading(NamedTuple):
    """A claim and its hypotheses, with each symbol of its declared kind."""

    links: list[Link]
    hypotheses: list[Relation]
    fixed: list[sp.Symbol]
    growing: list[sp.Symbol]
    has_euler: bool
    latex: list[str]

    @staticmethod
    def of(
        claim: str, assume: Names, integers: Names, named: Names, reals: Names, large: Names
    ) -> "_Reading":
        stand_ins = StandIns()
        texts = [assume] if isinstance(assume, str) else assume
        stated, assumed = read_claim(claim), [link for text in texts for link in read_claim(text)]
        links, given = list(map(stand_ins.put_into, stated)), list(map(stand_ins.put_into, assumed))
        scope = _Scope([*links, *given], listed(integers), [*listed(reals), *stand_ins.names.values()])
        fixed, growing = scope.symbols(listed(named)), scope.symbols(listed(large))
        if both := set(fixed) & set(growing):
            raise ValueError(f"{min(both, key=str)} cannot both be large and be a parameter of the constant.")
        hypotheses = [relation for link in given for relation in _hypotheses(scope.typed(link), fixed)]
        condition = r" \text{ if } " + r",\ ".join(map(as_latex, assumed)) if assumed else ""
        latex = [as_latex(link) + condition for link in stated]
        return _Reading(list(map(scope.typed, links)), hypotheses, fixed, growing, scope.has_euler, latex)


def listed(names: Names) -> list[str]:
    """Names one by one, or with commas between them."""
    texts = [names] if isinstance(names, str) else list(map(str, names))
    return [name for text in texts for name in text.replace(",", " ").split()]


class _Scope:
    """One symbol for each name, in its first spelling and of its declared kind."""

    def __init__(self, links: list[Link], integers: list[str], reals: list[str]) -> None:
        whole, real = set(map(canonical, integers)), set(map(canonical, reals))
        whole |= _counts([side for link in links for side in (link.left, link.right)])
        self._symbols: dict[str, sp.Expr] = {}
        for link in links:
            for symbol in sorted(free_symbols(link.left) | free_symbols(link.right), key=str):
                name = canonical(symbol.name)
                kind = {"real" if name in real else "positive": True} | (
                    {"integer": True} if name in whole else {}
                )
                self._symbols.setdefault(name, sp.Symbol(symbol.name, **kind))
        self.symbols([*integers, *reals])
        self.has_euler = "e" in self._symbols and "e" not in whole | real
        if self.has_euler:
            self._symbols["e"] = sp.E

    def symbols(self, names: list[str]) -> list[sp.Symbol]:
        for name in names:
            if canonical(name) not in self._symbols:
                known = ", ".join(map(str, self._symbols.values())) or "none"
                raise ValueError(
                    f"{name} is not a symbol of the claim or its hypotheses. Those are: {known}."
                )
        return [symbol for name in names if (symbol := self._symbols[canonical(name)]).is_Symbol]

    def typed(self, link: Link) -> Link:
        return link._replace(left=self._typed(link.left), right=self._typed(link.right))

    def _typed(self, expr: sp.Expr) -> sp.Expr:
        """A free symbol and an index of the same name are both renamed, so each keeps its role."""
        names = {symbol: self._symbols[canonical(symbol.name)] for symbol in free_symbols(expr)}
        return renamed(expr, names)


def _counts(exprs: list[sp.Expr]) -> set[str]:
    """The names that must be whole, as they are a limit of a sum, or stand in a binomial or a factorial."""
    limits = [limit for expr in exprs for total in expr.atoms(sp.Sum) for limit in total.limits]
    parts = [end for _, *ends in limits for end in ends]
    parts += [part for expr in exprs for call in expr.atoms(sp.binomial, sp.factorial) for part in call.args]
    indices = {canonical(index.name) for index, _, _ in limits}
    names = set()
    for part in parts:
        # T - 1 is whole only if T is.
        moving = [term for term in sp.Add.make_args(part) if term.free_symbols or not term.is_integer]
        if len(moving) == 1 and moving[0].is_Symbol:
            names.add(canonical(moving[0].name))
    return names - indices


def _hypotheses(link: Link, fixed: list[sp.Symbol]) -> list[Relation]:
    """A hypothesis up to a constant has a constant of its own, on which that of the claim may depend."""
    left, sign, right = _without_big_o(link)
    if sign in ("<~~", ">~~"):
        raise ValueError(f"A hypothesis cannot be up to logarithms; write them out in '{link.text}'.")
    if sign not in ("<~", ">~", "~~"):
        return [(left, sign, right)]
    constant = sp.Symbol(f"K_{len(fixed) + 1}#", positive=True)
    fixed.append(constant)
    above = (left, "<=", sp.Mul(constant, right, evaluate=False))
    beneath = (right, "<=", sp.Mul(constant, left, evaluate=False))
    return {"<~": [above], ">~": [beneath], "~~": [above, beneath]}[sign]


def _without_big_o(link: Link) -> Relation:
    """f <= g + O(h) is f - g <~ h, and f = g + O(h) is |f - g| <~ h. O(g) <= O(h) is g <~ h."""
    left, sign, right, text = link
    if not (left.has(BigO, SoftO) or right.has(BigO, SoftO)):
        return left, sign, right
    if sign in (">=", ">~"):
        left, sign, right = right, "<=", left
    hidden = [term for term in sp.Add.make_args(right) if isinstance(term, BigO | SoftO)]
    plain = [term for term in sp.Add.make_args(right) if term not in hidden]
    if isinstance(left, BigO | SoftO) and not plain and (isinstance(left, BigO) or isinstance(right, SoftO)):
        left, sign = left.args[0], "<=" if sign == "==" else sign
    inside = [term.args[0] for term in hidden]
    is_clear = len({term.func for term in hidden}) == 1 and sign in ("<=", "<~", "==")
    if not is_clear or (plain and sign == "<~") or any(x.has(BigO, SoftO) for x in (left, *plain, *inside)):
        raise ValueError(
            f"O( ) must be the larger side, or a term added to it, as in f <= g + O(h); got '{text}'."
        )
    subtracted = (sp.Mul(-1, term, evaluate=False) for term in plain)
    excess = sp.Add(left, *subtracted, evaluate=False)
    small = sp.Abs(excess, evaluate=False) if sign == "==" else excess
    return small, "<~~" if isinstance(hidden[0], SoftO) else "<~", sp.Add(*inside, evaluate=False)


def as_latex(link: Link) -> str:
    """The relation as it was typed, with nothing simplified."""
    return f"{printing.latex(link.left)} {_LATEX[link.sign]} {printing.latex(link.right)}"
