"""A Markdown extension for the manual's site: maths becomes MathML, which needs no script or network."""

import html
import re

from latex2mathml.converter import convert
from markdown import Extension
from markdown.postprocessors import Postprocessor

# What pymdownx.arithmatex makes of the maths between dollar signs.
MARKED = re.compile(r'<(span|div) class="arithmatex">\s*\\[(\[](.*?)\\[)\]]\s*</\1>', re.DOTALL)


def typeset(match):
    latex = html.unescape(match[2])
    # The bars of \lVert would grow to the height of the whole formula.
    mathml = convert(
        re.sub(r"\\[lr]Vert", r"\\|", latex), display="inline" if match[1] == "span" else "block"
    )
    if unknown := re.search(r"\\[A-Za-z]+", mathml):
        raise ValueError(f"Cannot typeset {unknown[0]} in ${latex}$.")
    return f'<{match[1]} class="maths">{mathml}</{match[1]}>'


class Typesetter(Postprocessor):
    def run(self, text):
        return MARKED.sub(typeset, text)


class MathML(Extension):
    def extendMarkdown(self, md):
        md.postprocessors.register(Typesetter(md), "mathml", 0)
