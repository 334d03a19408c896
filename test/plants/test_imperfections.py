from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_contact_control.errors import ContactControlError
from robot_contact_control.plants.imperfections import IDEAL, draw


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(0, 2**40), st.integers(2, 9))
def test_draws_are_repeatable_and_in_their_ranges(seed, n):
    plant = draw("realistic", seed, n)
    assert plant == draw("realistic", seed, n) != draw("realistic", seed + 1, n)
    assert all(0.05 <= abs(scale - 1) <= 0.1 for scale in plant.mass_scale)
    assert np.abs(np.subtract([plant.coulomb_scale, plant.viscous_scale], 1)).max() <= 0.2
    assert plant.delay in (0.001, 0.002)
    rigid = replace(plant, gearbox=IDEAL.gearbox, encoder_resolution=2 * np.pi / 2**19)
    assert draw("rigid", seed, n) == rigid
    assert draw("flexible", seed, n) == replace(rigid, joint_stiffness=1e4, torque_lag=0.003)
    assert all(np.min(size) > 0 for size in vars(plant.gearbox).values())


def test_bad_settings_are_named():
    with pytest.raises(ContactControlError, match="did you mean 'realistic'"):
        draw("realstic", 0, 6)
    with pytest.raises(ContactControlError, match="seed"):
        draw("realistic", -1, 6)
    with pytest.raises(ContactControlError, match="delay"):
        replace(IDEAL, delay=-1)
