// The installed plugin, loaded by pluginlib and lent real interfaces, without a manager around it.

#include <controller_interface/controller_interface.hpp>
#include <map>
#include <pluginlib/class_loader.hpp>

#include "subject.hpp"

namespace robot_contact_control {
namespace {

namespace ci = controller_interface;
namespace hi = hardware_interface;

template <typename Interface>
std::shared_ptr<Interface> make_interface(const std::string& name) {
  hi::InterfaceInfo info;
  info.name = name.substr(name.find('/') + 1);
  return std::make_shared<Interface>(hi::InterfaceDescription(name.substr(0, name.find('/')), info));
}

struct Controller : Subject {
  Controller(const HostOptions& options, int joints) {
    rclcpp::init(0, nullptr);
    std::vector<std::string> names;
    for (int j = 0; j < joints; ++j) names.push_back(std::to_string(j));
    controller = loader.createSharedInstance("robot_contact_control/ContactHost");
    ci::ControllerInterfaceParams setup;
    setup.controller_name = "contact_host";
    setup.update_rate = setup.controller_manager_update_rate = 1'000'000'000 / options.period;
    setup.node_options = controller->define_custom_node_options().parameter_overrides({
        {"block", options.block},
        {"library", options.library},
        {"joints", names},
        {"effort_state", options.has_effort},
        {"position_with_effort", true},
        {"sensor", options.has_wrench ? "sensor" : ""},
        {"speed_scale_state", options.has_speed_scale ? "robot/scale" : ""},
        {"fault_state", "robot/fault"},
        {"inherits_positions", options.inherits_positions},
        {"use_sim_time", options.simulated},
    });
    controller->init(setup);
    if (controller->configure().label() != "inactive") throw std::runtime_error("not configured");

    std::vector<hi::LoanedCommandInterface> command_loans;
    std::vector<hi::LoanedStateInterface> state_loans;
    for (const auto& name : controller->command_interface_configuration().names) {
      command_loans.emplace_back(outputs[name] = make_interface<hi::CommandInterface>(name), [] {});
    }
    for (const auto& name : controller->state_interface_configuration().names) {
      state_loans.emplace_back(inputs[name] = make_interface<hi::StateInterface>(name), [] {});
    }
    controller->assign_interfaces(std::move(command_loans), std::move(state_loans));
  }

  ~Controller() override {
    controller->get_node()->shutdown();
    controller.reset();
    rclcpp::shutdown();
  }

  void present(const Reading& reading) override {
    for (auto& [name, interface] : inputs) {
      const auto kind = interface->get_interface_name();
      const int j = name[0] - '0', axis = 3 * (kind[0] == 't') + name.back() - 'x';
      std::ignore = interface->set_value(kind == "position"   ? reading.q[j]
                                         : kind == "velocity" ? reading.v[j]
                                         : kind == "effort"   ? reading.effort[j]
                                         : kind == "scale"    ? reading.speed_scale
                                         : kind == "fault"    ? reading.robot_fault
                                                              : reading.wrench[axis]);
    }
  }

  bool engage() override { return controller->get_node()->activate().label() == "active"; }

  bool update(int64_t time, int64_t elapsed) override {
    return controller->update(rclcpp::Time(time, RCL_ROS_TIME),
                              rclcpp::Duration::from_nanoseconds(elapsed)) == ci::return_type::OK;
  }

  void release() override { controller->get_node()->deactivate(); }

  Commands commands() const override {
    Commands sent;
    for (const auto& [name, interface] : outputs) {
      auto& joints = interface->get_interface_name() == "effort" ? sent.effort : sent.position;
      joints[name[0] - '0'] = interface->get_optional().value();
    }
    return sent;
  }

  pluginlib::ClassLoader<ci::ControllerInterface> loader{
      "controller_interface", "controller_interface::ControllerInterface"};
  std::map<std::string, std::shared_ptr<hi::StateInterface>> inputs;
  std::map<std::string, std::shared_ptr<hi::CommandInterface>> outputs;
  std::shared_ptr<ci::ControllerInterface> controller;
};

}  // namespace

std::unique_ptr<Subject> make_subject(const HostOptions& options, int joints) {
  return std::make_unique<Controller>(options, joints);
}

}  // namespace robot_contact_control
