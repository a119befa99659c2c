"""Names that keep their LaTeX, such as `\\hat{\\sigma}`, `|\\mathcal{F}|` and `\\|x_0 - x^*\\|`."""

import re

from bounds.language.spelling import ACCENTS, FONTS, HARMLESS, latex_word
from bounds.language.syntax.tokens import SPACED, Token, Tokens, Unreadable, walk

RELATIONS = ("<", "<=", ">", ">=", "=", "!=", "<~", ">~", "<~~", ">~~", "~~")
_IN_LATEX = {"<=": r"\le", ">=": r"\ge", "!=": r"\ne", "<~": r"\lesssim", ">~": r"\gtrsim", "~~": r"\asymp"}
_LATEX_FUNCTIONS = ("log", "ln", "exp", "max", "min", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh")
_SIZES = re.compile(r"\\(m?left|m?right)\s*\.|\\(m?left|m?right|middle|[bB]igg?[lrm]?)(?![a-zA-Z])")
_LOOSE_SPACE = re.compile(r"(?<=[({\[^_]) |(?<!\\) (?=[)}\]^_,]|\\rVert|\\rvert)")


def quoted(source: str) -> str:
    """A stretch of a user's text on one line, without bracket sizes and the spaces that macros leave."""
    return _LOOSE_SPACE.sub("", " ".join(_SIZES.sub("", source).split())).removesuffix(".")


def unknown(token: Token) -> Unreadable:
    """The refusal of a token that has no meaning here."""
    if token.kind == "prose":
        return Unreadable(token.start, f"the words '{token.text}' are not part of a formula.")
    if token.is_sign(r"\begin"):
        return Unreadable(token.start, "cases and matrices are not read. Give one case at a time.")
    if token.kind == "command" and token.text[1:] not in HARMLESS:
        remedy = r"If it is a macro, put its \newcommand before the formula."
        return Unreadable(token.start, f"{token.text} is not a known letter or function. {remedy}")
    if token.kind == "sign" and not re.fullmatch(r"[-+*/^_,'!|<>=~]+|\\\|", token.text):
        return Unreadable(token.start, f"{token.text!r} is not part of a formula.")
    return Unreadable(token.start, f"'{token.text}' cannot stand here.")


def verbatim(items: Tokens) -> str:
    """The tokens in LaTeX, spelt alike however they were typed. Only harmless commands get through."""
    text = ""
    for number, item in enumerate(items):
        before = items[number - 1] if number else None
        is_script = before is not None and before.is_sign("^", "_")
        piece = _script(item) if is_script else _piece(item)
        if before is not None and before.kind == "command" and before.text[1:] in ACCENTS | FONTS:
            if item.kind == "sign":
                raise unknown(item)
            piece = piece if item.is_group("{") else f"{{{piece}}}"
        elif before is not None and not is_script and item.is_sign("+", "-", r"\in", *RELATIONS):
            piece = f" {piece} "
        elif item.is_sign(","):
            piece = ", "
        elif item.is_sign("*") and not is_script and not items[max(number - 1, 0)].is_sign("*"):
            piece = r" \times " if len(items) > 1 else r"\cdot"
        apart = re.search(r"\\[a-zA-Z]+$", text) or (item.gap >= SPACED and text[-1:].isalnum())
        text += " " + piece if apart and piece[:1].isalnum() else piece
    return " ".join(text.split())


def _script(item: Token) -> str:
    """A script has braces unless it is a single character or command."""
    inside = item.items if item.is_group("{") else [item]
    text = "*" * len(inside) if all(part.is_sign("*") for part in inside) else verbatim(inside)
    text = re.sub(r" ?([-+,]) ?", r"\1", text)
    return text if re.fullmatch(r".|\\(?!max|min|log|ln|exp)[a-zA-Z]+", text) else f"{{{text}}}"


def script(sign: str, item: Token) -> str:
    """A subscript or a superscript, with its sign."""
    return sign + _script(item)


def _piece(item: Token) -> str:
    if item.kind == "group":
        inside = verbatim(item.items)
        return f"{item.text}{' ' * item.text[-1].isalpha()}{inside}{item.closer}"
    if item.kind == "word":
        return latex_word(item.text, as_typed=True)
    if item.kind == "upright":
        command = r"\mathrm" if item.text.isalnum() else r"\text"
        return item.text if item.text.startswith(r"\mathit") else f"{command}{{{item.text}}}"
    if item.kind == "function":
        return "\\" + item.text if item.text in _LATEX_FUNCTIONS else rf"\operatorname{{{item.text}}}"
    if item.kind == "number" or re.fullmatch(r"[-+*/^_,;:.'!|<>=]|\\[|#]", item.text):
        return item.text
    if item.text in _IN_LATEX:
        return _IN_LATEX[item.text]
    if item.kind == "prose" and re.fullmatch(r"[A-Za-z0-9 .,-]+", item.text):
        return rf"\text{{ {item.text} }}"
    if item.kind == "command" and item.text[1:] in HARMLESS:
        return item.text
    raise unknown(item)


def letters_of(items: Tokens) -> frozenset[str]:
    """The letters that a name mentions, and so the indices that it may depend on."""
    found = list(walk(items))
    text = "".join(
        f"{' ' * (t.gap > 0)}{t.text if t.kind == 'word' and len(t.text) == 1 else ' '}" for t in found
    )
    # A longer run, as in x_{init}, is a word.
    runs = [run for run in text.split() if len(run) < 3 or set(run) <= set("ijkl") or not run.islower()]
    return frozenset("".join(runs)) | {
        token.text for token in found if token.kind == "word" and token.text[1:]
    }
