"""A short run of the fault campaign. Its command, with --seeds and --trace, shows a failure."""

import pytest
from campaign.report import describe
from campaign.run import run_seed


@pytest.mark.long(keep=30)
@pytest.mark.parametrize("seed", range(90))
def test_run_has_no_violation(seed):
    result = run_seed(seed)
    assert not result.violations, describe(result)
