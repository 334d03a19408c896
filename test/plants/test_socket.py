"""A peg in a socket has the play and the depth that their sizes give."""

import numpy as np
import pytest
from model.arm_descriptions import bundled

from robot_contact_control.errors import ContactControlError
from robot_contact_control.plants.mujoco_plant import MujocoPlant
from robot_contact_control.plants.scene import Body, Peg, Scene

ARM, HOME, ARMATURE = bundled("arm6")
TIP = MujocoPlant(ARM, HOME, armature=ARMATURE).truth().tool_position


def plant_with(offset, angle, depth):
    """The peg is `offset` from the bore's axis, and `depth` below its mouth."""
    centre = TIP + [offset * np.cos(angle), offset * np.sin(angle), depth - 0.0075]
    socket = Body("hole", "socket", (0.00525, 0.015, 0.015), centre)
    return MujocoPlant(ARM, HOME, armature=ARMATURE, scene=Scene([socket], Peg(0.005, 0.025)))


@pytest.mark.parametrize("angle", np.radians([0, 15, 100, 230]))
def test_the_play_is_half_a_millimetre_across(angle):
    assert not plant_with(0.00024, angle, 0.01).truth().body_forces
    assert plant_with(0.00027, angle, 0.01).truth().body_forces


def test_the_rim_has_no_chamfer_and_the_bore_has_a_floor():
    assert plant_with(0.0004, 1.0, 2e-5).truth().contact_force[2] > 1.0
    assert not plant_with(0.0, 0.0, 0.0149).truth().body_forces
    seated = plant_with(0.0, 0.0, 0.0151)
    assert seated.truth().contact_force[2] == pytest.approx(10.0, rel=0.05)
    seated.remove("hole")
    seated.stop()
    assert not seated.truth().body_forces


def test_a_peg_needs_a_size():
    with pytest.raises(ContactControlError, match="peg's radius"):
        Peg(-1.0, 0.02)
