// Stands in for a vendor's trajectory controller: it claims position interfaces and leaves them be.

#include <controller_interface/controller_interface.hpp>
#include <pluginlib/class_list_macros.hpp>

namespace robot_contact_control {

namespace ci = controller_interface;

struct Holder : ci::ControllerInterface {
  ci::CallbackReturn on_init() override {
    names = auto_declare<std::vector<std::string>>("interfaces", {});
    return ci::CallbackReturn::SUCCESS;
  }
  ci::InterfaceConfiguration command_interface_configuration() const override {
    return {ci::interface_configuration_type::INDIVIDUAL, names};
  }
  ci::InterfaceConfiguration state_interface_configuration() const override {
    return {ci::interface_configuration_type::NONE, {}};
  }
  ci::return_type update(const rclcpp::Time&, const rclcpp::Duration&) override {
    return ci::return_type::OK;
  }

  std::vector<std::string> names;
};

}  // namespace robot_contact_control

PLUGINLIB_EXPORT_CLASS(robot_contact_control::Holder, controller_interface::ControllerInterface)
