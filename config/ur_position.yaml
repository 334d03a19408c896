# Universal Robots e-series, by position at 500 Hz. Never run on a physical arm.
# Needs the right payload, and a TCP offset of zero on the pendant.
# The description comes from the driver's robot_description. See docs/arms.md.
/**:
  ros__parameters:
    format_version: 1
    mode: position  # choose admittance once a push on the tool shows the right sign
    robot:
      base_frame: base_link
      tool_frame: tool0
      command_interface: position
      knows_mounting: true  # from the pendant's installation
      effort_source: command  # the driver's effort is the motor current, in amperes
      delay: 0.03  # servoj's lookahead time
    admittance:
      damping: [1000.0, 1000.0, 1000.0, 20.0, 20.0, 20.0]
      deadband: 2.0
    sensor:
      frame: tool0  # the robot has already taken the payload's weight out
      turning_drift: 8.0  # its zero moves as the wrist turns
    limits:
      force: 60.0
      moment: 10.0
      speed: 0.1
      angular_speed: 0.5
      acceleration: 1.0
      joint_speed: 1.0
      joint_acceleration: 3.0

/**/manager_link:
  ros__parameters:
    hardware:
      sensor: tcp_fts_sensor
