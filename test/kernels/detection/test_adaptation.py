"""What `detector.adapt` learns, and what it must not. `benchmarks/adaptation.py` runs for hours."""

from functools import cache

import numpy as np
import pinocchio as pin
import pytest
from adaptation import Trial
from rig import HOME, Rig, bundled_arm

from robot_contact_control import ContactControlError
from robot_contact_control.cli.main import main
from robot_contact_control.model.bundled import BUNDLED_ARMS
from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.parameters.configuration import load_configuration
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.recording.read.samples import Samples
from robot_contact_control.recording.replay import observe, replay
from robot_contact_control.resources import share_directory

ARM, RATE, LAP = bundled_arm("arm6"), 100, 20


@cache
def lap():
    """A motion that repeats, the torque of links that are 8% off, and the tool's Jacobians."""
    time = np.arange(LAP * RATE)[:, None] / RATE
    rate = 2 * np.pi / LAP * np.array([3, 5, 4, 7, 6, 8])
    q = BUNDLED_ARMS["arm6"].home + 0.2 * (1 - np.cos(rate * time))
    v, a = 0.2 * rate * np.sin(rate * time), 0.2 * rate**2 * np.cos(rate * time)
    model, kinematics = pin.Model(ARM.model), Kinematics(ARM)
    for joint, scale in enumerate((1.0, 1.08, 1.08, 0.92, 1.08, 0.92), start=1):
        link = model.inertias[joint]
        model.inertias[joint] = pin.Inertia(scale * link.mass, link.lever, scale * link.inertia)
    data = model.createData()
    torque = np.array([pin.rnea(model, data, *state).copy() for state in zip(q, v, a, strict=True)])
    return q, v, torque, np.array([kinematics.tool_jacobian(x)[:3] for x in q])


def log(laps, warmth=lambda time: 1.2, force=lambda time: np.zeros(3)):
    """Motor torques, with a friction that grows with the load and is `warmth` times the model's."""
    q, v, torque, jacobians = (np.concatenate([x] * laps) for x in lap())
    time = np.arange(len(q))[:, None] / RATE
    friction = (ARM.coulomb + 0.01 * np.abs(torque)) * np.tanh(v / 0.005) + ARM.viscous * v
    outside = np.sum(jacobians * force(time)[..., None], axis=1)
    noise = np.random.default_rng(0).normal(0, 0.05, q.shape)
    return Samples(time[:, 0], q, v, torque + warmth(time) * friction - outside + noise, None)


def watched(samples, **values):
    settings = Settings(ARM, {f"detector.{name}": value for name, value in values.items()})
    return np.concatenate(list(observe([samples], settings)))


def last_lap(records, field):
    """Each joint's median size, which leaves out the moments at which friction turns."""
    return np.median(np.abs(records[field][-LAP * RATE :, :6]), axis=0)


def test_the_error_is_learnt_and_the_thresholds_follow():
    learning, fixed = watched(log(3)), watched(log(3), adapt=False)
    assert not learning["in_contact"].any() and not fixed["in_contact"].any()
    assert (last_lap(learning, "residual") < 0.3 * last_lap(fixed, "residual"))[:3].all()
    assert (last_lap(learning, "threshold") < 0.75 * last_lap(fixed, "threshold")).all()
    assert (last_lap(learning, "residual") < last_lap(learning, "deviation")).all()


def test_friction_is_followed_through_a_warm_up():
    records = watched(log(10, warmth=lambda time: 0.84 + 0.36 * np.exp(-time / 60)))
    assert not records["in_contact"].any()
    assert last_lap(records, "residual").max() < 0.15  # the friction has fallen by 0.7 Nm


@pytest.mark.parametrize("direction", [(0, 0, -1), (0.6, 0.8, 0)], ids=["as a weight", "sideways"])
@pytest.mark.parametrize(("start", "rate"), [(5, 1.0), (5, 0.2), (40, 1.0), (40, 0.03)])
def test_a_slow_push_on_a_moving_arm_is_felt_and_never_learnt(direction, start, rate):
    def force(time):
        return np.clip(rate * (time - start), 0, 10) * direction

    records = watched(log(int((start + 10 / rate + 60) / LAP) + 1, force=force))
    felt = records["time"][records["in_contact"]]
    assert 0 < rate * (felt[0] - start) < 7
    assert records["in_contact"][-LAP * RATE :].mean() > 0.7  # stiction hides it where joints turn
    reading = np.median(records["external_wrench"][-LAP * RATE :, :3], axis=0)
    assert np.linalg.norm(reading - 10 * np.array(direction)) < 2


def test_a_force_that_resists_one_long_move_does_not_pass_for_friction():
    before = log(3)
    time = np.arange(200 * RATE)[:, None] / RATE
    turning = np.eye(6)[0] * 0.03 * np.minimum(time, 1)
    q = before.q[0] + np.cumsum(turning, axis=0) / RATE
    torque = lap()[2][0] + 1.2 * (ARM.coulomb * np.tanh(turning / 0.005) + ARM.viscous * turning)
    torque += np.eye(6)[0] * 0.02 * time
    parts = zip((before.q, before.v, before.torque), (q, turning, torque), strict=True)
    stamps = np.append(before.time, 3 * LAP + time)
    records = watched(Samples(stamps, *map(np.concatenate, parts), None))
    assert records["in_contact"][-1]
    assert records["residual"][-RATE:, 0].mean() == pytest.approx(-4, abs=0.5)


@pytest.mark.parametrize(
    ("prepare", "learns"),
    [
        (lambda rig: None, True),
        (lambda rig: rig.controller.set_parameters({"detector.adapt": False}), False),
        (lambda rig: rig.controller.expect_contact(), False),
        (lambda rig: rig.controller.set_load(0.05), False),
        (lambda rig: rig.controller.set_target(wrench=[0, 0, -1, 0, 0, 0]), False),
        (lambda rig: rig.controller.set_parameters({"mode": "float"}), False),
    ],
    ids=["free", "off", "announced", "loaded", "pressing", "floating"],
)
def test_only_free_motion_is_learnt_from(prepare, learns):
    rig = Rig("arm6", "ideal", flaws={"mass_scale": 1.001}, period=0.004)
    rig.run(0.2)
    prepare(rig)
    rig.controller.set_target(position=HOME + [0, 0.1, 0.1])
    rig.plant.push([0, 0.5, 0, 0, 0, 0])
    rig.run(3.5)
    assert rig.out.fault is None
    assert bool(rig.controller.learnt["detector.learnt"]) == learns


def test_torque_sensors_feel_a_hit_within_4_and_8_ms():
    trial = Trial("arm7", 100, link=True)
    assert 0 < trial.hit(0.1)[1] <= 4
    assert 0 < trial.hit(0.02)[1] <= 8


def test_what_was_saved_corrects_the_next_run_from_its_start():
    learnt = replay([log(3)], Settings(ARM)).learnt
    saved, fresh = watched(log(1), learnt=learnt, adapt=False), watched(log(1), adapt=False)
    assert (last_lap(saved, "residual") < 0.4 * last_lap(fresh, "residual"))[:3].all()
    assert replay([log(1)[:100]], Settings(ARM, {"detector.learnt": learnt})).learnt == learnt


def test_replay_saves_into_a_new_file_only(tmp_path, capsys):
    samples, table, out = log(1), tmp_path / "log.csv", tmp_path / "learnt.yaml"
    names = ["time", *(f"{kind}{j}" for kind in ("q", "dq", "tau") for j in range(6))]
    rows = np.column_stack([samples.time, samples.q, samples.v, samples.torque])
    np.savetxt(table, rows, delimiter=",", header=",".join(names), comments="")
    config = share_directory() / "config" / "arm6.yaml"
    words = ["replay", table, "--config", config, "--set", "robot.armature=0", "--save", out]
    assert main(list(map(str, words))) == 0
    settings, text = load_configuration(str(out), None, {}).settings, out.read_text()
    assert settings["detector.learnt"].count(":") == 6 and not any(settings["robot.armature"])
    assert main(list(map(str, words))) == 2
    assert "exists" in capsys.readouterr().err and out.read_text() == text


@pytest.mark.parametrize(
    "text",
    [
        "elbow: 0",
        "joint6 " + "0 " * 12,
        "joint6: 1 2",
        "joint6: " + "nan " * 12,
        "joint6: " + "x " * 12,
        "joint6: " + "1e9 " * 12,
        ("joint6: " + "0 " * 12 + "\n") * 2,
    ],
)
def test_a_learnt_text_that_does_not_fit_the_arm_is_refused(text):
    with pytest.raises(ContactControlError, match=r"detector\.learnt needs .* calibrate again"):
        Settings(ARM).updated({"detector.learnt": text}, active=True)
