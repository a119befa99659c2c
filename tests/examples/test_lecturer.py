import runpy
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

SCRIPT = Path(__file__).parents[2] / "docs" / "examples" / "lecturer.py"


def exactly(net, points):
    fractions = np.vectorize(Fraction, otypes=[object])
    units = np.array([points])
    for layer in net.layers:
        sums = fractions(layer.weight.toarray()) @ units + fractions(layer.bias)[:, None]
        units = np.maximum(sums, 0)
    return sums[0].astype(float)


def test_the_exported_network_has_the_errors_that_the_script_reports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = runpy.run_path(str(SCRIPT))

    # Another runtime, the function written again, and a midpoint rule whose panels end at the jumps.
    x = (np.arange(30_000) + 0.5) / 30_000
    (values,) = onnxruntime.InferenceSession("network.onnx").run(None, {"x": x[:, None]})
    # The ramp below each jump holds no float, so it gets panels of its own, in fractions.
    ramp = Fraction(found["net"].ramp)
    inside = [Fraction(face) - ramp * Fraction(2 * k + 1, 128) for face in (1 / 3, 2 / 3) for k in range(64)]
    widths = np.append(np.full(len(x), 1 / len(x)), np.full(len(inside), float(ramp) / 64))
    wanted = np.select([x < 1 / 3, x < 2 / 3], [np.sin(6 * x), 0.5], np.sqrt(x) - 1)
    gap = np.abs(np.append(values - wanted, exactly(found["net"], inside) - np.repeat([np.sin(2), 0.5], 64)))
    l2, l8 = (np.sum(widths * gap**p) ** (1 / p) for p in (2, 8))
    with np.load("network.npz") as stored:
        nonzeros = np.count_nonzero(stored["weights"]) + np.count_nonzero(stored["biases"])

    assert found["error"].lower <= l2 <= found["error"].upper <= 0.01
    assert found["net"].nonzeros == nonzeros
    assert (found["meets"].verdict, found["meets"].passed) == ("holds", 4)
    counterexample = found["tempting"].counterexample
    assert counterexample.case.settings["p"] == 8
    # The search measures to 5%.
    assert counterexample.error == pytest.approx(l8, rel=0.05)
    assert 0.01 < counterexample.confirmation.lower < l8
    assert Path("network.pdf").read_bytes().startswith(b"%PDF")
