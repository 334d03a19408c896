from functools import cache

import numpy as np
import pytest

from robot_contact_control import ContactControlError
from robot_contact_control.hybrid import ArmOnSurface, StrikeRefused, plan_strike, simulate
from robot_contact_control.hybrid.core.differences import jacobian
from robot_contact_control.model.arm import load_arm
from robot_contact_control.parameters.configuration import load_configuration, start_pose

DOWN, TARGET = np.array([0, 0, -1.0]), np.array([0.5, 0.0, 0.15])
PADDED = {"uncertainty": 0.01, "stiffness": 5e3}


@cache
def bundled(arm):
    settings = load_configuration(arm=arm).settings
    return settings, start_pose(settings.arm)


def table(settings, height=0.15):
    return ArmOnSurface(settings.arm, [0, 0, height], -DOWN, armature=settings["robot.armature"])


@pytest.mark.parametrize("restitution", [0, 0.4])
def test_the_derivatives_are_those_of_finite_differences_with_a_prismatic_joint(restitution):
    urdf = bundled("arm7")[0].arm.urdf.split('type="revolute"')
    arm = load_arm(
        'type="revolute"'.join([*urdf[:2], 'type="prismatic"'.join(urdf[2:4]), *urdf[4:]]), "tool0"
    )
    random, n = np.random.default_rng(0), len(arm.joint_names)
    assert arm.prismatic.any()
    rotors = {"armature": random.uniform(0.1, 1, n), "viscous": random.uniform(0, 1, n)}
    system = ArmOnSurface(arm, [0, 0, 0], random.normal(size=3), restitution=restitution, **rotors)
    x, u, hit = random.normal(size=2 * n), random.normal(size=n), system.transitions[0]
    for mode, flow in system.flows.items():
        expected = jacobian(lambda z, flow=flow: flow(0, z[: 2 * n], z[2 * n :]), np.append(x, u))
        assert np.allclose(np.hstack(system.jacobians[mode](0, x, u)), expected, atol=1e-5)
    assert np.allclose(hit.reset_jacobian(0, x), jacobian(lambda x: hit.reset(0, x), x), atol=1e-6)
    assert np.allclose(hit.guard_gradient(0, x), jacobian(lambda x: hit.guard(0, x), x), atol=1e-7)
    row = hit.guard_gradient(0, x)[:n]
    assert row @ hit.reset(0, x)[n:] == pytest.approx(-restitution * row @ x[n:], abs=1e-12)


def test_a_pressed_tool_lands_stays_on_the_plane_and_leaves_when_pulled():
    settings, q = bundled("arm6")
    system = table(settings, 0.298)

    def push(k, x, mode, events):
        row = system.gap_slopes(x[:6])[0]
        return system.kinematics.gravity_torque(x[:6]) + row * (-20 if k < 20 else 20)

    motion = simulate(system, np.append(q, np.zeros(6)), "free", 25, 0.005, push)
    assert [event.target for event in motion.events] == ["contact", "free"]
    assert motion.events[1].time == pytest.approx(0.1)
    assert abs(system.gap(motion.states[19, :6])) < 1e-8 < 1e-4 < system.gap(motion.states[-1, :6])
    assert system.force(motion.states[19], motion.inputs[19]) == pytest.approx(20, abs=1)


@pytest.mark.parametrize("arm", ["arm6", "arm7"])
@pytest.mark.parametrize("aside", [0.0, 0.08])
def test_a_strike_keeps_its_speed_over_the_window_and_its_references_fit_the_impact(arm, aside):
    settings, q = bundled(arm)
    target, system = TARGET + [0, aside, 0], table(settings)
    plan = plan_strike(settings, q, target, DOWN, 0.3, slides=True, **PADDED)
    kinematics, ante, post = system.kinematics, plan.ante, plan.post
    for time, deeper in zip((*plan.window, plan.impact_time), (-0.01, 0.01, 0), strict=True):
        there, speeds, _ = ante.at(time)
        assert np.allclose(kinematics.tool_pose(there)[0], target + deeper * DOWN, atol=1e-5)
        assert np.allclose(
            kinematics.tool_jacobian(there) @ speeds, [0, 0, -0.3, 0, 0, 0], atol=1e-4
        )
        assert (np.abs(system.impact(there, speeds)[0] - speeds) <= plan.jump + 1e-6).all()
    assert np.allclose(
        post.at(plan.impact_time)[:2], (there, system.impact(there, speeds)[0]), atol=1e-4
    )
    assert post.times[0] <= plan.window[0] and plan.window[1] < min(post.times[-1], ante.times[-1])
    assert np.allclose(list(map(system.gap, post.q)), 0, atol=1e-8)
    assert np.allclose([ante.q[0] - q, ante.v[0], ante.v[-1], post.v[-1]], 0, atol=1e-5)
    assert system.force(np.append(post.q[-1], post.v[-1]), post.torque[-1]) == pytest.approx(
        10, abs=0.3
    )
    assert plan.impact_time < (0.8 if aside else 0.6)


def test_a_pad_that_grips_stays_in_place_and_takes_the_momentum_of_the_tool_point():
    settings, q = bundled("arm7")
    plan, system = plan_strike(settings, q, TARGET, DOWN, 0.3, **PADDED), table(settings)
    there, before, _ = plan.ante.at(plan.impact_time)
    momentum = system.mass(there) @ (plan.post.at(plan.impact_time)[1] - before)
    rows = system.kinematics.tool_jacobian(there)[:3]
    impulse = np.linalg.lstsq(rows.T, momentum, rcond=None)[0]
    assert np.allclose(impulse @ rows, momentum, atol=1e-3)
    assert impulse[2] == pytest.approx(plan.impulse, rel=0.05)
    assert np.allclose([system.kinematics.tool_pose(q)[0] for q in plan.post.q], TARGET, atol=1e-5)


def test_an_arm_without_an_armature_is_planned_with_the_usual_one():
    settings, q = bundled("arm6")
    given, bare = (
        plan_strike(each, q, TARGET, DOWN, 0.3, **PADDED)
        for each in (settings, settings.updated({"robot.armature": 0}, active=False))
    )
    assert bare.impulse == pytest.approx(given.impulse, rel=0.15)


@pytest.mark.parametrize("deeper", [-0.009, 0.009])
def test_switching_on_the_impact_halves_the_torque_error_of_switching_on_the_clock(deeper):
    settings, q = bundled("arm7")
    plan, system = (
        plan_strike(settings, q, TARGET, DOWN, 0.3, slides=True, **PADDED),
        table(settings, 0.15 - deeper),
    )
    begin, peaks = plan.window[0] - 0.02, []
    for by_clock in (False, True):
        errors = []

        def control(k, x, mode, events, by_clock=by_clock, errors=errors):
            t = begin + 0.002 * k
            hit = t >= plan.impact_time if by_clock else events > 0
            there, speeds, torque = (plan.post if hit else plan.ante).at(t)
            there = there + (hit and not by_clock) * deeper * plan.shift
            errors.append(system.mass(x[:7]) @ (400 * (there - x[:7]) + 40 * (speeds - x[7:])))
            return torque + errors[-1]

        motion = simulate(system, np.append(*plan.ante.at(begin)[:2]), "free", 70, 0.002, control)
        peaks.append(np.abs(errors).max())
        if not by_clock:
            (event,) = motion.events
            assert system.impact(*np.split(event.before, 2))[1] < plan.impulse
    assert peaks[0] < 0.5 * peaks[1]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"stiffness": None}, "force peaks at"),
        ({"max_impulse": 1.0}, "max_impulse"),
        ({"max_jump": 0.2}, "jumps by"),
        ({"speed": 0.6, "stiffness": 1e3}, "limits.speed"),
        ({"position": [0.5, 0, 0.28]}, "to reach its speed"),
    ],
)
def test_a_refusal_gives_its_reason_and_a_speed_that_is_accepted(change, reason):
    given = {"position": TARGET, "direction": DOWN, "speed": 0.3, **PADDED, **change}
    with pytest.raises(StrikeRefused, match=reason) as caught:
        plan_strike(*bundled("arm7"), **given)
    plan = plan_strike(*bundled("arm7"), **{**given, "speed": caught.value.fastest})
    assert plan.impulse <= given.get("max_impulse", np.inf) and plan.peak_force <= 100
    assert plan.jump.max() <= given.get("max_jump", np.inf)


@pytest.mark.parametrize(
    ("parameters", "change", "message"),
    [
        ({}, {"position": [1.5, 0, 0.15]}, "reach"),
        ({}, {"direction": -DOWN}, "before the surface"),
        ({}, {"direction": [0, 0, 0]}, "must not be zero"),
        ({}, {"speed": np.nan}, "speed must be"),
        ({}, {"force": 100}, "not under limits.force"),
        ({}, {"max_jump": [1, 2]}, "max_jump must be"),
        ({"limits.joint_speed": 0.3}, {}, "limits.joint_speed is 0.3"),
        ({"limits.torque": 5.0}, {}, "limits.torque is 5"),
        ({"robot.command_interface": "position", "mode": "admittance"}, {}, "takes positions"),
    ],
)
def test_what_cannot_be_done_is_refused(parameters, change, message):
    settings, q = bundled("arm6")
    given = {"position": TARGET, "direction": DOWN, "speed": 0.3, **PADDED, **change}
    with pytest.raises(ContactControlError, match=message):
        plan_strike(settings.updated(parameters, active=False), q, **given)
