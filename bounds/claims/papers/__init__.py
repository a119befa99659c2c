"""Checking the displayed steps of a LaTeX file.

Most of a paper's prose cannot be read, and any sentence may hold a hypothesis. So what is not understood
counts against a verdict:

- A step is refuted only if it fails at every point that meets the hypotheses that were read, which no further
  hypothesis can mend, or if every sentence that bears on it is made of words that put no condition.
  Any other step with a counterexample is suspect, and its answer quotes the sentence that stands in the way.
- A proof uses a relation only if known words introduce it as given, and the answer names it. A proof takes a
  symbol as positive only if no unread sentence introduces it, or else the answer says so.

A word that is missing from the plain words in `prose` therefore costs a verdict, and does not make a wrong
one. Two things can still mislead: a condition that stands far from the step and names none of its symbols,
and a hypothesis that is withdrawn in words that are not known.
"""
