# KUKA LBR iiwa, by torque overlay at 500 Hz through lbr_fri_ros2_stack. Never run on a physical arm.
# The driver needs client_command_mode: torque, open_loop: false, joint_position_tau: 0.004 and
# update_rate: 500, and lives in the namespace lbr. Leave KUKA's joint stiffness at 200 Nm/rad.
# The description comes from the driver's robot_description. See docs/arms.md.
/**:
  ros__parameters:
    format_version: 1
    robot:
      base_frame: lbr_link_0
      tool_frame: lbr_link_ee
      command_interface: effort
      adds_gravity: true  # with the load data of the Sunrise application
      knows_mounting: true  # from the station's setup
      # The driver low-passes the measured torque at 10 Hz. With that filter opened, and the sign
      # checked, `link` is the better choice.
      effort_source: command
      delay: 0.004
      armature: [0.3, 0.3, 0.2, 0.2, 0.1, 0.05, 0.05]  # a low estimate
      friction:  # left to the robot's torque loop; the description's values are not measured
        coulomb: 0.0
        viscous: 1.0  # KUKA's spring, whose anchor follows the arm about 5 ms late
    detector:  # room for friction that the model lacks, until `calibrate` has measured it
      threshold: [2.0, 2.0, 1.5, 1.5, 0.8, 0.8, 0.8]
    sensor:
      use: false  # the driver's wrench is an estimate, at 100 Hz and with a deadband
    limits:
      force: 60.0
      moment: 10.0
      speed: 0.2
      angular_speed: 0.8
      acceleration: 1.0
      joint_speed: 0.8
      joint_acceleration: 3.0
      joint_margin: 0.1
      # Half of the iiwa 14's ratings. The description says 200 Nm for every joint.
      torque: [160.0, 160.0, 88.0, 88.0, 55.0, 20.0, 20.0]

/**/manager_link:
  ros__parameters:
    hardware:
      position_with_effort: true
