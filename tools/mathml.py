"""A Markdown extension for the manual's site: maths becomes MathML, which needs no script or network."""

import html
import re

from latex2mathml.converter import convert
from markdown import Extension
from markdown.postprocessors import Postprocessor

# What pymdownx.arithmatex makes of the maths between dollar signs.
MARKED = re.compile(r'(\$?)<(span|div) class="arithmatex">\s*\\[(\[](.*?)\\[)\]]\s*</\2>', re.DOTALL)
# Where a browser would not space or size latex2mathml's output as TeX does.
REPAIRS = {
    r"<mo[^>]*>(&#x0002F;|&#x0007C;|&#x02016;)</mo>": r'<mo lspace="0" rspace="0" stretchy="false">\1</mo>',
    r"<m[io]>(log|exp|sin|cos|max|min|sup)</m[io]>": r'<mo lspace="0.17em" rspace="0.17em">\1</mo>',
    "<mo>&#x0002A;</mo>": "<mo>∗</mo>",
    "<mi>&#x0007E;</mi>": "<mo>∼</mo>",
}


def typeset(match):
    stray, tag, latex = match[1], match[2], html.unescape(match[3])
    if stray:
        raise ValueError(f"$${latex}$$ needs a paragraph of its own, indented by four spaces in a list.")
    mathml = convert(latex, display="inline" if tag == "span" else "block")
    if unknown := re.search(r"\\[A-Za-z]+", mathml):
        raise ValueError(f"Cannot typeset {unknown[0]} in ${latex}$.")
    for pattern, repair in REPAIRS.items():
        mathml = re.sub(pattern, repair, mathml)
    return f'<{tag} class="maths">{mathml}</{tag}>'


class Typesetter(Postprocessor):
    def run(self, text):
        return MARKED.sub(typeset, text)


class MathML(Extension):
    def extendMarkdown(self, md):
        md.postprocessors.register(Typesetter(md), "mathml", 0)
