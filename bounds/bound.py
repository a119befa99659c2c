"""A bound: an expression with its source and its conditions. It stays exact until asked for a number."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

import sympy as sp

from bounds.arithmetic.balls import in_turn
from bounds.language import printing
from bounds.language.symbols import find_name, names, symbol
from bounds.values import assignment, evaluation
from bounds.values.formula import Formula, Given

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from bounds.asymptotics.balancing import Balance
    from bounds.asymptotics.sizes.sufficiency import Sufficient

Item = TypeVar("Item")
Kind = Literal["error", "misprint", "edge", "reading"]
Relation = Literal["<=", ">=", "="]
_SIGNS = {"<=": r"\le", ">=": r"\ge", "=": "="}


@dataclass(frozen=True)
class Source:
    """A paper, or any other place that statements come from.

    Attributes:
        short: How it is cited, such as "Lin et al.".
        title: Its title.
        authors: Its authors.
        reference: Where to find it, such as "arXiv 2310.17915".
        notation: What its symbols mean.
        sample_size: Its symbol for the sample size. A report then says whether the rates in it survive.
        caveat: What a reader should know before any finding, such as which text was read.

    Examples:
        >>> Source("Our notes", title="How fast does a sample mean settle?", sample_size="n").short
        'Our notes'
    """

    short: str
    title: str = ""
    authors: str = ""
    reference: str = ""
    notation: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    sample_size: str = ""
    caveat: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True, repr=False)
class Bound(Formula):
    """A formula that bounds some quantity. Get one from `bounds.get` or `bounds.parse`.

    Attributes:
        expr: The formula, in positive symbols.
        source: Where it comes from.
        conditions: Inequalities under which it is stated. One in j holds at every stage j.
        name: Its name in the catalogue.
        form: `printed` as in its source, `corrected`, `derived` here, or `typed` by the user.
        title: What it says, in a few words.
        quantity: What it bounds.
        note: What was repaired, and whether it is proved here.
        constants: The symbols that stand for constants which the source leaves unknown.
        superseded: Whether this is a printed form that has a corrected one.
        empirical: Whether this is a conclusion from experiments, which may fail to reproduce.
        stages: The symbol that counts the stages, if any.
        notation: What each symbol means. It covers both forms, so both take the same values.
        given: The values that `subs` has put in so far.
        before_values: The bound as it was before any were put in; None if there are none.
        left: The left side, in LaTeX. A bare formula has none, and nor has an order or a balance.
        typed: For a formula typed in LaTeX, each name as it was written, in the order of the text.
        factor_order: The same names, in the order in which they stand in products.
        relation: How the left side stands to the formula: "<=", ">=" or "=".
        hypotheses: Its hypotheses in words, with maths between dollar signs, beside the `conditions`.
        paper: Its source, with the title.
        cited_as: The source's own name for it, such as "Theorem 2".
        kind: What is the matter with the printed form, if there is a corrected one. An `error` fails on a
            case that meets all its hypotheses. A `misprint` is a slip of the pen, and an `edge` fails only at
            the rim of its range. A `reading` fails only as we read or construct it, and is not wrong.
        finding: What was found about the printed form, in a plain sentence.
        difference: How the corrected form differs from the printed one: the repair, in a plain sentence.
        big_o: Whether the source writes `left = O(...)`. The unknown constants then stand for the O.

    Examples:
        >>> bound = bounds.get("hoeffding_interval")
        >>> bound.free
        ('delta', 'm')
        >>> round(bound.evaluate(delta=0.05, m=1000), 4)
        0.0429
    """

    _: KW_ONLY
    relation: Relation = "<="
    hypotheses: tuple[str, ...] = ()
    paper: Source | None = None
    cited_as: str = ""
    kind: Kind | None = None
    finding: str = ""
    difference: str = ""
    big_o: bool = False

    @in_turn
    def __post_init__(self) -> None:
        # A bound may be built from sympy directly, with symbols that were not declared positive.
        object.__setattr__(self, "expr", assignment.expression(self.expr))
        object.__setattr__(self, "conditions", assignment.inequalities(self.conditions))

    def inequality(self) -> str:
        r"""Both sides in LaTeX, without dollar signs; or the formula alone, if it has no left side.

        Values are put into the right side only. `before_values.inequality()` is the statement itself.

        Returns:
            The LaTeX.

        Examples:
            >>> print(parse(r"R \le 1/n").inequality())
            R \le \frac{1}{n}
        """
        if self.left and self.big_o and not self.given:
            inside = self.expr.xreplace({symbol(name): sp.S.One for name in self.constants})
            return rf"{self.left} = O\left({printing.latex(inside)}\right)"
        return f"{self.left} {_SIGNS[self.relation]} {self.latex()}" if self.left else self.latex()

    @in_turn
    def takes(self, values: Mapping[str, Item]) -> dict[str, Item]:
        """Those of the values that this bound has a symbol for, directly or through another's formula.

        Args:
            values: Values by name, which may be meant for several bounds.

        Returns:
            Those that this bound accepts.

        Examples:
            >>> parse("d/n").takes({"n": 100, "T": 5})
            {'n': 100}
        """
        return assignment.relevant(self, values)

    @in_turn
    def subs(self, /, **values: Given) -> Bound:
        """The bound with some symbols replaced by numbers or formulas.

        A symbol that depends on the stage also takes a list with one value for each stage, or a
        formula in t. A function takes a Python function, or a formula in its own argument.
        Values that break a condition are refused.

        Args:
            values: A number, a formula, a list or a function for each name.

        Returns:
            A new bound. Its `given` holds the values, and its `before_values` the bound as it was.

        Examples:
            >>> parse("d/n").subs(d=3, n="m^2").text()
            '3 m^(-2)'
        """
        return assignment.subs(self, values)

    @overload
    def evaluate(self, /, **values: float | str | Formula) -> evaluation.Real: ...

    @overload
    def evaluate(self, /, **values: Given) -> Any: ...

    @in_turn
    def evaluate(self, /, **values: Given) -> evaluation.Real | NDArray[np.float64]:
        """The value, as a float, or as an `mpmath.mpf` where a float would overflow or underflow.

        Values are as for `subs`. Arrays, for symbols that do not depend on the stage, broadcast
        and give an array. Every digit is certain, or for an array the first twelve; otherwise the
        values are refused.

        Args:
            values: A value for each name in `free`.

        Returns:
            One number, or an array.

        Examples:
            >>> parse("sqrt(d/n)").evaluate(d=4, n=100)
            0.2
            >>> parse("sqrt(d/n)").evaluate(d=4, n=[16, 64]).tolist()
            [0.5, 0.25]
        """
        varying = [name for name in values if assignment.is_listed(values[name]) and not self._by_stage(name)]
        if not varying:
            return evaluation.evaluate(self, values)
        from bounds.values.arrays import over_arrays  # numpy is slow to load.

        return over_arrays(self, values, varying)

    def _by_stage(self, name: str) -> bool:
        """Whether a list under this name is one value for each stage, here or in the bound's other form."""
        unused = self.accepts - set(self.free) if self.staged else ()
        return find_name(name, (*self.staged, *unused)) is not None

    @in_turn
    def shares(self, /, **values: Given) -> list[float]:
        """The part of the bound that is due to the error made at each stage.

        Args:
            values: As for `evaluate`.

        Returns:
            One share for each stage. The shares add up to 1.

        Examples:
            >>> bounds.get("R4").shares(e=[1, 3])
            [0.25, 0.75]
        """
        return evaluation.shares(self, values)

    # The methods below load their modules on first use, so that showing a bound starts quickly.

    @in_turn
    def samples(self, size: str, /, epsilon: Given, **values: Given) -> int:
        """The least whole size from which the bound meets its conditions and stays at or below `epsilon`.

        The answer is proved, and exact to the last digit up to 10^1000. Past 10^18 the command rounds it,
        except in `--json`. Interval arithmetic bounds the formula and its slope on whole ranges, the
        unbounded tail included. Only a single point at which the bound and `epsilon` agree to 2,400 digits is
        taken as a tie without proof.

        Leading terms may cancel, as in `sqrt(m+1) - sqrt(m)`. Where the proof needs the next order too, or
        waves cancel, the tail may not be provable.

        Args:
            size: The name to solve for.
            epsilon: The accuracy, a positive number.
            values: A value for every other symbol.

        Returns:
            That size.

        Raises:
            NoCrossing: If the bound never settles there, or if that could not be proved.

        Examples:
            >>> parse("sqrt(d/m)").samples("m", epsilon=0.1, d=3)
            300
            >>> parse("1/sqrt(m)").samples("m", epsilon=1e-150) == 10**300
            True
        """
        from bounds.asymptotics.sizes import sample_sizes

        return sample_sizes.samples(self, size, epsilon, values)

    @in_turn
    def balance(
        self, tuned: Iterable[str] | str, /, assume: Iterable[str] | str = (), **values: Given
    ) -> Balance[Bound]:
        """Choose some symbols so as to minimise the bound, up to a constant factor.

        A term that rises with a symbol and one that falls have a weighted geometric mean that is free of it.
        The means that remain after all tuned symbols are eliminated are the terms of the rate. A logarithm is
        taken where the bare powers meet. A term A exp(-E) becomes the constraint E >= log(A/R), where R is
        the rate without it.

        A logarithm of a tuned symbol is taken where its argument is at least 2, and a difference where it is
        not negative. What that needs of the other symbols is among the result's conditions. A constraint that
        does not compare sums of powers stays a condition on the choice.

        Args:
            tuned: A name, or several.
            assume: Inequalities. One that holds a tuned symbol is a constraint, as is such a condition.
            values: Values to put in first. The rate keeps them, unless the bound can only be tuned with them
                in place; they then count as numbers of the formula.

        Returns:
            The choices, the rate and its regimes.

        Examples:
            >>> parse("D^2/eta + eta G^2 T").balance("eta", assume="eta <= 1/L").rate.text()
            'D^2 L + D G sqrt(T)'
        """
        from bounds.asymptotics import balancing, orders, set_values

        bound, relations = self._asked(assume, values)
        tuned = orders.listed_names(tuned)
        found = balancing.balance(bound, tuned, relations, by_cases)
        # Values may be what makes the bound tractable. They then count as numbers of the formula.
        with suppress(ValueError):
            if found.attained.free and (earlier := set_values.before_scales(bound)):
                general, scales = earlier
                best = balancing.balance(general, tuned, relations, by_cases)
                return set_values.with_rates_of(best, found, lambda rate: rate.subs(**rate.takes(scales)))
        return found

    @in_turn
    def exponents(
        self, size: str, /, assume: Iterable[str] | str = (), **values: Given
    ) -> tuple[sp.Expr, sp.Expr]:
        """(a, b) such that the bound is of order size^a log(size)^b as `size` grows.

        Under "h < 1", or for the size "h -> 0", they are the powers of h and of log(1/h).

        Args:
            size: The symbol that moves, or a limit such as "h -> 0".
            assume: Inequalities that decide signs.
            values: Values to put in first.

        Returns:
            The two powers, which may be formulas.

        Examples:
            >>> parse("m^(-1/3) log(2m) + 5/m").exponents("m")
            (-1/3, 1)
        """
        from bounds.asymptotics import orders

        bound, relations = self._asked(assume, values)
        return orders.exponents(bound, size, relations)

    @in_turn
    def leading(self, size: str, /, assume: Iterable[str] | str = (), **values: Given) -> Bound:
        """The leading term, with its coefficient, as `size` grows and the other symbols stay fixed.

        The leading term in the horizon of a sum over stages is known only if the sum has a closed form.

        Args:
            size: The symbol that moves, or a limit such as "h -> 0".
            assume: Inequalities that decide signs.
            values: Values to put in first.

        Returns:
            That term.

        Examples:
            >>> parse("3 h^2 + h^4").leading("h -> 0").text()
            '3 h^2'
        """
        from bounds.asymptotics import orders

        bound, relations = self._asked(assume, values)
        return orders.leading(bound, size, relations)

    @in_turn
    def order(self) -> Bound:
        """The bound without its constant factors. Every term and every variable is kept.

        Returns:
            A bound of the same order.

        Examples:
            >>> parse("3 d/n + 5 b").order().text()
            'b + d/n'
        """
        from bounds.asymptotics import orders

        return orders.order(self)

    @overload
    def complexity(
        self, size: str, /, assume: Iterable[str] | str = (), accuracy: str | None = None, **values: Given
    ) -> Bound: ...

    @overload
    def complexity(
        self,
        size: list[str] | tuple[str, ...],
        /,
        assume: Iterable[str] | str = (),
        accuracy: str | None = None,
        **values: Given,
    ) -> dict[str, Bound]: ...

    @in_turn
    def complexity(
        self,
        size: Iterable[str] | str,
        /,
        assume: Iterable[str] | str = (),
        accuracy: str | None = None,
        **values: Given,
    ) -> Bound | dict[str, Bound]:
        """The order of the size that brings the bound down to epsilon, with every parameter and term kept.

        - Unless something is assumed of epsilon, it is at most 1/2 wherever that shortens the answer. The
          conditions then say so.
        - A term without the size becomes a condition, such as `2 b <= epsilon`.
        - A logarithm that is not known to stay away from 0 is written `log(x + 2)`.
        - If the bound is below epsilon at every size, the answer is still enough, but is not needed.
        - If the bound has epsilon as a term of its own, that is the accuracy, and it is reached up to a
          constant factor. Beside any other epsilon, the accuracy is the symbol `accuracy`.
        - In a sum over stages whose logarithms differ by stage, those are taken for a large size.

        Args:
            size: A name, or a list of names. They are solved in turn, beginning with one that has a term to
                itself.
            assume: Inequalities. A lower end of a size, here or among the conditions, becomes a term.
            accuracy: The symbol to use in place of epsilon.
            values: Values to put in first. They are constant factors, and drop out.

        Returns:
            A bound in the accuracy; for a list of names, one for each.

        Examples:
            >>> parse("sqrt(d/n)", conditions=["n >= d^3"]).complexity("n").text()
            'd^3 + d epsilon^(-2)'
            >>> sizes = parse("gamma^K + sqrt(K/n)").complexity(["K", "n"], assume="1/2 <= gamma < 1")
            >>> sizes["K"].text()
            'log(1/epsilon)/(1 - gamma)'
        """
        from bounds.asymptotics import orders
        from bounds.asymptotics.sizes import complexity

        bound, relations = self._asked(assume, values)
        if isinstance(bound, ByCases):
            each = [
                (where, case.complexity(orders.listed_names(size), (*relations, *where), accuracy))
                for where, case in bound.cases
            ]
            sizes = {name: by_cases([(where, found[name]) for where, found in each]) for name in each[0][1]}
        else:
            sizes = complexity.complexity(bound, size, relations, accuracy, by_cases)
        return sizes.popitem()[1] if isinstance(size, str) and len(sizes) == 1 else sizes

    @in_turn
    def sufficient(
        self, size: str, /, assume: Iterable[str] | str = (), accuracy: str | None = None, **values: Given
    ) -> Sufficient[Bound]:
        """A size from which the bound is at most epsilon, with explicit constants, checked by the prover.

        Args:
            size: The name to solve for.
            assume: Inequalities. The size also meets any lower end that they set for it.
            accuracy: The symbol to use in place of epsilon.
            values: Values to put in first.

        Returns:
            The formula, and whether it was proved.

        Examples:
            >>> parse("1/sqrt(n) + b/n").sufficient("n")
            n >= max(4 epsilon^(-2), 2 b/epsilon) is enough (proved).
        """
        from bounds.asymptotics.sizes import sufficiency

        bound, relations = self._asked(assume, values)
        return sufficiency.sufficient(bound, size, relations, accuracy)

    def _asked(
        self, assume: Iterable[str] | str, values: Mapping[str, Given]
    ) -> tuple[Bound, tuple[sp.Rel, ...]]:
        """The bound with the values in place, and the assumptions."""
        relations = assignment.inequalities(assume)
        return accepting(self, relations).subs(**values), relations

    def _repr_latex_(self) -> str:
        label = "" if self.form == "typed" else rf"\qquad\text{{({self.form})}}"
        return rf"$\displaystyle {self.inequality()}{label}$"


@dataclass(frozen=True, repr=False)
class ByCases(Bound):
    """A bound with another formula in each of some cases. Values that settle the case give its own bound.

    Attributes:
        cases: The inequalities that make each case, and the bound there.
    """

    cases: tuple[tuple[tuple[sp.Rel, ...], Bound], ...] = field(default=(), kw_only=True)

    @in_turn
    def subs(self, /, **values: Given) -> Bound:
        """The cases that these values leave, with the values in place."""
        if not values:
            return self
        left = self._left(values)
        return by_cases([(where, bound.subs(**bound.takes(values))) for where, bound in left])

    def evaluate(self, /, **values: Given) -> Any:
        """The value in the case that these values are in."""
        bound = self._settled(values)
        return bound.evaluate(**bound.takes(values))

    def samples(self, size: str, /, epsilon: Given, **values: Given) -> int:
        """The least size in the case that these values are in."""
        bound = self._settled(values)
        return bound.samples(size, epsilon, **bound.takes(values))

    def _settled(self, values: Mapping[str, Given]) -> Bound:
        where, bound = self._left(values)[0]
        if where:
            unset = sorted(names(sp.Tuple(*where)))
            raise ValueError(f"{self.name} has several cases. Tell them apart by setting {', '.join(unset)}.")
        return bound

    def _left(self, values: Mapping[str, Given]) -> list[tuple[tuple[sp.Rel, ...], Bound]]:
        assignment.by_name(self, values)
        left, refusal = [], None
        for where, bound in self.cases:
            test = Bound(sp.S.One, conditions=_one_sided(where), name=self.name)
            if listed := [name for name in test.takes(values) if assignment.is_listed(values[name])]:
                raise ValueError(f"{listed[0]} decides the case of {self.name}, so give it one value.")
            try:
                still_open = test.subs(**test.takes(values)).conditions
            except assignment.BrokenCondition as broken:
                refusal = broken
            else:
                left.append((where if still_open else (), bound))
        if refusal and not left:
            raise refusal
        return [case for case in left if not case[0]][:1] or left

    def text(self) -> str:
        """Each formula with its case."""
        return "; ".join(
            f"{bound} if {' and '.join(map(printing.text, where))}" for where, bound in self.cases
        )

    def latex(self) -> str:
        """The cases in LaTeX, without dollar signs."""
        lines = (
            rf"{bound.latex()} & \text{{if }} {', '.join(map(printing.latex, where))}"
            for where, bound in self.cases
        )
        return r"\begin{cases}" + r" \\ ".join(lines) + r"\end{cases}"


def accepting(bound: Bound, assume: Iterable[str | sp.Rel] | str) -> Bound:
    """The bound, able to take values for the symbols that only the assumptions have, as L in eta <= 1/L."""
    written = {name for relation in assignment.inequalities(assume) for name in names(relation)}
    new = {name: "" for name in sorted(written) if find_name(name, (*bound.accepts, *bound.given)) is None}
    return replace(bound, notation={**bound.notation, **new}) if new else bound


def _one_sided(relations: Iterable[sp.Rel]) -> tuple[sp.Rel, ...]:
    from bounds.asymptotics.terms.signs import one_sided

    return tuple(part for relation in relations for part in one_sided(relation))


def by_cases(cases: Sequence[tuple[tuple[sp.Rel, ...], Bound]]) -> Bound:
    """One bound that is each of these under its inequalities."""
    (where, first), *others = cases
    if not others:
        return replace(first, conditions=tuple(dict.fromkeys((*first.conditions, *_one_sided(where)))))
    expr = sp.Piecewise(*((bound.expr, sp.And(*where)) for where, bound in cases), evaluate=False)
    shared = tuple(c for c in first.conditions if all(c in bound.conditions for _, bound in others))
    constants = tuple(dict.fromkeys(name for _, bound in cases for name in bound.constants))
    return ByCases(
        expr,
        first.source,
        shared,
        constants=constants,
        cases=tuple(cases),
        name=first.name,
        form=first.form,
        quantity=first.quantity,
    )


@in_turn
def parse(
    text: str,
    name: str = "formula",
    conditions: Iterable[str] = (),
    *,
    symbols: Iterable[str] = (),
    functions: Iterable[str] = (),
) -> Bound:
    r"""Read a formula as a paper writes it, in plain text or in LaTeX. No text is ever run as code.

    Args:
        text: Such as `n^(-2r/d) + n/m`. In LaTeX it may be a whole inequality, and start with macros.
        name: What messages and tables call it.
        conditions: Inequalities in the same language.
        symbols: Names that are numbers, although they would be read otherwise: `e`, or the N of `N(x)`.
        functions: Names that are functions, where the text does not show it: the N of `N(x/2)`.

    Returns:
        The bound. Each O( ) in it has become a constant of its own.

    Examples:
        >>> parse(r"2\exp(-2nt^2)").free
        ('n', 't')
        >>> parse(r"\sqrt{H(\epsilon)/n}").subs(H="epsilon^-2").text()
        'n^(-1/2)/epsilon'
    """
    # The catalogue needs no grammar, and so starts sooner without it.
    from bounds.language.building import hidden_constants
    from bounds.language.parsing import read_bound

    reading = read_bound(text, symbols, functions)
    hidden = hidden_constants(reading.expr)
    return Bound(
        reading.expr,
        source="typed formula",
        conditions=assignment.respelled(assignment.inequalities(conditions), reading.expr),
        name=name,
        constants=tuple(hidden),
        notation=hidden,
        left=reading.left,
        relation=reading.relation,
        typed=reading.typed,
        factor_order=reading.factor_order,
    )
