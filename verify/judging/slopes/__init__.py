"""The exponent at which errors fall, with its interval."""
