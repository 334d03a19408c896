"""Residual policies: their file, what they observe, the environments and training."""
