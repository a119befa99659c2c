"""The parts of `approx.distance`: where a network has ramps, how to sample them, and how to sum."""
