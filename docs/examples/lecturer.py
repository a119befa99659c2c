"""An explicit network for a function of your own: drawn, exported and property-tested.

It writes network.pdf, network.npz and network.onnx, and needs `pip install 'qdepth[onnx]'`.
"""

import sympy
from hypothesis import strategies as st

import approx
import verify

# One piece on each third of [0, 1]. The function may jump where two pieces meet.
x = sympy.Symbol("x")
target = approx.PiecewiseSmooth(3, {0: sympy.sin(6 * x), 1: 0.5, 2: sympy.sqrt(x) - 1})

net = approx.fit(target, tol=0.01, p=2)
error = verify.lp_error(net, target, p=2)
print(f"{net.nonzeros} nonzero weights in {net.depth} hidden layers")
print(f"L2 error: {error}")
print("First layer:", net.layers[0].weight.toarray().ravel(), "x +", net.layers[0].bias.round(3))

net.draw("network.pdf")
net.save("network.npz")
net.save("network.onnx")

# A claim to test on this function: fit meets any tolerance, in any L^p norm.
meets = verify.falsify("tol", approx.fit, target=target, tol=st.floats(0.01, 0.1), examples=4)
print(meets)


# And a tempting one: a network that is close in L2 is as close in every other norm.
def fit_in_l2(target, tol):
    return approx.fit(target, tol, p=2)


tempting = verify.falsify("tol", fit_in_l2, target=target, tol=0.01, p=st.sampled_from([1, 2, 8]))
print(tempting)
