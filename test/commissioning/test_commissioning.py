"""Commissioning in lockstep, on plants whose truth it is not told."""

from dataclasses import replace

import numpy as np
import pytest
from drawn_drivers import Driver, Obliging, commissioning, draw_hidden, mistakes

from robot_contact_control.commissioning.drives import stiffer
from robot_contact_control.commissioning.motions import sway
from robot_contact_control.commissioning.response import Response
from robot_contact_control.commissioning.weight import Weight, find_balance
from robot_contact_control.errors import ContactControlError, RunError
from robot_contact_control.model.scales import peak_gravity
from robot_contact_control.parameters.configuration import load_configuration


def driver_of(seed, **changes):
    return Driver(replace(draw_hidden(seed), arm="arm6", period=0.002, **changes))


class StopsAt(Obliging):
    """Presses Ctrl-C once it is told something."""

    def __init__(self, driver, words):
        super().__init__(driver)
        self.words = words

    def tell(self, text):
        if self.words in text:
            raise KeyboardInterrupt


def test_a_torque_arm_is_found_out_although_the_run_is_stopped_twice(tmp_path):
    driver = driver_of(4, delay=0.006, adds_gravity=False, kind="rigid")
    assert driver.hidden.effort == "current"
    write, sent = driver.write, []

    def watched(torque, position):
        sent.append(np.abs(torque).max())
        if len(sent) == 1000:
            raise KeyboardInterrupt
        write(torque, position)

    driver.write = watched
    procedure, book = commissioning(driver, tmp_path)
    with pytest.raises(KeyboardInterrupt):
        procedure.run()
    assert list(book.steps) == ["listen"] and "robot.delay" not in book.configuration.given

    with pytest.raises(KeyboardInterrupt):
        commissioning(driver, tmp_path, StopsAt(driver, ": swing"))[0].run()
    assert sent[0] < 0.5 and max(sent) < 0.5 * peak_gravity(driver.arm).max()
    (tmp_path / "arm.yaml").write_text(book.file.read_text() + "    hold.force: 55.0  # mine\n")

    operator = Obliging(driver)
    procedure, book = commissioning(driver, tmp_path, operator)
    findings = procedure.run()
    assert operator.heard[0].endswith("swing") and "55.0  # mine" in book.file.read_text()
    assert not mistakes(driver, book) and all(f.severity != "error" for f in findings)
    friction = book.settings["robot.friction.coulomb"]
    np.testing.assert_allclose(friction, driver.plant.mechanics.coulomb, rtol=0.1)
    assert book.settings["sensor.tool_mass"] == pytest.approx(driver.hidden.payload + 0.4, abs=0.05)

    # What only computes can be repeated without a motion; gravity only from a balance again.
    moved = len(sent)
    procedure.forget("check")
    assert procedure.run() and len(sent) == moved
    procedure.forget("gravity")
    operator.place = lambda text, pose: None
    with pytest.raises(RunError, match="not where it must be"):
        procedure.run()
    assert len(sent) == moved


@pytest.mark.long
def test_a_position_arm_with_joint_torque_sensors_is_found_out(tmp_path):
    driver = driver_of(3, delay=0.014, effort_sign=-1.0)
    assert (driver.hidden.interface, driver.hidden.effort) == ("position", "link")
    procedure, book = commissioning(driver, tmp_path)
    procedure.run()
    assert not mistakes(driver, book)
    assert book.settings["robot.payload.mass"] == pytest.approx(driver.hidden.payload, abs=0.4)


@pytest.mark.long
def test_a_driver_that_adds_gravity_is_found_out_against_the_file(tmp_path):
    driver = driver_of(0, adds_gravity=True, frame=None)
    procedure, book = commissioning(driver, tmp_path, StopsAt(driver, ": swing"))
    book.change({"robot.adds_gravity": False, "robot.armature": [0.8] * 3 + [0.15] * 3})
    with pytest.raises(KeyboardInterrupt):
        procedure.run()
    assert book.settings["robot.adds_gravity"] and driver.fastest < 0.1


@pytest.mark.long
def test_elastic_joints_that_ring_under_the_shake_are_timed(tmp_path):
    driver = driver_of(8, kind="flexible", lag=0.003, frame=None)
    procedure, book = commissioning(driver, tmp_path, StopsAt(driver, ": gravity"))
    with pytest.raises(KeyboardInterrupt):
        procedure.run()
    assert book.settings["robot.delay"] == pytest.approx(driver.hidden.delay + 0.003, abs=0.002)
    assert driver.fastest < 0.1


def test_a_joint_that_does_not_slide_is_not_given_more_than_a_rotor_could_weigh():
    settings = load_configuration(arm="arm6", overrides={"robot.armature": 0.01}).settings
    upright, unknown = np.zeros(6), np.full((6, 6), np.nan)
    stuck = Response(unknown, unknown, *unknown[:3])
    for _ in range(12):
        if (armature := stiffer(settings, upright, stuck)) is not None:
            settings = settings.updated({"robot.armature": armature}, active=False)
    assert armature is None and settings["robot.armature"][1] == 0.01  # its links weigh more
    assert 0.2 < min(settings["robot.armature"][3:]) < max(settings["robot.armature"]) < 4


@pytest.mark.parametrize("seed", [0, 1])
def test_brakes_that_stay_on_are_named(tmp_path, seed):
    driver = driver_of(seed, frame=None)
    driver.write = lambda torque, position: driver.stop()
    procedure, book = commissioning(driver, tmp_path)
    book.change({"robot.armature": 0.5})
    with pytest.raises(RunError, match=r"release the brakes|paused, blocked"):
        procedure.run()
    assert "delay" not in book.steps


@pytest.mark.parametrize(
    ("fault", "given", "cause"),
    [
        ({"v": np.full(6, np.nan)}, {}, "velocity of joint1"),
        ({"q": np.full(6, 90.0)}, {}, "radians"),
        ({"wrench": np.full(6, np.nan)}, {}, "sensor.use=false"),
        ({}, {"robot.command_interface": "position"}, "takes only effort"),
        ({}, {"robot.gravity": [9.81, 0, 0]}, "no safe test"),
    ],
)
def test_wrong_hardware_is_named_before_anything_is_sent(tmp_path, fault, given, cause):
    driver = driver_of(0)
    read, driver.write = driver.read, None
    driver.read = lambda: replace(read(), **fault)
    procedure, _ = commissioning(driver, tmp_path)
    procedure.give(given)
    with pytest.raises(RunError, match=cause):
        procedure.run()


def test_a_bad_value_or_damaged_progress_leaves_the_file_alone(tmp_path):
    procedure, book = commissioning(driver := driver_of(0), tmp_path)
    before = book.file.read_bytes()
    with pytest.raises(ContactControlError, match=r"robot\.delay"):
        procedure.give({"robot.delay": 5})
    for damage in ("", "[]", '{"format_version": 9}', '{"format_version": 1, "facts": 3}'):
        (book.folder / "progress.json").write_text(damage)
        with pytest.raises(ContactControlError, match=r"progress\.json"):
            commissioning(driver, tmp_path)
    assert book.file.read_bytes() == before


@pytest.mark.parametrize("arm", ["arm6", "arm7"])
def test_from_any_pose_there_is_a_balance_and_a_lean_that_ends_where_it_began(arm):
    settings = load_configuration(arm=arm, overrides={"robot.delay": 0.015}).settings
    random = np.random.default_rng(0)
    for start in random.uniform(-0.9, 0.9, (3, len(settings.arm.joint_names))):
        pose, hidden = find_balance(settings, start)
        weight = Weight(settings, hidden)
        assert hidden > 1.5
        motion = sway(settings, pose, weight.lean(pose))
        assert max(map(weight.drop_speed, motion.positions[::5])) < 0.1 < weight.drop_speed(start)
        np.testing.assert_allclose(motion.positions[-1], pose, atol=1e-9)
