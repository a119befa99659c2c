"""A network's distance from a target, measured or proved.

Uniform points miss thin ramps. So each axis is cut at the target's faces and at the ramps that the first two
layers of weights announce, and the weights give boxes outside which the network is 0. Points are stratified
by how many of their coordinates lie in thin intervals. They are held as a float plus a remainder, so a ramp
of 1e-200 is measured too. Sixteen shifted copies of a Sobol rule give a 99.9% interval. Points are added
until it is narrow enough, or until about four million are spent.

A network may also have oblique ramps, or ramps in later layers. Then some path of weights is far steeper than
the network looks at random points, and each point becomes a random chord on which every linear piece is
found. A chord can pass by a spike that is tiny in two directions. So the input of each unit that fires at no
random point is climbed by the ellipsoid method, and a peak gets a box of its own.

A model without weights is probed in strata that shrink geometrically towards the target's faces. In the sup
norm, the ends of the box and of every ramp are visited, and the worst points are climbed.
"""
