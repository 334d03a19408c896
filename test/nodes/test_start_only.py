from robot_contact_control.nodes.base.schema import START_ONLY


def test_what_a_node_reads_once_cannot_be_set_later():
    read_once = {"hardware.manager", "camera.frame", "policy.file", "plugins"}
    assert read_once | {"robot.payload.mass", "host", "publish_rate"} <= START_ONLY
    assert not {"robot.adds_gravity", "sensor.frame", "hardware.sensor", "mode"} & START_ONLY
