"""What a study that trains networks reports when one of them diverges."""

from __future__ import annotations

from dataclasses import replace

import verify


def reporting_divergence(study: verify.Study, statement: str | None = None) -> verify.Study:
    """The study, but a run that diverges leaves `statement` inconclusive, and other studies go on.

    The remaining runs are not averaged, since they are the lucky ones.
    """

    def measure(run: verify.Run) -> verify.Measurements:
        try:
            return study.measure(run)
        except ValueError as error:
            import pandas as pd

            from qdepth.learn.training import Diverged

            if not isinstance(error, Diverged):
                raise
            return {"diverged": pd.DataFrame({"cause": [str(error), *getattr(error, "__notes__", ())]})}

    def summarise(measured: verify.Measurements) -> verify.Findings:
        if "diverged" not in measured:
            return study.summarise(measured)
        import bounds

        cause = " ".join(measured["diverged"]["cause"])
        verdict = verify.Verdict("inconclusive", cause)
        claims = [verify.Claim(bounds.get(statement), "a run diverged", verdict)] if statement else []
        return verify.Findings(f"A run diverged, so this study reports no figures. {cause}", claims)

    return replace(study, measure=measure, summarise=summarise)
