"""An arm in lockstep whose block is shared, as a live one's is."""

from contextlib import closing, contextmanager

from nodes.live_rig import fresh_namespace

from robot_contact_control import Robot
from robot_contact_control.nodes.base.schema import EVERY_PARAMETER
from robot_contact_control.parameters.settings import Settings
from robot_contact_control.realtime.memory import Memory
from robot_contact_control.realtime.setup import keep_setup
from robot_contact_control.realtime.shared import HOST, SharedBlock, block_path

CELL = {
    "limits.floor": 0.0,
    "limits.workspace.max": [1000, 0.03, 1000],
    "limits.obstacles": [
        {"name": "[red]ball", "shape": "sphere", "size": 0.05, "position": [0.5, 0, 0.1]}
    ],
}


@contextmanager
def shared_robot():
    """Yield the robot and its namespace. `robot.share()` copies its block to the shared one."""
    namespace = fresh_namespace()
    path = block_path(namespace)
    with Robot.simulate(plant="ideal", parameters=CELL) as robot:
        settings = Settings(robot.arm, robot.parameters, EVERY_PARAMETER)
        with (
            closing(SharedBlock.create(path, settings)) as shared,
            closing(SharedBlock.attach(path, HOST)),
            closing(Memory(path, "contact_controller")) as memory,
        ):
            keep_setup(memory, settings)
            own = robot.link.cycle.block

            def share():
                for name in ("ring", "written", "state", "surroundings"):
                    shared.block[name] = own[name]

            share()
            robot.share = share
            yield robot, namespace
