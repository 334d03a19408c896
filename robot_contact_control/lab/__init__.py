"""Seeded trials on one machine or a cluster, and the comparison of controllers over them."""
