"""Shares the tests among pytest-xdist's workers: the live ones in turn, the others by file."""

import os

import pytest
from hypothesis.internal.conjecture import providers

_NICENESS = 10

# Hypothesis also draws the constants of whichever of our modules are loaded, so even seeded
# examples would depend on the tests that a worker has run before.
providers._get_local_constants = lambda: providers._local_constants


def _is_live(item):
    return item.get_closest_marker("live") is not None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if hasattr(config, "workerinput"):
        items.sort(key=_is_live, reverse=True)  # they take longest, so they start first
        for item in items:
            item.add_marker(pytest.mark.xdist_group("live" if _is_live(item) else item.path.stem))


def pytest_runtest_setup(item):
    """Leave the processor to the live tests whenever they want it."""
    if hasattr(item.config, "workerinput") and not _is_live(item):
        os.nice(max(0, _NICENESS - os.nice(0)))
