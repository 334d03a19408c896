from dataclasses import replace

import numpy as np
import pytest
from fences.truth import subject
from localisation import case, scores_of, together
from locating.pushes import hit, pushed, tip_hit
from locating.surface import APART, placements, reachable_point
from rig import ARMS, HOME, Rig, bundled_arm

from robot_contact_control.contact.events import EventTracker
from robot_contact_control.contact.evidence import Evidence
from robot_contact_control.contact.localisation import Localiser
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.ring import RingReader

both_arms = pytest.mark.parametrize("name", ARMS)


@pytest.mark.long
def test_pushes_on_links_are_placed_best_by_their_ends():
    pairs = [scores_of(*pushed(*case(seed))) for seed in range(2000, 2024)]
    start, end = map(together, zip(*pairs, strict=True))
    assert end.right[end.margin >= APART].all() and (end.margin >= APART).sum() >= 3
    assert end.right[end.felt].mean() >= max(0.7, start.right[end.felt].mean())
    assert np.median(end.distance[end.felt]) < 0.04 and np.median(end.angle[end.felt]) < 12


def test_a_link_that_runs_into_a_wall_is_placed():
    end = together([scores_of(*hit(*case(seed)))[1] for seed in range(2000, 2008)])
    assert end.right.mean() >= 0.6 and np.median(end.angle) < 15


@both_arms
@pytest.mark.parametrize(("sensor", "degrees"), [(False, 15), (True, 5)])
def test_a_hit_on_the_tip_has_the_true_normal(name, sensor, degrees):
    angles = [tip_hit(name, seed, sensor)[1] for seed in range(2000, 2003)]
    assert np.median(angles, axis=0).max() < degrees


@pytest.mark.parametrize("name", ["arm6", "panda"])
def test_the_confidence_is_the_share_that_is_right(name):
    it, random, rows = subject(name), np.random.default_rng(0), []
    localiser, n = Localiser(it.arm), len(it.home)
    for _ in range(120):
        q, joint = it.home + random.uniform(-0.5, 0.5, n), random.integers(1, n)
        point, normal = reachable_point(it.arm, joint, q, random)
        force = random.uniform(15, 60) * (random.normal(0, 0.2, 3) - normal)
        torque = np.hstack([force, np.cross(point, force)]) @ placements(it.arm, q)[1][joint]
        found = localiser.locate(Evidence(q, torque + random.normal(0, 0.1, n), np.full(n, 0.1)))
        rows.append((found.confidence, found.joint == joint))
    confidence, right = np.transpose(rows)
    assert right.mean() == pytest.approx(confidence.mean(), abs=0.08)
    assert right[confidence > 0.9].mean() > 0.93 and np.mean(confidence > 0.9) > 0.4
    assert right[confidence < 0.7].mean() < 0.8


@both_arms
def test_a_press_along_the_tool_is_put_at_the_tool_though_the_wrist_feels_nothing(name):
    arm, q = bundled_arm(name), np.array(BUNDLED_ARMS[name].home)
    torque = [0, 0, 30] @ Kinematics(arm).tool_jacobian(q)[:3]
    found = Localiser(arm).locate(Evidence(q, torque, np.full(len(q), 0.1)))
    assert found.link == "tool0" and found.point == pytest.approx(HOME, abs=1e-6)


def test_a_second_view_tells_apart_two_links_on_one_line_of_force():
    arm, q = bundled_arm("arm6"), np.array(BUNDLED_ARMS["arm6"].home)
    localiser, noise = Localiser(arm), np.full(6, 0.05)
    point, jacobian = np.array([0.038, 0.0, 0.05]), placements(arm, q)[1][4]
    along_axis, across = (
        Evidence(q, np.hstack([force, np.cross(point, force)]) @ jacobian, noise)
        for force in ([-30.0, 0, 9], [-20.0, 15, 0])
    )
    assert localiser.locate(along_axis).joint != 4
    assert localiser.locate(along_axis, across).joint == 4


@pytest.mark.parametrize("sensor", [False, True])
@pytest.mark.parametrize(("rise", "nature"), [(0.005, "impact"), (2.0, "push")])
def test_an_impact_is_told_from_a_push_and_each_ends(sensor, rise, nature):
    rig = Rig(seed=100, sensor=sensor)
    ring, tracker = RingReader(rig.controller.cycle.block), EventTracker(Settings(rig.arm))
    rig.run(0.6)
    for t in rig.cycles(rise + 0.3):
        rig.plant.push([0, 25 * min(1, t / rise), 0, 0, 0, 0])
    rig.plant.push(np.zeros(6))
    rig.run(0.8)
    start, end = tracker.feed(ring.read())
    assert start.nature == nature and start.normal[1] > 0.85
    assert end.time > 0.6 + rise + 0.3
    assert end.peak_force == pytest.approx(25, rel=0.3)
    if sensor and nature == "impact":
        assert start.point == pytest.approx(HOME, abs=0.02)


def test_a_hit_that_only_the_base_joint_feels_is_not_put_next_to_its_axis():
    arm, q = bundled_arm("arm6"), np.array(BUNDLED_ARMS["arm6"].home)
    jacobian = Kinematics(arm).tool_jacobian(q)[:3]
    force = -20 * jacobian[:, 0] / np.linalg.norm(jacobian[:, 0])
    felt = force @ jacobian * np.eye(6)[0]  # the friction of the other joints hides the rest
    noise = np.maximum(0.2, 0.5 * np.abs(force @ jacobian - felt))
    found = Localiser(arm).locate(Evidence(q, felt, noise, v=0.3 * np.eye(6)[0]))
    assert found.joint >= 2
    assert found.force == pytest.approx(force, abs=8)


def test_a_light_arm_places_a_light_touch_as_a_heavy_one_does_a_hit():
    arm, q = bundled_arm("arm6"), np.array(BUNDLED_ARMS["arm6"].home)
    torque = [0.2, 0.5, 0] @ Kinematics(arm).tool_jacobian(q)[:3]
    found = Localiser(replace(arm, moving_mass=0.3)).locate(Evidence(q, torque, np.full(6, 0.005)))
    assert found.joint == 5 and found.confidence > 0.5
    assert found.force == pytest.approx([0.2, 0.5, 0], abs=0.05)


def test_torques_that_no_single_force_causes_earn_no_confidence():
    arm, q = bundled_arm("arm7"), np.array(BUNDLED_ARMS["arm7"].home)
    localiser, noise = Localiser(arm), np.full(7, 0.1)
    at_tool = [10, 20, 0] @ Kinematics(arm).tool_jacobian(q)[:3]
    assert localiser.locate(Evidence(q, at_tool, noise)).confidence > 0.5
    assert localiser.locate(Evidence(q, np.eye(7)[6] * 20, noise)).confidence < 0.1
