import os
import signal
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader
from nodes.live_rig import live, lone_node

from robot_contact_control import ContactControlError, Robot
from robot_contact_control.realtime.shared import HOST, is_held
from robot_contact_control.recording.report.overview import Overview
from robot_contact_control.recording.report.page import faults, write_report
from robot_contact_control.simulation.live import Simulation

pytestmark = pytest.mark.live


def linger(robot):
    robot.sleep(0.3)


def test_it_saves_a_fault_records_on_request_and_can_be_killed(tmp_path):
    nodes, parameters = ("contact_controller", "recorder"), {"record.directory": str(tmp_path)}
    with live(Simulation(), nodes=nodes, parameters=parameters) as rig:
        rig.diagnosed("watching for faults", node="recorder")
        rig.run(0.5)
        assert not list(tmp_path.iterdir())
        rig.trigger("stop")
        rig.diagnosed("stop_requested.mcap", "file", "recorder")
        rig.diagnosed("watching for faults", node="recorder")
        (saved,) = tmp_path.iterdir()
        rig.trigger("reset")

        with pytest.raises(ContactControlError, match="cannot record"):
            rig.set({"record.enabled": True, "record.directory": f"{saved}/x"}, "recorder")
        rig.set({"record.enabled": True}, "recorder")
        rig.diagnosed("run-", node="recorder")
        rig.set({"limits.force": 77.0})
        with Robot.connect(rig.session.namespace) as robot:
            with pytest.raises(ContactControlError, match="up --record"), robot.recording("a.mcap"):
                pass
            robot.start_episode("first")
            around = [rig.record.time]
            robot.run(linger)
            around.append(rig.record.time)
            robot.end_episode("success")
            robot.marker.start("skill", "abandoned")  # as by a script that dies
        rig.client.sleep(0.5)
        before = int(rig.status("recorder")["cycles"])
        rig.until(lambda: int(rig.status("recorder")["cycles"]) > before + 500)
        os.kill(rig.session.pids["recorder"], signal.SIGKILL)
        rig.run(0.5)
        assert rig.fault == "none" and rig.record.enabled

    overview = write_report(saved, tmp_path / "fault.html")
    assert (
        faults(overview) == ["stop_requested"]
        and overview.changes["fault"][1][0] > overview.start + 0.4
    )
    (killed,) = tmp_path.glob("run-*.mcap")
    overview = Overview(killed)
    assert overview.cycles > before + 500 and overview.recording.lost == 0
    np.testing.assert_allclose(overview.curves["step"].peak(), 1.0, atol=1e-6)
    assert overview.recording.parameters[-1][1]["limits.force"] == 77.0
    episode, skill, abandoned = overview.recording.marks
    assert (episode.name, episode.outcome, skill.name) == ("first", "success", "linger")
    assert around[0] - 0.1 < skill.start < skill.end - 0.2 and skill.end < around[1] + 0.1
    assert "lost the script" in abandoned.outcome
    with killed.open("rb") as stream:
        assert len(list(make_reader(stream).iter_messages("/joint_states"))) == overview.cycles


def kill_loop(rig):
    controller = rig.session.pids["contact_controller"]
    (loop,) = Path(f"/proc/{controller}/task/{controller}/children").read_text().split()
    os.kill(int(loop), signal.SIGKILL)
    rig.until(lambda: not is_held(rig.session.path, HOST))


def test_it_saves_the_last_seconds_of_a_loop_that_is_killed(tmp_path):
    nodes, parameters = ("contact_controller", "recorder"), {"record.directory": str(tmp_path)}
    with live(Simulation(), nodes=nodes, parameters=parameters) as rig:
        rig.diagnosed("watching for faults", node="recorder")
        kill_loop(rig)
        rig.diagnosed("loop_lost.mcap", "file", "recorder")
        last_cycle = rig.record.time
    (saved,) = tmp_path.iterdir()
    overview = Overview(saved)
    assert faults(overview) == ["loop_lost"] and overview.end == last_cycle


@pytest.mark.long
def test_it_saves_an_external_loop_whose_death_ends_the_launch_at_once(tmp_path):
    with live(Simulation(), nodes=("contact_controller",)) as rig:
        folder, namespace = tmp_path / "saved", rig.session.namespace.strip("/")
        values = {**rig.session.configuration.given, "host": "external"}
        values["record.directory"] = str(folder)
        with lone_node("recorder", tmp_path, namespace, values) as recorder:
            rig.diagnosed("watching for faults", node="recorder")
            recorder.send_signal(signal.SIGSTOP)  # so that it has no tick before it must end
            try:
                kill_loop(rig)
                recorder.terminate()
            finally:
                recorder.send_signal(signal.SIGCONT)
            assert recorder.wait(30) == 0
    assert [faults(Overview(path)) for path in folder.iterdir()] == [["loop_lost"]]
