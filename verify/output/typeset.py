"""Maths for web pages, drawn as inline SVG so that a page needs no script, font or network."""

import re
from functools import cache
from xml.etree import ElementTree

import ziamath
from markupsafe import Markup, escape

from verify.output.cells import Cell, Formula, Latex, cell_text, split_maths

# Formulas are laid out at this size and then scaled to the text round them.
POINTS = 20.0
LONG = 80
"""The characters of LaTeX from which a formula may be broken across lines."""
WIDE = 12
"""The width in ems from which a formula in a printed table may shrink."""
OPENING = {"{", "(", "[", r"\left", r"\begin"}
CLOSING = {"}", ")", "]", r"\right", r"\end"}
BREAK_BEFORE = {"+", "=", r"\le", r"\leq", r"\ge", r"\geq", r"\lesssim", r"\sum", r"\log", r"\sqrt"}
BARE_SUM = re.compile(r"\\sum(\s*[_^]\S)*\s*$")
"""A sum with its limits and no term yet, once braces are emptied. A line may not end there."""
PUNCTUATION = ".,;:)"


@cache
def _layout(latex: str, inline: bool) -> ziamath.Latex:
    try:
        return ziamath.Latex(latex, size=POINTS, inline=inline)
    except Exception as error:  # The errors of its parser have no common class.
        raise ValueError(f"Cannot typeset ${latex}$. Check its braces, powers and subscripts.") from error


def maths_width(latex: str) -> float:
    """The width of a formula set in a line of text, in ems."""
    # Digits are equally wide, so the rows of a table can share one layout.
    return _layout(re.sub(r"\d", "0", latex), True).getsize()[0] / POINTS


def maths_html(latex: str, *, inline: bool = True, after: str = "") -> Markup:
    """A formula that takes the size and colour of its surroundings, and that a line may break in.

    `after` is punctuation to keep with its last piece, as a browser would break the line before it.
    """
    *pieces, last = (_drawn(piece, inline) for piece in _pieces(latex))
    return Markup(" ").join(Markup('<span class="piece">%s</span>') % p for p in [*pieces, last + after])


def _pieces(latex: str) -> list[str]:
    """A long formula, cut before each sign that stands outside all brackets. A short one stays whole."""
    if len(latex) < LONG:
        return [latex]
    cuts, depth, outside = [0], 0, ""
    for token in re.finditer(r"\\[A-Za-z]+|\\.|.", latex):
        may_break = depth == 0 and token[0] in BREAK_BEFORE and not BARE_SUM.search(outside)
        if may_break and token.start() - cuts[-1] >= LONG // 4:
            cuts.append(token.start())
        outside += token[0] if depth == 0 else ""
        depth += (token[0] in OPENING) - (token[0] in CLOSING)
    return [latex[start:end] for start, end in zip(cuts, [*cuts[1:], len(latex)], strict=True)]


@cache
def _drawn(latex: str, inline: bool) -> Markup:
    svg = _layout(latex, inline).svgxml()
    _, top, width, height = (float(number) / POINTS for number in svg.attrib["viewBox"].split())
    svg.attrib |= {
        "width": f"{width:.3f}em",
        "height": f"{height:.3f}em",
        "style": f"vertical-align:{-top - height:.3f}em",
        "class": "maths wide" if width > WIDE else "maths",
        "role": "img",
        "aria-label": latex,
    }
    return Markup(ElementTree.tostring(svg, encoding="unicode").replace('"black"', '"currentColor"'))


def with_each_glyph_once(html: str) -> str:
    """A page in which only the first formula that uses a glyph holds its outline. The others refer to it."""
    seen = set[str]()

    def unless_seen(outline: re.Match[str]) -> str:
        is_new = outline[1] not in seen
        seen.add(outline[1])
        return outline[0] if is_new else ""

    # A space is a symbol with no outline and no closing tag, so the match must not run on past its end.
    return re.sub(r'<symbol id="([^"]*)"[^>]*><path [^>]*></symbol>', unless_seen, html)


def cell_html(cell: Cell) -> Markup:
    """A cell for a page. Text stays text, unless its author marked it as LaTeX."""
    if isinstance(cell, Latex):
        return prose_html(cell)
    if isinstance(cell, Formula):
        return maths_html(cell.latex)
    return escape(cell if isinstance(cell, str) else cell_text(cell).replace("inf", "∞"))


def prose_html(prose: str) -> Markup:
    """Plain text with its $maths$ typeset."""
    parts, html = split_maths(prose), Markup()
    for index, part in enumerate(parts):
        if isinstance(part, str):
            html += part.lstrip(PUNCTUATION) if index else part
            continue
        following = parts[index + 1] if index + 1 < len(parts) else ""
        text = following if isinstance(following, str) else ""
        html += maths_html(part.latex, after=text[: len(text) - len(text.lstrip(PUNCTUATION))])
    return html
