"""What a paper says about its symbols, in its prose and in displays that state rather than derive."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from bounds.claims.opaque import StandIns, is_stand_in
from bounds.claims.papers import prose
from bounds.claims.papers.displays import SIGNS, Chain, Place
from bounds.claims.papers.prose import Role
from bounds.language.building import BigO, SoftO
from bounds.language.parsing import Link, links, read_claim
from bounds.language.symbols import canonical, free_symbols
from bounds.language.syntax.brackets import grouped
from bounds.language.syntax.tokens import WIDE, Token, Tokens, Unreadable, split, tokens
from bounds.language.syntax.verbatim import RELATIONS, verbatim

_WORDS = re.compile(r"\\(text\w*|mbox)\s*\{[^{}]*\s[^{}]*\}")
_COUNTING = re.compile(r"=\s*(\d+\s*,(?:[^,=]+,)?\s*(?:\\[lc]?dots\w*|\.\.\.)\s*,[^,=;]+)")
_NUMBERS = re.compile(r"\\mathbb\{(?P<kind>[RZN])\}(?P<sign>[_^](\+|0|\{ ?(>|\\ge) ?[01]\}))?")
_ARRAYS = re.compile(r"\\mathbb\{C\}|\\mathbb\{[RS]\}(_\S+)?\^")
_SEPARATORS = (",", ";", ":", ".", r"\forall", r"\implies", r"\iff", r"\Rightarrow", r"\Leftrightarrow")


def letters(*exprs: sp.Expr) -> frozenset[str]:
    """The names of the symbols, each in its canonical spelling."""
    return frozenset(canonical(found.name) for expr in exprs for found in free_symbols(expr))


def defined_by(link: Link) -> str | None:
    """The symbol that an equation gives outright, as x = ... does."""
    for one, other in ((link.left, link.right), (link.right, link.left)):
        if link.sign == "==" and one.is_Symbol and not letters(one) & letters(other):
            return canonical(one.name)
    return None


@dataclass(frozen=True, eq=False)
class Fact:
    """Something that is said of some symbols.

    Attributes:
        link: The relation, or None if this only names or declares symbols, or cannot be read.
        place: Where it is said; None for an option.
        whole: Symbols that it declares to be whole numbers.
        real: Symbols that it allows to be negative.
        arrays: Symbols that it declares to be vectors, matrices or complex numbers.
        named: Symbols that it introduces without a relation that could be read, as `x \\sim P` does.
        is_read: False if it says something that is not in the attributes above.
        stems: The letters that stand in its text, whether or not that was read.
        sentence: The number of its sentence.
        role: Why the paper says it.
    """

    link: Link | None = None
    place: Place | None = None
    whole: frozenset[str] = frozenset()
    real: frozenset[str] = frozenset()
    arrays: frozenset[str] = frozenset()
    named: frozenset[str] = frozenset()
    is_read: bool = True
    stems: frozenset[str] = frozenset()
    sentence: int = 0
    role: Role = Role.GIVEN

    @cached_property
    def letters(self) -> frozenset[str]:
        return frozenset() if self.link is None else letters(self.link.left, self.link.right)

    @cached_property
    def defined(self) -> str | None:
        """The symbol that it gives outright."""
        return None if self.link is None else defined_by(self.link)

    @property
    def is_a_value(self) -> bool:
        """Whether it equates a symbol with a number or with another symbol."""
        if self.link is None or self.defined is None:
            return False
        return len(self.letters - {"e"}) <= 1 or (self.link.left.is_Atom and self.link.right.is_Atom)

    @property
    def is_a_lower_bound(self) -> bool:
        """Whether it puts a symbol above a number."""
        if self.link is None or len(self.letters) != 1 or self.link.sign in ("==", "!="):
            return False
        return (self.link.left if ">" in self.link.sign else self.link.right).is_Symbol

    @property
    def is_a_range(self) -> bool:
        """Whether it says only where one symbol lies, as x <= 1 does."""
        if self.link is None:
            return True
        left, right = self.link.left, self.link.right
        return (left.is_Symbol or right.is_Symbol) and not letters(left) & letters(right)


def facts_in(text: str, place: Place, stand_ins: StandIns) -> list[Fact]:
    """What a list of conditions says, such as `a, b >= 1` or `\\forall t = 1, ..., T`."""
    unread = [Fact(None, place, is_read=False)]
    text = _COUNTING.sub(r"\\in \\{\1\\}", _WORDS.sub(";", text))
    try:
        items = grouped(tokens(text, latex=True), len(text))
    except Unreadable:
        return unread
    if any(item.is_sign(r"\dots") for item in items):
        return unread
    found: list[Fact] = []
    sharing: list[Tokens] = []
    is_half_open = False
    for condition in _conditions(items):
        sides, signs = split(condition, *SIGNS)
        if not signs:
            sharing.append(condition)
            continue
        chain = Chain(text, sides, signs, [place] * len(signs), [], False)
        for number in range(len(signs)):
            found += stated_facts(chain, number, stand_ins)
        # In 0 < a, b < 1 both ends may be meant for both symbols.
        found += unread if is_half_open and _lone_name(sides[0], text) else []
        is_half_open = bool(_lone_name(sides[-1], text)) and not _lone_name(sides[0], text)
        for name in sharing:
            shared = replace(chain, sides=[name, *sides[1:]])
            is_shared = _lone_name(name, text) and _lone_name(sides[0], text)
            found += stated_facts(shared, 0, stand_ins) if is_shared else unread
        sharing = []
    return found + [_mention(formula, text, place) for formula in sharing]


def _mention(formula: Tokens, source: str, place: Place) -> Fact:
    """Maths with no known sign. If it is no formula, it may be a relation such as `u \\perp v`."""
    value = _value(formula, source)
    named = letters(value) if value is not None and value.is_Symbol else frozenset()
    return Fact(None, place, named=named, is_read=value is not None)


def with_its_words(fact: Fact, chain: Chain) -> Fact:
    """The fact with what its sentence suggests of the symbols that it names, as in "let $u$ be negative"."""
    is_signed = prose.allows_a_negative(f"{chain.lead} M {chain.afterword}")
    is_an_array = prose.names_an_array(chain.lead, chain.afterword)
    return replace(
        fact,
        real=fact.real | fact.named if is_signed else fact.real,
        arrays=fact.arrays | fact.named if is_an_array else fact.arrays,
    )


def _conditions(items: Tokens) -> list[Tokens]:
    """The parts between commas, words and wide spaces."""
    parts: list[list[Token]] = [[]]
    for item in items:
        is_separator = item.is_sign(*_SEPARATORS) or item.kind == "prose"
        if is_separator or item.gap == WIDE:
            parts.append([])
        if not is_separator:
            parts[-1].append(item)
    return [part for part in parts if part]


def signed_letters(link: Link) -> frozenset[str]:
    """The symbols that are not meant to be positive, as x > -1, x >= 0 and |x| show. |S| is a set's size."""
    small, large = (link.right, link.left) if ">" in link.sign else (link.left, link.right)
    is_below_zero = small.is_Symbol and large.is_Rational and large <= 0
    reaches_zero = small == 0 and link.sign in ("<=", ">=")
    is_above_a_negative = large.is_Symbol and (small.could_extract_minus_sign() or reaches_zero)
    compared = [small] if is_below_zero else [large] if is_above_a_negative else []
    return letters(*compared) | letters_in_bars(link)


def letters_in_bars(link: Link) -> frozenset[str]:
    """The small letters that stand alone in an absolute value."""
    inside = (bars.args[0] for side in (link.left, link.right) for bars in side.atoms(sp.Abs))
    return letters(*(x for x in inside if x.is_Symbol and x.name[0].islower()))


def read_step(chain: Chain, number: int, sign: str | None = None) -> Link:
    """The link at one sign of a chain, perhaps read with another sign. Raises `Unreadable`."""
    sides, token = chain.sides[number : number + 2], chain.signs[number]
    if not all(sides):
        raise Unreadable(token.start, "one of its sides is missing.")
    stated = Token("sign", sign or token.text, token.start, token.end)
    return links(sides, [stated], chain.source)[0]._replace(text=chain.text(number, number + 1))


def stated_facts(chain: Chain, number: int, stand_ins: StandIns) -> list[Fact]:
    """What one link of a chain says, if it is taken to be true."""
    sign, place = chain.signs[number].text, chain.places[number]
    if sign == r"\in" and (found := list(_memberships(chain, number))):
        return found
    if sign in (*RELATIONS, ":=", "=:") and "~" not in sign:
        with suppress(Unreadable):
            link = stand_ins.put_into(read_step(chain, number, "=" if ":" in sign else None))
            if not (link.left.has(BigO, SoftO) or link.right.has(BigO, SoftO)):
                is_read = not any(map(is_stand_in, letters(link.left, link.right)))
                named = frozenset() if is_read else frozenset([defined_by(link) or ""]) - {""}
                return [Fact(link, place, real=signed_letters(link), named=named, is_read=is_read)]
    named = frozenset([_lone_name(chain.sides[number], chain.source)]) - {""}
    # A random variable may have either sign.
    return [Fact(None, place, real=named if sign == r"\sim" else frozenset(), named=named, is_read=False)]


def _value(side: Tokens, source: str) -> sp.Expr | None:
    try:
        return links([side] * 2, [Token("sign", "=", 0, 0)], source)[0].left
    except (Unreadable, IndexError):
        return None


def _lone_name(side: Tokens, source: str) -> str:
    value = _value(side, source)
    return canonical(value.name) if value is not None and value.is_Symbol else ""


def _counts_up(members: list[Tokens]) -> bool:
    """Whether a list starts with whole numbers and goes on with dots, as 1, 2, ..., n does."""
    spelt = (r"\dots" if any(x.is_sign(r"\dots") for x in member) else verbatim(member) for member in members)
    return re.match(r"(\d+,)+\\dots", ",".join(spelt)) is not None


def _memberships(chain: Chain, number: int) -> Iterator[Fact]:
    """x in the reals, the whole numbers, an interval, [n] or {1, ..., n}."""
    name = _lone_name(chain.sides[number], chain.source)
    where, place = chain.sides[number + 1], chain.places[number]
    if not name or not where:
        return
    only, member = frozenset([name]), verbatim(chain.sides[number])
    ends = split(where[0].items, ",")[0] if len(where) == 1 else []
    texts = []
    if ends and where[0].is_group(r"\{") and _counts_up(ends):
        yield Fact(None, place, whole=only)
        texts = [f"{verbatim(ends[0])} <= {member}"]
        if not any(item.is_sign(r"\dots") for item in ends[-1]):
            texts.append(f"{member} <= {verbatim(ends[-1])}")
    elif len(ends) == 1 and where[0].is_group("["):
        yield Fact(None, place, whole=only)
        texts = [f"{member} <= {verbatim(ends[0])}"]
    elif len(ends) == 2 and where[0].is_group("(", "["):
        texts = [
            f"{verbatim(ends[0])} {'<' if where[0].text == '(' else '<='} {member}",
            f"{member} {'<' if where[0].closer == ')' else '<='} {verbatim(ends[1])}",
        ]
    elif numbers := _NUMBERS.fullmatch(verbatim(where)):
        whole = frozenset() if numbers["kind"] == "R" else only
        real = frozenset() if numbers["kind"] == "N" or numbers["sign"] else only
        yield Fact(None, place, whole, real)
    elif _ARRAYS.match(verbatim(where)):
        yield Fact(None, place, arrays=only, is_read=False)
    for text in texts:
        try:
            link = read_claim(f"${text}$")[0]._replace(text=text)
        except ValueError:
            # An infinite end says nothing, except that the symbol may be negative.
            is_infinite = r"\infty" in text
            yield Fact(
                None, place, real=only if is_infinite and "-" in text else frozenset(), is_read=is_infinite
            )
            continue
        yield Fact(link, place, real=signed_letters(link))
