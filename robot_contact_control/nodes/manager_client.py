"""Blocking calls to a ros2_control controller_manager. This needs a full ROS installation."""

from collections.abc import Iterable, Mapping
from typing import Any

import rclpy
from controller_manager_msgs import srv
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

from robot_contact_control.errors import RunError
from robot_contact_control.nodes.calls import Caller

_SWITCH_TIME = 5.0  # s that the manager may wait for its next cycle


class ManagerClient:
    """Has a node of its own, so that another node's callback may call it. Failures raise."""

    def __init__(self, manager: str, namespace: str) -> None:
        self._node = rclpy.create_node(
            "_manager_client",
            namespace=namespace,
            use_global_arguments=False,
            start_parameter_services=False,
        )
        executor = SingleThreadedExecutor()
        executor.add_node(self._node)
        self._caller = Caller(self._node, executor)
        self.name = self._node.resolve_service_name(manager)
        self.namespace = self.name.rpartition("/")[0]
        self.timeout = 2 * _SWITCH_TIME

    def is_up(self) -> bool:
        """Return whether the manager offers its services, which it does once it has hardware."""
        return self._caller.is_served(f"{self.name}/list_controllers", srv.ListControllers)

    def controllers(self) -> dict[str, Any]:
        """Return the `ControllerState` of each loaded controller, by name."""
        reply = self._ask(srv.ListControllers, "list_controllers")
        return {state.name: state for state in reply.controller}

    def interfaces(self) -> tuple[set[str], set[str]]:
        """Return the names of the hardware's command interfaces and state interfaces."""
        reply = self._ask(srv.ListHardwareInterfaces, "list_hardware_interfaces")
        return {i.name for i in reply.command_interfaces}, {i.name for i in reply.state_interfaces}

    def load(self, name: str, kind: str, parameters: Mapping[str, Any]) -> None:
        """Load a controller, set its parameters and configure it."""
        self._set(self.name, {f"{name}.type": kind})
        self._order(srv.LoadController, "load_controller", name=name)
        self._set(f"{self.namespace}/{name}", parameters)
        self._order(srv.ConfigureController, "configure_controller", name=name)

    def unload(self, name: str) -> None:
        """Unload a controller that is not active."""
        self._order(srv.UnloadController, "unload_controller", name=name)

    def switch(self, activate: Iterable[str], deactivate: Iterable[str] = ()) -> None:
        """Exchange controllers in one step."""
        self._order(
            srv.SwitchController,
            "switch_controller",
            activate_controllers=list(activate),
            deactivate_controllers=list(deactivate),
            strictness=srv.SwitchController.Request.STRICT,
            timeout=Duration(seconds=_SWITCH_TIME).to_msg(),
        )

    def call(self, kind: Any, service: str, **fields: Any) -> Any:
        """Call any node's service and return its reply."""
        return self._caller.call(service, kind, kind.Request(**fields), self.timeout)

    def close(self) -> None:
        """Destroy the node."""
        self._node.destroy_node()

    def _ask(self, kind: Any, service: str, **fields: Any) -> Any:
        return self.call(kind, f"{self.name}/{service}", **fields)

    def _order(self, kind: Any, service: str, **fields: Any) -> None:
        if not self._ask(kind, service, **fields).ok:
            raise RunError(f"{self.name} refused {service}; its log says why")

    def _set(self, node: str, values: Mapping[str, Any]) -> None:
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        service = f"{node}/set_parameters_atomically"
        result = self.call(SetParametersAtomically, service, parameters=parameters).result
        if not result.successful:
            raise RunError(f"{node} refused its parameters: {result.reason}")
