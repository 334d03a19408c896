# Universal Robots e-series, by torque at 500 Hz. Never run on a physical arm.
# Needs PolyScope 5.23 or 10.11, the right payload, and a TCP offset of zero on the pendant.
# The description comes from the driver's robot_description. See docs/arms.md.
/**:
  ros__parameters:
    format_version: 1
    robot:
      base_frame: base_link
      tool_frame: tool0
      command_interface: effort
      adds_gravity: true
      knows_mounting: true  # from the pendant's installation
      effort_source: command  # the driver's effort is the motor current, in amperes
      delay: 0.004
      armature: [0.3, 0.3, 0.3, 0.05, 0.05, 0.05]  # a low estimate
      friction:
        # An estimate of what the robot's own compensation leaves. It only informs the detector.
        coulomb: [2.0, 2.0, 2.0, 0.5, 0.5, 0.5]
        viscous: 0.0
        compensation: 0.0
    detector:
      friction_error: 1.0
    sensor:
      frame: tool0  # the robot has already taken the payload's weight out
      turning_drift: 8.0  # its zero moves as the wrist turns
    limits:
      force: 60.0
      moment: 10.0
      speed: 0.2
      angular_speed: 0.8
      acceleration: 1.0
      joint_speed: 1.0
      joint_acceleration: 3.0

/**/manager_link:
  ros__parameters:
    hardware:
      sensor: tcp_fts_sensor
