"""The pseudo-dimension of a fully connected ReLU network, by counting sign patterns."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from numbers import Integral


def pseudo_dimension(widths: Sequence[int]) -> int:
    """An upper bound on the pseudo-dimension of a fully connected ReLU network with one output.

    Layer i has k_i units, and layers 1 to i have W_i parameters. By Warren's lemma, n points can be
    shattered only if `n <= sum_i [1 + W_i log2(2e n k_i i / W_i)]`.

    Args:
        widths: The input dimension, and then the width of each hidden layer.

    Returns:
        The largest such n.

    Examples:
        >>> pseudo_dimension([2, 16, 16])
        7344
    """
    if not len(widths) or not all(isinstance(width, Integral) and width >= 1 for width in widths):
        raise ValueError(
            f"widths are the input dimension and the hidden widths, whole and positive; got {widths}."
        )
    layers = [*map(int, widths), 1]
    reached = list(accumulate((inputs + 1) * units for inputs, units in pairwise(layers)))

    def patterns(n: float) -> float:
        counts = enumerate(zip(layers[1:], reached, strict=True), start=1)
        return sum(1 + W * math.log2(2 * math.e * n * units * i / W) for i, (units, W) in counts)

    # The count is concave and increasing in n, so from above this descends to the last crossing.
    n = 2**200
    while (smaller := math.floor(patterns(n))) < n:
        n = smaller
    return n
