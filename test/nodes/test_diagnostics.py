"""A node that ends with the others logs no loss of them."""

import pytest
from nodes.live_rig import fresh_namespace

from robot_contact_control.nodes.base.diagnostics import ERROR, OK, Diagnostics
from robot_contact_control.nodes.clients.client import Client

pytestmark = pytest.mark.live


def test_a_lost_node_is_logged_only_by_one_that_goes_on(capfd):
    with Client(fresh_namespace()) as client:
        diagnostics = Diagnostics(client.node)
        diagnostics.update(ERROR, "fault force_limit", dict)
        diagnostics.update(ERROR, "fault node_lost", dict)
        logged = capfd.readouterr().err
        assert "force_limit" in logged and "node_lost" not in logged
        client.sleep(0.5)
        diagnostics.update(OK, "active", dict)
        assert capfd.readouterr().err.count("node_lost") == 1
