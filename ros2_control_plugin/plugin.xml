<library path="contact_host">
  <class name="robot_contact_control/ContactHost" type="robot_contact_control::ContactHost"
         base_class_type="controller_interface::ControllerInterface">
    <description>Runs the cycle of robot_contact_control inside controller_manager.</description>
  </class>
</library>
