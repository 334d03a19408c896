"""Timing of the cycle, and the plain NumPy version that it is compared with and tested against."""
