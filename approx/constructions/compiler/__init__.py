"""From a formula to a ReLU network with a proved error.

The formula becomes a graph in which equal parts are one node. Interval arithmetic gives each node a range,
and bisection tightens one that is too wide or seems to touch a pole. Each node is then built from its
operands, or as one gate of a value further back:

    sums and multiples     part of the next unit's weights                              no weights
    Abs, Min, Max          exactly                                                      about 5
    a square               folds, each of which quarters the error                      7 a fold
    a product              a difference of two squares                                  13 a fold
                           of positive factors, also as exp of a sum of logarithms
    √(a² + b²)             folds of the plane about ever flatter lines                  9 a fold
    a function of a value  a linear spline with free knots                              3 a knot
                           a quadratic spline L + S², where L and a tiny zigzag S       4 a knot
                             read the same hinges; concave cells have a second zigzag
                           a Chebyshev sum, with T_2k from T_k², and T_(2k-1) from      a square a degree
                             (T_k + T_(k-1))²
    its symmetries         an even or periodic function reads a folded argument         5 a fold

The tolerance is shared out by a price on error. Each node takes the gate whose size plus priced error is
least, and hands the price on to its operands, times its slope. Bisection finds the lowest price that meets
the tolerance.

The proof reads none of those estimates. The network is built with fractions for weights. Each value carries a
range and a bound on its error, which every gate passes on by a short lemma. A spline is compared with its
function on each cell by Taylor's formula in ball arithmetic. If that shows a feature that the samples missed,
the search starts again with it. Rounding the weights and each operation is bounded unit by unit, for any
order of the sums. If the result is above the tolerance, the budget is cut and the network is built again.
Each error is taken at its worst over the whole box, so the bound is loosest for a long chain of products.

To audit the proof, read these in order:

    reading.py, with graph.py and ranges.py   the formula as a graph, and the range of each node
    circuit.py                                exact weights, and what storing and running them adds
    gates.py                                  one lemma for each kind of gate
    gaps.py                                   how far a polynomial is from a function of one variable
    steps.py, with curves.py and symmetry.py  which lemma gives which node
    strips.py and compiling.py                the volume beside jumps, and the final bound

`planning.py`, `menus.py`, `splines.py` and `kinks.py` only search for small sizes: a fault there cannot make
a bound wrong. `sampled.py` serves functions that have no formula.
"""
