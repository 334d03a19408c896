"""The skill server, on the real nodes."""

import json

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nodes.live_rig import live
from std_msgs.msg import String
from std_srvs.srv import Trigger

from robot_contact_control import Robot
from robot_contact_control.nodes.clients.client import Client
from robot_contact_control.nodes.clients.skill_server import CANCEL, RUN, STATUS, SkillServer
from robot_contact_control.nodes.messages.values import status_values
from robot_contact_control.plants.scene import Body, Scene
from robot_contact_control.simulation.live import Simulation

pytestmark = pytest.mark.live


def test_a_request_is_run_refused_or_cancelled():
    table = Body("table", "box", (0.3, 0.3, 0.02), (0.5, 0, 0.287))
    patient = {"limits.lease": 5.0, "limits.node_timeout": 10.0}
    with (
        live(Simulation(scene=Scene([table]), sensor=True), values=patient) as rig,
        Robot.connect(rig.session.namespace) as robot,
        Client(rig.session.namespace) as own,
    ):
        server, heard, node = SkillServer(robot, own), [], rig.client.node
        listening = node.create_subscription(DiagnosticStatus, STATUS, heard.append, 20)
        assert own.wait(lambda: own.node.count_subscribers(STATUS) and listening)
        cancel = node.create_client(Trigger, CANCEL)
        assert rig.client.wait(cancel.service_is_ready)

        def answer(request):
            heard.clear()
            rig.client.publish(RUN, String(data=request))
            for _ in range(1000):
                server.serve_once()
                rig.client.sleep(0.01)
                if heard and status_values(heard[-1])["state"] != "running":
                    return {**status_values(heard[-1]), "message": heard[-1].message}
            raise TimeoutError(request)

        done = answer("{skill: touch, id: a, direction: [0, 0, -1], distance: 0.02, duration: 0}")
        assert (done["state"], done["id"]) == ("done", "a"), done
        assert json.loads(done["result"])["position"][2] == pytest.approx(0.297, abs=1e-3)
        assert any("pressing" in status.message for status in heard)
        for request, cause in (
            ("{skill: examples/tap_skill.py}", "unknown skill"),
            ("{skill: teach, duration: 1, file: ../a.mcap}", "plain file name"),
            ("touch", "looks like"),
        ):
            refused = answer(request)
            assert refused["state"] == "refused" and cause in refused["message"]
        robot.on_note.append(lambda _: cancel.call_async(Trigger.Request()))
        assert answer("{skill: touch, direction: [0, 0, 1], distance: 0.2}")["state"] == "cancelled"
        assert rig.fault == "none" and robot.parameters["mode"] == "impedance"
