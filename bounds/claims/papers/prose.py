"""What the words around a formula say about it. In them, M stands for inline maths and D for a display."""

import re
from enum import Enum, auto

from bounds.language.symbols import canonical, is_greek

# Words that put no condition on a symbol. Those that may, such as "some", "bound" or "small", are left out.
_PLAIN_WORDS = frozenset(
    """M D a an the we us our it this that these which and also as be is are by for from in of on to with
    where here then thus hence therefore consequently so now next finally moreover furthermore further
    similarly likewise again indeed clearly first second third last all any every each arbitrary given
    fix fixed let set setting take taking choose choosing pick put define write denote consider suppose assume
    if when whenever since because provided such satisfy satisfies have has get obtain give gives yield yields
    hold holds follows see show shows find note observe recall use used uses using apply applying expanding
    simplifying real reals positive nonnegative non-negative number numbers parameter parameters threshold
    horizon bandit arms rounds samples step steps line inequality inequalities equality identity
    elementary algebra direct simple computation calculation proof claimed desired required
    denotes i ii iii iv b c d""".split()  # noqa: SIM905
)
# The sizes of a problem, which are at least 1. With more words, as in "rounds with a mistake", it may be 0.
_SIZE = (
    r"the (total )?(number of (local |communication |gradient )?(clients|machines|workers|agents|users|nodes"
    r"|arms|actions|states|experts|classes|layers|rounds|iterations|steps|epochs|episodes|samples|observations)"
    r"|(ambient |input )?dimension|(sample|(mini-?)?batch) size)(?=,?( ?[.;]| ?$| M| we| and (M|let))|, and)"
)
_BEFORE_A_SUBJECT = re.compile(r"(?i)(^|(?<!M),|\b(let|where|here|that|throughout)|(?<!M)(?<!M,) and)\s*$")
_PLAIN_PHRASES = re.compile(
    rf"(?i)\b({_SIZE}|step[- ]?size|learning rate|sample size|regulari[sz]ation|geometric series|union bound"
    r"|positive integers?|in addition|(expand|complet)ing the square|we (can )?bound|triangle|AM\W*GM"
    r"|(Young|Cauchy\W*Schwarz|Jensen|H\S{1,5}lder|Bernoulli|Hoeffding|Bernstein|Markov|Chebyshev)('s)?)\b"
    r"|\\(emph|text(it|bf)|noindent|item|qed(here)?|(small|med|big)skip|maketitle)\b"
)
# Plain words can still make an equation, as in "let M be M".
_EQUATES = re.compile(r"\bM (is|are|be|to)( the| an?)? M\b")
# A heading, a label or a closing phrase names a result without resting on it.
_NAMING = re.compile(
    r"(?i)^\s*\[proof of [^\]]*\]|\\label\{[^}]*\}"
    r"|\b(prov|complet|conclud|finish|establish)\w+ (the proof of )?(the|our|this) "
    r"(lemma|theorem|proposition|corollary|claim|result|proof)"
)

_SUPPOSES = (
    r"suppose|assum\w+|if|when(ever)?|let(ting)?|set(ting)?|defin\w+|denote|choos\w+|tak(e|ing)|pick"
    r"|such that|satisf\w+|provided|solv\w+|condition|need|requires?|suffices|want|where|event|unless"
    r"|as long as|equivalent\w*|false|not"
)
_CONCLUDES = (
    r"then|have|get|obtain|gives?|yields?|holds?|follows|implies|thus|hence|therefore|find|see|shows?|so that"
)
_TRIGGERS = re.compile(rf"(?i)\b(?:(?P<supposes>{_SUPPOSES})|{_CONCLUDES})\b")
_IN_A_STATEMENT = re.compile(
    rf"(?i)\b(?:(?P<supposes>{_SUPPOSES}|for|with|given|fix|under|consider)|{_CONCLUDES})\b"
)
_GRANTS = re.compile(
    r"(?i)\b(suppose|assum(e|ing|ption)|let(ting)?|set(ting)?|defin\w+|denot\w+|writ(e|ing)|choos\w+|choice"
    r"|tak(e|ing)|pick|put|fix|consider|since|because|recall\w*|throughout)\b"
)
# These grant a relation beyond its sentence only among plain words: "the arms with M are few" does not.
_MAY_GRANT = re.compile(
    r"(?i)\b(given|for|with|where|here|such that|satisf\w+|if|when(ever)?|provided|as|by|us(e[ds]?|ing)"
    rf"|not(e|ing)|observe|case|{_CONCLUDES})\b"
)
_HEDGES = re.compile(
    r"(?i)\b(not|no|never|nor|cannot|unless|except|either|or|whether|would|could|might|may|fails?|false|wrong"
    r"|without(?! loss)|example|instance|say|probability|they|et al|prior|previous|usual\w*|typical\w*|often"
    r"|sometimes|only if)\b|n't|\\cite|e\.g\."
)
_CONDITIONAL = re.compile(
    r"(?i)\b(if|when(ever)?|provided|case|contradiction)\b(?!.*\b(let|assume|suppose|set|fix)\b)"
)
_TURNS = re.compile(
    r"(?i)\b(otherwise|opposite|contrary|conversely|instead|in general|drop|remove|no longer"
    r"|(other|remaining|second|third|last|general|next) (case|part|claim)"
    r"|case \W?(\d|i+\b)|(now|next),? (suppose|assume))"
)
_STARTS_AFRESH = re.compile(r"(?i)\b(for (all|any|every|each)|arbitrary)\b")
_SETS_THE_SCENE = re.compile(r"(?i)\b(assum|suppos|throughout|regime|generality|w\W?l\W?o\W?g|convention)")
_AFTER_A_CLAUSE = re.compile(r"\bM ?[,:]$")
_GOAL = re.compile(r"(?i)\b(show|prove|verify|claim)( that)?,?( for [^,]*,?)?$")
_CHOICE = re.compile(r"(?i)\b(let|set|choos|tak|pick|with|where|fix|defin)\w*( M,?| and)*\W*$")
_ABSURDITY = re.compile(
    r"(?i)contradict|absurd|impossible|(?<!non-)\bnegative|non-?positive|vanish|forces|which implies"
    r"|\\implies|\\iff|rightarrow"
)
_SIGNED = re.compile(
    r"(?i)(?<!non-)(?<!non )\bnegative|non-?positive|\bsigns?\b|\b(below|less than) zero"
    r"|(?<!sub-)\bgaussian|rademacher|noise\b(?! (level|variance))"
)
_ARRAY = r"(matri(x|ces)|vectors?|operators?|tensors?)"
_BEFORE_AN_ARRAY = re.compile(rf"(?i)\b{_ARRAY}( M,?| and)*$")
_AFTER_AN_ARRAY = re.compile(
    rf"(,? (and )?M| ?and M|, M)* ?(be|is|are|denotes?)( (?!of|M)[\w-]+){{0,4}} {_ARRAY}"
)

_NOT_A_SYMBOL = re.compile(
    r"_(\{([^{}]|\{[^{}]*\})*\}|\\?\w)|\\(math(bb|rm)|text\w*|operatorname|label|begin|end)\s*\{[^{}]*\}"
)


class Role(Enum):
    """Why a paper writes a relation down."""

    GIVEN = auto()  # A hypothesis, a definition or a known fact, on which steps may rest.
    CONDITIONAL = auto()  # "If x < 1, then ...", which holds within its sentence only.
    CHOSEN = auto()  # "We set n = 1000", which holds nearby only.
    CASE = auto()  # "The minimum is at d = 2", which says nothing of d in general.
    CLAIMED = auto()  # What is still to be shown, so that no proof may use it.
    UNSURE = auto()  # The words do not show that it holds, so that no proof may use it.


def is_plain(words: str) -> bool:
    """Whether every word is known to put no condition on a symbol."""
    rest = _PLAIN_PHRASES.sub(" ", _NAMING.sub(" ", words))
    # A bare number may be a value in words, but one in brackets only labels a step.
    found = re.findall(r"[^\W_]+(?:-[^\W_]+)*", re.sub(r"\(\d\)", " ", rest))
    return all({word, word.lower()} & _PLAIN_WORDS for word in found) and not _EQUATES.search(rest)


def stems(latex: str) -> frozenset[str]:
    """The letters of some maths, without their subscripts. It need not be readable as a formula."""
    found = re.findall(r"\\([a-zA-Z]+)|([^\W\d_])", _NOT_A_SYMBOL.sub(" ", latex))
    return frozenset(canonical(command or letter) for command, letter in found if letter or is_greek(command))


def supposes(lead: str) -> bool:
    """Whether the words before a formula introduce a hypothesis, as "Suppose that" does."""
    triggers = list(_TRIGGERS.finditer(lead))
    # In "If $x < 1$," the hypothesis is over before the formula starts.
    return bool(triggers) and triggers[-1]["supposes"] is not None and not _AFTER_A_CLAUSE.search(lead)


def describes(lead: str) -> bool:
    """Whether the words may as well state a result as a condition, as "the step sizes satisfy" does."""
    supposing = [found["supposes"] for found in _TRIGGERS.finditer(lead) if found["supposes"]]
    return len(supposing) == 1 and supposing[0] in ("satisfy", "satisfies")


def role(lead: str, afterword: str, *, is_in_a_statement: bool, is_a_value: bool, is_set_off: bool) -> Role:
    """The role of a relation.

    Args:
        lead: Its sentence so far.
        afterword: The rest of that sentence.
        is_in_a_statement: Whether it stands in the statement of a lemma.
        is_a_value: Whether it equates a symbol with a number or with another symbol.
        is_set_off: Whether a display or an environment for assumptions introduces it without words.
    """
    if _GOAL.search(lead) or (is_in_a_statement and _concludes(lead, afterword)):
        return Role.CLAIMED
    if is_a_value and not _CHOICE.search(lead):
        return Role.CASE
    is_granted = is_set_off or _GRANTS.search(lead)
    is_one_of_two = re.match(r",? ?or\b", afterword)
    if _HEDGES.search(lead) or is_one_of_two or not (is_granted or _MAY_GRANT.search(lead)):
        return Role.UNSURE
    is_local = _CONDITIONAL.search(lead) or not (is_granted or is_plain(f"{lead} M {afterword}"))
    if is_local and not is_in_a_statement:
        return Role.CONDITIONAL
    return Role.CHOSEN if is_a_value else Role.GIVEN


def _concludes(lead: str, afterword: str) -> bool:
    """Whether a relation in the statement of a lemma is its conclusion."""
    triggers = list(_IN_A_STATEMENT.finditer(_NAMING.sub("", lead)))
    word = (triggers[-1]["supposes"] or "").lower() if triggers else ""
    if word == "satisfies":
        return not re.search(r"(?i)\b(suppose|assume|if|that|which|where)\b[^,]*$", lead)
    if word == "such that":
        return "exist" in lead
    if word in ("if", "when", "whenever", "for", "with"):
        return bool(_AFTER_A_CLAUSE.search(lead)) and not afterword
    return not word and not re.search(r"(?i)\bwrite\b", lead)


def turns_to_another_case(words: str) -> bool:
    """Whether a sentence may end what was supposed before it, as "Otherwise" does."""
    return _TURNS.search(words) is not None


def starts_afresh(words: str) -> bool:
    """Whether a sentence gives its symbols a new range, as "for every x > 0" does."""
    return _STARTS_AFRESH.search(words) is not None


def sets_the_scene(words: str) -> bool:
    """Whether a sentence is meant for all that follows, as "Throughout, rewards are normalised" is."""
    return _SETS_THE_SCENE.search(words) is not None


def allows_a_negative(words: str) -> bool:
    """Whether a sentence suggests that its symbols are not positive."""
    return _SIGNED.search(words) is not None


def names_an_array(lead: str, afterword: str) -> bool:
    """Whether the symbol between these words is a vector or a matrix."""
    return bool(_BEFORE_AN_ARRAY.search(lead) or _AFTER_AN_ARRAY.match(afterword))


def names_a_size(lead: str, afterword: str) -> bool:
    """Whether the symbol between these words counts from 1, as in "let M be the number of arms"."""
    is_the_subject = _BEFORE_A_SUBJECT.search(lead) is not None
    return is_the_subject and re.match(rf"((be|is|denotes?) )?{_SIZE}", afterword) is not None


def allows_absurdity(words: str) -> bool:
    """Whether a step may be meant to fail for all positive values, as in a proof by contradiction."""
    return _ABSURDITY.search(words) is not None
