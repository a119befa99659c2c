"""Users' files: tables, grids, targets and logged trajectories.

- Tables. `tables` is the one reader. It builds on `sheets`, `workbooks`, `numerals` and `single_columns`.
- Logs. `sources` opens them, and `wide_logs`, `long_logs` and `array_logs` each read one layout into `logs`.
  The layouts share `coding`, `propensities`, `outcomes` and `history`. `dates` orders steps by date, and
  `episode_files` turns Minari and HDF5 files into arrays.
- Episodes in memory, as the learners take them: `trajectories` and `stages`.
- Targets: `grids`, `target_files` and `typed_targets`. Rates: `error_tables` and `rate_files`.
- All formats: `limits` and `toml_files`.
"""
