"""The arms that come with the package."""

from dataclasses import dataclass
from pathlib import Path

from robot_contact_control.resources import share_directory


@dataclass(frozen=True)
class BundledArm:
    """An arm's description, and what a URDF cannot say about it."""

    name: str
    home: tuple[float, ...]  # elbow up, tool at (0.5, 0, 0.3), its z down and its x forward
    armature: tuple[float, ...]  # kg m²
    tool_frame: str = "tool0"

    @property
    def path(self) -> Path:
        """The arm's xacro file."""
        return share_directory() / "urdf" / f"{self.name}.urdf.xacro"


BUNDLED_ARMS: dict[str, BundledArm] = {
    "arm6": BundledArm(
        name="arm6",
        home=(-0.242365851, -0.003322501, 1.702671794, -0.128552967, -1.570796327, -0.242365851),
        armature=(1.0, 1.0, 1.0, 0.2, 0.2, 0.2),
    ),
    "arm7": BundledArm(
        name="arm7",
        home=(0.0, 0.360189343, 0.0, 1.61188481, 0.0, 1.1695185, 0.0),
        armature=(1.0, 1.0, 1.0, 1.0, 0.2, 0.2, 0.2),
    ),
}
