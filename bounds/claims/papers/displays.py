"""Splitting one piece of maths, with its rows, columns and remarks, into chains of relations."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from bounds.language.syntax.brackets import grouped
from bounds.language.syntax.macros import BLANK, argument
from bounds.language.syntax.remarks import without_remark
from bounds.language.syntax.tokens import WIDE, Token, Tokens, Unreadable, split, tokens
from bounds.language.syntax.verbatim import RELATIONS, quoted

_LAYOUT = re.compile(r"\\(begin|end)\{(aligned|alignedat|split|gathered|multlined)\}(\[\w\]|\{\d\})?")
_STACKED = re.compile(r"\\(overset|underset|stackrel)(?![a-zA-Z])")
_ROW_PIECES = re.compile(
    r"\\begin\b|\\end\b|\\\\\*?(?:\[[^\]]*\])?|\\intertext|\\shortintertext|\\.|[{}&]", re.DOTALL
)
_IMPLIES = (
    r"\implies",
    r"\iff",
    r"\Rightarrow",
    r"\Leftrightarrow",
    r"\Longrightarrow",
    r"\Longleftrightarrow",
    r"\therefore",
)
OTHER_RELATIONS = (
    ":=",
    "=:",
    r"\approx",
    r"\sim",
    r"\simeq",
    r"\equiv",
    r"\ll",
    r"\gg",
    r"\to",
    r"\propto",
    r"\in",
    r"\subset",
    r"\subseteq",
    r"\preceq",
    r"\succeq",
    r"\rightarrow",
)
SIGNS = (*RELATIONS, *OTHER_RELATIONS)


@dataclass(frozen=True)
class Place:
    """A line of a file."""

    file: Path
    line: int


@dataclass(frozen=True)
class Chain:
    """Sides with relation signs between them.

    Attributes:
        source: The text in which the tokens stand.
        sides: The tokens of each side.
        signs: The signs between them.
        places: Where each sign stands.
        remarks: For each sign, the reason or the condition that is given beside its step, as LaTeX.
        is_displayed: False for maths within a sentence.
        problem: Why its text could not be split into sides, if it could not.
        lead: The words that lead up to the chain.
        afterword: The rest of the sentence, if it goes on after the chain.
        sentence: The number of that sentence.
    """

    source: str
    sides: list[Tokens]
    signs: list[Token]
    places: list[Place]
    remarks: list[str]
    is_displayed: bool
    problem: str = ""
    lead: str = ""
    afterword: str = ""
    sentence: int = 0

    def text(self, first: int, last: int) -> str:
        """From one side to another, on one line and without layout."""
        words = []
        for number in range(first, last + 1):
            side = self.sides[number]
            words += [self.source[self.signs[number - 1].start : self.signs[number - 1].end]] * (
                number > first
            )
            words += [self.source[side[0].start : side[-1].end]] if side else []
        layout = rf"\\q?quad|\{{\}}|\\nonumber|\\notag|\\label\{{[^}}]*\}}|\\\\|&|{BLANK}"
        return quoted(re.sub(layout, " ", " ".join(words)))


def chains_in(body: str, place: Callable[[int], Place], is_displayed: bool) -> Iterator[Chain]:
    """The chains of one piece of maths. `place` tells where a position in it stands."""
    source = _without_layout(body)
    sides: list[list[Token]] = []
    signs: list[Token] = []
    remarks: list[str] = []

    def finished() -> Iterator[Chain]:
        if signs:
            places = [place(sign.start) for sign in signs]
            yield Chain(source, list(sides), list(signs), places, list(remarks), is_displayed)
        for collected in (sides, signs, remarks):
            collected.clear()

    try:
        for items, remark, is_new in _statements(source):
            pieces, found = split(items, *SIGNS)
            goes_on = (
                bool(sides)
                and not is_new
                and (not pieces[0] or not found or not signs or _is_unfinished(sides[-1], pieces[0]))
            )
            if goes_on:
                sides[-1] += pieces[0]
            else:
                yield from finished()
            sides += [list(piece) for piece in pieces[goes_on:]]
            signs += found
            remarks += [""] * len(found)
            for step in range(len(signs) - max(len(found), 1), len(signs)) if signs else ():
                remarks[step] += remark
        yield from finished()
    except Unreadable as error:
        if is_displayed and re.search(r"[<>=]|\\[lg]e", source):
            yield Chain(source, [], [], [place(error.position)], [], True, error.reason)


def _is_unfinished(side: Tokens, following: Tokens) -> bool:
    """Whether a row goes on with the side that the row before it began."""
    return not side or side[-1].is_sign("+", "-", "*", "/") or following[0].is_sign("+", "-", "*", "/")


def _without_layout(body: str) -> str:
    """The text at the same length, with a plain sign for each that has a mark stacked on it."""

    def blank(found: re.Match[str]) -> str:
        return " " * len(found[0])

    text = re.sub(r"^\{\d+\}|\\qdepth\{\d+\}", blank, _LAYOUT.sub(blank, body))
    # In braces, the signs within cases and matrices are no signs of the chain.
    text = re.sub(r"\\begin\{\w+\*?\}", lambda found: r"{\begin".ljust(len(found[0])), text)
    text = re.sub(r"\\end\{\w+\*?\}", lambda found: r"\end}".rjust(len(found[0])), text)
    for stacked in reversed(list(_STACKED.finditer(text))):
        mark, middle = argument(text, stacked.end())
        sign, end = argument(text, middle)
        if sign.strip() == "=" and re.search(r"def|Delta|triangle|\bd\b|!|\?", mark):
            sign = ":="
        if re.fullmatch(r"\s*(:?=|[<>]|\\[a-z]+)\s*", sign):
            text = text[: stacked.start()] + sign.ljust(end - stacked.start()) + text[end:]
    return text


def _statements(source: str) -> Iterator[tuple[Tokens, str, bool]]:
    """The rows of a display, with the remark beside each, and whether it surely starts a new statement."""
    flat = tokens(source, latex=True)
    breaks, columns, depth = [], [], 0
    for piece in _ROW_PIECES.finditer(source):
        depth += (piece[0] in ("{", r"\begin")) - (piece[0] in ("}", r"\end"))
        if depth == 0 and (piece[0].startswith("\\\\") or "intertext" in piece[0]):
            breaks.append(piece.start())
        elif depth == 0 and piece[0] == "&":
            columns.append(piece.start())
    asides = [argument(source, found.end())[1] for found in re.finditer(r"\\(short)?intertext", source)]
    starts = [found.start() for found in re.finditer(r"\\(short)?intertext", source)]
    flat = [
        token for token in flat if not any(a <= token.start < b for a, b in zip(starts, asides, strict=True))
    ]
    rows: list[list[Token]] = [[]]
    end = 0
    for item in grouped(flat, len(source)):
        if any(end <= place < item.start for place in breaks):
            rows.append([])
        rows[-1].append(item)
        end = item.end
    further: list[Tokens] = []
    for row in filter(None, rows):
        opening = max((place for place in breaks if place < row[0].start), default=-1)
        cells = _cells(row, [place for place in columns if opening < place < row[-1].start])
        # A formula has two cells, or three if the middle one is its sign, as in eqnarray.
        is_enclosed = len(cells) > 2 and all(item.is_sign(*SIGNS) for item in cells[1])
        width = 3 if is_enclosed and not any(item.is_sign(*SIGNS) for item in cells[0]) else 2
        others = cells[width:]
        pairs = [
            [*left, *right]
            for left, right in zip(others[::2], others[1::2], strict=False)
            if left and right and right[0].is_sign(*SIGNS)
        ]
        further += pairs
        beside = "" if pairs else " ".join(source[cell[0].start : cell[-1].end] for cell in others if cell)
        yield from _in_a_row([item for cell in cells[:width] for item in cell], beside, source)
    # Formulas in further columns come last, so that they break no chain of the first.
    for pair in further:
        yield from ((items, remark, True) for items, remark, _ in _in_a_row(pair, "", source))


def _cells(row: Tokens, columns: list[int]) -> list[Tokens]:
    """The parts of a row between its ampersands."""
    edges = [-1, *columns, row[-1].end]
    return [[item for item in row if left < item.start < right] for left, right in pairwise(edges)]


def _in_a_row(row: Tokens, beside: str, source: str) -> Iterator[tuple[Tokens, str, bool]]:
    """One row may hold several statements, as in a = 1, \\quad b = 2, or one that implies the next."""
    items, remark = without_remark(row)
    beside += source[remark[0].start : remark[-1].end] if remark else ""
    cuts = [
        number
        for number, item in enumerate(items)
        if item.is_sign(",", ";", *_IMPLIES)
        or item.kind == "prose"
        or (item.gap == WIDE and _stands_between(items, number))
    ]
    for before, after in zip([-1, *cuts], [*cuts, len(items)], strict=True):
        keeps_first = before >= 0 and not (
            items[before].is_sign(",", ";", *_IMPLIES) or items[before].kind == "prose"
        )
        piece = items[before + 1 - keeps_first : after]
        others = (
            "".join(source[item.start : item.end] + " " for item in items if item not in piece)
            if cuts
            else ""
        )
        if piece:
            yield [replace(piece[0], gap=0), *without_remark(piece)[0][1:]], beside + others, before >= 0


def _stands_between(items: Tokens, number: int) -> bool:
    """Whether a wide space has a whole relation on each side."""
    before, after = items[:number], items[number:]
    is_joined = (
        not before or before[-1].is_sign("+", "-", "*", *SIGNS) or after[0].is_sign("+", "-", "*", *SIGNS)
    )
    return not is_joined and any(item.is_sign(*SIGNS) for item in before)
