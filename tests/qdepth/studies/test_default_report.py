"""Plain `qdepth verify`, as a user runs it. No other test runs these studies in full."""

import json
import re
from pathlib import Path

import bounds
from qdepth.studies.lin2023.approximation import lemma1
from qdepth.studies.lin2023.learning import errata_assumptions, errata_regret

STATEMENTS = {*(f"theorem{n}" for n in range(1, 6)), *(f"corollary{n}" for n in range(1, 4)), "lemma1", "fqe"}
ERRORS = {"q_bound", "theorem1", "corollary1", "theorem5", "assumption5"}


def test_every_statement_is_judged_conclusively_and_every_erratum_is_shown(cli):
    outcome = cli("verify", "--json")
    verdicts, controls = outcome.json["verdicts"], outcome.json["controls"]
    superseded = {bound.name for bound in bounds.catalogue() if bound.form == "corrected"}
    printed = [row for row in verdicts if row["form"] == "printed" and row["statement"] in superseded]
    failed = [row for row in printed if row["verdict"] == "violated"]
    standing = [row for row in verdicts if row not in printed]

    assert outcome.status == 0
    assert [row for row in standing if row["verdict"] != "holds"] == []
    assert {row["statement"] for row in standing} >= STATEMENTS
    assert {row["study"] for row in controls} == {row["study"] for row in verdicts}
    assert {row["verdict"] for row in controls} == {"violated"}

    # The printed κ leaves f unbound, so it has no value that a counterexample could contradict.
    assert {row["statement"] for row in failed} == superseded - {"kappa"}
    assert all(row["kind"] for row in failed)
    assert {row["statement"] for row in failed if row["kind"] == "error"} == ERRORS
    assert {row["kind"] for row in failed if row["statement"] == "theorem2"} == {"reading"}
    found = {(row["about"], row["form"]): row["verdict"] for row in verdicts}
    for erratum in (*errata_assumptions.ERRATA, *errata_regret.ERRATA, *lemma1.ERRATA):
        for form in erratum.forms:
            assert found[erratum.about, form] == ("violated" if form == "printed" else "holds")

    for name, size in (("theorem1", "m"), ("theorem4", "m"), ("theorem5", "m"), ("fqe", "K")):
        assert any(size in row["tested"] for row in standing if row["statement"] == name), name

    assert {row["statement"] for row in verdicts if row["study"] == "trained"} == {"theorem4", "theorem5"}
    explicit = [row["reason"] for row in verdicts if row["statement"] in ("R1", "R2", "G", "G_markov")]
    assert len(set(explicit)) == len(explicit)
    assert not [row["about"] for row in verdicts if re.search(r"\[-?\d\d\.\d+, ", row["reason"])]

    records = json.loads(Path("report/.qdepth-report.json").read_text())["studies"]
    checks = [check for record in records for check in record["claims"]]
    assert all(check["case"] for check in checks if check["word"] == "violated")
    tables = [
        item["inline"] for record in records for item in record["exhibits"] if item["folder"] == "tables"
    ]
    assert not re.findall(r"<t[dh][^>]*>(?:inf<|[^<]*(?:Q\*|\b\w = \d|\$))", "".join(tables))
