import numpy as np
import pytest
from estimators import HYBRID, mode_recalls, slope_errors, touch_down, tour
from rig import HOME, Rig

from robot_contact_control.kernels.estimators.layout import ContactMode

HEIGHT = HOME[2] - 0.003


@pytest.mark.parametrize(("arm", "stiffness"), [("arm6", 1e3), ("arm7", 1e4), ("arm6", 1e5)])
def test_a_touch_down_finds_the_surface_and_its_stiffness(arm, stiffness):
    records = touch_down(arm, 500, stiffness, kind="rigid").records
    assert not records["surface_known"][:300].any()
    last = records[-1]
    assert last["surface_known"] and not last["stiffness_is_bound"]
    assert last["surface_stiffness"] == pytest.approx(stiffness, rel=0.25)
    assert last["surface_position"][2] == pytest.approx(HEIGHT, abs=3e-5 + 1 / stiffness)
    assert last["surface_gap"] == pytest.approx(-10 / stiffness, rel=0.5)


def test_above_what_the_encoders_resolve_the_stiffness_is_a_lower_bound():
    records = touch_down("arm7", 501, 3e6, kind="rigid").records
    given = records[records["surface_stiffness"] > 0]
    assert given["stiffness_is_bound"].all()
    assert 1e5 < given["surface_stiffness"][-1] <= given["surface_stiffness"].max() < 3e6


def test_without_a_sensor_the_stiffness_stays_unknown():
    last = touch_down("arm6", 502, 1e5, sensor=False).records[-1]
    assert last["surface_known"] and last["surface_stiffness"] == 0


def test_sliding_finds_the_normal_of_a_slope_despite_friction():
    assert slope_errors("arm6", 503, 1e5)[1] < 2


def test_modes_on_the_ideal_plant():
    ours, _ = mode_recalls([tour("arm7", "ideal", 504, 1e5)])
    assert ours.mean() > 0.985


def test_modes_on_the_realistic_plant():
    assert mode_recalls([tour("arm6", "realistic", 505, 1e5)])[0].mean() > 0.9


def test_modes_and_the_gap_where_no_joint_gives_behind_its_encoder():
    run = tour("arm6", "rigid", 505, 1e5)
    ours, _ = mode_recalls([run])
    assert ours.mean() > 0.9
    assert np.allclose(run.records["contact_probability"].sum(axis=1), 1)
    known = run.records["surface_known"]
    gap = run.records["tool_position"][known, 2] - HEIGHT
    assert gap.max() > 1e-3
    error = np.abs(run.records["surface_gap"][known] - gap)
    assert error.max() < 5e-4  # it drifts while the tool slides on a normal not yet confirmed
    assert error[-900:].max() < 2e-4  # lift-off and flight
    assert np.std(run.records["surface_gap_speed"][known] - run.velocity[known, 2]) < 1.5e-3


def test_switched_off_they_know_nothing():
    records = touch_down("arm6", 506, 1e5, parameters={"detector.estimators": False}).records
    assert records["in_contact"][-1]
    assert not records["surface_known"].any()
    assert (records["contact_mode"] == ContactMode.FREE).all()


def test_activation_forgets_the_surface_and_a_bad_reading_leaves_no_trace():
    rig = Rig("arm6", "realistic", 507, HYBRID, sensor=True)
    record = rig.controller.cycle.block.output
    rig.run(0.2)
    rig.plant.push([0, 0, 8, 0, 0, 0])
    rig.run(0.05)
    assert record.surface_known
    rig.step(wrench=np.full(6, np.nan))
    rig.step()
    assert np.isfinite(
        [*record.surface_normal, *record.contact_probability, record.surface_gap]
    ).all()
    rig.controller.activate(rig.measured.q, rig.measured.v)
    rig.step()
    assert not record.surface_known
