"""Pushes on the links of a simulated arm, for `localisation.py` and the tests."""
