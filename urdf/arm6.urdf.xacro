<?xml version="1.0"?>
<!-- A 6-joint arm with an offset wrist and a parallel gripper. At zero it points straight up. -->
<robot name="arm6" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <xacro:tube name="base_link" mass="2.5" radius="0.065" z="0.16"/>
  <xacro:tube name="shoulder" mass="3.5" radius="0.055" y="0.07"/>
  <xacro:tube name="upper_arm" mass="7.0" radius="0.05" y="-0.06" z="0.42"/>
  <xacro:tube name="forearm" mass="3.6" radius="0.04" z="0.39"/>
  <xacro:tube name="wrist1" mass="1.2" radius="0.038" y="0.11"/>
  <xacro:tube name="wrist2" mass="1.1" radius="0.038" z="0.1"/>
  <xacro:tube name="wrist3" mass="0.4" radius="0.035" y="0.09" housing="false"/>

  <xacro:hinge name="joint1" parent="base_link" child="shoulder" xyz="0 0 0.16" axis="0 0 1"
               travel="${2 * pi}" effort="150" friction="2" damping="4"/>
  <xacro:hinge name="joint2" parent="shoulder" child="upper_arm" xyz="0 0.07 0" axis="0 1 0"
               travel="${2 * pi}" effort="150" friction="2" damping="4"/>
  <xacro:hinge name="joint3" parent="upper_arm" child="forearm" xyz="0 -0.06 0.42" axis="0 1 0"
               travel="2.9" effort="150" friction="1.5" damping="3"/>
  <xacro:hinge name="joint4" parent="forearm" child="wrist1" xyz="0 0 0.39" axis="0 1 0"
               travel="${2 * pi}" effort="28" friction="0.5" damping="1"/>
  <xacro:hinge name="joint5" parent="wrist1" child="wrist2" xyz="0 0.11 0" axis="0 0 1"
               travel="${2 * pi}" effort="28" friction="0.5" damping="1"/>
  <xacro:hinge name="joint6" parent="wrist2" child="wrist3" xyz="0 0 0.1" axis="0 1 0"
               travel="${2 * pi}" effort="28" friction="0.5" damping="1"/>

  <link name="ft_sensor"/>
  <xacro:weld parent="wrist3" child="ft_sensor" xyz="0 0.09 0" rpy="${-pi / 2} ${-pi / 2} 0"/>
  <xacro:gripper parent="ft_sensor"/>
</robot>
