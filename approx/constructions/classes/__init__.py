"""A network for each class of functions in Table 2 of Lin et al., and Yarotsky's for Sobolev balls.

We do not hold the papers that Table 2 cites, so these constructions may differ from theirs. `yarotsky`
follows the usual account of his paper, with the product gate of Theorem 3.

All but the boxes add an allowance for float64 to their bound: 2^-44 of the sizes involved for each step, and
the enclosed error of each computed derivative. As for Theorem 3, this is a first-order count with room to
spare. A tolerance that it would use up is refused.
"""
