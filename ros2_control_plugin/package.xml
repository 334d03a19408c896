<?xml version="1.0"?>
<package format="3">
  <name>robot_contact_control_plugin</name>
  <version>0.1.0</version>
  <description>The ros2_control controller that hosts the cycle of robot_contact_control.</description>
  <maintainer email="maintainers@users.noreply.robotcontactcontrol.example">robot_contact_control maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <build_depend>eigen</build_depend>

  <depend version_gte="4.29.0">controller_interface</depend>
  <depend>pinocchio</depend>
  <depend>pluginlib</depend>
  <depend>robot_contact_control</depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
