"""Regressors, and the backward recursion that fits Q-functions with them."""
