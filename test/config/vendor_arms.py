"""Stand-ins for the vendors' descriptions, and for their drivers' conventions, over MuJoCo.

Names, limits and rough dimensions are the vendors'. The links are plain tubes.
"""

from dataclasses import dataclass, replace

import numpy as np

from robot_contact_control.model.kinematics import Kinematics
from robot_contact_control.plants.imperfections import draw
from robot_contact_control.plants.mujoco_plant import MujocoPlant
from robot_contact_control.plants.simulated.mounted_sensor import Mounting
from robot_contact_control.resources import share_directory

Y, Z = "0 1 0", "0 0 1"
SEVEN = (Z, Y, Z, Y, Z, Y, Z)
KUKA_SPRING = 200.0  # Nm/rad, as docs/arms.md asks for


@dataclass(frozen=True)
class Vendor:
    base: str
    tool: str
    joints: tuple
    axes: tuple
    lengths: tuple  # m, of the base and of each link
    masses: tuple
    efforts: tuple
    speed: float
    armature: tuple  # differs from the profile's estimate
    period: float
    delay: float
    lag: float = 0.0
    interface: str = "effort"
    coulomb: float | tuple = 0.2  # what the robot's own compensation leaves
    effort_per_torque: float = 1.0
    link_side: bool = True
    sensor: bool = False
    spring: float = 0.0  # Nm/rad, to the position that was sent with the torque

    def description(self, radius=0.05):
        links = [self.base, *(f"after_{joint}" for joint in self.joints)]
        parts = [
            f'<xacro:tube name="{link}" mass="{mass}" radius="{radius}" z="{length}"/>'
            for link, mass, length in zip(links, (3, *self.masses), self.lengths, strict=True)
        ]
        parts += [
            f'<joint name="{name}" type="revolute"><parent link="{links[j]}"/>'
            f'<child link="{links[j + 1]}"/><origin xyz="0 0 {self.lengths[j]}"/>'
            f'<axis xyz="{self.axes[j]}"/>'
            f'<limit lower="-2.7" upper="2.7" effort="{self.efforts[j]}" velocity="{self.speed}"/>'
            "</joint>"
            for j, name in enumerate(self.joints)
        ]
        return f"""<robot name="stand_in" xmlns:xacro="http://www.ros.org/wiki/xacro">
            <xacro:include filename="{share_directory() / "urdf" / "parts.xacro"}"/>
            {"".join(parts)}<link name="{self.tool}"/>
            <xacro:weld parent="{links[-1]}" child="{self.tool}" xyz="0 0 {self.lengths[-1]}"/>
            </robot>"""


UR = Vendor(
    base="base_link",
    tool="tool0",
    joints=tuple(
        f"{name}_joint"
        for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
    ),
    axes=(Z, Y, Y, Z, Y, Z),
    lengths=(0.1, 0.06, 0.425, 0.29, 0.1, 0.06, 0.04),
    masses=(3.8, 8.1, 2.8, 1.4, 1.3, 0.4),
    efforts=(150, 150, 150, 28, 28, 28),
    speed=3.14,
    armature=(1.5, 1.5, 1.5, 0.2, 0.2, 0.2),
    period=0.002,
    delay=0.004,
    coulomb=(2.5, 2.5, 2.5, 0.4, 0.4, 0.4),
    effort_per_torque=0.09,  # A/Nm
    link_side=False,
    sensor=True,
)
VENDORS = {
    "fr3": Vendor(
        base="fr3_link0",
        tool="fr3_link8",
        joints=tuple(f"fr3_joint{j}" for j in range(1, 8)),
        axes=SEVEN,
        lengths=(0.15, 0.18, 0.19, 0.14, 0.12, 0.27, 0.09, 0.1),
        masses=(2.9, 2.9, 2.2, 2.6, 2.3, 1.8, 0.6),
        efforts=(87, 87, 87, 87, 12, 12, 12),
        speed=2.62,
        armature=(0.4, 0.4, 0.3, 0.3, 0.12, 0.12, 0.12),
        period=0.001,
        delay=0.001,
    ),
    "ur_effort": UR,
    "ur_position": replace(UR, interface="position", lag=0.03),
    "iiwa": Vendor(
        base="lbr_link_0",
        tool="lbr_link_ee",
        joints=tuple(f"lbr_A{j}" for j in range(1, 8)),
        axes=SEVEN,
        lengths=(0.15, 0.21, 0.23, 0.19, 0.21, 0.19, 0.09, 0.04),
        masses=(6.4, 7.9, 2.5, 4.8, 1.8, 2.5, 0.4),
        efforts=(200,) * 7,
        speed=1.31,
        armature=(0.6, 0.6, 0.4, 0.4, 0.2, 0.1, 0.1),
        period=0.002,
        delay=0.004,
        spring=KUKA_SPRING,
    ),
    "gen3": Vendor(
        base="base_link",
        tool="end_effector_link",
        joints=tuple(f"joint_{j}" for j in range(1, 8)),
        axes=SEVEN,
        lengths=(0.16, 0.13, 0.21, 0.21, 0.21, 0.11, 0.11, 0.06),
        masses=(1.4, 1.2, 1.2, 0.9, 0.7, 0.7, 0.5),
        efforts=(39, 39, 39, 39, 9, 9, 9),
        speed=1.22,
        armature=(0.3, 0.3, 0.3, 0.3, 0.15, 0.15, 0.15),
        period=0.001,
        delay=0.003,
        lag=0.002,
        interface="position",
        effort_per_torque=-1.0,
    ),
}


class Driver:
    """A realistic plant behind a vendor's conventions. None of them is read from the profile."""

    def __init__(self, vendor, arm, q, scene, seed):
        n = len(q)
        imperfections = replace(draw("realistic", seed, n), delay=vendor.delay)
        self.vendor = vendor
        self.plant = MujocoPlant(
            arm,
            q,
            armature=vendor.armature,
            scene=scene,
            imperfections=replace(imperfections, torque_lag=vendor.lag),
            seed=seed,
            period=vendor.period,
            sensor=vendor.sensor and Mounting(vendor.tool),
            command_interface=vendor.interface,
            coulomb=np.broadcast_to(vendor.coulomb, n),
            viscous=np.full(n, 0.3),
        )
        self._own_model = Kinematics(replace(arm, model=self.plant.mechanics.model))
        self._v, self._sent, self._anchor = np.zeros(n), q, q

    def cycle(self, controller):
        vendor, now, v = self.vendor, self.plant.read(), self.plant.data.qvel[self.plant.joints]
        torque = now.torque
        if vendor.link_side:
            torque = torque - np.multiply(vendor.armature, v - self._v) / vendor.period
        self._v = v
        out = controller.step(now.time, now.q, now.v, vendor.effort_per_torque * torque, now.wrench)
        self._anchor = self._anchor + 0.4 * (self._sent - self._anchor)  # a filter of 4 ms
        self._sent = now.q
        own = self._own_model.gravity_torque(now.q) + vendor.spring * (self._anchor - now.q)
        self.plant.write(out.torque + own, out.position)
        return out
