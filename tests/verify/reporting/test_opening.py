"""What a reader takes from the first page is neither harsher nor surer than the evidence."""

import html
import json
import re
from dataclasses import asdict

import numpy as np
import pytest
import sympy as sp

import bounds
import verify
from bounds.statements.catalogue import declaration
from verify.output.typeset import cell_html, maths_html
from verify.reporting.record import Record

HOLDS, FAILS = verify.check(True, "It does."), verify.check(False, "It does not.")
UNDECIDED = verify.Verdict("inconclusive", "Too noisy.")
SIZES = 4.0 ** np.arange(3, 10)


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "2000")


def report(*claims):
    findings = verify.Findings("Text.", claims)
    return verify.run_studies([verify.Study("mine", "Mine", lambda run: {}, lambda measured: findings)])


def claim(name, verdict, form=None, **options):
    return verify.Claim(bounds.get(name, form), "a case", verdict, **options)


def printed(name, **options):
    return claim(name, FAILS, "printed", **options)


def page_text(found):
    """The page's words, with each formula as its LaTeX."""
    page = re.sub(r'<svg [^>]*aria-label="([^"]*)".*?</svg>', r"\1", found.html().partition("<main>")[2])
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


def in_m(slope=-0.5, **options):
    bound = bounds.get("corollary2").subs(J=1, T=1, mu=2, N=2, d=1)
    verdict = verify.judge(bound, {"m": SIZES, "error": SIZES**slope}, deterministic=True).verdict
    return verify.Claim(bound, "against m", verdict, **options)


def test_the_table_of_checks_gives_kinds_and_calls_no_reading_violated_or_corrected():
    found = report(printed("theorem2"), claim("theorem2", HOLDS), printed("q_bound"), claim("q_bound", HOLDS))

    assert [(row[2], row[4]) for row in found.table().rows] == [
        ("our reading", "reading: stands as printed"),
        ("ours", "holds"),
        ("printed", "violated: error"),
        ("corrected", "holds"),
    ]
    assert [found.to_dict()["verdicts"][0][key] for key in ("verdict", "kind")] == ["violated", "reading"]
    assert "This fails" not in page_text(report(printed("fqe")))


def test_errors_come_with_their_causes_their_repairs_and_the_text_that_we_hold():
    found = report(*map(printed, ("theorem1", "corollary1", "q_bound", "theorem5", "assumption5")))

    assert "5 have an error. The errors come from 3 causes, and each has a repair." in found.summary()
    for text, table in ((page_text(found), "What we found"), (found.text(), "what we found")):
        assert text.index("not the supplement") < text.index(table)
    assert "cause" not in report(printed("corollary1"), printed("theorem5")).summary()


def test_theorems_lead_the_table_in_the_order_of_their_numbers():
    names = ("q_bound", "eq14", "lemma1", "corollary1", "theorem2", "theorem1")
    rows = re.findall(r"^(\S+ \S+).*  (?:error|edge|reading)  ", report(*map(printed, names)).text(), re.M)

    assert rows == ["Theorem 1", "Theorem 2", "Corollary 1", "Lemma 1", "Eq. (14)", "Remark after"]


def test_a_row_names_and_explains_the_untested_symbols_and_repeats_a_proviso():
    text = report(in_m(proviso="Only small samples were tried.")).text()

    assert "We tested the power of m, but not of d, J, μ, N or T. Only small samples were tried." in text
    assert "T is the number of stages" in text
    assert "No power was tested." in report(claim("eq14", HOLDS)).text()


def test_a_rate_survives_only_for_the_learner_that_tested_it():
    others = [in_m(-1.8, learner="forests"), claim("theorem4", UNDECIDED, learner="networks")]
    summary = report(in_m(learner="tables"), *others).summary()

    assert "With tables, the rate in the sample size survives our tests: Corollary 2." in summary
    assert "With forests, the bound held, in tests too coarse to confirm its rate: Corollary 2." in summary
    assert "With networks, our tests are undecided: Theorem 4." in summary


def test_symbols_that_moved_together_are_tested_only_together():
    bound = bounds.parse("C s/N^3")
    runs = {"N": SIZES, "s": SIZES**2, "error": 1 / SIZES}
    found = report(verify.Claim(bound, "a case", verify.judge(bound, runs, deterministic=True).verdict))

    assert "We tested the power of N (only combined with s)." in found.text()


def test_a_supporting_check_is_counted_only_when_it_does_not_hold():
    passed, failed = (report(in_m(), claim("corollary2", v, supporting=True)) for v in (HOLDS, FAILS))

    assert "Our form held in its one check." in page_text(passed)
    assert "failed in 1 of 2 checks" in failed.text()
    assert failed.failures
    assert "Of those that held, 1 tests a power." in page_text(report(in_m(), claim("corollary2", HOLDS)))


def test_a_section_states_each_case_and_concludes_on_each_finding():
    slip = printed("theorem5", kind="misprint", case="A row of peaks.", finding="The list lacks a constant.")
    text = page_text(report(printed("theorem5"), slip))
    conclusion = text[text.index("Conclusion") : text.index("Evidence")]

    assert "error Its networks are bounded" in conclusion
    assert "misprint The list lacks a constant." in conclusion
    assert "The case: A row of peaks." in text


def test_a_misprint_that_no_run_can_check_is_counted_and_says_so():
    found = report(claim("kappa", HOLDS))

    assert "1 has a misprint" in found.summary()
    assert "no run can check it" in found.text()
    assert "in this run" not in found.text()


def test_the_row_names_the_part_that_fails():
    parts = {"slow": ("part (a)", "1/sqrt(n)"), "fast": ("part (b)", "1/n")}
    for name, (detail, formula) in parts.items():
        shared = {"source": "Notes", "left": "R", "label": "Theorem 9"}
        bounds.register(name, bounds.Statement(f"A {name} rate", detail=detail, printed=formula, **shared))
    try:
        text = report(claim("slow", HOLDS), claim("fast", FAILS)).text()
    finally:
        for name in parts:
            bounds.unregister(name)

    assert "Part (a), “A slow rate”, held. Part (b), “A fast rate”, failed in its one check." in text


@pytest.mark.parametrize("name", ["corollary2", "corollary3", "horizon_sum"])
def test_the_repaired_factor_is_the_printed_one_with_a_square(name):
    printed_factor = r"\frac{T}{1 - 3 \mu} - \frac{3 \mu \left(1 - \left(3 \mu\right)^{T}\right)}"
    forms = report(printed(name)).sections[0].record.claims[0].statement.forms
    ((computed, shown),) = declaration(bounds.get(name)).corrected.rewritten.items()

    assert printed_factor + r"{1 - 3 \mu}" in forms[0].inequality
    assert printed_factor + r"{\left(1 - 3 \mu\right)^{2}}" in forms[1].inequality
    assert sp.simplify(computed - shown) == 0


def test_no_condition_is_implied_by_the_one_beside_it():
    conditions = list(map(str, bounds.get("theorem5").conditions))

    assert {"p >= 2", "m >= 2"} <= set(conditions)
    assert not {"p >= 1", "m >= 1"} & set(conditions)


def test_no_line_ends_on_a_bare_sum():
    for name in ("theorem1", "theorem4", "theorem5", "G"):
        pieces = re.findall(r'aria-label="([^"]*)"', maths_html(bounds.get(name).inequality()))
        assert [piece.count(r"\sum") for piece in pieces if r"\sum" in piece] == [2]


def test_an_infinite_number_is_typeset_and_a_users_text_is_not():
    cells = [-np.inf, verify.Interval(1, np.inf), "inf", "$Q^*$"]
    assert list(map(cell_html, cells)) == ["-∞", "[1, ∞]", "inf", "$Q^*$"]


def test_a_record_without_the_later_fields_is_still_read():
    stored = json.loads(json.dumps(asdict(report(in_m()).sections[0].record)))
    (check,) = stored["claims"]
    for fields, later in (
        (check, ["case", "finding", "learner", "proviso", "supporting"]),
        (check["statement"], ["detail", "caused_by", "seen_in_text"]),
        (check["statement"]["paper"], ["caveat"]),
        *((power, ["moved_with"]) for power in check["powers"]),
    ):
        for name in later:
            del fields[name]

    assert Record.from_dict(stored).claims[0].tested == ["m"]
