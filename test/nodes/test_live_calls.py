"""Service calls to a server that loses answers, as one does before it has discovered the caller."""

import math

import pytest
from nodes.live_rig import fresh_namespace, live
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from robot_contact_control.errors import RunError
from robot_contact_control.nodes.clients import client as client_module
from robot_contact_control.nodes.clients.client import Client
from robot_contact_control.parameters.supervisor_schema import SUPERVISOR
from robot_contact_control.recording.report.overview import Overview
from robot_contact_control.simulation.live import Simulation

pytestmark = pytest.mark.live


class LossyServer:
    """Runs every request, but drops the next `to_lose` answers."""

    def __init__(self, node, name, to_lose, values=None):
        self.to_lose, self.questions, self.resets, self.values = to_lose, 0, 0, values
        for service in (
            node.create_service(GetParameters, f"{name}/get_parameters", self._get),
            node.create_service(Trigger, f"{name}/reset", self._reset),
        ):
            service.send_response = self._lossy(service.send_response)

    def _lossy(self, send):
        def maybe_send(response, header):
            self.to_lose -= 1
            if self.to_lose < 0:
                send(response, header)

        return maybe_send

    def _get(self, request, response):
        self.questions += 1
        response.values = [
            Parameter(name, value=self.values[name]).get_parameter_value() for name in request.names
        ]
        return response

    def _reset(self, request, response):
        self.resets += 1
        response.success = True
        return response


@pytest.fixture
def client():
    with Client(fresh_namespace()) as client:
        yield client


@pytest.mark.parametrize("lost", [0, 1, 3])
def test_a_call_is_answered_and_runs_once(client, lost):
    server = LossyServer(client.node, "arm", lost)
    assert client.call("arm/reset", Trigger).success
    assert server.resets == 1


def test_once_connected_a_call_goes_out_with_no_question_before_it(client):
    server = LossyServer(client.node, "arm", 1)
    client.connect("arm/reset", Trigger)
    client.sleep(0.1)
    questions = server.questions
    assert server.resets == 0
    assert client.call("arm/reset", Trigger).success
    assert (server.questions, server.resets) == (questions, 1)


def test_a_node_that_cannot_answer_is_given_no_order(client, monkeypatch):
    monkeypatch.setattr(client_module, "TIMEOUT", 1.0)
    server = LossyServer(client.node, "arm", math.inf)
    with pytest.raises(RunError, match="arm did not answer within 1 s"):
        client.call("arm/reset", Trigger)
    assert server.resets == 0
    with pytest.raises(RunError, match=r"nobody serves .*/leg/reset"):
        client.call("leg/reset", Trigger)


def test_an_order_whose_answer_is_lost_all_the_same_is_not_repeated(client, monkeypatch):
    server = LossyServer(client.node, "arm", 0)
    client.connect("arm/reset", Trigger)
    server.to_lose = math.inf
    with monkeypatch.context() as patch, pytest.raises(RunError, match="reset did not answer"):
        patch.setattr(client_module, "TIMEOUT", 1.0)
        client.call("arm/reset", Trigger)
    assert client.wait(lambda: server.resets) and server.resets == 1
    server.to_lose = 1
    assert client.call("arm/reset", Trigger).success
    assert server.resets == 2


@pytest.mark.long
def test_the_recorder_asks_again_for_parameters(tmp_path):
    values = {parameter.name: parameter.default for parameter in SUPERVISOR}
    values["recovery.plan_timeout"] = 7.5
    nodes, parameters = ("contact_controller", "recorder"), {"record.directory": str(tmp_path)}
    with live(Simulation(), nodes=nodes, parameters=parameters) as rig:
        server = LossyServer(rig.client.node, "supervisor", 1, values)
        rig.until(lambda: server.questions >= 2)
        rig.set({"record.enabled": True}, "recorder")
        rig.until(lambda: int(rig.status("recorder").get("cycles", 0)) > 3000)
        rig.set({"record.enabled": False}, "recorder")
    (path,) = tmp_path.glob("run-*.mcap")
    assert Overview(path).recording.parameters[-1][1]["recovery.plan_timeout"] == 7.5
