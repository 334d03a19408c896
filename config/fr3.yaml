# Franka FR3, by torque at 1 kHz, through franka_ros2 or directly. Never run on a physical arm.
# The description comes from the driver's robot_description. See docs/arms.md.
/**:
  ros__parameters:
    format_version: 1
    robot:
      base_frame: fr3_link0
      tool_frame: fr3_link8  # the flange; fr3_hand_tcp is between the Franka Hand's fingers
      command_interface: effort
      adds_gravity: true  # with the load that is set in Desk
      effort_source: link
      delay: 0.002
      # An estimate: a third of the rotors' reflected inertia, as the torque loop hides some.
      armature: [0.2, 0.2, 0.15, 0.15, 0.07, 0.07, 0.07]
      friction:  # the robot compensates it
        coulomb: 0.0
        viscous: 0.0
    detector:  # room for friction that the model lacks, until `calibrate` has measured it
      threshold: [1.5, 1.5, 1.2, 1.2, 0.8, 0.8, 0.8]
    sensor:
      use: false  # the driver's wrench is an estimate from the same joint torques
    limits:
      force: 60.0
      moment: 10.0
      speed: 0.2
      angular_speed: 0.8
      acceleration: 1.0
      joint_speed: 1.0
      joint_acceleration: 3.0
      joint_margin: 0.1
      torque_rate: 950.0  # the robot aborts above 1000 Nm/s
    # For a Franka Hand, through franka_gripper. See "Grippers" in docs/arms.md.
    # gripper_action: franka_gripper/gripper_action
    # gripper_kind: franka_hand
    # gripper_scale: 0.5  # the action's position is one finger's
    # gripper_stroke: 0.079
    # gripper_joint: fr3_finger_joint1
    # gripper_topic: franka_gripper/joint_states
