"""A skin is the outside of the cover that the constraints use."""

from dataclasses import asdict

import numpy as np
import pytest
from fences.truth import subject
from locating.surface import surface
from scipy.spatial import KDTree

from robot_contact_control.model.arm import load_arm
from robot_contact_control.model.cover import skin as cutting
from robot_contact_control.realtime.cover import skins_of

LINK = """<link name="link{0}">{2}
<inertial><mass value="1"/><inertia ixx="0.1" iyy="0.1" izz="0.1"/></inertial></link>
<joint name="joint{0}" type="revolute"><parent link="link{1}"/><child link="link{0}"/>
<origin xyz="0 0 0.3"/><axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="99" velocity="1"/>
</joint>"""
BOX = '<collision><origin xyz="0 0 {}"/><geometry><box size="{}"/></geometry></collision>'


def skins(*collisions):
    links = "".join(LINK.format(i + 1, i, text) for i, text in enumerate(collisions))
    arm = load_arm(f'<robot name="r"><link name="link0"/>{links}</robot>', f"link{len(collisions)}")
    return skins_of(arm)


@pytest.mark.parametrize("name", ["arm6", "panda"])
def test_the_patches_follow_the_true_surface(name):
    arm = subject(name).arm
    for joint, skin in enumerate(skins_of(arm)):
        points, normals = surface(arm, joint)
        distances, nearest = KDTree(skin.points).query(points)
        assert np.percentile(distances, 90) < skin.spacing and not skin.guessed
        assert np.median(np.sum(normals * skin.normals[nearest], axis=1)) > 0.9


def test_faces_that_meet_are_no_skin_and_a_neighbour_hides_what_it_encloses():
    stacked = BOX.format(0.15, "0.1 0.1 0.1") + BOX.format(0.25, "0.1 0.1 0.1")
    first, second, bare = skins(stacked, BOX.format(0, "0.3 0.3 0.1"), "")
    assert first.areas.sum() == pytest.approx(0.1, rel=0.03)
    assert np.abs(first.normals).max(axis=1) == pytest.approx(1)
    assert not first.exposed[first.points[:, 2] > 0.26].any()
    assert first.exposed[(first.points[:, 2] < 0.24) & (first.points[:, 2] > 0.11)].all()
    assert bare.guessed and not second.guessed


@pytest.mark.parametrize("size", ["0.1 0.1 0.0001", "0.0005 0.0005 0.0005"])
def test_a_thin_or_tiny_shape_given_twice_still_has_a_skin(size):
    skin, _ = skins(2 * BOX.format(0, size), BOX.format(0, "0.1 0.1 0.1"))
    assert len(skin.points) and np.isfinite(skin.normals).all()


def test_a_skin_is_cut_once_and_read_back_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr("robot_contact_control.realtime.cover.cache_directory", lambda: tmp_path)
    boxes = [BOX.format(0, "0.1 0.1 0.1")] * 2
    cut = skins(*boxes)
    monkeypatch.delattr(cutting, "cut_skins")
    np.testing.assert_equal(list(map(asdict, skins(*boxes))), list(map(asdict, cut)))
