<?xml version="1.0"?>
<!-- The parts that the bundled arms are made of. SI units. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="shell"><color rgba="0.80 0.82 0.85 1"/></material>
  <material name="housing"><color rgba="0.15 0.35 0.55 1"/></material>
  <material name="tool"><color rgba="0.20 0.20 0.22 1"/></material>

  <!-- A shape that is both drawn and collided with. -->
  <xacro:macro name="solid" params="xyz rpy:='0 0 0' material *shape">
    <visual>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><xacro:insert_block name="shape"/></geometry>
      <material name="${material}"/>
    </visual>
    <collision>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><xacro:insert_block name="shape"/></geometry>
    </collision>
  </xacro:macro>

  <xacro:macro name="box_inertial" params="mass x y z xyz">
    <inertial>
      <origin xyz="${xyz}"/>
      <mass value="${mass}"/>
      <inertia ixx="${mass * (y*y + z*z) / 12}" iyy="${mass * (x*x + z*z) / 12}"
               izz="${mass * (x*x + y*y) / 12}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </xacro:macro>

  <!-- A uniform cylinder from the link's origin to (0, y, z), with a joint housing at its end. -->
  <xacro:macro name="tube" params="name mass radius y:=0 z:=0 housing:=true">
    <xacro:property name="length" value="${sqrt(y*y + z*z)}"/>
    <xacro:property name="middle" value="0 ${y / 2} ${z / 2}"/>
    <xacro:property name="tilt" value="${atan2(-y, z)} 0 0"/>
    <xacro:property name="across" value="${mass * (3*radius*radius + length*length) / 12}"/>
    <link name="${name}">
      <inertial>
        <origin xyz="${middle}" rpy="${tilt}"/>
        <mass value="${mass}"/>
        <inertia ixx="${across}" iyy="${across}" izz="${mass * radius*radius / 2}"
                 ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <xacro:solid xyz="${middle}" rpy="${tilt}" material="shell">
        <cylinder radius="${radius}" length="${length}"/>
      </xacro:solid>
      <xacro:if value="${housing}">
        <xacro:solid xyz="0 ${y} ${z}" material="housing">
          <sphere radius="${1.1 * radius}"/>
        </xacro:solid>
      </xacro:if>
    </link>
  </xacro:macro>

  <xacro:macro name="hinge" params="name parent child xyz axis travel effort friction damping">
    <joint name="${name}" type="revolute">
      <parent link="${parent}"/>
      <child link="${child}"/>
      <origin xyz="${xyz}"/>
      <axis xyz="${axis}"/>
      <limit lower="${-travel}" upper="${travel}" effort="${effort}" velocity="${pi}"/>
      <dynamics friction="${friction}" damping="${damping}"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="weld" params="parent child xyz:='0 0 0' rpy:='0 0 0'">
    <joint name="${child}_mount" type="fixed">
      <parent link="${parent}"/>
      <child link="${child}"/>
      <origin xyz="${xyz}" rpy="${rpy}"/>
    </joint>
  </xacro:macro>

  <!-- A finger that ends in a flat 20 mm square pad. At zero the pads meet; each opens by 40 mm. -->
  <xacro:macro name="finger" params="name side">
    <link name="${name}">
      <xacro:box_inertial mass="0.05" x="0.02" y="0.008" z="0.07" xyz="0 ${side * 0.006} 0.035"/>
      <xacro:solid xyz="0 ${side * 0.006} 0.035" material="tool">
        <box size="0.02 0.008 0.07"/>
      </xacro:solid>
      <xacro:solid xyz="0 ${side * 0.001} 0.06" material="housing">
        <box size="0.02 0.002 0.02"/>
      </xacro:solid>
    </link>
    <joint name="${name}_joint" type="prismatic">
      <parent link="gripper"/>
      <child link="${name}"/>
      <origin xyz="0 0 0.07"/>
      <axis xyz="0 ${side} 0"/>
      <limit lower="0" upper="0.04" effort="40" velocity="0.1"/>
    </joint>
  </xacro:macro>

  <!-- A parallel gripper along the parent's z axis, with tool0 between the fingertips. -->
  <xacro:macro name="gripper" params="parent">
    <link name="gripper">
      <xacro:box_inertial mass="0.7" x="0.05" y="0.1" z="0.07" xyz="0 0 0.035"/>
      <xacro:solid xyz="0 0 0.035" material="tool"><box size="0.05 0.1 0.07"/></xacro:solid>
    </link>
    <xacro:weld parent="${parent}" child="gripper"/>
    <xacro:finger name="left_finger" side="1"/>
    <xacro:finger name="right_finger" side="-1"/>
    <link name="tool0"/>
    <xacro:weld parent="gripper" child="tool0" xyz="0 0 0.14"/>
  </xacro:macro>

  <!-- A probe along the parent's z axis, with tool0 at the end of its round tip. -->
  <xacro:macro name="probe" params="parent">
    <xacro:tube name="probe" mass="0.15" radius="0.01" z="0.075" housing="false"/>
    <xacro:weld parent="${parent}" child="probe"/>
    <link name="tool0">
      <xacro:solid xyz="0 0 -0.005" material="tool"><sphere radius="0.005"/></xacro:solid>
    </link>
    <xacro:weld parent="probe" child="tool0" xyz="0 0 0.082"/>
  </xacro:macro>
</robot>
