"""What `ros2 bag play` and a viewer need of a recording."""

import numpy as np
import pinocchio as pin
import pytest
from recording.recorded_runs import pushed_run, record
from rosbags.highlevel import AnyReader
from rosbags.interfaces import QosDurability, QosReliability

from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.recording import topics


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return record(tmp_path_factory.mktemp("bag") / "run.mcap", pushed_run())


def placement(transform):
    t, r = transform.translation, transform.rotation
    return pin.XYZQUATToSE3([t.x, t.y, t.z, r.x, r.y, r.z, r.w])


def test_what_is_said_once_is_latched_for_a_viewer_that_starts_late(path):
    """rosbag2_storage_mcap, MCAPStorage::read_metadata, takes it from each channel."""
    with AnyReader([path]) as reader:
        offers = {each.topic: each.ext.offered_qos_profiles for each in reader.connections}
    assert all(qos.reliability == QosReliability.RELIABLE for (qos,) in offers.values())
    latched = {t for t, (qos,) in offers.items() if qos.durability == QosDurability.TRANSIENT_LOCAL}
    assert latched == {"/robot_description", "/tf_static", topics.FORMAT, topics.PARAMETERS}


def test_the_transforms_put_every_link_where_the_model_has_it(path):
    run, tree, times = pushed_run(), {}, []
    arm = run.settings.arm
    kinematics = Kinematics(arm)

    def in_base(link):
        if link == arm.base_frame:
            return pin.SE3.Identity()
        return in_base(tree[link].header.frame_id) * placement(tree[link].transform)

    with AnyReader([path]) as reader:
        for topic in ("/tf_static", "/tf"):
            for each, stamp, data in reader.messages(reader.topics[topic].connections):
                transforms = reader.deserialize(data, each.msgtype).transforms
                tree |= {transform.child_frame_id: transform for transform in transforms}
                if topic == "/tf":
                    said = transforms[-1].header.stamp
                    assert said.sec * 10**9 + said.nanosec == stamp
                    times.append(stamp / 1e9)
                    q = run.records["q"][np.abs(run.records["time"] - times[-1]).argmin(), :6]
                    tool = pin.SE3(*kinematics.tool_pose(q)[::-1])
                    assert in_base(arm.tool_frame).isApprox(tool, 1e-9)
    assert len(tree) == arm.urdf.count("<link ") - 1
    assert len(times) == 150 and np.diff(times).max() < 0.021
