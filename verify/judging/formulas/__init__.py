"""A whole formula held against a table of runs."""
