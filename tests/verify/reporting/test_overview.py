"""The report counts statements, is fair to a printed form, and says what a `holds` is worth."""

import re

import numpy as np
import pytest

import bounds
import verify
from verify.output.terminal_maths import terminal_text
from verify.output.typeset import maths_html, with_each_glyph_once

HOLDS, FAILS = verify.check(True, "It does."), verify.check(False, "It does not.")


def report(*claims, controls=()):
    findings = verify.Findings("Text.", claims, controls)
    return verify.run_studies([verify.Study("mine", "Mine", lambda run: {}, lambda measured: findings)])


def printed(name, verdict=FAILS, **options):
    return verify.Claim(bounds.get(name, "printed"), "a case", verdict, **options)


def corrected(name, verdict=HOLDS):
    return verify.Claim(bounds.get(name), "a case", verdict)


def test_statements_are_counted_once_under_their_gravest_kind():
    found = report(
        *[printed("q_bound")] * 3,
        corrected("q_bound"),
        printed("theorem4"),
        printed("theorem4_tau"),
        printed("theorem2"),
    )

    assert found.summary() == (
        "Lin et al.: Of 3 statements checked, 1 has an error, 1 fails only at the edge of its range "
        "and 1 stands as printed (with a note on our reading). The error has a repair."
    )
    assert [row["kind"] for row in found.to_dict()["verdicts"]][2:] == [
        "error",
        None,
        "edge",
        "reading",
        "reading",
    ]
    assert not found.failures


def test_a_reading_is_never_called_wrong():
    found = report(printed("theorem2"), corrected("theorem2"))
    statement = re.search(r"<details>.*</details>", found.html(), re.DOTALL)[0]

    assert not re.search(r"wrong|false|violated", found.text() + statement, re.IGNORECASE)


def said(found):
    return " ".join(found.text().split())


def test_a_finding_that_this_run_did_not_show_is_given_as_on_record_and_not_counted(monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")

    assert "On record" not in said(report(printed("theorem1")))
    for claim in (printed("theorem1", HOLDS), printed("theorem1", kind="edge"), corrected("theorem1")):
        assert "1 has an error" not in report(claim).summary()
        assert "On record, it has an error" in report(claim).html()
    assert "On record, it has an error" in said(report(printed("theorem5", kind="misprint")))
    assert "our form holds The printed form was not checked in this run." in said(report(corrected("eq14")))
    assert "The printed form held in its one check." in said(report(printed("kappa", HOLDS)))


def test_a_reading_needs_no_corrected_form_to_count_as_one():
    found = report(verify.Claim(bounds.get("theorem3"), "a case", FAILS, kind="reading"))

    assert "1 stands as printed" in found.summary()
    assert not found.failures


def test_rows_have_titles_or_formulas_and_comparisons_have_sentences():
    found = report(corrected("H_regret"), verify.Claim(bounds.parse("1/n"), "a case", HOLDS))
    helps, fails_to = corrected("depth_helps"), corrected("depth_helps", FAILS)

    assert not re.search(r"H_regret|\bformula\b", found.text())
    assert report(helps).summary().endswith("Our one comparison supports the claim.")
    assert "2 support the claim and 1 goes against" in report(helps, helps, fails_to).summary()


def test_against_known_constants_a_fixed_symbol_or_an_exponent_is_not_called_tested():
    claim = bounds.parse("2 sigma n^(1/p)")
    runs = {"n": [2, 4, 8] * 2, "p": [1, 1, 1, 2, 2, 2], "sigma": [3] * 6}
    runs["error"] = [3 * n ** (1 / p) for n, p in zip(runs["n"], runs["p"], strict=True)]

    found = report(verify.Claim(claim, "a case", verify.judge(claim, runs, deterministic=True).verdict))

    assert found.to_dict()["verdicts"][0]["tested"] == ["n"]
    assert "With the same constants" in found.html()


@pytest.mark.parametrize(("slope", "word"), [(-0.5, "violated"), (-0.25, "holds"), (-0.1, "holds")])
def test_a_lower_bound_does_not_get_the_verdict_of_an_upper_one(slope, word):
    stone, sizes = bounds.get("stone").subs(r=1, d=2), 4.0 ** np.arange(2, 9)
    verdict = verify.judge(stone, {"m": sizes, "error": sizes**slope}, deterministic=True).verdict

    (row,) = report(verify.Claim(stone, "a case", verdict)).to_dict()["verdicts"]

    assert (row["verdict"], row["tested"]) == (word, ["m"] if word == "holds" else [])


def test_a_page_holds_each_outline_once_and_loses_no_glyph():
    formulas = "".join(maths_html(latex) for latex in (r"\text{a b} + x", r"\text{b c} + y", "x + y"))
    page = with_each_glyph_once(formulas)
    outlines = re.findall(r'<path d="[^"]*"', page)

    assert sorted(outlines) == sorted(set(re.findall(r'<path d="[^"]*"', formulas)))
    assert re.findall("<use [^>]*>", page) == re.findall("<use [^>]*>", formulas)


def test_a_violated_corrected_form_outranks_any_finding():
    found = report(printed("theorem2"), corrected("theorem2", FAILS), corrected("theorem2"))

    assert "1 is violated" in found.summary()
    assert "failed in 1 of 2 checks and held in 1 of 2 checks" in " ".join(found.text().split())


@pytest.mark.parametrize(("control", "tested"), [(FAILS, ["m"]), (HOLDS, [])])
def test_a_users_claim_is_sharpened_unless_its_control_was_missed(control, tested):
    claim, sizes = bounds.parse("C sqrt(d/m)"), 4.0 ** np.arange(2, 9)
    errors = np.random.default_rng(0).lognormal(0, 0.05, (10, len(sizes))) / np.sqrt(sizes)
    verdict = verify.RateCheck.against(claim, sizes, errors).verdict

    found = report(
        verify.Claim(claim, "error against m", verdict), controls=[verify.Control("a control", control)]
    )

    assert found.to_dict()["verdicts"][0]["tested"] == tested
    assert ("measurements refute a power that is sharper" in found.html()) == bool(tested)
    assert "is not tested" in found.html()


def test_the_page_shows_the_statement_whole_and_says_what_was_put_in():
    page = report(verify.Claim(bounds.get("q_bound").subs(U=2, T=7), "a case", HOLDS)).html()
    formulas = re.findall(r'aria-label="([^"]*)"', page)

    assert {form.inequality() for form in bounds.forms("q_bound").values()} <= set(formulas)
    assert {"U = 2", "T = 7"} <= set(formulas)


def test_maths_reads_in_a_terminal():
    assert terminal_text(r"So $\sqrt{\mu} \le \frac{1}{m+1}$, for $5.") == "So √μ ≤ 1/(m+1), for $5."
    assert terminal_text(r"$\sqrt[3]{x}$ and $\hat\pi$") == "x^(1/3) and π\u0302"
    for as_typed in (r"$\binom{n}{k}$", "$x^a^b$"):
        assert terminal_text(as_typed) == as_typed


@pytest.mark.parametrize(("as_printed", "survives"), [("C/(2 sqrt(n))", True), ("C/n", False)])
def test_a_rate_survives_only_if_the_repair_leaves_it_alone(tmp_path, as_printed, survives):
    (tmp_path / "notes.toml").write_text(
        '[source]\nshort = "Notes"\nsample_size = "n"\n[statement.mine]\nleft = "R"\nconstants = ["C"]\n'
        f'kind = "error"\ndifference = "A repair."\nprinted = "{as_printed}"\ncorrected = "C d/sqrt(n)"'
    )
    bounds.load(tmp_path / "notes.toml")
    try:
        claim, sizes = bounds.get("mine").subs(d=2), 4.0 ** np.arange(2, 9)
        verdict = verify.judge(claim, {"n": sizes, "error": sizes**-0.5}, deterministic=True).verdict
        summary = report(verify.Claim(claim, "a case", verdict)).summary()
    finally:
        bounds.unregister("mine")

    assert ("The rate in the sample size survives" in summary) == survives
