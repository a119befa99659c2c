"""Measurements held against a bound's value: enclosures, means and tails."""
