from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_contact_control.plants.imperfections import draw
from robot_contact_control.plants.simulated.signals import DelayLine, Lag, Sensors


@settings(derandomize=True, database=None, deadline=None)
@given(st.floats(0, 0.01), st.sampled_from([0.0005, 0.001, 0.002]))
def test_a_step_arrives_late_by_the_delay_or_the_time_constant(time, period):
    for kind in (DelayLine, Lag):
        stage = kind(time, period, np.zeros(1))
        missing = sum(1 - stage.step(np.ones(1))[0] for _ in range(400))
        assert missing * period == pytest.approx(time, abs=1e-9)


def test_readings_have_the_stated_noise_bias_and_resolution():
    plant = replace(draw("realistic", 0, 2), sensor_bias=(0, 0, 2, 0, 0, 0))
    sensors = Sensors(plant, 2, seed=0)
    q, zero = np.array([0.1, -0.2]), np.zeros(2)
    readings = [sensors.measure(0, q, zero, zero, np.zeros(6)) for _ in range(3000)]
    assert np.std([r.v for r in readings]) == pytest.approx(0.002, rel=0.05)
    assert np.std([r.torque for r in readings]) == pytest.approx(plant.torque_noise, rel=0.05)
    forces = np.array([r.wrench[:3] for r in readings])
    assert forces.mean(axis=0) == pytest.approx([0, 0, 2], abs=0.02)
    assert forces.std(axis=0) == pytest.approx([0.2] * 3, rel=0.05)
    counts = readings[0].q / plant.encoder_resolution
    assert counts == pytest.approx(np.rint(q * 2**17 / (2 * np.pi)))
