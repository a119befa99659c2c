"""Write `files/` and `expected.json` with the code of the release b4e4d60.

    git worktree add ../release b4e4d60
    uv run --project ../release --all-extras python tests/released/write.py

The TOML and JSON files in `files/`, its grid and its demand, were typed as that release's manual says.
"""

import json
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from test_released_files import HERE, contents, training, trial

import approx
import qdepth
import verify
from qdepth import agents
from qdepth.learn.dqn import checkpoint, loop

FILES = HERE / "files"
STAGES = ["state=sex,site action=A1", "state=x action=A2 reward=Y"]


def write_policies(rng, n=60):
    wide = pd.DataFrame(
        {"sex": rng.choice(["f", "m"], n), "site": rng.integers(1, 4, n), "x": rng.integers(3, size=n)}
    )
    wide = wide.assign(A1=rng.choice([-1, 1], n), A2=rng.choice(["pill", "talk"], n))
    wide["Y"] = wide.A1 * (wide.site == 2) + (wide.A2 == "pill") * (wide.x - 1) + rng.normal(size=n)
    wide.head(6).to_csv(FILES / "rows-wide.csv", index=False)

    states, actions = rng.random((n, 2, 2)).round(2), rng.integers(2, size=(n, 2))
    rewards = (actions * (states[..., 0] - 0.5) + states[..., 1] ** 2).round(2)
    arrays = {"observations": states, "actions": actions, "rewards": rewards}
    images = arrays | {"observations": np.tile(states[..., None, None, :], (1, 1, 1, 8, 4))}
    np.savez(FILES / "rows-arrays.npz", observations=states[:6, 1])
    np.savez_compressed(FILES / "rows-images.npz", observations=images["observations"][:6, 1])

    long = pd.DataFrame({"id": np.arange(2 * n) // 2, "week": [0, 4] * n, "x": states[..., 0].ravel()})
    long = long.assign(
        pain=rng.choice(["high", "low"], 2 * n), action=actions.ravel(), reward=rewards.ravel()
    )
    long.head(6).to_csv(FILES / "rows-long.csv", index=False)
    earlier = long.groupby("id")[["x", "pain", "action", "reward"]].shift().add_suffix("@1")
    long.join(earlier).head(6).to_csv(FILES / "rows-history.csv", index=False)

    cases = {
        "wide-table": (wide, "table", {"stages": STAGES}),
        "wide-categories": (wide, "linear", {"stages": STAGES, "categorical": ["site"], "history": True}),
        "wide-blind": (wide, "blind", {"stages": STAGES}),
        "long-polynomial": (long, "polynomial:2", {"minimise": True, "discount": 0.9}),
        "long-forest": (long.head(48), "forest", {"extrapolate": True}),
        "long-mlp": (long, "mlp:4", {}),
        "history-linear": (long, "linear", {"history": True}),
        "images-cnn": (images, "cnn", {}),
    }
    for model in (
        "histogram:2",
        "piecewise:2",
        "theorem2:2",
        "theorem3:2,2",
        "theorem2-trained:2",
        "constrained:1,1",
    ):
        cases[f"arrays-{model.partition(':')[0]}"] = (arrays, model, {})
    for name, (logs, model, options) in cases.items():
        qdepth.learn_policy(logs, model=model, splits=0, **options).policy.save(FILES / f"policy-{name}.npz")


def write_checkpoints():
    for name in ("dqn-beer-finished.npz", "dqn-recommender-finished.npz"):
        agents.train(*training(FILES / name), seeds=2, checkpoint=FILES / name)

    def save_until_a_round_is_left(path, content, save=checkpoint.save):
        save(path, content)
        if content["curve"][-1]["transitions"] == 240:
            raise KeyboardInterrupt

    path = FILES / "dqn-beer-midway.npz"
    always = patch.multiple(loop, SAVE_EVERY=-1e9, SAVING_SHARE=-1e-9)
    with always, patch.object(checkpoint, "save", save_until_a_round_is_left), suppress(KeyboardInterrupt):
        agents.train(*training(path), seeds=2, checkpoint=path)


def write_expected():
    lines = []
    for path in sorted(FILES.iterdir()):
        if not path.name.startswith("rows-"):
            with tempfile.TemporaryDirectory() as folder:
                lines.append(f'"{path.name}": {json.dumps(contents(path.name, Path(folder)))}')
    (HERE / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write_policies(np.random.default_rng(0))
    write_checkpoints()
    cells = approx.PiecewiseConstant.from_cells(2, {(0, 1): 1.5, (1, 1): -1 / 3})
    approx.two_layer(cells, ramp=0.1).save(FILES / "network-two-layer.npz")
    verify.sweep(trial, m=[10, 100], seeds=2, store=FILES / "store-trials.sqlite")
    write_expected()
