import math

import numpy as np
import pytest

from robot_contact_control import ContactControlError
from robot_contact_control.contact import grip, impact, soft_springs
from robot_contact_control.contact.rigid import point_mass, simulate_rigid


def agrees(value, written):
    """To the digits that are written."""
    digits = len(written.partition(".")[2])
    return f"{value:.{digits}f}" == written


def test_springs():
    assert agrees(soft_springs.steady_error([[1]], [[1]], 100, [5])[0], "-0.05")
    assert agrees(soft_springs.series_stiffness(1e4, 1e5), "9090.9")
    assert 0.002 * soft_springs.series_stiffness(5000, 2e4) == pytest.approx(8)
    assert agrees(soft_springs.contact_frequency(1e4, 1e5, 1), "331.66")
    assert agrees(soft_springs.contact_frequency(0, 3.5531e6, 1) / (2 * np.pi), "300.00")
    assert np.allclose(soft_springs.tool_stiffness(0.2 * np.eye(3), [100] * 3), 2500 * np.eye(3))


@pytest.mark.parametrize(("stiffness", "length"), [(1000, 0.020), (4000, 0.005)])
def test_residual_clip(stiffness, length):
    clipped = soft_springs.clip_residual([0.3, 0, -0.4], 20, stiffness)
    assert np.allclose(clipped, length * np.array([0.6, 0, -0.8]))
    assert soft_springs.clip_residual([0, 0.001, 0], 20, stiffness).tolist() == [0, 0.001, 0]


def test_grip():
    for degrees, force in ((0, "1.181"), (20, "1.83"), (25, "3.61"), (45, "inf")):
        assert agrees(grip.least_grip(0.1, 0.5, 2, math.radians(degrees)), force)
    assert agrees(grip.largest_acceleration(0.1, 0.5, 5), "40.19")
    assert agrees(grip.largest_acceleration(0.1, 0.25, 5), "15")
    assert grip.usable_friction(0.5, math.radians(26.5)) > 0
    assert grip.usable_friction(0.5, math.radians(26.6)) == 0
    assert agrees(grip.friction_moment(0.5, 5, 0.02), "0.03826")
    assert agrees(grip.minimum_jerk_peak(0.14, 0.5), "3.2332")


def test_the_shortcut_promises_a_grip_at_45_degrees():
    friction = grip.shortcut_friction(0.5, math.pi / 4)
    assert agrees(grip.least_grip(0.1, friction), "1.3873")
    assert agrees(grip.least_grip(0.1, friction, 2), "1.6702")
    assert agrees(grip.largest_acceleration(0.1, friction, 5), "25.545")


def fingers(degrees, friction):
    points = np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    return grip.closure_quality(0.03 * points, -points, friction)


def test_planar_force_closure():
    assert fingers([0, 120, 240], 0.8) > fingers([0, 120, 240], 0.4) > 0
    assert fingers([0, 120, 240], 0.0) == fingers([0, 20, 40], 0.4) == fingers([0], 0.4) == 0
    # Two fingers close a grasp while the line between them lies in both cones, of 21.8°.
    assert fingers([0, 180 - 43], 0.4) > 0
    assert fingers([0, 180 - 44], 0.4) == 0


@pytest.mark.parametrize(
    ("height", "speed", "millimetres"), [(0.15, "1.7155", "13.5"), (0.01, "0.44294", "0.9")]
)
def test_drop(height, speed, millimetres):
    motion = simulate_rigid(point_mass(0.1), [height], [0], 0.5, 0.3)
    first, second = motion.events[:2]
    assert agrees(-first.impact.speed, speed)
    assert agrees(1e3 * motion.at((first.time + second.time) / 2)[0][0], millimetres)


def test_a_thrown_mass_hits_and_comes_to_rest():
    motion = simulate_rigid(point_mass(1), [0.5], [-1], 1.0, 0.3)
    first, last = motion.events[0], motion.events[-1]
    assert agrees(first.time, "0.23322")
    assert agrees(-first.impact.speed, "3.2879")
    assert last.kind == "rest"
    assert agrees(last.time, "0.52049")
    assert np.allclose(motion.at(1.0), 0, atol=1e-10)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: impact.effective_mass([[1, 2], [2, 1]], [1, 0]), "positive definite"),
        (lambda: impact.effective_mass([[1, 0, 0]], [1]), "symmetric"),
        (lambda: impact.effective_mass("heavy", [1]), "matrix"),
        (lambda: impact.effective_mass(np.eye(2), [0, 0]), "zero"),
        (lambda: impact.resolve_impact([[1]], [1], [-1], 1.5), "restitution"),
        (lambda: impact.resolve_impact([[1]], [1], [math.nan], 0.5), "finite"),
        (lambda: impact.touch_speed(10, 0, 1), "stiffness"),
        (lambda: impact.saltation_matrix(np.eye(2), [1, 0], [0, -9], [0, -9]), "grazes"),
        (lambda: grip.least_grip(-1, 0.5), "mass"),
        (lambda: grip.least_grip(1, 0.5, angle=20), "angle"),
        (lambda: grip.closure_quality([[0, 1]], [[0, 0]], 0.5), "non-zero normal"),
        (lambda: soft_springs.tool_stiffness(np.ones((2, 2)), [1, 1]), "regular pose"),
        (lambda: simulate_rigid(point_mass(1), [-0.1], [0], 1), "inside the surface"),
        (lambda: simulate_rigid(point_mass(1), [1, 1], [0, 0], 1), "q must be 1"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ContactControlError, match=cause):
        call()
