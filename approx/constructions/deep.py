"""A network of fixed depth for a piecewise-smooth target (Lin et al., Theorem 3).

docs/constructions.md gives the idea and the error bound. With σ for the ReLU, the layers hold:

    1, 2   a step σ(1 - σ(t - x_i)/τ) at each grid line t that the support uses
    3      differences of steps, which mark intervals and cubes; and M x_i less the lines passed, which is the
           position in the cell
    4      the indicator I_j of each cell, and the mask of the support; for u = 0 the output reads these
    5      the positive and negative parts of c_α = Σ_j c_jα I_j, and the masked position
    then   u levels of Horner's scheme, a_α = c_α + Σ_β y_i(β) a_β, of 2L + 1 layers each; P = a_0

The children β of α are the indices that give α when their last nonzero entry, i(β), is lowered by one. So
A_α = max_j |c_jα| + Σ_β A_β bounds |a_α|. A product uses g(z) = z(1 - z):

    y a = 4A (g(z-) - g(z+)),   z± = 1/2 + y/4 ± a/(4A).

L sawtooth maps with k teeth (the manual's ℓ and k) interpolate g on k^L pieces, from below and within
k^(-2L)/4. Both interpolants err on the same side and lie in [0, 1/4], so a gate errs by at most A k^(-2L) and
never exceeds A. The look-up costs O(sn) weights, and the gates O((nN^d)^(r/2dL)), which is a power below 1.
No layer stores t - τ, so by default τ ≤ 2^-54/M and no float lies in a ramp.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from approx.building.affine import Affine
from approx.building.builder import Builder
from approx.building.construction import Construction
from approx.building.guarantee import Guarantee
from approx.building.network import ReluNetwork
from approx.constructions.blueprint import Blueprint, blueprint
from approx.constructions.deep_bound import LEAST_JUMP, DeepBound, deep_bound
from approx.constructions.fitting.jumps import refuse_steps
from approx.constructions.fitting.medians import hide_ramps
from approx.constructions.lookup import cell_constants, cell_table
from approx.constructions.polynomials import horner_tree
from approx.networks.layer import Layer, require_size
from approx.targets.piecewise import GridTarget


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class DeepNetwork(Construction):
    """A network from `deep`, with the settings that its error bound needs.

    Attributes:
        smoothness: The r that it was built for.
        n: The n that it was built for.

    Examples:
        >>> target = approx.PiecewiseSmooth(2, {(0,): sympy.Symbol("x1") ** 2})
        >>> net = approx.deep(target, smoothness=2, n=8)
        >>> net.bound().value == net.error_bound
        True
    """

    target: GridTarget
    ramp: float
    smoothness: float
    n: float

    def bound(self, *, c0: float | None = None, sup: float | None = None) -> DeepBound:
        """The parts of this network's guarantee.

        Args:
            c0: The Hölder constant of the pieces, if you know it.
            sup: A bound on the target's size, if you know one.

        Returns:
            The bound, as the sum of four parts.
        """
        return deep_bound(self.target, self.smoothness, self.n, self.p, ramp=self.ramp, c0=c0, sup=sup)


def deep(
    target: GridTarget, smoothness: float, n: float, p: float = 2, *, ramp: float | None = None
) -> DeepNetwork:
    """The network of Theorem 3. Its error falls like n^(-r/d) at a depth that does not depend on n.

    It has O(sn) + o(nN^d) nonzeros and is exactly 0 away from the support. `net.guarantee()` bounds its
    error, and `net.bound()` gives the parts of that bound.

    Args:
        target: The function to approximate.
        smoothness: r > 0. The local polynomials have degree ⌈r⌉ - 1.
        n: Each cube is cut into m^d cells, where m = ⌊n^(1/d)⌋.
        p: The L^p norm for which the ramps are made thin enough. At infinity the target must not jump, and
            medians hide the ramps: they triple the size and add a few layers for each axis.
        ramp: Their width, at most 1/(4dNm). By default no float lies in a ramp. Pass a wider one for a
            network that you mean to train.

    Returns:
        The network, with its guarantee.

    Examples:
        >>> target = approx.PiecewiseSmooth(2, {(0,): sympy.Symbol("x1") ** 2})
        >>> [approx.deep(target, smoothness=2, n=n).depth for n in (8, 64)]
        [10, 10]
    """
    plan = blueprint(target, smoothness, n, p, ramp)
    if plan.p == math.inf:
        refuse_steps(target, LEAST_JUMP * float(plan.scales[0]))
    if plan.degree == 0:
        layers = cell_constants(plan.mesh, plan.ramp, plan.coefficients[:, 0])
    else:
        layers = _polynomial_layers(plan)
    if plan.p == math.inf:
        plain = ReluNetwork(layers)
        require_size(
            plain.nonzeros * 3 ** len(plan.mesh.cut_axes), "In the sup norm this network", "Lower n."
        )
        layers = list(hide_ramps(plain, plan.mesh.cut_axes).layers)
    declares = partial(_guarantee, target, plan.r, n, plan.ramp, plan.p == math.inf)
    return DeepNetwork(
        layers, target=target, declares=declares, p=plan.p, ramp=plan.ramp, smoothness=plan.r, n=n
    )


def _guarantee(
    target: GridTarget, r: float, n: float, ramp: float, has_medians: bool, p: float
) -> Guarantee | None:
    if has_medians:
        p = math.inf
    elif p == math.inf:
        return None
    bound = deep_bound(target, r, n, p, ramp=ramp)
    source = f"Theorem 3 with {bound.method} constants"
    return Guarantee(bound.value, p, bound.method, source, statement="theorem3")


def _polynomial_layers(plan: Blueprint) -> list[Layer]:
    """Look up the cell's coefficients, and run them through one set of gates, which all cells share."""
    K, d = plan.indices.shape
    builder, c = Builder(d), plan.coefficients.T
    stored, v, mask = cell_table(builder, plan.mesh, plan.ramp, np.maximum(np.vstack([c, -c]), 0), range(d))
    a = [stored[row] - stored[K + row] for row in range(K)]
    for child, parent, axis in horner_tree(plan.indices):
        scale = 4 * float(plan.scales[child])
        centre, shift = v[axis] * 0.5 + mask * 0.25, a[child] * (1 / scale if scale > 1e-300 else 0)
        # With z± = 1/2 + y/4 ± a/(4A), z(1 - z) at z- less its value at z+ is y·a / (4A).
        minus, plus = (_arch(builder, builder.relu(z), plan) for z in (centre - shift, centre + shift))
        a[parent] += (minus - plus) * scale
    return builder.layers(a[0])


def _arch(builder: Builder, z: Affine, plan: Blueprint) -> Affine:
    """The linear interpolant of z(1 - z) on k^L equal pieces, by L sawtooth maps with k teeth."""
    k, total = plan.teeth, builder.constant(0)
    arch = [k - 1, *[-2] * (k - 1)]
    sawtooth = [1, *(2 * (-1) ** a for a in range(1, k))]
    for stage in range(1, plan.stages + 1):
        stretched = z * k
        hinges = [builder.relu(stretched - a) for a in range(k)]
        total = builder.relu(total + builder.dot(arch, hinges) * float(k) ** (-2 * stage))
        if stage < plan.stages:
            z = builder.relu(builder.dot(sawtooth, hinges))
    return total
