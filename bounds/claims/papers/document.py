"""A LaTeX file as a row of sentences, chains, comments and edges of environments."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bounds.claims.papers.displays import Chain, Place, chains_in
from bounds.claims.papers.prose import names_a_size
from bounds.language.syntax.macros import BLANK, expanded

MOST_FILES = 200
MOST_LINES = 20_000
MOST_DISPLAYS = 2000

# Each line starts with a private character that tells its number, so the number survives macros.
_FIRST_MARK = 0xF0000
_MARK = re.compile(r"[\U000f0000-\U0010fffd]")
_COMMENT = re.compile(r"(?<!\\)((?:\\\\)*)%(.*)")
_DIRECTIVE = re.compile(r"\s*qdepth\s*:(.*)")
_INPUT = re.compile(r"\\(input|include|usepackage)\s*\{([^{}#\\]+)\}")
_SKIPPED = re.compile(
    r"\\begin\{(verbatim|comment|lstlisting|minted|tikzpicture)\*?\}.*?\\end\{\1\*?\}"
    r"|\\iffalse(?![a-zA-Z]).*?\\(?:fi|else)(?![a-zA-Z])|\\end\{document\}.*",
    re.DOTALL,
)
_ENVIRONMENTS = "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|dmath"
_DISPLAYED = ("environment", "brackets", "dollars")
_MATHS = re.compile(
    rf"\\\\|\\\$|\\begin\{{(?P<name>(?:{_ENVIRONMENTS})\*?)\}}(?P<environment>.*?)\\end\{{(?P=name)\}}"
    r"|\\\[(?P<brackets>.*?)\\\]|\$\$(?P<dollars>.*?)\$\$"
    r"|\$(?P<inline>(?:\\.|[^$\\])+)\$|\\\((?P<round>.*?)\\\)"
    r"|\\(?P<edge>begin|end)\{(?P<block>[A-Za-z]+)\*?\}|(?P<section>\\(?:sub)*section|\\chapter)(?![a-zA-Z])"
    r"|\\qdepth\{(?P<directive>\d+)\}",
    re.DOTALL,
)
_FULL_STOP = re.compile(r"(?<!\.[a-z])(?<!\b[Ee]q)(?<!\bcf)(?<!\bal)(?<!\bresp)[.!?](?=\s|$)")
_ENDS_A_SENTENCE = re.compile(rf"\.({BLANK}|\\(label|tag|end)\*?\{{[^}}]*\}}|\\qedhere|\\nonumber)*$")
# Words within a display, other than those of a subscript.
_ASIDE = re.compile(
    r"(?<![_^])(?<![_^]\{)\\(?:text\w*|mbox|tag\*?|(?:short)?intertext)\s*\{((?:[^{}]|\{[^{}]*\})*)\}|(\\\w*ref)\b"
)
_LABEL = re.compile(r"\\label\{[^}]*\}")
_HEADING = re.compile(r"\*?(\[[^\]]*\])?\s*\{([^{}]|\{[^{}]*\})*\}")


@dataclass(frozen=True)
class Sentence:
    """A sentence of the prose.

    Attributes:
        number: How many sentences come before it.
        words: Its words, with M for each piece of inline maths and D for each display.
        asides: The words within its displays.
        text: The sentence for quoting, without its displays.
        place: Where it starts.
    """

    number: int
    words: str
    asides: str
    text: str
    place: Place

    @property
    def has_a_display(self) -> bool:
        return "D" in self.words.split()


@dataclass(frozen=True)
class Directive:
    """A comment such as `% qdepth: assume n >= 2`."""

    text: str
    place: Place


@dataclass(frozen=True)
class Edge:
    """Where an environment such as a lemma begins or ends, or a `section` begins."""

    name: str
    opens: bool


class Paper:
    """A file with those that it inputs, without comments and with its macros written out."""

    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        self.places: list[Place] = []
        self.directives: list[Directive] = []
        self.opened: set[Path] = set()
        self.text = _SKIPPED.sub(" ", expanded(self._marked(path)))

    def _marked(self, path: Path) -> str:
        self.opened.add(path.resolve())
        lines = []
        for number, line in enumerate(_text_of(path).split("\n"), start=1):
            if len(self.places) >= MOST_LINES or len(self.opened) > MOST_FILES:
                raise ValueError(f"A paper may have {MOST_LINES:,} lines in {MOST_FILES} files at most.")
            mark = chr(_FIRST_MARK + len(self.places))
            self.places.append(Place(path, number))
            line = _MARK.sub(" ", line)
            if comment := _COMMENT.search(line):
                line = line[: comment.end(1)]
                if directive := _DIRECTIVE.match(comment[2]):
                    line = rf"\qdepth{{{len(self.directives)}}} {line}"
                    self.directives.append(Directive(directive[1].strip(), self.places[-1]))
            lines.append(mark + _INPUT.sub(lambda found: self._included(found) + mark, line))  # noqa: B023
        return "\n".join(lines)

    def _included(self, command: re.Match[str]) -> str:
        """A file of the paper's own folder, once. Any other may be part of LaTeX, and is left out."""
        suffix = ".sty" if command[1] == "usepackage" else ".tex"
        name = command[2].strip()
        path = self.folder / (name if name.endswith(suffix) else name + suffix)
        is_own = path.resolve().is_relative_to(self.folder.resolve()) and path.is_file()
        return self._marked(path) if is_own and path.resolve() not in self.opened else ""

    def place(self, position: int) -> Place:
        """Where the text at `position` stood."""
        while position > 0 and not _MARK.match(self.text, position):
            position -= 1
        return self.places[ord(self.text[position]) - _FIRST_MARK]

    def parts(self) -> Iterator[Sentence | Chain | Directive | Edge]:
        """What matters to a checker, in the order of the text. A sentence comes after its chains."""
        body = max(self.text.find(r"\begin{document}"), 0)  # Of the preamble, only comments count.
        pieces = [
            found for found in _MATHS.finditer(self.text) if found.start() >= body or found["directive"]
        ]
        if sum(found.lastgroup in _DISPLAYED for found in pieces) > MOST_DISPLAYS:
            raise ValueError(f"A paper may have {MOST_DISPLAYS:,} displays at most. Check it in parts.")
        draft, position = _Draft(), body
        for found in [*pieces, None]:
            end = len(self.text) if found is None else found.start()
            for start, prose, is_last in self._stretches(position, end):
                # After a display, a capital letter starts a sentence even if the full stop is missing.
                if draft.words.endswith(" D ") and prose.strip()[:1].isupper():
                    yield from draft.finished()
                draft.add(prose, prose, self.place(start))
                if is_last:
                    yield from draft.finished()
            if found is None:
                break
            position = max(found.end(), body)
            if found["directive"]:
                yield self.directives[int(found["directive"])]
            elif found["block"] or found["section"]:
                yield from draft.finished()
                yield Edge(found["block"] or "section", found["edge"] != "end")
                if found["section"] and (title := _HEADING.match(self.text, position)):
                    position = title.end()
            elif found.lastgroup is not None:
                yield from self._maths(found, found.lastgroup, draft)
        yield from draft.finished()

    def _stretches(self, start: int, end: int) -> Iterator[tuple[int, str, bool]]:
        """The prose up to each full stop and after the last: its start, its text, and whether it ends so."""
        prose = _MARK.sub(" ", self.text[start:end])
        stops = [stop.end() for stop in _FULL_STOP.finditer(prose)]
        for first, last in zip([0, *stops], [*stops, None], strict=True):
            stretch = prose[first:last]
            indent = len(stretch) - len(stretch.lstrip())
            yield min(start + first + indent, len(self.text) - 1), stretch, last is not None

    def _maths(
        self, found: re.Match[str], kind: str, draft: "_Draft"
    ) -> Iterator[Sentence | Chain | Directive]:
        body, start = found[kind], found.start(kind)
        for number in re.findall(r"\\qdepth\{(\d+)\}", body):
            yield self.directives[int(number)]
        is_displayed = kind in _DISPLAYED
        lead = " ".join(draft.words.rpartition(" D ")[2][-300:].split())
        afterword = self._afterword(found.end())
        source = body if is_displayed else _with_its_kind(body, lead, afterword)
        chains = list(
            chains_in(source, lambda offset: self.place(start + min(offset, len(body))), is_displayed)
        )
        if not chains and not is_displayed:
            # It has no sign, but the words around it may put a condition on its symbols.
            chains = [Chain(source, [], [], [self.place(start)], [], False)]
        for chain in chains:
            yield replace(chain, lead=lead, afterword=afterword, sentence=draft.number)
        if is_displayed:
            draft.add(" D ", " ... ", self.place(start))
            draft.asides += [text or reference for text, reference in _ASIDE.findall(body)]
        else:
            draft.add("M", f"${body}$", self.place(start))
        if _ENDS_A_SENTENCE.search(body[-200:]):
            yield from draft.finished()

    def _afterword(self, position: int) -> str:
        """The rest of the sentence, if it goes on at `position`."""
        after = _in_words(self.text[position : position + 300]).strip()
        goes_on = after[:1].islower() or after[:1] == ","
        return re.split(r"[.!?](\s|$)|\\begin|\\\[|\\end", after)[0] if goes_on else ""


class _Draft:
    """The sentence that is being read."""

    def __init__(self) -> None:
        self.number = 0
        self.words = self.text = ""
        self.asides: list[str] = []
        self.place: Place | None = None

    def add(self, words: str, text: str, place: Place) -> None:
        if self.place is None and words.strip(" \t\n."):
            self.place = place
        if self.place is not None and (words.strip() or not self.words.endswith(" ")):
            self.words += words
            self.text += text

    def finished(self) -> Iterator[Sentence]:
        """The sentence, unless it is empty. The draft then starts on the next."""
        if self.place is not None:
            text = " ".join(_LABEL.sub("", _MARK.sub(" ", self.text)).split())
            asides = _in_words(" ".join(self.asides))
            yield Sentence(self.number, " ".join(self.words.split()), asides, text, self.place)
            self.number += 1
        self.words, self.text, self.asides, self.place = "", "", [], None


def _text_of(path: Path) -> str:
    """Maths is ASCII or Unicode, so what an older encoding makes of the prose does not matter."""
    with path.open("rb") as file:
        is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    text = path.read_text("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError(f"{path} is not text in UTF-8: it holds zero bytes. Save it as UTF-8.")
    return text


def _in_words(prose: str) -> str:
    """The prose with the one word M for each piece of maths."""
    return re.sub(r"\$[^$]*\$|\\\(.*?\\\)", "M", re.sub(f"{BLANK}+", " ", prose))


def _with_its_kind(maths: str, lead: str, afterword: str) -> str:
    """The maths with the set that its words name, as in "any real $x$" or "let $n$ be a positive integer"."""
    if re.search(r"[<>=]|\\([lg]eq?|in)\b", maths):
        return maths
    if re.fullmatch(r"\s*\\?[a-zA-Z]+\s*", maths) and names_a_size(lead, afterword):
        return rf"{maths} \in \mathbb{{N}}"
    for kind, numbers in ((r"(?<!positive )(?<!negative )\breal", "R"), ("positive integer", "N")):
        is_before = re.search(rf"{kind}( numbers?|s)?( M,?| and)*$", lead)
        if is_before or re.match(rf"(,? ?(and )?M ?)*(be|is|are) (an? |any )?(arbitrary )?{kind}", afterword):
            return rf"{maths} \in \mathbb{{{numbers}}}"
    return maths
