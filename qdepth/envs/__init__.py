"""Decision problems whose optimal values are known exactly, and simulators."""
