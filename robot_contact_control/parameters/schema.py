"""Every parameter of the three nodes. The ROS declarations and the docs are made from these."""

import numpy as np

from robot_contact_control.arrays import Array
from robot_contact_control.kernels.laws.table import Mode
from robot_contact_control.kernels.layout.codes import (
    ChatterReaction,
    CommandInterface,
    DetectorType,
    EffortSource,
    Reaction,
    Reflex,
)
from robot_contact_control.model.arm import Arm
from robot_contact_control.model.scales import joint_levers
from robot_contact_control.parameters.arm_setup import SETUP
from robot_contact_control.parameters.constraint_schema import CONSTRAINTS
from robot_contact_control.parameters.parameter import PER_JOINT, FromArm, six
from robot_contact_control.parameters.parameter import Parameter as P
from robot_contact_control.parameters.plugins import PLUGINS

_REFERENCE_MASS = 18.0  # kg that move in the arms for which the plain defaults were chosen


def _default_threshold(arm: Arm) -> Array:
    return max(0.3, arm.moving_mass / _REFERENCE_MASS) * (0.7 + 0.3 * joint_levers(arm))


def _default_joint_stiffness(arm: Arm) -> Array:
    return arm.effort_limit * np.where(arm.prismatic, 16.0, 4.0)


# fmt: off
ROBOT = (
    P("robot.armature", 0.0, "Rotor inertia at each joint. A URDF has no field for it.",
      "kg m²", 0, 1000, PER_JOINT),
    P("robot.friction.coulomb", FromArm("the URDF's", lambda arm: arm.coulomb),
      "Dry friction. Set 0 if the arm compensates it itself.", "Nm", 0, 1000, PER_JOINT),
    P("robot.friction.viscous", FromArm("the URDF's", lambda arm: arm.viscous),
      "Viscous friction.", "Nm s/rad", 0, 10_000, PER_JOINT),
    P("robot.friction.load", 0.0, "The share of a joint's load that adds to its Coulomb friction.",
      "", 0, 0.9, PER_JOINT),
    P("robot.friction.link", 0.0, "Dry friction that a joint torque sensor still reads.",
      "Nm", 0, 1000, PER_JOINT),
    P("robot.friction.compensation", 1.0, "Share of the friction that the controller compensates.",
      "", 0, 1),
    P("robot.delay", 0.002, "Time from a measurement until its command acts. It caps all gains.",
      "s", 0, 0.03),
    P("robot.command_interface", "effort", "Whether the arm takes torques or positions.",
      choices=CommandInterface, fixed=True),
    P("robot.adds_gravity", False, "The arm compensates gravity itself, so commands leave it out.",
      fixed=True),
    P("robot.knows_mounting", False,
      "With adds_gravity: the arm knows that its base is not upright.", fixed=True),
    P("robot.knows_payload", True, "With adds_gravity: the arm compensates robot.payload too.",
      fixed=True),
    P("robot.effort_source", "motor",
      "Where the reported torque is measured. `link` is after the gear; `command` ignores it.",
      choices=EffortSource, fixed=True),
    P("robot.effort_scale", 1.0, "Factor from the reported effort to torque: a sign, or Nm/A.",
      "", -1000, 1000, PER_JOINT, fixed=True),
    P("robot.effort_offset", 0.0, "Bias that is subtracted from the measured torque.",
      "Nm", -1000, 1000, PER_JOINT),
    P("robot.effort_includes_gravity", True, "The reported effort includes the gravity torque.",
      fixed=True),
)

LAWS = (
    P("mode", "impedance", "The control law. It may also name a law of your own.", choices=Mode),
    PLUGINS,
    P("ramp_time", 0.2, "Time over which new gains or a new law take effect.", "s", 0.02, 5),
    P("impedance.stiffness", six(1000.0, 30.0),
      "The tool's spring, on the axes of impedance.frame. In hybrid, on those of hybrid.frame.",
      "N/m, Nm/rad", 0, six(10_000, 500), 6),
    P("impedance.stiffness_matrix", (0.0,) * 36,
      "A full 6 × 6 stiffness, row by row. It replaces impedance.stiffness unless all zero.",
      "N/m, N/rad, Nm/rad", -10_000, 10_000, 36),
    P("impedance.frame", "", "The link whose axes the spring has. Empty means the base."),
    P("impedance.center", (0.0, 0.0, 0.0), "The point at which the spring acts, in the tool frame.",
      "m", -1, 1, 3),
    P("impedance.max_wrench", six(2000.0, 500.0),
      "The most that the spring and damper exert on each axis.",
      "N, Nm", six(0.5, 0.05), six(2000, 500), 6),
    P("impedance.damping_ratio", six(1.0, 1.0), "1 is critical damping, in every pose.",
      "", 0.1, 3, 6, broadcast=True),
    P("impedance.mass", six(0.0, 0.0),
      "The tool's apparent inertia. It needs a force sensor; 0 keeps the arm's own.",
      "kg, kg m²", 0, six(200, 20), 6),
    P("impedance.nullspace_frequency", 15.0,
      "How quickly redundant joints return to the target posture.", "rad/s", 0, 40),
    P("joint_impedance.stiffness",
      FromArm("4 × the effort limit; 16 × if prismatic", _default_joint_stiffness),
      "Stiffness of each joint.", "Nm/rad", 0, 20_000, PER_JOINT),
    P("joint_impedance.damping_ratio", 1.0, "1 is critical damping.", "", 0.1, 3, PER_JOINT),
    P("position.kp", 900.0, "Gain on the joints' position error.", "1/s²", 1, 20_000, PER_JOINT),
    P("position.kd", 60.0, "Gain on their velocity error. 2 √kp is critical damping.",
      "1/s", 1, 300, PER_JOINT),
    P("admittance.mass", six(10.0, 0.5), "The tool's apparent inertia.",
      "kg, kg m²", six(0.5, 0.01), six(1000, 100), 6),
    P("admittance.damping", six(200.0, 10.0), "The tool's damping. Stiff surfaces need more.",
      "Ns/m, Nm s/rad", six(1, 0.05), six(50_000, 2000), 6),
    P("admittance.stiffness", six(0.0, 0.0), "The spring that pulls the tool back to the target.",
      "N/m, Nm/rad", 0, six(20_000, 1000), 6),
    P("admittance.selected_axes", six(True, False), "The base axes along which the tool gives way.",
      size=6),
    P("admittance.inner_stiffness", six(10_000.0, 200.0),
      "How stiffly an arm that takes torques tracks the computed motion.",
      "N/m, Nm/rad", six(100, 1), six(50_000, 1000), 6),
    P("admittance.deadband", 0.5,
      "A sensed force below this is ignored. Above twice this, it counts in full.", "N", 0, 50),
    P("admittance.sensorless_deadband", 4.0,
      "The deadband without a force sensor. The model's likely error is added.", "N", 0, 50),
    P("hybrid.force_axes", (False, False, True, False, False, False),
      "The axes of hybrid.frame that are force-controlled.", size=6),
    P("hybrid.frame", "", "The link whose axes hybrid control uses. Empty means the base."),
    P("hybrid.integral_gain", 20.0, "Gain on the force error's integral.", "1/s", 0, 100),
    P("hybrid.damping_rate", 50.0, "Damping on the force axes, per unit of effective mass.",
      "1/s", 5, 200),
    P("hybrid.approach_speed", 0.01, "Speed along the force axes until the tool touches.",
      "m/s", 0.001, 0.25),
    P("hybrid.follow_surface", False,
      "Turn the target force toward the surface's estimated normal."),
    P("float.damping_rate", 1.0, "How quickly a floating arm comes to rest.", "1/s", 0, 50),
)

SAFETY = (
    P("reaction.on_contact", "reflex", "Whether an unexpected contact causes a reflex.",
      choices=Reaction),
    P("reaction.friction", 0.7,
      "Sideways force that counts as friction, as a share of the pressing force.", "", 0, 3),
    P("hold.stiffness", six(3000.0, 100.0), "Stiffness of the safe hold.",
      "N/m, Nm/rad", six(200, 2), six(10_000, 500), 6),
    P("hold.force", 40.0,
      "The safe hold's largest force. It must exceed the weight of any undeclared load.",
      "N", 5, 1000),
    P("hold.moment", 10.0, "The safe hold's largest moment.", "Nm", 0.5, 200),
    P("limits.force", 100.0, "A larger contact force is a fault, in every mode.", "N", 5, 2000),
    P("limits.moment", 30.0, "The largest moment that a target or a spring may ask for.",
      "Nm", 0.5, 500),
    P("limits.speed", 0.5,
      "The tool's top speed. Above it the arm brakes, and far above it faults.", "m/s", 0.005, 2),
    P("limits.angular_speed", 1.5, "The tool's top turning speed.", "rad/s", 0.02, 6),
    P("limits.acceleration", 2.5, "The tool's top commanded acceleration.", "m/s²", 0.05, 20),
    P("limits.joint_speed", FromArm("the URDF's", lambda arm: arm.velocity_limit),
      "Each joint's top speed, at most the URDF's.", "rad/s", 1e-4, 50, PER_JOINT),
    P("limits.joint_acceleration", 10.0, "Each joint's top commanded acceleration.",
      "rad/s²", 0.1, 100, PER_JOINT),
    P("limits.joint_margin", 0.05, "Distance kept from the ends of each joint's range.",
      "rad", 0.005, 0.5),
    P("limits.torque", FromArm("the URDF's", lambda arm: arm.effort_limit),
      "Each joint's largest torque, with gravity; at most the URDF's.", "Nm", 1e-4, 1e5, PER_JOINT),
    P("limits.torque_rate", 1000.0, "How fast a torque command may change.",
      "Nm/s", 10, 1e5, PER_JOINT),
    P("limits.state_timeout", 0.1, "A longer gap between joint states is a fault.", "s", 0.005, 1),
    P("limits.repeat_timeout", 0.02,
      "A joint state that stays identical for longer is a fault. 0 is off.", "s", 0, 1),
    P("limits.state_mismatch", 0.02,
      "Joint travel that its velocity or command does not explain is a fault beyond this. 0 "
      "turns off the faults state_mismatch, late_state and not_obeying.", "rad", 0, 1),
    P("limits.node_timeout", 1.0, "A node that is silent for longer causes a fault.", "s", 0.1, 10),
    P("limits.lease", 0.2, "How long a script's commands last after the script dies.",
      "s", 0.05, 10),
)

IMPACTS = (
    P("approach.force", 10.0, "The force that a guarded approach holds after the touch.",
      "N", 0.5, 1000),
    P("approach.force_limit", 20.0, "The highest force allowed at the touch.", "N", 1, 2000),
    P("approach.uncertainty", 0.003, "How far the surface may be from its expected position.",
      "m", 0, 0.5),
    P("approach.stiffness", 1e6, "The highest stiffness that a surface may have.", "N/m", 100, 1e9),
    P("limits.impact_force", 0.0,
      "Slow all motion so that a hit on a surface of approach.stiffness stays below this. 0 is "
      "off.", "N", 0, 10_000),
    P("reaction.reflex", "stop", "What the arm does after an unexpected contact.", choices=Reflex),
    P("reaction.retreat_distance", 0.02, "How far the reflex `retreat` moves back.",
      "m", 0.001, 0.2),
    P("chatter.reaction", "calm",
      "What to do about a lasting oscillation. `calm` lowers the gains.", choices=ChatterReaction),
    P("chatter.force", 4.0, "The force amplitude that counts as chatter.", "N", 0.2, 500),
    P("tank.capacity", 0.0,
      "Energy that force control and rising stiffness may add to the arm. 0 is off.", "J", 0, 1000),
)

SENSOR = (
    P("sensor.use", True, "Use force-torque readings when there are any."),
    P("sensor.frame", "",
      "The link in which the sensor measures. Empty means at the tool point, on base axes.",
      fixed=True),
    P("sensor.inverted", False, "The sensor reports the force on the world, not on the robot.",
      fixed=True),
    P("sensor.tool_mass", 0.0, "The mass whose weight the sensor reads.", "kg", 0, 200),
    P("sensor.tool_center", (0.0, 0.0, 0.0), "The centre of that mass, in the tool frame.",
      "m", -2, 2, 3),
    P("sensor.max_bias", 30.0, "The largest bias that zeroing removes. More is a fault.",
      "N", 0.1, 500),
    P("sensor.max_mismatch", 10.0,
      "How far the sensor and the joint torques may disagree, beyond the model's likely error. "
      "0 is off.", "N", 0, 2000),
    P("sensor.turning_drift", 0.0,
      "Drift of the sensor's zero, per radian of wrist turn, that is tracked out of contact.",
      "N/rad", 0, 50),
    P("sensor.timeout", 0.05, "A longer gap between readings is a fault.", "s", 0.002, 1),
)

GRIP = (
    P("grip.adaptive", True, "Tighten the grip under load and on slip."),
    P("grip.max_force", 40.0, "Each finger's largest force.", "N", 0.1, 1000),
    P("grip.friction", 0.3, "The lowest friction coefficient to expect between pad and item.",
      "", 0.01, 3),
    P("grip.safety", 2.0, "The grip force, as a multiple of the least that holds the item.",
      "", 1, 10),
    P("grip.slip_threshold", 0.0003, "Travel past a pad sensor that counts as slip.",
      "m", 1e-5, 0.01),
    P("grip.max_load", 2.0, "The heaviest item that may be declared as a load.", "kg", 0, 200),
)

POLICY = (
    P("policy.force", 20.0, "The most that an action may add to the spring's force.", "N", 0, 200),
    P("policy.timeout", 0.2, "An action that is older than this fades to zero.", "s", 0.005, 1),
)

DETECTOR = (
    P("detector.type", "dual", "The fast and slow tests together, or the textbook baseline.",
      choices=DetectorType),
    P("detector.gain", 100.0, "The observer's bandwidth. A low rate or high noise lowers it.",
      "rad/s", 5, 1000),
    P("detector.slow_gain", 25.0, "Bandwidth of the test for slow pushes.", "rad/s", 1, 200),
    P("detector.threshold",
      FromArm("(0.7 Nm + 0.3 N × lever) × moving mass / 18 kg", _default_threshold),
      "The base of each joint's threshold. Model errors and noise add to it.",
      "Nm", 0.001, 1000, PER_JOINT),
    P("detector.sensor_threshold", 4.0, "The least sensed force that counts.", "N", 0.2, 500),
    P("detector.mass_error", 0.15, "How wrong the model's masses may be.", "", 0, 1),
    P("detector.friction_error", 0.25, "How wrong the model's friction may be.", "", 0, 2),
    P("detector.elastic_error", 1.2,
      "Share of a sudden change in the command that may ring on in elastic joints.", "", 0, 5),
    P("detector.noise_margin", 3.5, "Standard deviations of noise in the fast threshold.",
      "", 0, 20),
    P("detector.debounce", 0.001, "How long a test must stay above its threshold.", "s", 0, 0.2),
    P("detector.max_offset", 15.0, "Zeroing removes up to this force at each joint's lever.",
      "N", 0, 200),
    P("detector.adapt", True, "Learn the model's errors during free motion."),
    P("detector.learnt", "", "The errors to start from, as calibrate and replay save them."),
    P("detector.estimators", True, "Estimate the surface, the gap to it and the contact mode."),
    P("detector.textbook.gain", 50.0, "The textbook detector's bandwidth.", "rad/s", 1, 1000),
    P("detector.textbook.threshold", 4.0, "Its threshold, for every joint.", "Nm", 0.01, 1000),
)
# fmt: on

CONTROLLER = (*SETUP, *ROBOT, *LAWS, *SAFETY, *CONSTRAINTS, *IMPACTS, *SENSOR, *GRIP, *POLICY)
