"""The grammar of formulas, by recursive descent. What is open to two readings is refused with both.

A product without a sign binds tighter than * and /, and a power binds tighter still.
"""

import re
from dataclasses import replace

import sympy as sp

from bounds.language.operators import uncounted
from bounds.language.syntax import names
from bounds.language.syntax.applications import read_function
from bounds.language.syntax.big_operators import is_a_plain_range, read_operator
from bounds.language.syntax.cursor import Context, ambiguous, inside
from bounds.language.syntax.reader import OPAQUE, OPERATORS, Reader, starts_a_factor
from bounds.language.syntax.tokens import Token, Tokens, Unreadable, split
from bounds.language.syntax.tree import Span, Tree, applied, constant, inverse, letters_in, negative, product
from bounds.language.syntax.verbatim import unknown, verbatim

DEEPEST_TREE = 60

_ROUNDINGS = {r"\lceil": sp.ceiling, r"\lfloor": sp.floor}
_EXTREMES = {r"\wedge": sp.Min, r"\vee": sp.Max}


def read_tree(items: Tokens, context: Context, around: Span) -> Tree:
    """The tokens as one formula."""
    pieces, signs = split(items, r"\over", r"\choose")
    if len(signs) == 1:
        top, bottom = (read_tree(piece, context, signs[0]) for piece in pieces)
        is_fraction = signs[0].text == r"\over"
        return (
            product(top, inverse(top, bottom))
            if is_fraction
            else applied(sp.binomial, top, bottom, top, bottom)
        )
    pieces, signs = split(items, *_EXTREMES)
    if signs:
        return _extreme(pieces, signs, context)
    reader = _Reader(items, context, around)
    tree = reader.sum()
    reader.expect_the_end()
    return tree


def _extreme(pieces: list[Tokens], signs: list[Token], context: Context) -> Tree:
    """a ∧ b. Authors agree that it binds more loosely than a product, and on nothing else."""
    parts = [read_tree(piece, context, signs[0]) for piece in pieces]
    sign = context.source(signs[0])
    left, right = context.source(parts[0]), context.source(parts[1], parts[-1])
    for number, (piece, part) in enumerate(zip(pieces, parts, strict=True)):
        breaks = [item for item in piece[1:] if item.is_sign("+", "-")] if part.function is sp.Add else []
        if breaks or (any(item.is_sign(*OPERATORS) for item in piece) and number < len(signs)):
            inner = "only the terms beside it"
            raise ambiguous(
                signs[min(number, len(signs) - 1)], f"({left}) {sign} ({right})", f"that {sign} joins {inner}"
            )
    if other := next((item for item in signs if item.text != signs[0].text), None):
        raise ambiguous(other, f"that {sign} comes first", f"that {context.source(other)} does")
    return applied(_EXTREMES[signs[0].text], parts[0], parts[-1], *parts)


class _Reader(Reader):
    """Arithmetic, brackets and names. Functions and big operators have modules of their own."""

    def sum(self) -> Tree:
        terms: list[Tree] = []
        while not terms or self.sees("+", "-"):
            earlier = list(self.open_operators)
            sign = self.take() if terms else None
            self.term_start = self.position if sign is None or sign.text == "+" else -1
            term = self.term()
            for operator in (operator for operator in earlier if operator.name in term.letters):
                head, tail = self.source(operator), self.context.text[operator.end : term.end]
                raise ambiguous(operator, f"({head}){tail}", f"that {operator.name} runs through{tail} too")
            terms.append(negative(sign, term) if sign is not None and sign.text == "-" else term)
        return applied(sp.Add, terms[0], terms[-1], *terms) if len(terms) > 1 else terms[0]

    def term(self) -> Tree:
        first = self.position
        factors = [self.signed()]
        while self.sees("*", "/"):
            sign = self.take()
            factors.append(self.signed() if sign.text == "*" else self.divisor(first, sign))
        return product(*factors)

    def signs(self) -> Token | None:
        """The first of a row of signs, if together they make a minus."""
        minuses = []
        while self.sees("+", "-"):
            minuses += [sign] if (sign := self.take()).text == "-" else []
        return minuses[0] if len(minuses) % 2 else None

    def signed(self) -> Tree:
        minus = self.signs()
        tree = product(*self.chain())
        return negative(minus, tree) if minus else tree

    def divisor(self, first: int, slash: Token) -> Tree:
        above = self.items[first : self.position - 1]
        top = self.source(above[0], above[-1])
        start = self.peek() or slash
        minus = self.signs()
        below, *others = self.chain()
        under = self.source(start, below)
        if others:
            rest = self.context.text[below.end : others[-1].end]
            raise ambiguous(slash, f"{top}/({under}{rest})", f"({top}/{under}){rest}")
        # x^2/3 is usual, but nobody means (m^1)/2 by m^1/2, and few mean (m^-r)/d by m^-r/d.
        bare = re.search(r"(\^|\*\*) *([-−] *[\d.]+|1)$", top) if below.kind == "number" else None
        if bare is None and above[-1].end == slash.start:
            bare = re.search(r"(?<!\d)(\^)([-−][\w.]+)$", top)
        if bare:
            raise ambiguous(slash, f"{top[: bare.start()]}^({bare[2]}/{under})", f"({top})/{under}")
        return inverse(above[0], negative(minus, below) if minus else below)

    def chain(self) -> list[Tree]:
        factors = [self.factor()]
        while starts_a_factor(following := self.peek()):
            if following and following.kind == "number" and factors[-1].kind == "number":
                raise Unreadable(following.start, "two numbers follow each other; put * between them.")
            factors.append(self.factor())
        return factors

    def factor(self) -> Tree:
        token = self.peek() or self.take()
        self.context.depth += 1
        if self.context.depth > DEEPEST_TREE:
            raise Unreadable(token.start, "it is nested too deeply.")
        following = self.peek(1)
        has_a_range = following is not None and (following.is_sign("_") or is_a_plain_range(following))
        if token.is_sign(*OPERATORS) or (
            token.kind == "function" and token.text in ("min", "max") and has_a_range
        ):
            tree = read_operator(self)
        else:
            tree = self.scripts(read_function(self) if token.kind == "function" else self.atom())
        self.context.depth -= 1
        return tree

    def scripts(self, base: Tree) -> Tree:
        if self.sees("!"):
            base = applied(sp.factorial, base, self.take(), base)
        if not self.sees("^"):
            return base
        caret = self.take()
        exponent = self.exponent()
        power = applied(sp.Pow, base, self.last, base, exponent)
        if caret.latex and self.sees("^"):
            raise ambiguous(self.take(), "a power of the power", "a power of its exponent")
        self.check_exponent_ends(base, caret)
        return power

    def exponent(self) -> Tree:
        """In plain text, 2^n^d is 2^(n^d). In LaTeX, an exponent without braces is one token."""
        minus, token = self.signs(), self.peek() or self.take()
        if token.is_sign(r"\top", r"\intercal") or any(item.is_sign(r"\top") for item in token.items[:1]):
            raise Unreadable(
                token.start, "a transpose belongs to vectors. Give the product of vectors a name."
            )
        if not token.latex or token.kind == "function":
            tree = self.factor()
        else:
            tree = self.atom() if token.kind == "command" else self.context.tree([self.take()], token)
        return negative(minus, tree) if minus else tree

    def check_exponent_ends(self, base: Tree, caret: Token) -> None:
        """Refuse 2^dN and n^-2r. A plain whole exponent, as in s^2N, ends where LaTeX ends it."""
        following = self.peek()
        if following is None or following.gap or following.kind not in ("word", "function"):
            return
        head, raised = self.source(base), self.context.text[caret.end : self.last.end].strip()
        pattern = r"[-−][\w.]+" if caret.latex else r"[-−][\w.]+|[^\W\d]"
        if head != "10" and re.fullmatch(pattern, raised):
            rest = self.source(following)
            raise ambiguous(caret, f"{head}^({raised}{rest})", f"{head}^{raised} {rest}")

    def atom(self) -> Tree:
        token = self.peek() or self.take()
        if token.is_group("{") and self.holds_part_of_a_name(token):
            self.items[self.position : self.position + 1] = token.items
            return self.atom()
        if names.starts_a_name(token):
            return names.named(self)
        self.take()
        if token.kind == "number":
            return Tree("number", token.start, token.end, token.text)
        if token.kind == "group":
            return self.group(token)
        if token.is_sign(r"\frac", r"\binom"):
            top, bottom = self.argument(), self.argument()
            if token.text == r"\binom":
                return applied(sp.binomial, token, self.last, top, bottom)
            return applied(sp.Mul, token, self.last, top, inverse(token, bottom))
        if token.is_sign(r"\underbrace", r"\overbrace"):
            tree = self.argument()
            self.position += 2 * self.sees("_", "^")
            return tree
        if token.is_sign(r"\#"):
            counted = verbatim(inside(self.take()))
            return Tree("name", token.start, self.last.end, uncounted(counted).name)
        if token.is_sign(r"\nabla", r"\partial"):
            return self.derivative()
        if token.is_sign(*OPAQUE):
            return names.opaque_operator(self, self.position - 1)
        if token.is_sign(r"\infty"):
            raise Unreadable(token.start, "infinity is not a finite number; use a large one.")
        raise unknown(token)

    def holds_part_of_a_name(self, braces: Token) -> bool:
        """As in {h}_{k} and {\\mathcal N}(x). But {n}^{\\mathrm{gap}} is a power."""
        after, further = self.peek(1), self.peek(2)
        if after is None or names.as_one_name(braces.items, self.context) is None:
            return False
        if after.is_sign("^"):
            return further is not None and any(
                item.is_sign("*", r"\star", r"\prime") for item in inside(further)[:1]
            )
        return after.is_sign("_", "'") or (after.is_group("(", "[") and (braces.latex or not after.gap))

    def derivative(self) -> Tree:
        """The gradient of a function, at its argument if it has one, is one symbol."""
        first = self.position - 1
        while self.sees("_", "^"):
            self.position += 2
        if (token := self.peek()) is None or not names.starts_a_name(token):
            raise unknown(self.items[first])
        names.read_name(self)
        self.position += self.sees_group("(")
        return names.quantity(self.items[first : self.position], self.context)

    def argument(self) -> Tree:
        """What TeX takes for an argument. Of a number, that is one digit, as in \\frac12."""
        token = self.take()
        if token.kind == "number" and len(token.text) > 1 and token.text.isdigit():
            self.items.insert(self.position, replace(token, text=token.text[1:], start=token.start + 1))
            token = replace(token, text=token.text[0], end=token.start + 1)
        return self.context.tree([token], token)

    def group(self, token: Token) -> Tree:
        if token.is_group("|"):
            return names.barred(token, self.context)
        if token.is_group(r"\|", r"\langle"):
            return self.norm(token)
        if token.is_group(*_ROUNDINGS):
            return applied(_ROUNDINGS[token.text], token, token, self.context.tree(token.items, token))
        if token.text + token.closer in ("(]", "[)"):
            raise Unreadable(token.end - 1, f"'{token.closer}' cannot stand here.")
        pieces, commas = split(token.items, ",")
        if commas and not (self.sees("_") or (token.text == "[" and self.sees_group("["))):
            reason = "a comma belongs in min and max only; a decimal point is a full stop."
            raise Unreadable(commas[0].start, reason)
        parts = [self.context.tree(piece, token) for piece in pieces]
        if commas:
            self.position += self.sees("_")
            place = self.take()
            index = self.context.tree(place.items or [place], place)
            return Tree(
                "listed", token.start, place.end, parts=(index, *parts), letters=letters_in(index, *parts)
            )
        if (
            token.text == "{"
            and not token.latex
            and parts[0].kind in ("name", "item")
            and self.sees_group("[")
        ):
            indices = tuple(self.context.tree(piece, token) for piece in split(self.take().items, ",")[0])
            return replace(parts[0], kind="item", parts=indices, letters=letters_in(*indices))
        if self.sees("_") and (mark := self.peek(1)) and [item.text for item in inside(mark)] == ["+"]:
            self.position += 2
            return applied(sp.Max, token, mark, parts[0], constant("0", mark))
        return (
            parts[0] if token.text == "{" and not token.items[1:] else applied(sp.Add, token, token, *parts)
        )

    def norm(self, token: Token) -> Tree:
        """A norm or an inner product, with the subscript that says which, is one symbol."""
        power = None
        if self.sees("^") and (after := self.peek(2)) and after.is_sign("_"):
            self.take()
            power = self.take()
        subscript = [self.take(), self.take()] if self.sees("_") else []
        tree = names.quantity([token, *subscript], self.context)
        return applied(sp.Pow, tree, tree, tree, self.context.tree([power], power)) if power else tree
