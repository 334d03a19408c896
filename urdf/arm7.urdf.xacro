<?xml version="1.0"?>
<!-- A 7-joint arm with a spherical shoulder and wrist, and a probe. At zero it points straight up. -->
<robot name="arm7" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>

  <xacro:tube name="base_link" mass="2.5" radius="0.065" z="0.15"/>
  <xacro:tube name="shoulder" mass="3.5" radius="0.055" z="0.13"/>
  <xacro:tube name="upper_arm1" mass="3.5" radius="0.05" z="0.2"/>
  <xacro:tube name="upper_arm2" mass="3.0" radius="0.05" z="0.2"/>
  <xacro:tube name="forearm1" mass="2.5" radius="0.045" z="0.2"/>
  <xacro:tube name="forearm2" mass="1.8" radius="0.04" z="0.19"/>
  <xacro:tube name="wrist1" mass="1.4" radius="0.04" z="0.08"/>
  <xacro:tube name="wrist2" mass="0.4" radius="0.035" z="0.04" housing="false"/>

  <xacro:hinge name="joint1" parent="base_link" child="shoulder" xyz="0 0 0.15" axis="0 0 1"
               travel="2.96" effort="150" friction="2" damping="4"/>
  <xacro:hinge name="joint2" parent="shoulder" child="upper_arm1" xyz="0 0 0.13" axis="0 1 0"
               travel="2.2" effort="150" friction="2" damping="4"/>
  <xacro:hinge name="joint3" parent="upper_arm1" child="upper_arm2" xyz="0 0 0.2" axis="0 0 1"
               travel="2.96" effort="150" friction="1.5" damping="3"/>
  <xacro:hinge name="joint4" parent="upper_arm2" child="forearm1" xyz="0 0 0.2" axis="0 1 0"
               travel="2.6" effort="150" friction="1.5" damping="3"/>
  <xacro:hinge name="joint5" parent="forearm1" child="forearm2" xyz="0 0 0.2" axis="0 0 1"
               travel="2.96" effort="28" friction="0.5" damping="1"/>
  <xacro:hinge name="joint6" parent="forearm2" child="wrist1" xyz="0 0 0.19" axis="0 1 0"
               travel="2.2" effort="28" friction="0.5" damping="1"/>
  <xacro:hinge name="joint7" parent="wrist1" child="wrist2" xyz="0 0 0.08" axis="0 0 1"
               travel="3.05" effort="28" friction="0.5" damping="1"/>

  <link name="ft_sensor"/>
  <xacro:weld parent="wrist2" child="ft_sensor" xyz="0 0 0.04" rpy="0 0 ${pi}"/>
  <xacro:probe parent="ft_sensor"/>
</robot>
