from itertools import pairwise

import numpy as np
import pytest

from robot_contact_control.contact.history import RUN, Digest, History
from robot_contact_control.kernels.layout.block import Record


def fed(store, count, seed):
    records = np.zeros(count, Record.dtype)
    records["time"] = np.arange(count)
    cuts = np.sort(np.random.default_rng(seed).integers(0, count + 1, seed))
    for first, end in pairwise([0, *cuts, count]):
        store.extend(records[first:end])
    return store


@pytest.mark.parametrize("count", [0, 1, 17, 64, 65, 333])
@pytest.mark.parametrize("seed", [0, 3, 40])
def test_what_is_kept_does_not_depend_on_the_batches(count, seed):
    history = fed(History(10, step=4), count, seed)
    kept = np.arange(0, count, 4)[-10:]
    assert history.records()["time"].tolist() == kept.tolist()
    assert history.records(older_than=9)["time"].tolist() == kept[kept < count - 9].tolist()
    step = next(2**i for i in range(9) if count <= 4 * RUN * 2**i)
    evenly = [index for index in range(count) if index // RUN % step == 0]
    assert fed(Digest(4), count, seed).records()["time"].tolist() == evenly
