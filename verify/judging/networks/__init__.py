"""The error of a network or another model, and the verdict on its guarantee."""
