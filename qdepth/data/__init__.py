"""Users' files: tables, grids, targets and logged trajectories."""
