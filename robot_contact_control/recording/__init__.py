"""Recordings: writing them, reading anyone's, replaying and plotting them."""
