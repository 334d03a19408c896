"""Thins the costly tests, and shares them among workers: the live ones in turn, others by file."""

import os
from itertools import groupby

import pytest
from hypothesis.internal.conjecture import providers

_NICENESS = 10

# Hypothesis also draws the constants of whichever of our modules are loaded, so even seeded
# examples would depend on the tests that a worker has run before.
providers._get_local_constants = lambda: providers._local_constants


def pytest_addoption(parser):
    parser.addoption(
        "--every-case", action="store_true", help="also run `long` tests, and sweeps in full"
    )


def _covering(cases):
    """Return a few of a test's cases that, between them, give each argument each of its values."""

    def values(case):
        return {(name, repr(value)) for name, value in case.callspec.params.items()}

    chosen, lacking = [], set().union(*map(values, cases))
    while lacking:
        chosen.append(max(cases, key=lambda case: len(values(case) & lacking)))
        lacking -= values(chosen[-1])
    return chosen


def _thin(config, items):
    left_out = set()
    for _, group in groupby(items, key=lambda item: item.nodeid.partition("[")[0]):
        cases = list(group)
        if long := cases[0].get_closest_marker("long"):
            left_out |= set(cases[long.kwargs.get("keep", 0) :])
        elif (
            cases[0].get_closest_marker("sweep")
            and len(list(cases[0].iter_markers("parametrize"))) > 1
        ):
            chosen = _covering(cases)
            left_out |= set(cases) - set(chosen)
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def _is_live(item):
    return item.get_closest_marker("live") is not None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("--every-case"):
        _thin(config, items)
    if hasattr(config, "workerinput"):
        items.sort(key=_is_live, reverse=True)  # they take longest, so they start first
        for item in items:
            item.add_marker(pytest.mark.xdist_group("live" if _is_live(item) else item.path.stem))


def pytest_runtest_setup(item):
    """Leave the processor to the live tests whenever they want it."""
    if hasattr(item.config, "workerinput") and not _is_live(item):
        os.nice(max(0, _NICENESS - os.nice(0)))
