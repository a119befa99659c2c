"""What a formula adds to a measurement: a proof of the sup error, and a search for narrow features.

The proof (`supremum.py`). On a box, a function is held as a strip: a plane, a slack and a range. The
network's planes pass through its layers, and a ReLU that changes sign in the box becomes a line with a slack.
A backward pass weighs each slack by its effect on the output. The formula's plane comes from Taylor's
theorem, with coefficients from interval arithmetic. The difference of the two bounds the gap on the box, with
a slack that shrinks as the square of the box's side where both are smooth. The boxes with the highest bounds
are halved, across the axis that causes most slack. Every operation adds its own rounding to the slack, so the
interval holds for the exact function of the stored weights and for any float64 pass through them. The proof
shares only the interval arithmetic with the compiler's bound, so it is a check on that bound. Where the
allowance for rounding grows too fast through the layers, a second search tracks it by `deviations.py`.

The search (`features.py`), for a finite p. Each part of the formula is enclosed on each box and compared with
its own values at random points. Boxes where the enclosure is far wider are halved, up to 4,096 times, and are
then integrated one by one. What may remain is added to the upper end. That happens along a thin oblique or
curved strip, such as |x - y| < 1e-8. For p ≤ 100 the value and the lower end then come from 2,048 random
lines across those boxes (`lines.py`), on each of which halving finds the strip. A feature that lines miss
too, such as a thin oblique wire in three dimensions, counts only in the upper end.
"""
