"""Compile formulas: plan, build and prove, and plan again until the proved bound is within the tolerance."""

import math
from collections import Counter
from dataclasses import dataclass

from approx.building.construction import Construction
from approx.building.guarantee import ROUND_UP, Guarantee, volume_factor
from approx.constructions.compiler import gates
from approx.constructions.compiler.circuit import Circuit, Overflow, Wire, exact
from approx.constructions.compiler.graph import Node
from approx.constructions.compiler.planning import Plan, Planner
from approx.constructions.compiler.reading import Reader
from approx.constructions.compiler.steps import Steps
from approx.constructions.compiler.strips import JumpStrip
from approx.networks.layer import Layer
from approx.targets.target import Target

ATTEMPTS = 14
CLOSE_ENOUGH = 0.93
LEAST_ACCURACY = 1e-13
"""A tolerance that fails below this share of the range fails for rounding, not for steepness."""
STRIPS_SHARE = 0.4
"""The share of tol^p that the strips beside jumps may take."""


class OutOfReach(ValueError):
    """The formula is sound, but no network for it was proved to be within the tolerance."""


@dataclass(frozen=True)
class Built:
    """A network, with the proved error of each output outside the strips, and the width of each strip."""

    layers: list[Layer]
    errors: dict[Node, float]
    widths: dict[Node, float]

    @property
    def nonzeros(self) -> int:
        """Its size."""
        return sum(layer.nonzeros for layer in self.layers)


def compile_formula(target: Target, tol: float, p: float, dtype: str) -> Construction:
    """A network for a target with a formula, whose guarantee is within `tol` in the L^p norm."""
    try:
        return _Compilation(target, tol, p, dtype).smallest()
    except RecursionError:
        raise ValueError("The formula is nested too deeply. Compile its parts, and compose them.") from None
    except (Overflow, OverflowError):
        raise OutOfReach(
            f"A network within {tol:g} needs weights or values that {dtype} cannot hold. Raise the "
            "tolerance, or rescale the formula."
        ) from None


class _Compilation:
    def __init__(self, target: Target, tol: float, p: float, dtype: str) -> None:
        self.target, self.tol, self.p, self.dtype = target, tol, p, dtype
        self.reader = Reader(target.box)
        self.outputs = [self.reader.read(formula) for formula in target.expressions() or ()]
        self.spread = max(high - low for low, high in map(self.reader.range, self.outputs))
        # An error of `level` everywhere has the norm tol.
        self.level = min(tol / volume_factor(target.box, 1 / p) / ROUND_UP**2, 1e200)
        if not self.level > 1e-290:
            raise Overflow
        accuracy = self.level / max(self.spread, self.level)
        self.planner = Planner(Steps(self.reader, accuracy, p < math.inf), self.outputs)
        self.strips = self._strips() if p < math.inf else {}

    def smallest(self) -> Construction:
        """The plan's errors are estimates. Each attempt corrects its budgets by the proved errors."""
        allowed = dict.fromkeys(
            self.outputs, self.level * (1 - STRIPS_SHARE * bool(self.strips)) ** (1 / self.p)
        )
        conditions = {h: strip.width / 8 or math.inf for h, strip in self.strips.items()}
        budgets = {h: min(budget, 1e200) for h, budget in conditions.items()}
        budgets |= {node: min(0.985 * level, budgets.get(node, math.inf)) for node, level in allowed.items()}
        passed: list[tuple[Built, Guarantee]] = []
        closest, failures = math.inf, 0
        for _ in range(ATTEMPTS):
            plan = self.planner.plan(budgets)
            if any(plan.errors[node] > 4 * budgets[node] for node in self.outputs):
                break
            if (built := self._built(plan)) is None:
                continue
            guarantee = self._guarantee(built)
            bound = guarantee.bound * volume_factor(self.target.box, 1 / self.p - 1 / guarantee.p)
            if bound <= self.tol:
                passed.append((built, guarantee))
            else:
                failures += 1
                if bound > 0.97 * closest and failures > 2 and bound > 1.1 * self.tol:
                    break  # What is left is rounding, which a smaller budget does not reduce.
                closest = min(closest, bound)
            ratios = {node: built.errors[node] / allowed[node] for node in self.outputs}
            for h, width in built.widths.items():
                ratios[h] = max(ratios.get(h, 0), width / (self.strips[h].width or math.inf))
            is_as_planned = all(
                built.errors[node] > CLOSE_ENOUGH * plan.errors[node] for node in self.outputs
            )
            if passed and (is_as_planned or failures or len(passed) > 2):
                break
            for node, ratio in ratios.items():
                if ratio > 1 or (passed and node in allowed and plan.errors[node]):
                    expected = plan.errors[node] or budgets[node]
                    # Rounding does not shrink with the budget, so each failure takes a longer step.
                    factor = min(max(ratio, 0.01), 4) ** max(failures, 1)
                    budgets[node] = expected / min(factor, 8) * 0.99 ** (1 + failures)
        if not passed:
            raise self._refusal(closest)
        built, guarantee = min(passed, key=lambda pair: pair[0].nonzeros)
        ramp = min(built.widths.values(), default=None)
        return Construction(
            built.layers, target=self.target, declares=guarantee, p=self.p, ramp=ramp, precision=self.dtype
        )

    def _strips(self) -> dict[Node, JumpStrip]:
        surfaces = dict.fromkeys(node.operands[0] for node in self.planner.steps if node.kind == "choice")
        if not surfaces:
            return {}
        allowed = STRIPS_SHARE * (self.level / (self.spread + self.level)) ** self.p / len(surfaces)
        ranges = {h: self.reader.range(h) for h in surfaces}
        return {h: JumpStrip(h, self.target.box, allowed, high - low) for h, (low, high) in ranges.items()}

    def _built(self, plan: Plan) -> Built | None:
        """The network of a plan. None, if a proof showed that the plan rests on a wrong estimate."""
        circuit = Circuit(self.target.box, self.dtype)
        uses = Counter(operand for pick in plan.picks.values() for operand in pick.step.operands)
        wires: dict[Node, Wire] = {}
        widths: dict[Node, float] = {}
        for node, pick in plan.picks.items():
            operands = [wires[operand] for operand in pick.step.operands]
            if pick.step.build is None:
                h = pick.step.operands[0]
                ramp = self.strips[h].width / 4 or self.reader.range(h)[1] - self.reader.range(h)[0]
                wire, widths_here = gates.choice(circuit, operands[0], operands[1], operands[2], ramp)
                widths[h] = max(widths.get(h, 0), widths_here)
            elif (made := pick.step.build(circuit, operands, pick.settings)) is not None:
                wire = made
            else:
                return None
            wire = wire.within(*map(exact, self.reader.range(node)))
            wires[node] = circuit.settled(wire) if uses[node] > 1 and len(wire.terms) > 2 else wire
        layers, errors = circuit.finish([wires[node] for node in self.outputs])
        worst = {
            node: max(e for n, e in zip(self.outputs, errors, strict=True) if n is node)
            for node in self.outputs
        }
        return Built(layers, worst, widths)

    def _guarantee(self, built: Built) -> Guarantee:
        error = max(built.errors.values())
        if not built.widths:
            return Guarantee(error, math.inf, "proved", "the compiler")
        # In a strip, the target and the wire's meaning both lie in the output's range. So the mean of
        # |target - network|^p is at most error^p + share · (spread + error)^p.
        share = math.fsum(self.strips[h].share(width) for h, width in built.widths.items())
        height = self.spread + error
        mean = (error / height) ** self.p + share + 1e-300
        bound = ROUND_UP * height * mean ** (1 / self.p) * volume_factor(self.target.box, 1 / self.p)
        is_proved = all(self.strips[h].is_proved for h in built.widths)
        return Guarantee(bound, self.p, "proved" if is_proved else "sampled", "the compiler")

    def _refusal(self, closest: float) -> OutOfReach:
        start = f"No network was proved to be within {self.tol:g}"
        if self.p == math.inf and any(node.has_choice for node in self.outputs):
            return OutOfReach(
                f"{start}: the formula has cases, and may jump between them. A ReLU network is continuous, "
                "so its sup error is at least half of a jump. Use a finite p or, if there is no jump, write "
                "the cases with Min, Max and Abs."
            )
        if closest == math.inf and self.level < LEAST_ACCURACY * self.spread:
            return OutOfReach(
                f"{start}: that is below what float64 can promise, which is about 1e-12 of the formula's "
                f"range, {self.spread:.2g}. Raise the tolerance."
            )
        if closest == math.inf:
            return OutOfReach(f"{start}: the formula varies too fast or too steeply. Raise the tolerance.")
        others = ", or lower p" * bool(self.strips) + ", or use float64" * (self.dtype != "float64")
        return OutOfReach(
            f"{start}. The least bound was {closest:.2g}, much of it from rounding in {self.dtype}. "
            f"Raise the tolerance{others}."
        )
