<library path="stand_in">
  <class name="stand_in/FrankaHardwareInterface" type="robot_contact_control::StandIn"
         base_class_type="hardware_interface::SystemInterface">
    <description>For tests.</description>
  </class>
  <class name="stand_in/URPositionHardwareInterface" type="robot_contact_control::StandIn"
         base_class_type="hardware_interface::SystemInterface">
    <description>For tests.</description>
  </class>
  <class name="stand_in/KortexMultiInterfaceHardware" type="robot_contact_control::StandIn"
         base_class_type="hardware_interface::SystemInterface">
    <description>For tests.</description>
  </class>
  <class name="stand_in/lbr_ros2_control::SystemInterface" type="robot_contact_control::StandIn"
         base_class_type="hardware_interface::SystemInterface">
    <description>For tests.</description>
  </class>
</library>
