"""Calibration on logs of the realistic plant, whose errors the tests know and it does not."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from calibration import PAYLOAD, described, found_payload, least_force, record
from detection import false_alarms
from force_control import wipe_error

from robot_contact_control import ContactControlError
from robot_contact_control.calibration.dynamics import DynamicsFit
from robot_contact_control.calibration.findings import Findings
from robot_contact_control.calibration.identify import calibrate
from robot_contact_control.calibration.motion import smooth
from robot_contact_control.calibration.regression import Regression
from robot_contact_control.calibration.thresholds import with_changes
from robot_contact_control.calibration.unknowns import torque_scale
from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.corrections import link_inertias, pseudo_inertia
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.plants.imperfections import draw

SEED, DURATION = 100, 20.0
OFFSETS = (0.5, -1.0, 0.8, 0.2, -0.3, 0.1)
HEAVY = {**PAYLOAD, "payload": 3.0}
TRUTH = draw("realistic", SEED, 6)
SETTINGS = described("arm6")


@cache
def log(kind="realistic"):
    """Only on the rigid plant does the friction have a true value for each parameter."""
    return record("arm6", SETTINGS, SEED, DURATION, kind=kind)


@cache
def findings(kind="realistic"):
    return calibrate(SETTINGS, log() if kind == "realistic" else log(kind))


def pushed(samples, start, end, force=(0, 15, 10)):
    kinematics, torque = Kinematics(SETTINGS.arm), samples.torque.copy()
    for row in np.flatnonzero((samples.time > start) & (samples.time < end)):
        torque[row] -= force @ kinematics.tool_jacobian(samples.q[row])[:3]
    return replace(samples, torque=torque)


def test_the_truth_is_within_the_stated_uncertainty():
    found = calibrate(SETTINGS, replace(log("rigid"), torque=log("rigid").torque + OFFSETS))
    for name, truth in (
        ("robot.effort_offset", OFFSETS),
        ("robot.friction.coulomb", SETTINGS.arm.coulomb * TRUTH.coulomb_scale),
        ("robot.friction.viscous", SETTINGS.arm.viscous * TRUTH.viscous_scale),
        ("robot.armature", SETTINGS["robot.armature"]),
        ("link masses", link_inertias(SETTINGS.arm.model)[:, 0] * TRUTH.mass_scale),
    ):
        estimate = found.estimates[name]
        assert not (np.abs(estimate.value - truth) > 4 * estimate.deviation + 0.005).any(), name
    assert found.estimates["robot.friction.coulomb"].deviation.max() < 0.02
    assert found.error_after.max() < 0.05 < found.error_before.max()
    assert not found.warnings
    assert "robot.payload.mass" not in found.changes


def test_the_ranges_hold_the_true_friction_and_are_narrower_than_before():
    errors = findings("rigid").model_errors
    found = np.array(findings("rigid").changes["robot.friction.coulomb"])
    wrong = np.abs(SETTINGS.arm.coulomb * TRUTH.coulomb_scale / found - 1)
    assert (wrong < np.array(errors["coulomb_error"]) + 0.005).all()
    assert max(errors["coulomb_error"]) < 0.1
    assert 0 < max(errors["mass_error"][1:]) < 0.01 < errors["mass_error"][0]


def test_the_corrected_links_could_exist():
    arm = with_changes(SETTINGS, findings().changes).arm
    assert arm.model != SETTINGS.arm.model and arm.described is SETTINGS.arm
    for inertia in link_inertias(arm.model):
        assert np.linalg.eigvalsh(pseudo_inertia(inertia))[0] > 0


@pytest.mark.long
def test_a_second_log_tells_a_payload_from_more_friction():
    warm = 1.3 * np.array(TRUTH.coulomb_scale)
    first = findings("rigid").changes
    found = found_payload("arm6", SEED, first, duration=DURATION, kind="rigid", coulomb_scale=warm)
    assert found.changes["robot.payload.mass"] == pytest.approx(1.0, rel=0.03)
    center = PAYLOAD["payload_center"]
    assert found.changes["robot.payload.center"] == pytest.approx(center, abs=0.005)
    coulomb = SETTINGS.arm.coulomb * warm
    assert found.changes["robot.friction.coulomb"] == pytest.approx(coulomb, rel=0.03)
    assert "robot.link_corrections" not in found.changes

    loaded = with_changes(SETTINGS, {**first, **found.changes})
    assert calibrate(loaded, log("rigid")).changes["robot.payload.mass"] == 0.0


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(("moving", "share"), [(True, 0.6), (False, 1.0)])
def test_the_least_force_is_far_lower_in_motion_and_lower_at_rest(moving, share):
    before, after = (
        np.median([least_force("arm6", SEED, parameters, moving, trial) for trial in range(3)])
        for parameters in ({}, findings().changes)
    )
    assert after <= share * before and (moving or after < 4.0)


def test_the_narrow_thresholds_raise_no_false_alarm():
    assert false_alarms("arm6", SEED, 10.0, parameters=findings().changes) == 0


def test_sensorless_wiping_is_within_0_7_newtons():
    assert wipe_error("arm6", SEED, 1e5, False, parameters=findings().changes) <= 0.7


def test_a_short_contact_is_named_and_left_out():
    found = calibrate(SETTINGS, pushed(log(), 8.0, 9.5))
    assert "contact: 7." in found.warnings[0]
    for name in ("robot.friction.coulomb", "detector.threshold"):
        assert found.changes[name] == pytest.approx(findings().changes[name], rel=0.2)


def test_a_joint_that_stands_still_keeps_its_friction():
    still = {name: getattr(log(), name) * [1, 1, 1, 1, 1, 0] for name in ("q", "v", "torque")}
    settings = SETTINGS.updated({"robot.friction.coulomb": 0.7}, active=False)
    found = calibrate(settings, replace(log(), **still))
    assert found.changes["robot.friction.coulomb"][5] == 0.7
    assert np.isnan(found.estimates["robot.friction.coulomb"].deviation[5])
    assert any(line.startswith("robot.friction.coulomb of joint6") for line in found.left_alone)


def without_drives(samples):
    """The torques that sensors behind the gears would give, while the joints slide."""
    acceleration = np.gradient(samples.v, samples.time, axis=0)
    drives = (
        SETTINGS.arm.coulomb * TRUTH.coulomb_scale * np.sign(samples.v)
        + SETTINGS.arm.viscous * TRUTH.viscous_scale * samples.v
        + SETTINGS["robot.armature"] * acceleration
    )
    return replace(samples, torque=samples.torque - drives)


def fitted(samples, changes):
    settings, found = with_changes(SETTINGS, changes), Findings()
    DynamicsFit(settings, smooth(settings, samples), found)
    return found


@pytest.mark.parametrize("name", ["robot.friction.coulomb", "robot.friction.viscous"])
def test_joint_torque_sensors_are_named_whatever_friction_is_described(name):
    found = fitted(without_drives(log()), {name: 10.0})
    assert max(found.changes[name]) < 0.1
    assert "--set robot.effort_source=link" in found.warnings[-1]


def test_a_vague_friction_that_is_clearly_not_zero_is_set():
    ripple = 0.5 * np.sin(np.outer(log().time, [2.3, 3.7, 5.9])).sum(axis=1)
    torque = log().torque + np.outer(ripple + 12.0 * log().v[:, 1], np.eye(6)[1])
    found = fitted(replace(log(), torque=torque), {"robot.friction.viscous": 0.0})
    estimate = found.estimates["robot.friction.viscous"]
    truth = 12.0 + SETTINGS.arm.viscous[1] * TRUTH.viscous_scale[1]
    assert estimate.deviation[1] > 0.15 * torque_scale(SETTINGS)[1]
    assert estimate.value[1] == pytest.approx(truth, rel=0.3)


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [("robot.effort_source", "link", "motor"), ("robot.effort_includes_gravity", False, "true")],
)
def test_a_wrong_convention_is_refused_with_the_right_one(name, wrong, right):
    geared = replace(log(), torque=log().torque + 10.0 * log().v)
    with pytest.raises(ContactControlError, match=f"add --set {name}={right}"):
        calibrate(with_changes(SETTINGS, {name: wrong}), geared)


@cache
def heavy_log():
    return record("arm6", SETTINGS, SEED, DURATION, **HEAVY)


def without_gravity(samples, own_model):
    """The torques of a robot that takes out the gravity of its own model."""
    kinematics = Kinematics(with_changes(SETTINGS, own_model).arm)
    return replace(samples, torque=samples.torque - [*map(kinematics.gravity_torque, samples.q)])


def carrying(mass):
    return {"robot.payload.mass": mass, "robot.payload.center": HEAVY["payload_center"]}


@pytest.mark.parametrize(
    ("given", "own_model", "knows"),
    [
        ({**carrying(3.0), "robot.knows_payload": False}, {}, False),
        (carrying(3.0), carrying(3.0), True),
        ({}, {}, False),
    ],
)
def test_a_payload_counts_once_in_torques_without_gravity(given, own_model, knows):
    given = {**given, "robot.effort_includes_gravity": False}
    found = fitted(without_gravity(heavy_log(), own_model), given)
    settings = with_changes(SETTINGS, {**given, **found.changes})
    assert settings["robot.payload.mass"] == pytest.approx(3.0, abs=0.2)
    assert settings["robot.knows_payload"] == knows and not found.warnings


def test_a_robot_that_was_told_another_payload_is_named():
    given = {**carrying(1.0), "robot.effort_includes_gravity": False}
    found = fitted(without_gravity(heavy_log(), carrying(1.0)), given)
    assert found.changes["robot.payload.mass"] == pytest.approx(3.0, abs=0.2)
    assert "give it the new robot.payload" in found.warnings[-1]


@pytest.mark.parametrize("knows", [False, True])
def test_a_robot_on_a_wall_may_take_out_the_gravity_of_a_floor(knows):
    wall, some = (9.81, 0.0, 0.0), log()[::4]
    arm = load_arm(SETTINGS.arm.urdf, SETTINGS.arm.tool_frame, gravity=wall)
    given = {"robot.effort_includes_gravity": False, "robot.knows_mounting": knows}
    settings = Settings(arm, {**SETTINGS, **given, "robot.gravity": wall})
    floor, true = (
        np.array([*map(Kinematics(a).gravity_torque, some.q)]) for a in (SETTINGS.arm, arm)
    )
    torque = some.torque - floor + true - (true if knows else floor)
    regression = Regression(settings, smooth(settings, replace(some, torque=torque)))
    upright = Regression(SETTINGS, smooth(SETTINGS, some))
    np.testing.assert_allclose(regression.first_errors, upright.first_errors, atol=0.1)


def test_the_error_of_a_robots_own_gravity_stays_allowed_for():
    given = {"robot.effort_includes_gravity": False}
    found = calibrate(with_changes(SETTINGS, given), without_gravity(log()[::4], {}))
    assert found.changes["detector.mass_error"] > 2 * findings().changes["detector.mass_error"]


def test_a_slow_uneven_log_with_gaps_and_bad_rows_gives_the_same():
    rows = np.sort(np.random.default_rng(0).choice(len(log()), len(log()) // 8))
    rough = log()[rows[(rows < 9000) | (rows > 9700)]]
    rough.torque[::97, 2] = np.nan
    name = "robot.friction.coulomb"
    assert calibrate(SETTINGS, rough).changes[name] == pytest.approx(
        findings().changes[name], rel=0.05
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda s: s[:2000], "needs 4 s"),
        (lambda s: s[::100], "at least 20 a second"),
        (lambda s: replace(s, q=s.q * 0 + s.q[0], v=s.v * 0), "hardly moves"),
        (lambda s: replace(s, torque=s.torque * 0), "never change"),
        (lambda s: replace(s, torque=-s.torque), "opposite sign"),
        (lambda s: replace(s, torque=s.torque[:, ::-1]), "another order"),
        (lambda s: pushed(pushed(s, 2, 7), 11, 16, (20, 0, -10)), "contact"),
    ],
)
def test_an_unfit_log_is_refused_with_its_cause(spoil, cause):
    with pytest.raises(ContactControlError, match=cause):
        calibrate(SETTINGS, spoil(log()))


def test_friction_that_grows_with_the_load_is_found():
    some, kinematics = log()[::4], Kinematics(SETTINGS.arm)
    load = np.abs([kinematics.gravity_torque(q) for q in some.q])
    before, after = (
        fitted(replace(some, torque=some.torque + share * load * np.sign(some.v)), {})
        for share in (0.0, 0.08)
    )
    added = after.estimates["robot.friction.load"].value - before.changes["robot.friction.load"]
    assert added[1] == pytest.approx(0.08, abs=0.015)


def test_one_jolt_is_named_and_does_not_widen_the_thresholds():
    torque = log().torque.copy()
    torque[10_000:10_012, 1] += 25.0 * np.repeat([1, -1], 6)
    found = calibrate(SETTINGS, replace(log(), torque=torque))
    assert any("jolt at 10.0 s" in warning for warning in found.warnings)
    name = "detector.threshold"
    assert found.changes[name] == pytest.approx(findings().changes[name], rel=0.2)
