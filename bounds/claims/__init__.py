"""Proving and refuting inequalities. docs/proofs.md says what is trusted.

Refuting. A search climbs towards a violation, on logarithmic scales from the ends of each symbol's range. A
point counts only when exact fractions or ball arithmetic confirm every hypothesis and the violation. A claim
up to a constant is refuted along a path, on which each distance is z^a log(z)^b, by asymptotic expansions
with rigorous error terms. Numerical growth is never a refutation: log(n)^12 <~ n^(1/80) is true for n >= 1,
although the ratio grows until n is about 1e417.

Proving an exact claim. Each root, logarithm and exponential becomes a variable. The solver z3 gets polynomial
lemmas about them in stages, from monotonicity to Padé bounds, and must find the negated claim impossible. If
it cannot, the claim is reduced to simpler ones: by logarithms, by cases, by the sign of a derivative, by
induction, or by balls that cover the range of a single symbol. Sums get closed forms or integral bounds.
sympy's limits, integrals, sums and solvers are never trusted.

Proving a claim up to a constant. If the ratio were unbounded along some sequence, each term would have an
order of magnitude along it. Orders add in products and take the maximum in sums, so z3 can show by linear
reasoning that no such orders exist. The exact prover then tries round constants.

Budgets. Work is counted, so an answer does not depend on the machine's load. As a backstop, z3 runs in a
process that ends after 1.5 CPU seconds on one question, and a link ends after 8 CPU seconds. A much slower
processor can therefore turn an answer into `unknown`, but never into its opposite.

The tests run the prover alone on false claims, with its numerical screening off, and the refuter alone on
true ones. `python benchmarks/claims.py --mutants 1000` changes claims at random, and fails if both succeed.
"""
