<library path="holder">
  <class name="robot_contact_control/Holder" type="robot_contact_control::Holder"
         base_class_type="controller_interface::ControllerInterface">
    <description>For tests: claims interfaces and commands nothing.</description>
  </class>
</library>
