"""hardware.launch.py: the nodes beside a controller_manager, which is the vendor's or our own."""

from xml.etree.ElementTree import fromstring

from robot_contact_control.bringup import processes
from robot_contact_control.bringup.arguments import Arguments
from robot_contact_control.bringup.plan import Process
from robot_contact_control.errors import ContactControlError
from robot_contact_control.model.packages import resolve_url


def hardware(arguments: Arguments) -> list[Process]:
    """Start everything inactive, whatever the parameter file says."""
    manager = _manager(arguments) if arguments.flag("start_manager") else []
    nodes = processes.our_nodes(arguments, {"host": "external", "autostart": False})
    return [*processes.rviz(arguments), *manager, *nodes]


def _manager(arguments: Arguments) -> list[Process]:
    if fromstring(arguments.arm.urdf).find("ros2_control") is None:
        raise ContactControlError(
            "start_manager needs a description with a <ros2_control> tag that names the driver"
        )
    given = arguments["manager_params_file"]
    file = resolve_url(given).absolute() if given else processes.MANAGER_PARAMETERS
    if not file.is_file():
        raise ContactControlError(f"manager_params_file {file} does not exist")
    return [
        processes.state_publisher(arguments, arguments.arm.urdf),
        processes.stock_node(
            arguments,
            "controller_manager",
            "ros2_control_node",
            parameters=str(file),
            essential=True,
        ),
        processes.state_broadcaster(arguments),
    ]
