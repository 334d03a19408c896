<?xml version="1.0"?>
<!-- A 9-joint arm, the most that the controller takes, for speed.py. -->
<robot name="arm9" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="../urdf/parts.xacro"/>

  <xacro:tube name="base_link" mass="2.5" radius="0.065" z="0.15"/>
  <xacro:tube name="shoulder" mass="3.5" radius="0.055" z="0.13"/>
  <xacro:tube name="upper_arm1" mass="3.0" radius="0.05" z="0.15"/>
  <xacro:tube name="upper_arm2" mass="2.5" radius="0.05" z="0.15"/>
  <xacro:tube name="middle_arm1" mass="2.5" radius="0.05" z="0.12"/>
  <xacro:tube name="middle_arm2" mass="2.0" radius="0.045" z="0.12"/>
  <xacro:tube name="forearm1" mass="1.8" radius="0.045" z="0.13"/>
  <xacro:tube name="forearm2" mass="1.5" radius="0.04" z="0.13"/>
  <xacro:tube name="wrist1" mass="1.4" radius="0.04" z="0.08"/>
  <xacro:tube name="wrist2" mass="0.4" radius="0.035" z="0.04"/>

  <xacro:hinge name="joint1" parent="base_link" child="shoulder" xyz="0 0 0.15" axis="0 0 1"
               travel="2.96" effort="150" friction="1.5" damping="3"/>
  <xacro:hinge name="joint2" parent="shoulder" child="upper_arm1" xyz="0 0 0.13" axis="0 1 0"
               travel="2.2" effort="150" friction="1.5" damping="3"/>
  <xacro:hinge name="joint3" parent="upper_arm1" child="upper_arm2" xyz="0 0 0.15" axis="0 0 1"
               travel="2.96" effort="150" friction="1.5" damping="3"/>
  <xacro:hinge name="joint4" parent="upper_arm2" child="middle_arm1" xyz="0 0 0.15" axis="0 1 0"
               travel="2.2" effort="150" friction="1.5" damping="3"/>
  <xacro:hinge name="joint5" parent="middle_arm1" child="middle_arm2" xyz="0 0 0.12" axis="0 0 1"
               travel="2.96" effort="150" friction="1.5" damping="3"/>
  <xacro:hinge name="joint6" parent="middle_arm2" child="forearm1" xyz="0 0 0.12" axis="0 1 0"
               travel="2.2" effort="150" friction="1.5" damping="3"/>
  <xacro:hinge name="joint7" parent="forearm1" child="forearm2" xyz="0 0 0.13" axis="0 0 1"
               travel="2.96" effort="28" friction="0.5" damping="1"/>
  <xacro:hinge name="joint8" parent="forearm2" child="wrist1" xyz="0 0 0.13" axis="0 1 0"
               travel="2.2" effort="28" friction="0.5" damping="1"/>
  <xacro:hinge name="joint9" parent="wrist1" child="wrist2" xyz="0 0 0.08" axis="0 0 1"
               travel="2.96" effort="28" friction="0.5" damping="1"/>

  <link name="flange"/>
  <xacro:weld parent="wrist2" child="flange" xyz="0 0 0.04"/>
  <xacro:probe parent="flange"/>
</robot>
