"""Scripted runs of an arm in a simulated scene, and their scoring."""
