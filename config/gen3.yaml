# Kinova Gen3, by position at 1 kHz through ros2_kortex. Never run on a physical arm.
# That driver accepts effort commands but never sends them.
# The description comes from its robot_description. See docs/arms.md.
/**:
  ros__parameters:
    format_version: 1
    mode: position  # choose admittance once `contact-control check` agrees with the torque's sign
    robot:
      base_frame: base_link
      tool_frame: end_effector_link
      command_interface: position
      effort_source: link
      effort_scale: -1.0  # the torque sensors count against the joints' direction
      delay: 0.005
    admittance:
      damping: [500.0, 500.0, 500.0, 20.0, 20.0, 20.0]
    detector:  # room for friction that the model lacks, until `calibrate` has measured it
      threshold: [1.0, 1.0, 1.0, 1.0, 0.6, 0.6, 0.6]
    sensor:
      use: false  # the driver exports none
    hold:
      force: 20.0
      moment: 5.0
    limits:
      force: 40.0
      moment: 6.0
      speed: 0.1
      angular_speed: 0.5
      acceleration: 1.0
      joint_speed: 0.8
      joint_acceleration: 1.0
    # For a Robotiq 2F-85. See "Grippers" in docs/arms.md. Kinova's gripper controller drops a
    # goal's force, so set the force in the driver.
    # gripper_action: robotiq_gripper_controller/gripper_cmd
    # gripper_offset: 0.8  # rad, closed
    # gripper_scale: -9.41
    # gripper_stroke: 0.085
    # gripper_joint: robotiq_85_left_knuckle_joint
