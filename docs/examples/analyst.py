"""A two-stage trial in a spreadsheet, and the best treatment rule with its value.

The trial is simulated. Patients start on a drug or on therapy. Responders then keep or taper it, and the
others switch or combine. The best rule, therapy and then keep or combine, is worth 13.2 points.
"""

import numpy as np
import pandas as pd

import qdepth

rng, n = np.random.default_rng(0), 400
first = rng.choice(["drug", "therapy"], n)
responded = rng.random(n) < np.where(first == "drug", 0.4, 0.6)
second = np.where(responded, rng.choice(["keep", "taper"], n), rng.choice(["switch", "combine"], n))
mean = pd.Series(second).map({"keep": 14, "taper": 13, "combine": 12, "switch": 10}) - (first == "drug")
trial = {
    "Patient": np.arange(1, n + 1),
    "First": first,
    "Responded": np.where(responded, "yes", "no"),
    "Second": second,
    "Final score": rng.normal(mean, 2).round(1),
}
with pd.ExcelWriter("trial.xlsx") as book:
    pd.DataFrame(trial).to_excel(book, sheet_name="Data", startrow=2, index=False)
    book.sheets["Data"]["A1"] = "A simulated trial: these are not real patients"

# With a workbook of your own, start here. Each stage names what was known, what was done and what it earned.
stages = ["action=First", "state=First,Responded action=Second reward=Final score"]
logs = qdepth.read_logs("trial.xlsx", stages=stages)

learned = qdepth.learn_policy(logs)
print(learned)
learned.policy.save("policy.npz")
learned.q_figure().save("q.pdf")

usual_care = "First=drug Second[Responded=yes]=keep Second[Responded=no]=switch"
usual = qdepth.evaluate_policy(logs, usual_care)
print("\nThe usual care:", repr(usual))
print("Its gain over the trial's mix:", repr(qdepth.evaluate_policy(logs, usual_care, against="logged")))

advice = qdepth.load_policy("policy.npz").recommend({"First": "therapy", "Responded": "no"}, stage=2)
print("If therapy has not worked:", advice["action"].item())
