import mujoco
import numpy as np
import pytest
from calibration import described
from rig import ARMS

from robot_contact_control import ContactControlError
from robot_contact_control.calibration.excitation import plan_excitation
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.realtime.trajectories import prepare


@pytest.mark.parametrize("name", ARMS)
@pytest.mark.parametrize("seed", [1])
def test_the_motion_keeps_to_the_limits_and_touches_nothing(name, seed):
    settings = described(name).updated({"limits.speed": 0.25}, active=False)
    arm = settings.arm
    start = BUNDLED_ARMS[name].home + np.random.default_rng(seed).uniform(-0.3, 0.3, arm.model.nv)
    plan = plan_excitation(settings, start, travel=2.0, seed=seed)
    assert plan.positions[[0, -1]] == pytest.approx(np.array([start, start]))
    assert plan.velocities[[0, -1]] == pytest.approx(0, abs=1e-9)
    assert (plan.positions > arm.lower + 0.05).all() and (plan.positions < arm.upper - 0.05).all()
    assert np.ptp(plan.positions, axis=0).min() > 0.15
    assert prepare(settings, start, plan.times, plan.positions, plan.velocities).slowdown == 1.0

    # MuJoCo's own reading of the URDF's shapes is the judge of collisions.
    spec = mujoco.MjSpec.from_string(arm.urdf)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[5, 5, 1], name="floor")
    model, kinematics = spec.compile(), Kinematics(arm)
    data = mujoco.MjData(model)

    def touching(q):
        data.qpos[: len(q)] = q
        mujoco.mj_forward(model, data)
        assert model.geom("floor").id not in data.contact.geom
        return {frozenset(pair) for pair in model.geom_bodyid[data.contact.geom].tolist()}

    housings = touching(start)  # which overlap in every pose
    for q in plan.positions[::4]:
        assert touching(q) <= housings
        tool = kinematics.tool_pose(q)[0]
        assert (plan.box[0] <= tool).all() and (tool <= plan.box[1]).all()


def test_no_motion_is_offered_without_the_torque_for_it():
    weak = described("arm6").updated({"limits.torque": 10.0}, active=False)
    with pytest.raises(ContactControlError, match=r"limits\.torque"):
        plan_excitation(weak, BUNDLED_ARMS["arm6"].home)
