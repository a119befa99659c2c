"""What the parts of the grammar share, so that each can call the others without importing them."""

from abc import ABC, abstractmethod

from bounds.language.syntax import names
from bounds.language.syntax.cursor import Context, Cursor
from bounds.language.syntax.tokens import Token, Tokens
from bounds.language.syntax.tree import Span, Tree

OPERATORS = (r"\sum", r"\prod", r"\int", r"\inf", r"\sup")
OPAQUE = (r"\Pr", r"\nabla", r"\partial", r"\det", r"\dim", r"\deg")
_STARTERS = (r"\#", r"\frac", r"\binom", r"\underbrace", r"\overbrace", r"\infty", *OPERATORS, *OPAQUE)
BRACKETS = ("(", "[", "{", r"\{")


def starts_a_factor(token: Token | None) -> bool:
    """Whether a product without a sign goes on with this token."""
    if token is None:
        return False
    return (
        token.kind in ("number", "function", "group")
        or names.starts_a_name(token)
        or token.is_sign(*_STARTERS)
    )


class Reader(Cursor, ABC):
    """Each method reads what it is named after, from the cursor on."""

    def __init__(self, items: Tokens, context: Context, around: Span) -> None:
        super().__init__(items, context, around)
        self.open_operators: list[Tree] = []
        """Sums and the like that no bracket ends."""
        self.term_start = 0
        """Where the current term of a sum starts; -1 if it is subtracted."""

    def source(self, first: Span, last: Span | None = None) -> str:
        return self.context.source(first, last)

    @abstractmethod
    def sum(self) -> Tree:
        """Terms with + and - between them."""

    @abstractmethod
    def term(self) -> Tree:
        """Products with * and / between them."""

    @abstractmethod
    def divisor(self, first: int, slash: Token) -> Tree:
        """The inverse of what follows a slash. The dividend starts at the position `first`."""

    @abstractmethod
    def factor(self) -> Tree:
        """An operator, or a function or an atom with its power."""

    @abstractmethod
    def exponent(self) -> Tree:
        """What follows a caret."""

    @abstractmethod
    def atom(self) -> Tree:
        """A name, a number, a bracket or a fraction."""

    @abstractmethod
    def argument(self) -> Tree:
        """What TeX takes for the argument of a command."""

    @abstractmethod
    def group(self, token: Token) -> Tree:
        """The brackets or bars that have just been taken."""
