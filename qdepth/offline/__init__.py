"""Policies and their values from users' logs, with intervals and checks of the assumptions."""
