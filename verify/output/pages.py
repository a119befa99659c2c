"""Web pages from the templates beside this file. Whatever is not marked safe is escaped."""

import re
from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from verify.output.typeset import cell_html, maths_html, prose_html, with_each_glyph_once


def _capital(word: re.Match[str]) -> str:
    return word[0].capitalize()


_TEMPLATES = Environment(
    loader=PackageLoader("verify.output"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"cell": cell_html, "maths": maths_html, "prose": prose_html}
# A phrase as a sentence. One that starts with a symbol, as "m against T", keeps its case.
_TEMPLATES.filters["sentence"] = lambda text: re.sub(r"^(a |[a-z]{2,}[ ,])", _capital, text.rstrip(".")) + "."
_TEMPLATES.filters["svg_address"] = lambda svg: (
    f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
)


def render(template: str, **values: object) -> str:
    """Fill a template."""
    return with_each_glyph_once(_TEMPLATES.get_template(template).render(**values))
