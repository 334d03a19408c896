"""The `manager_link` node: it makes the ros2_control plugin follow contact_controller's lifecycle.

When contact_controller is activated, this switches the plugin in for whichever controllers hold the
joints. When it is deactivated, they get the arm back; if there were none, the plugin stays, in the
safe hold. No command passes through here, so the arm does not depend on this process.
"""

import sys
from contextlib import suppress
from typing import Any

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from robot_contact_control.errors import ContactControlError, RunError, unknown_name
from robot_contact_control.kernels.codes import CommandInterface, Watcher
from robot_contact_control.nodes.arm_node import ArmNode, run_node
from robot_contact_control.nodes.diagnostics import ERROR, OK, WARN
from robot_contact_control.nodes.manager_client import ManagerClient
from robot_contact_control.nodes.schema import HARDWARE, PUBLISHING
from robot_contact_control.realtime.export import shared_library
from robot_contact_control.realtime.shared import HOST, SharedBlock, block_path

PLUGIN = "robot_contact_control/ContactHost"
_WRENCH = [f"{half}.{axis}" for half in ("force", "torque") for axis in "xyz"]
_EXIT_TIMEOUT = 1.0  # s for each call; launch allows a process five seconds to end


class ManagerLink(ArmNode):
    """Loads the plugin afresh for each activation, so that it is never out of date."""

    def __init__(self) -> None:
        super().__init__("manager_link", (*HARDWARE, *PUBLISHING))
        self._manager: ManagerClient | None = None
        self._shared: SharedBlock | None = None
        self._displaced: list[str] = []
        self._tried = 0  # the serial of the last activation that was acted on
        self._problem = ""

    def is_active(self) -> bool:
        """Refuse every change of a parameter."""
        return True

    def on_arm(self) -> None:
        """Export the kernels, and name the plugin after this arm if a manager may serve several."""
        self._library = shared_library()
        self._manager = ManagerClient(self.settings["hardware.manager"], self.get_namespace())
        own = self.get_namespace().rstrip("/").removeprefix(self._manager.namespace)
        self._plugin = "contact_host" + own.replace("/", "_")

    def on_tick(self) -> None:
        """Act on an activation that the cycle has not taken up, or on a deactivation."""
        manager, block = self._manager, self._block()
        if manager is None or not manager.is_up():
            self._report(WARN, f"waiting for {manager.name if manager else 'the arm'}")
            return
        if block is None:
            self._report(WARN, "waiting for contact_controller")
            return
        command = block.command.content
        serial = int(command.activate_serial)
        try:
            if command.enabled and serial > max(self._tried, block.output.command_serial):
                self._tried, self._problem = serial, ""
                self._take_arm(manager, block)
            elif not command.enabled:
                self._give_back(manager)
        except ContactControlError as error:
            self._problem = str(error)
            self._deactivate_controller(manager)
        if command.enabled and not block.output.enabled and serial <= block.output.command_serial:
            self._report(ERROR, "the plugin lost the joints; deactivate and activate to go on")
        elif self._problem:
            self._report(ERROR, self._problem)
        else:
            self._report(OK, "the plugin has the joints" if block.output.enabled else "ready")

    def on_exit(self) -> None:
        """Give the arm back if there is a controller to take it, and tidy up."""
        if (manager := self._manager) is not None:
            manager.timeout = _EXIT_TIMEOUT
            with suppress(RunError):  # the manager may be ending too
                if manager.is_up():
                    self._give_back(manager)
                    self._unload_if_idle(manager)
            manager.close()
        if self._shared is not None:
            self._shared.close()

    def _block(self) -> Any:
        """Return the block, while contact_controller is there."""
        if self._shared is not None and not self._shared.is_current():
            self._shared.close()
            self._shared, self._tried = None, 0
        self._shared = self._shared or SharedBlock.attach(block_path(self.get_namespace()))
        if self._shared is None or not self._shared.is_held(Watcher.CONTROLLER):
            return None
        return self._shared.block

    def _take_arm(self, manager: ManagerClient, block: Any) -> None:
        if not self._unload_if_idle(manager):
            return  # the plugin has kept the arm, and takes up the activation by itself
        if self._shared is not None and self._shared.is_held(HOST):
            raise RunError("another loop runs this arm; give contact_controller host: external")
        manager.load(self._plugin, PLUGIN, self._plugin_parameters(manager, block))
        joints = self.settings.arm.joint_names
        holders = [
            name
            for name, state in manager.controllers().items()
            if any(claim.rpartition("/")[0] in joints for claim in state.claimed_interfaces)
        ]
        try:
            manager.switch([self._plugin], holders)
        except RunError:
            states = manager.controllers()  # a failed switch can leave the arm with nobody
            dropped = [name for name in holders if states[name].state != "active"]
            if dropped and states[self._plugin].state != "active":
                manager.switch(dropped)
            raise
        self._displaced = holders
        self.get_logger().info(f"{self._plugin} took the arm from {', '.join(holders) or 'rest'}")

    def _plugin_parameters(self, manager: ManagerClient, block: Any) -> dict[str, Any]:
        """Return them, once it is certain that the hardware has every interface that they need."""
        commands, states = manager.interfaces()
        joints, sensor = self.settings.arm.joint_names, self.settings["hardware.sensor"]
        with_position = self.settings["hardware.position_with_effort"]
        kinds = [CommandInterface(block.gains.content.options.robot_command_interface).name.lower()]
        kinds += ["position"] * with_position
        needed_commands = [f"{joint}/{kind}" for joint in joints for kind in kinds]
        needed_states = [f"{joint}/{kind}" for joint in joints for kind in ("position", "velocity")]
        needed_states += [f"{sensor}/{part}" for part in _WRENCH if sensor]
        for kind, needed, offered in (
            ("command interface", needed_commands, commands),
            ("state interface", needed_states, states),
        ):
            for name in needed:
                if name not in offered:
                    raise unknown_name(kind, name, sorted(offered))
        return {
            "block": str(block_path(self.get_namespace())),
            "library": str(self._library if self._library.exists() else shared_library()),
            "joints": list(joints),
            "effort_state": all(f"{joint}/effort" in states for joint in joints),
            "position_with_effort": with_position,
            "sensor": sensor,
        }

    def _give_back(self, manager: ManagerClient) -> None:
        displaced, self._displaced = self._displaced, []
        state = manager.controllers().get(self._plugin) if displaced else None
        if state is not None and state.state == "active":
            manager.switch(displaced, [self._plugin])
            self.get_logger().info(f"gave the arm back to {', '.join(displaced)}")
            manager.unload(self._plugin)

    def _unload_if_idle(self, manager: ManagerClient) -> bool:
        """Return false if the plugin is active."""
        state = manager.controllers().get(self._plugin)
        if state is not None and state.state != "active":
            manager.unload(self._plugin)
        return state is None or state.state != "active"

    def _deactivate_controller(self, manager: ManagerClient) -> None:
        """Keep contact_controller's state true, so that no activation is left waiting."""
        transition = Transition(id=Transition.TRANSITION_DEACTIVATE)
        if (block := self._block()) is not None and block.command.content.enabled:
            with suppress(RunError):
                manager.call(ChangeState, "contact_controller/change_state", transition=transition)

    def _report(self, level: Any, text: str) -> None:
        self.diagnostics.update(level, text, dict)


if __name__ == "__main__":
    sys.exit(run_node(ManagerLink))
